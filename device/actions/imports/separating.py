"""Keeping transformers apart when their files do not name them."""

from collections.abc import Sequence
from pathlib import Path

from dgamon.core.errors import InputError
from dgamon.drivers.files.cells import name_key
from dgamon.drivers.files.grid import Notify
from dgamon.drivers.files.mingling import (
    MAX_ROWS,
    are_separate,
    by_tank,
    part_by_source,
    put_before_names,
    runs_in_time,
)
from dgamon.drivers.files.records import TableRow

type FileRows = tuple[Path, list[TableRow]]

# Some samples are repeated on their day, and an hour comes twice each autumn.
_CONFLICT_SHARE, _MANY_CONFLICTS, _SHARE_OF_MANY = 0.2, 20, 0.02
_ADVICE = (
    t"If a column tells transformers apart, name it with --column HEADER=tank."
    t" If the rows do belong together, use `dgamon import --merge`"
)


def name_after_files(files: Sequence[FileRows], stored: Sequence[str], note: Notify) -> None:
    """Every transformer has a phase `Red`. Where two files disagree about it, each gets its own."""
    labels, known = _labels([path for path, _ in files]), set(map(name_key, stored))
    sources: dict[str, list[TableRow]] = {}
    for path, rows in files:
        if any(name_key(f"{labels[path]} {tank}") in known for tank in {row.tank for row in rows} if tank):
            put_before_names(labels[path], rows)  # as an earlier import did
        else:
            sources.setdefault(labels[path], []).extend(rows)
    part_by_source(sources, note)


def check_one_history_each(path: Path, samples: Sequence[TableRow]) -> None:
    """Of the rows that are to be imported."""
    tanks, clashes = by_tank(samples), list[tuple[TableRow, TableRow]]()
    for rows in tanks.values():
        firsts: dict[bool | None, dict[object, TableRow]] = {None: {}, False: {}, True: {}}
        pairs = ((firsts[row.lab].setdefault(row.time, row), row) for row in rows)
        clashes += [(first, row) for first, row in pairs if first is not row and row.differing_gas(first.ppm)]
    if in_bulk(len(clashes), len(samples)):
        raise InputError(
            t"{path}: {len(clashes):,} of {len(samples):,} rows have other values than an earlier row of"
            t" the same tank and time, as lines {clashes[0][0].line} and {clashes[0][1].line} do."
            t" {_ADVICE}"
        )
    for rows in tanks.values():
        runs = runs_in_time(rows[:: len(rows) // MAX_ROWS + 1])
        if len(runs) > 1 and are_separate(runs):
            raise InputError(
                t"{path}: the dates begin again near line {runs[1][0].line}, with other gases, as if another"
                t" transformer began there. {_ADVICE}"
            )


def in_bulk(conflicts: int, rows: int) -> bool:
    return conflicts > max(1, min(_CONFLICT_SHARE * rows, _MANY_CONFLICTS + _SHARE_OF_MANY * rows))


def _labels(paths: Sequence[Path]) -> dict[Path, str]:
    alone = len({name_key(path.stem) for path in paths}) == len(set(paths))
    return {
        path: (path.stem if alone else f"{path.resolve().parent.name} {path.stem}")[-50:] for path in paths
    }
