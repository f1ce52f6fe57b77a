"""Unused columns. Each is named, and one that may tell transformers apart stops the reading."""

import re
from collections.abc import Container, Iterable, Sequence

from dgamon.core.errors import InputError
from dgamon.core.messages import tr
from dgamon.drivers.files import words
from dgamon.drivers.files.cells import Mapped, is_missing, name_key
from dgamon.drivers.files.grid import Grid, Notify
from dgamon.drivers.files.headers import time_rank, words_of
from dgamon.drivers.files.labels import NAMING
from dgamon.drivers.files.mapping import column_option
from dgamon.drivers.files.mingling import MAX_ROWS, are_separate
from dgamon.drivers.files.records import TableRow
from dgamon.drivers.files.spelling import GAS

_MEASURED = re.compile(r"[-+<>]?\d*[.,]\d+([eE][-+]?\d+)?")


def unused_columns(grid: Grid, used: Container[int]) -> list[int]:
    """Those that hold something, and that the user has not spoken of."""
    return [
        index
        for index, cell in enumerate(grid.header)
        if index not in used and not isinstance(cell, Mapped) and any(map(str.strip, grid.columns[index]))
    ]


def name_unused(grid: Grid, indices: Sequence[int], note: Notify) -> None:
    names = [_name(grid, index) for index in indices] + [repr(name) for name in grid.left_out]
    if len(names) > 1:
        note(tr(t"{grid.where}: skipped the columns {names}"))
    elif names:
        note(tr(t"{grid.where}: skipped the column {names[0]}"))


def check_no_id(grid: Grid, indices: Sequence[int], found: Iterable[tuple[int, TableRow]]) -> None:
    """`found` has each sample, with its tank and time, beside its row."""
    suspects = [index for index in indices if _may_be_id(grid, index)]
    tanks: dict[str, list[tuple[int, TableRow]]] = {}
    for row, sample in found if suspects else ():
        tanks.setdefault(sample.tank, []).append((row, sample))
    for index in suspects:
        keys = {cell: name_key(cell) for cell in set(grid.columns[index]) if not is_missing(cell)}
        for pairs in tanks.values():
            groups: dict[str, list[TableRow]] = {}
            for row, sample in pairs[:: len(pairs) // MAX_ROWS + 1]:
                if key := keys.get(grid.columns[index][row]):
                    groups.setdefault(key, []).append(sample)
            if len(groups) > 1 and (_is_headed_as_id(grid, index, groups) or are_separate(groups.values())):
                raise InputError(
                    t"{grid.where}: the column {_name(grid, index)} seems to tell transformers apart."
                    t" If it does, give {column_option(grid.header, index, 'tank')};"
                    t" if not, give {column_option(grid.header, index, 'ignore')}"
                )


def _name(grid: Grid, index: int) -> str:
    name = " ".join(grid.header[index].split())[:60]
    return repr(name) if name else tr(t"number {index + 1}")


def _may_be_id(grid: Grid, index: int) -> bool:
    header, cells = words_of(grid.header[index]), set(grid.columns[index]) - {""}
    if len(cells) < 2 or 2 * sum(map(bool, map(_MEASURED.fullmatch, cells))) >= len(cells):
        return False
    return not (time_rank(header) or any(each.search(header) for each in (GAS, words.WATER, words.NO_TANK)))


def _is_headed_as_id(grid: Grid, index: int, groups: dict[str, list[TableRow]]) -> bool:
    """A bare `ID` or `No.` with another whole number in each row only counts the rows."""
    header = words_of(grid.header[index])
    numbers = all(map(str.isdecimal, groups))
    if words.IDENTIFIER.search(header):
        return not numbers or len(groups) < sum(map(len, groups.values())) * 0.9 or _of_equipment(header)
    return not numbers and _of_equipment(header)


def _of_equipment(header: str) -> bool:
    return any(each.search(header) for each in (*NAMING, words.PLACE))
