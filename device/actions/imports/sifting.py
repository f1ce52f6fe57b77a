"""Telling a file's new readings from those that their tank has already."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from dgamon.core.gases import Ppm
from dgamon.core.times import to_ms
from dgamon.device.store.database import Database
from dgamon.device.store.imports import stored_between
from dgamon.drivers.files.mingling import time_of
from dgamon.drivers.files.records import TableRow


def with_stored(
    db: Database | None, tank: str, lab: bool, rows: Sequence[TableRow]
) -> Iterator[tuple[TableRow, list[Ppm | None], int]]:
    """Each row, with what is stored for its time and the number of stored times before that.

    The rows must be in time order. The store is read as they go by, so years of it need no memory.
    """
    first_ms, last_ms = to_ms(time_of(rows[0])), to_ms(time_of(rows[-1]))
    stored = groupby(stored_between(db, tank, lab, first_ms, last_ms) if db else (), itemgetter(0))
    groups = ((time_ms, [ppm for _, _, ppm in runs]) for time_ms, runs in stored)
    group, passed = next(groups, None), 0
    for row in rows:
        time_ms = to_ms(time_of(row)) if group else 0
        while group and group[0] < time_ms:
            group, passed = next(groups, None), passed + 1
        yield row, group[1] if group and group[0] == time_ms else [], passed


def is_among(row: TableRow, others: Sequence[Ppm | None]) -> bool:
    """A run that waits for analysis has no ppm to differ from."""
    return row.ppm in others or not all(ppm and row.differing_gas(ppm) for ppm in others)
