"""A table as people save it: any separator, a title above the header, remarks and totals among the rows."""

import logging
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, repeat, zip_longest
from string.templatelib import Template
from typing import NamedTuple

from dgamon.core.errors import InputError
from dgamon.core.messages import tr
from dgamon.drivers.files import words
from dgamon.drivers.files.cells import is_number, is_value

HEADER_WITHIN_ROWS = 100
MAX_COLUMNS = 1000
MAX_CELLS = 20_000_000

_UNIT = re.compile(
    r"[(\[]?(ms|s|sec|min|ppmv?|ppb|[uμµ]l/l|mg/kg|мкл/л|% ?\u043e\u0431\.?|%)[)\]]?", re.IGNORECASE
)
_SUMMARY = re.compile(rf"({words.SUMMARY_ROW.pattern}|(\w+ )?limit)s?\s*[.:]?", re.IGNORECASE)
_DATE = re.compile(r"\d[-/.年]\w+[-/.月]\d|\d:\d\d|[a-z] \d{4}|\d, \d{4}")

Notify = Callable[[str], None]  # is told of whatever is skipped
warn: Notify = logging.getLogger("dgamon").warning


class Sheet(NamedTuple):
    """Rows of cells, not yet understood."""

    where: str  # the file, and the sheet if it has several
    delimiter: str  # empty in a workbook
    rows: Callable[[], Iterator[tuple[int, list[str]]]]  # each with its line
    text: str = ""


class Grid(NamedTuple):
    where: str
    delimiter: str
    header: list[str]
    lines: Sequence[int]
    columns: list[Sequence[str]]  # one for each cell of the header
    units: Sequence[str] = ()  # from a row of their own under the header
    above: Sequence[str] = ()  # the row over the header
    short: Sequence[int] = ()  # rows that end early, in a file where that is rare
    turned: bool = False  # then `lines` are the file's columns
    guessed_encoding: str = ""  # if the text was in a code page, which nothing but its looks can tell
    left_out: Sequence[str] = ()  # headers of the file that have no place in this grid

    def unit(self, index: int) -> str:
        return self.units[index].strip() if index < len(self.units) else ""

    def column(self, index: int) -> list[str]:
        return list(map(str.strip, self.columns[index]))

    def place(self, row: int) -> str:
        return column_in(self.where, self.lines[row]) if self.turned else line_in(self.where, self.lines[row])

    def error(self, row: int, message: Template) -> InputError:
        return InputError(t"{self.place(row)}: {message}")


def line_in(where: object, line: object) -> str:
    return tr(t"{where}, line {line}")


def column_in(where: object, column: object) -> str:
    return tr(t"{where}, column {column}")


def sheet_in(path: object, sheet: str) -> str:
    return tr(t"{path}, sheet {sheet!r}")


def _header_row(sheet: Sheet, score: Callable[[list[str]], int]) -> tuple[int, int, list[str]]:
    """The best score, the index of its row, and the row above."""
    best, start, above, previous = 0, 0, list[str](), list[str]()
    for index, (_, raw) in enumerate(islice(sheet.rows(), HEADER_WITHIN_ROWS)):
        cells = trimmed(raw[: MAX_COLUMNS + 1])
        if (points := score(cells)) > best:
            best, start, above = points, index, previous
        elif best and sum(map(is_number, cells)) >= 2:
            break
        previous = cells
    return best, start, above


def find_grid(
    ways: Sequence[Sheet], score: Callable[[list[str]], int], note: Notify = warn, *, headerless: bool = False
) -> Grid | None:
    """The table under the best header in any way of parting a file. With `headerless`, that row is data."""
    found = [(sheet, *_header_row(sheet, score)) for sheet in ways]
    if not any(points for _, points, _, _ in found):
        return None
    sheet, _, start, above = max(found, key=lambda each: (each[1], -each[2]))
    (line, top), *below = islice(sheet.rows(), start, start + 2)
    header = [""] * len(trimmed(top)) if headerless else trimmed(top)
    if len(header) > MAX_COLUMNS or len(header) * sheet.text.count("\n") > MAX_CELLS:
        raise _too_large(sheet)
    units = below[0][1] if below and _is_units(trimmed(below[0][1])) else ()
    grid = Grid(sheet.where, sheet.delimiter, header, [], [], units, above)
    first_line = line if headerless else below[0][0] + bool(units) if below else 0
    rows = islice(sheet.rows(), start + (not headerless) + bool(units), None)
    return _if_regular(grid, sheet.text, first_line) or _row_by_row(grid, sheet, rows, len(top), note)


def _too_large(sheet: Sheet) -> InputError:
    return InputError(
        t"{sheet.where}: the table is over the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,}"
        t" cells; split the file"
    )


def _if_regular(grid: Grid, text: str, first_line: int) -> Grid | None:
    """What programs write has no quotes and no odd rows, and is cut up at once, not row by row."""
    text, delimiter, width = text.replace("\r\n", "\n"), grid.delimiter, len(grid.header)
    if not text or not first_line or delimiter == " " or '"' in text or "\r" in text:
        return None
    lines = text.rstrip("\n").split("\n")[first_line - 1 :]
    if set(map(str.count, lines, repeat(delimiter))) != {width - 1} or any(
        _is_no_data("", line.split(delimiter), grid.header, lambda _: None)
        for line in lines
        if not line[:1].isdigit()
    ):
        return None
    columns: list[list[str]] = [[] for _ in range(width)]
    for start in range(0, len(lines), 500):
        # Equal cells become one object: years of readings then fit a small board's memory and cache.
        cells = list(map(sys.intern, delimiter.join(lines[start : start + 500]).split(delimiter)))
        for index, column in enumerate(columns):
            column += cells[index::width]
    return grid._replace(lines=range(first_line, first_line + len(lines)), columns=list(columns))


def _row_by_row(
    grid: Grid, sheet: Sheet, rows: Iterator[tuple[int, list[str]]], header_cells: int, note: Notify
) -> Grid:
    """`header_cells` counts the empty ones at its end too. The columns under those have no header."""
    lines, kept, width = list[int](), [], len(grid.header)
    for line, cells in rows:
        if not cells[0][:1].isdigit() and _is_no_data(line_in(grid.where, line), cells, grid.header, note):
            continue
        if len(cells) > width:
            if "".join(cells[width:]).strip():
                if sheet.delimiter and len(cells) != header_cells:
                    raise InputError(
                        t"{line_in(grid.where, line)}: the row has more cells than the header has;"
                        t" is a separator inside a value?"
                    )
                width = len(trimmed(cells))
            cells = cells[:width]
        if width > MAX_COLUMNS or len(lines) * width > MAX_CELLS:
            raise _too_large(sheet)
        lines.append(line)
        kept.append(cells)
    columns: list[Sequence[str]] = list(zip_longest(*kept, fillvalue=""))
    columns += [[""] * len(kept)] * (width - len(columns))
    short = [row for row, cells in enumerate(kept) if len(cells) < len(grid.header)]
    rare = len(short) < len(kept) and len(short) <= max(1, len(kept) // 10)
    header = grid.header + [""] * (width - len(grid.header))
    return grid._replace(header=header, lines=lines, columns=columns, short=short if rare else ())


def trimmed(raw: Sequence[str]) -> list[str]:
    cells = list(map(str.strip, raw))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_units(cells: list[str]) -> bool:
    if any(map(is_value, cells)):
        return False
    return any(map(_UNIT.fullmatch, cells)) or not "".join(cells).strip("-:")


def _is_no_data(place: str, raw: list[str], header: list[str], note: Notify) -> bool:
    """Whatever holds a value and is skipped gets a note."""
    first = next(filter(None, map(str.strip, raw)), "")
    if not first or (first in header and trimmed(raw) == header):
        return True
    if first.startswith(("#", "```")) and not first.endswith(("!", "?")):  # #REF! is a value gone wrong
        return not any(map(is_value, raw)) and not _DATE.search(" ".join(raw[1:]))
    summary = _SUMMARY.fullmatch(first) and not _DATE.search("|".join(raw))
    remark = " " in first and first[0].isalpha() and not any(raw[1:]) and not is_value(first)
    if summary or remark:
        note(tr(t"{place}: skipped {first[:40]!r}, which is not a reading"))
    return bool(summary or remark)
