CREATE TABLE watches (
    tank TEXT PRIMARY KEY REFERENCES tanks,
    limits BLOB,                  -- NULL is the default limits
    state BLOB,                   -- what the alarm engine remembers between readings
    trends BLOB
);

CREATE TABLE alarms (
    id INTEGER PRIMARY KEY,
    tank TEXT NOT NULL REFERENCES tanks,
    standing INTEGER NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX standing_alarms ON alarms (tank) WHERE standing;

-- Only ever added to, so that outputs can forward it from where they left off.
CREATE TABLE alarm_changes (
    id INTEGER PRIMARY KEY,
    body BLOB NOT NULL
);

-- Work on a transformer or its monitor, as logged by people.
CREATE TABLE work (
    id INTEGER PRIMARY KEY,
    time_ms INTEGER NOT NULL,
    tank TEXT NOT NULL REFERENCES tanks,
    kind TEXT NOT NULL,
    user TEXT NOT NULL,
    note TEXT NOT NULL
);

-- A fault of one tank's readings. The empty name is the whole monitor.
CREATE TABLE tank_faults (
    monitor TEXT NOT NULL,
    tank TEXT NOT NULL,
    kind TEXT NOT NULL,
    since_ms INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (monitor, tank, kind)
) WITHOUT ROWID;
INSERT INTO tank_faults SELECT monitor, '', kind, since_ms, text FROM faults;
DROP TABLE faults;
ALTER TABLE tank_faults RENAME TO faults;
