-- Where a replay of a tank's assessment can start. See views/resuming.py.
-- A release that changes the assessment must empty this table.
CREATE TABLE replay_points (
    tank TEXT NOT NULL,
    time_ms INTEGER NOT NULL,     -- of the last reading that it has taken in
    basis TEXT NOT NULL,          -- the version of the tank's profile and the diagnosis model
    digest TEXT NOT NULL,         -- of all that it has taken in since the point before
    body BLOB,                    -- JSON, packed with zlib; NULL only marks how far the daemon has looked
    PRIMARY KEY (tank, time_ms)
);
