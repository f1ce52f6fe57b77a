-- What technicians have told the analysis.
CREATE TABLE interventions (
    id INTEGER PRIMARY KEY,
    monitor TEXT NOT NULL REFERENCES monitors,
    basis TEXT NOT NULL,          -- the monitor's, at the time; a new method leaves them behind
    run INTEGER NOT NULL,         -- the run that it is about, or the first that it holds for
    pending INTEGER NOT NULL,     -- the worker has yet to take it up
    body BLOB NOT NULL
);
