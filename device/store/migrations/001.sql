-- Times are milliseconds since 1970, UTC. Bodies are JSON.

CREATE TABLE methods (
    version TEXT PRIMARY KEY,
    body BLOB NOT NULL
);

CREATE TABLE monitors (
    name TEXT PRIMARY KEY,
    configured INTEGER NOT NULL,  -- 0 once it has left the settings
    method TEXT NOT NULL REFERENCES methods,
    basis TEXT NOT NULL,          -- the parts of the method that `state` was started from
    stale_after_ms INTEGER NOT NULL,
    state BLOB                    -- what analysis remembers between runs
);

CREATE TABLE tanks (
    name TEXT PRIMARY KEY,
    monitor TEXT NOT NULL REFERENCES monitors,
    number INTEGER NOT NULL,
    configured INTEGER NOT NULL
);

-- Rows are never deleted, so the highest id is the number of runs ever stored.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    monitor TEXT NOT NULL REFERENCES monitors,
    tank TEXT NOT NULL REFERENCES tanks,
    kind TEXT NOT NULL,
    time_ms INTEGER NOT NULL,
    received_ms INTEGER NOT NULL,
    instrument TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    health BLOB NOT NULL,
    digest BLOB NOT NULL,         -- of the frame as received
    crashes INTEGER NOT NULL DEFAULT 0,
    result INTEGER,               -- the current one; NULL while it waits for the worker
    UNIQUE (digest, monitor)
);
CREATE INDEX runs_by_monitor ON runs (monitor);
CREATE INDEX runs_waiting ON runs (monitor) WHERE result IS NULL;
CREATE INDEX samples_by_tank ON runs (tank) WHERE kind = 'sample';
CREATE INDEX runs_by_time ON runs (time_ms);

CREATE TABLE traces (
    run INTEGER PRIMARY KEY REFERENCES runs,
    frame BLOB NOT NULL           -- the run as a packed frame, without loss
);

-- Frames that arrived whole and could not be read.
CREATE TABLE rejected (
    digest BLOB PRIMARY KEY,
    monitor TEXT NOT NULL,
    received_ms INTEGER NOT NULL,
    reason TEXT NOT NULL,
    frame BLOB NOT NULL
);

CREATE TABLE results (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs,
    made_ms INTEGER NOT NULL,
    body BLOB NOT NULL,
    diagnosis BLOB
);
CREATE INDEX results_by_run ON results (run);

CREATE TABLE peaks (
    result INTEGER PRIMARY KEY REFERENCES results,
    body BLOB NOT NULL
);

CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    monitor TEXT NOT NULL,
    time_ms INTEGER NOT NULL,
    version TEXT NOT NULL,
    body BLOB NOT NULL
);

-- What recent runs will teach the next tree.
CREATE TABLE lessons (
    id INTEGER PRIMARY KEY,
    monitor TEXT NOT NULL,
    body BLOB NOT NULL
);

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    time_ms INTEGER NOT NULL,
    monitor TEXT,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
);

-- Instrument faults that stand now. Their beginnings and ends are events.
CREATE TABLE faults (
    monitor TEXT NOT NULL,
    kind TEXT NOT NULL,
    since_ms INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (monitor, kind)
) WITHOUT ROWID;

-- "Measure now" requests on their way to an instrument.
CREATE TABLE requests (
    tank TEXT PRIMARY KEY REFERENCES tanks
) WITHOUT ROWID;
