-- A request may be for a standard run, and may come from the alarm engine instead of a person.
CREATE TABLE kinds_of_requests (
    tank TEXT NOT NULL REFERENCES tanks,
    kind TEXT NOT NULL,
    automatic INTEGER NOT NULL,
    PRIMARY KEY (tank, kind)
) WITHOUT ROWID;
INSERT INTO kinds_of_requests SELECT tank, 'sample', 0 FROM requests;
DROP TABLE requests;
ALTER TABLE kinds_of_requests RENAME TO requests;

-- Tanks on the fast cycle.
CREATE TABLE hurries (
    tank TEXT PRIMARY KEY REFERENCES tanks,
    until_ms INTEGER NOT NULL
) WITHOUT ROWID;
