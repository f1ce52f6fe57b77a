"""A table of times and signal, as people and programs save it."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgamon.core.errors import InputError
from dgamon.core.messages import tr
from dgamon.core.runs import Floats
from dgamon.drivers.files.cells import is_number, number, plain
from dgamon.drivers.files.delimited import text_sheets
from dgamon.drivers.files.grid import Grid, Sheet, find_grid
from dgamon.drivers.files.numbers import read_numbers
from dgamon.drivers.files.pieces import Piece
from dgamon.drivers.files.plain_rows import plain_rows
from dgamon.drivers.files.time_units import SECONDS_IN

_TIME = re.compile(r"(retention|ret|r|elapsed)?[ ._-]*(time|t|rt|x|zeit|时间|)\b(.*)")
_SIGNAL = re.compile(r"(signal|y|intensity|response|value|counts?|detector|voltage|fid|tcd|信号)\b")


class _Example(NamedTuple):
    """A row that shows the file's decimal mark."""

    mark: str
    line: int
    cells: list[str]


class TraceTable:
    """The first piece holds the header, and tells how to read the others."""

    def __init__(self, path: Path, first: Piece) -> None:
        self._path = path
        self._example: _Example | None = None
        self._grid, self._columns, self.unit_s = self._find_columns(first)

    def rows(self, later: Iterator[Piece]) -> Iterator[Floats]:
        """Each piece's times and signal, side by side."""
        yield self._read(self._grid)
        delimiter, width = self._grid.delimiter, len(self._grid.header)
        for piece in later:
            table = plain_rows(piece.text, delimiter, width, self._example.mark if self._example else "")
            yield self._read_later(piece) if table is None else table[:, self._columns]

    def _sheets(self, piece: Piece) -> tuple[list[Sheet], list[Sheet]]:
        """With the file's own numbers for its lines."""
        path, before = self._path, piece.lines_before
        if not before:
            return text_sheets(str(path), piece.text)

        def moved(sheet: Sheet) -> Sheet:
            return Sheet(str(path), sheet.delimiter, lambda: ((before + n, row) for n, row in sheet.rows()))

        marked, spaced = text_sheets(tr(t"{path}, after its first {before} lines"), piece.text)
        return list(map(moved, marked)), list(map(moved, spaced))

    def _find_columns(self, piece: Piece) -> tuple[Grid, list[int], float | None]:
        """The table, its columns of time and signal, and the unit of time if it states one."""
        path, (marked, spaced) = self._path, self._sheets(piece)
        grid = find_grid(marked, _is_header) or find_grid(spaced, _is_header)
        if grid is None:
            grid = find_grid(marked + spaced, _is_pair, headerless=True)
            if grid is None or piece.text.lstrip()[:1] not in '0123456789-+."':
                raise InputError(
                    t"{path}: found no time and signal columns; the header should be time_s,signal"
                )
            return grid, [0, 1], None
        units = [_time_unit(cell) for cell in grid.header]
        time = next(i for i, each in enumerate(units) if each is not None)
        others = [i for i, cell in enumerate(grid.header) if cell and i != time]
        signals = [i for i in others if _SIGNAL.match(_words(grid.header[i]))] or others
        if len(signals) > 1:
            names = [grid.header[i] for i in signals]
            raise InputError(t"{path}: cannot tell which of {names} is the signal; name one column `signal`")
        unit_s = SECONDS_IN.get(_words(grid.unit(time))) or SECONDS_IN.get(units[time] or "")
        return grid, [time, signals[0]], unit_s

    def _read_later(self, piece: Piece) -> Floats:
        """Under the header, and under the example, so that the whole file has one decimal mark."""
        header, delimiter, example = self._grid.header, self._grid.delimiter, self._example
        above = [(0, [name or "-" for name in header]), *([example[1:]] if example else [])]
        # The separator is added so that a piece without one is still read, and its fault named.
        sheets = chain(*self._sheets(piece._replace(text=f"{piece.text}\n{delimiter}")))
        own = next(sheet for sheet in sheets if sheet.delimiter == delimiter)
        grid = find_grid([Sheet(str(self._path), delimiter, lambda: chain(above, own.rows()))], lambda _: 1)
        assert grid
        return self._read(grid._replace(header=header))[len(above) - 1 :]

    def _read(self, grid: Grid) -> Floats:
        numbers = read_numbers(grid, self._columns)
        table = np.array([[numbers.values[cell] for cell in grid.columns[i]] for i in self._columns], float).T
        if np.isnan(table[:, 0]).any():
            raise grid.error(int(np.isnan(table[:, 0]).argmax()), t"the time is missing")
        self._example = self._example or self._example_in(grid, numbers.mark)
        return table

    def _example_in(self, grid: Grid, mark: str) -> _Example | None:
        other = "," if mark == "." else "."
        for index in self._columns:
            for row, cell in enumerate(grid.columns[index]):
                if mark in cell and is_number(cell) and number(plain(cell), other) is None:
                    cells = [column[row] for column in grid.columns]
                    return _Example(mark, grid.lines[row], cells)
        return None


def _is_header(cells: list[str]) -> bool:
    names = [cell for cell in cells if cell and not is_number(cell)]
    return len(names) >= 2 and any(_time_unit(name) is not None for name in names)


def _is_pair(cells: list[str]) -> bool:
    return len(cells) == 2 and all(map(is_number, cells))


def _words(cell: str) -> str:
    return re.sub(r"[\W_]+", " ", plain(cell).lower()).strip()


def _time_unit(cell: str) -> str | None:
    """Empty if the cell heads a time column and names no unit; None if it heads none."""
    if not (match := _TIME.fullmatch(_words(cell))):
        return None
    unit = match[3].strip().removeprefix("in ")
    return unit if unit in SECONDS_IN or (match[2] and not unit) else None
