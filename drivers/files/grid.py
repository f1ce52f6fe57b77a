"""Delimited text as people save it: any separator, a title above the header, either decimal mark."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from dgamon.core.errors import InputError

HEADER_WITHIN_ROWS = 100
MISSING = {"", "-", "--", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none", "/"}

_UNIT = re.compile(r"[(\[]?(ms|s|sec|min|ppmv?|[uμ]l/l|%)[)\]]?", re.IGNORECASE)
_SUMMARY = re.compile(r"(total|sum|average|mean|合计|平均)s?:?", re.IGNORECASE)
_GROUPED = r"[+-]?[1-9]\d{{0,2}}({0}\d{{3}})+({1}\d*)?"
_PLAIN = r"[+-]?(\d+({1}\d*)?|{1}\d+)([eE][+-]?\d+)?"
_NUMBER = {
    mark: re.compile(f"{_PLAIN}|{_GROUPED}".format(f"[{group} '\u2019]", f"[{mark}]"))
    for mark, group in (".,", ",.")
}


class Row(NamedTuple):
    line: int
    cells: list[str]


class Grid(NamedTuple):
    path: Path
    delimiter: str
    header: list[str]
    rows: list[Row]  # below the header, blank ones and totals left out
    units: tuple[str, ...] = ()  # from a row of their own under the header

    def unit(self, index: int) -> str:
        return self.units[index] if index < len(self.units) else ""

    def column(self, index: int) -> list[str]:
        return [cells[index] if index < len(cells) else "" for _, cells in self.rows]

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.rows[row].line}: {message}")

    def numbers(self, columns: Sequence[Sequence[str]]) -> list[list[float]]:
        """Read columns of this grid with one decimal mark. A missing value is NaN."""
        readings = {mark: [[_number(cell, mark) for cell in column] for column in columns] for mark in ".,"}
        failures = {mark: sum(column.count(None) for column in read) for mark, read in readings.items()}
        mark = min(failures, key=failures.__getitem__)
        # A file parted by commas does not use them as its decimal mark without showing it somewhere.
        doubtful = failures["."] == failures[","] and self.delimiter != ","
        for cells, values, others in zip(columns, readings[mark], readings[","], strict=True):
            for row, (cell, value, other) in enumerate(zip(cells, values, others, strict=True)):
                if value is None:
                    raise self.error(row, f"{cell[:40]!r} is not a number")
                if (
                    doubtful
                    and value != other
                    and not math.isnan(value)
                    and ("," in cell or self.delimiter == ";")
                ):
                    raise self.error(
                        row, f"{cell!r} may be {value:g} or {other:g}; save without thousands separators"
                    )
        return [[value for value in column if value is not None] for column in readings[mark]]


def _number(cell: str, mark: str) -> float | None:
    if not _NUMBER[mark].fullmatch(cell):
        return math.nan if cell.lower() in MISSING else None
    value = float(re.sub(rf"[^\d{mark}eE+-]", "", cell).replace(",", "."))
    return value if math.isfinite(value) else None


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def find_grid(
    path: Path, text: str, is_header: Callable[[list[str]], bool], *, headerless: bool = False
) -> Grid | None:
    """The table under the first row that passes for a header.

    With `headerless`, the row that passes is the first row of data.
    """
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u200b", "")
    for delimiter in "\t;|, ":
        rows = _rows(path, text, delimiter)
        for first in islice(rows, HEADER_WITHIN_ROWS):
            if is_header(first.cells):
                if headerless:
                    return Grid(path, delimiter, [], [first, *rows])
                below = [
                    row for row in rows if row.cells != first.cells and not _SUMMARY.fullmatch(row.cells[0])
                ]
                units = below.pop(0).cells if below and _is_units(below[0].cells) else ()
                grid = Grid(path, delimiter, first.cells, below, tuple(units))
                for index, row in enumerate(grid.rows):
                    if len(row.cells) > len(grid.header):
                        raise grid.error(
                            index, "more cells than the header has; is a separator inside a value?"
                        )
                return grid
    return None


def _is_units(cells: list[str]) -> bool:
    if any(map(is_number, cells)):
        return False
    return any(map(_UNIT.fullmatch, cells)) or not "".join(cells).strip("-")


def _rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not cells[0].startswith(("# ", "```")):
                yield Row(reader.line_num, cells)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error
