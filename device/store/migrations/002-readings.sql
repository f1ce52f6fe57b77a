-- A monitor that gives only ppm has no method.
ALTER TABLE monitors RENAME COLUMN method TO old_method;
ALTER TABLE monitors ADD COLUMN method TEXT REFERENCES methods;
UPDATE monitors SET method = old_method;
ALTER TABLE monitors DROP COLUMN old_method;

-- The run that is shown as the tank's present state.
ALTER TABLE tanks ADD COLUMN latest INTEGER;
UPDATE tanks SET latest = (
    SELECT max(id) FROM runs WHERE tank = tanks.name AND kind = 'sample' AND result IS NOT NULL
);
DROP INDEX samples_by_tank;
CREATE INDEX runs_by_tank ON runs (tank, kind, time_ms);

-- Every gas that any result has a column for.
CREATE TABLE gases (
    name TEXT PRIMARY KEY
) WITHOUT ROWID;
INSERT INTO gases SELECT DISTINCT key FROM methods, json_each(CAST(body AS TEXT), '$.recipe.peaks')
    WHERE json_extract(value, '$.ppm');
