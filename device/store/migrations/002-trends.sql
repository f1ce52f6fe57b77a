-- Each tank's lows and highs for each UTC day, so that years are drawn as fast as weeks.
CREATE TABLE extremes (
    tank TEXT NOT NULL REFERENCES tanks,
    day INTEGER NOT NULL,         -- since 1970
    names TEXT NOT NULL,          -- of the series, as a JSON list
    body BLOB NOT NULL,           -- their lows, then their highs: little-endian doubles, NaN if unknown
    PRIMARY KEY (tank, day)
) WITHOUT ROWID;

-- The last result that `extremes` takes in. At 0, all of an older store's results are still to come.
CREATE TABLE extremes_upto (
    result INTEGER NOT NULL
);
INSERT INTO extremes_upto VALUES (0);
