"""Columns of numbers. A file has one decimal mark, and each distinct cell is read once."""

import re
from collections.abc import Container, Sequence
from string.templatelib import Template
from typing import NamedTuple

from dgamon.drivers.files.cells import UNCALCULATED, Exact, concentration, is_missing, number, plain
from dgamon.drivers.files.grid import Grid

_SCIENTIFIC = re.compile(r"[+-]?[0-9]{1,30}[.,][0-9]+[eE][+-]?[0-9]{1,2}")
_DIGITS = re.compile(r"-?[0-9]{1,30}(\.[0-9]+)?")


class Numbers(NamedTuple):
    values: dict[str, float | None]  # by cell; None where it is missing
    limits: dict[str, float]  # for cells such as <0.5, whose value is 0
    over_range: set[str]  # cells such as >1000, whose value is that number
    mark: str  # the decimal one


def read_numbers(grid: Grid, indices: Sequence[int], *, ppm: bool = False) -> Numbers:
    cells = set[str]().union(*(grid.columns[index] for index in indices))
    values: dict[str, float | None] = {}
    if grid.delimiter in (",", "\t", "") and not any("," in cell for cell in cells):
        values = {cell: float(cell) for cell in filter(_DIGITS.fullmatch, cells)}  # the mark is not in doubt
    texts, below, above = {}, set[str](), set[str]()
    for cell in cells.difference(values):
        text, side = concentration(cell) if ppm else (plain(cell), None)
        if side:
            (below if side == "below" else above).add(cell)
        if isinstance(cell, Exact):
            values[cell] = float(cell)
        elif _SCIENTIFIC.fullmatch(text):  # which groups no thousands, so either mark is its decimal one
            values[cell] = float(text.replace(",", "."))
        elif is_missing(text):
            values[cell] = None
        else:
            texts[cell] = text
    mark, spelt = _with_one_mark(grid, indices, texts)
    values |= spelt
    limits = {cell: limit for cell in below if (limit := values[cell])}
    values |= dict.fromkeys(below, 0.0)
    return Numbers(values, limits, above, mark)


def _with_one_mark(
    grid: Grid, indices: Sequence[int], texts: dict[str, str]
) -> tuple[str, dict[str, float | None]]:
    read = {mark: {cell: number(text, mark) for cell, text in texts.items()} for mark in ".,"}
    failed = {mark: {cell for cell, value in read[mark].items() if value is None} for mark in ".,"}
    mark = min(failed, key=lambda mark: len(failed[mark]))
    if failed[mark]:
        row, index = first_cell(grid, indices, failed[mark])
        cell = grid.columns[index][row]
        raise grid.error(row, _in_column(_why_unread(cell, failed), grid.header[index]))
    # A file parted by commas does not use them as its decimal mark without showing it somewhere.
    if not failed["."] and not failed[","] and grid.delimiter != ",":
        differ = (cell for cell in texts if read["."][cell] != read[","][cell])
        if doubtful := {cell for cell in differ if "," in texts[cell] or grid.delimiter == ";"}:
            row, index = first_cell(grid, indices, doubtful)
            cell = grid.columns[index][row]
            raise grid.error(
                row,
                t"{cell.strip()!r} may be {read['.'][cell]:g} or {read[','][cell]:g};"
                t" save without thousands separators, or with another count of decimals",
            )
    return mark, read[mark]


def _why_unread(cell: str, failed: dict[str, set[str]]) -> Template:
    if cell == UNCALCULATED:
        return t"a formula has no saved result; open the workbook in a spreadsheet and save it"
    if cell in failed["."] & failed[","]:
        return t"{cell.strip()[:40]!r} is not a number"
    return t"{cell.strip()[:40]!r} has another decimal mark"


def _in_column(why: Template, header: str) -> Template:
    return t"{why} (column {header})" if header else why


def first_cell(grid: Grid, indices: Sequence[int], wanted: Container[str]) -> tuple[int, int]:
    """The row and column of the first of these cells."""
    rows = range(len(grid.lines))
    return next((row, index) for row in rows for index in indices if grid.columns[index][row] in wanted)
