-- The user's own diagnosis models. The last one not withdrawn is in use; with none, the shipped model is.
CREATE TABLE fault_models (
    id INTEGER PRIMARY KEY,
    time_ms INTEGER NOT NULL,
    user TEXT NOT NULL,
    version TEXT NOT NULL,
    body BLOB, -- the model file; NULL for the shipped model, which an upgrade may renew
    withdrawn INTEGER NOT NULL DEFAULT 0
);
