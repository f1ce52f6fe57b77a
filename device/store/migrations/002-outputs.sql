-- A tank's slot fixes its addresses. It is never given to another tank unless the settings say so.
CREATE TABLE slots (
    slot INTEGER PRIMARY KEY,
    tank TEXT NOT NULL UNIQUE
);

-- Test values that stand in for real ones on the outputs.
CREATE TABLE forced (
    tank TEXT NOT NULL,
    point TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (tank, point)
) WITHOUT ROWID;

-- What outputs remember across restarts, such as how far each has forwarded.
CREATE TABLE output_marks (
    name TEXT PRIMARY KEY,
    value NOT NULL
) WITHOUT ROWID;
