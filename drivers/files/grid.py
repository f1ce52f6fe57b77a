"""A table as people save it: any separator, a title above the header, remarks and totals among the rows."""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, repeat, zip_longest
from string.templatelib import Template
from typing import NamedTuple

from dgamon.core.errors import InputError
from dgamon.core.messages import tr
from dgamon.drivers.files import words
from dgamon.drivers.files.cells import is_number, is_value
from dgamon.drivers.files.limits import MAX_COLUMNS, check_different_cells, check_shape
from dgamon.drivers.files.words import LazyPattern

HEADER_WITHIN_ROWS = 100
_BLOCK_CHARACTERS, _BLOCK_ROWS = 2**15, 256

_UNIT = re.compile(
    r"[(\[]?(ms|s|sec|min|ppmv?|ppb|[uμµ]l/l|mg/kg|мкл/л|% ?\u043e\u0431\.?|%)[)\]]?", re.IGNORECASE
)
_SUMMARY = LazyPattern(rf"({words.SUMMARY_ROW.pattern}|(\w+ )?limit)s?\s*[.:]?")
_DATE = re.compile(r"\d[-/.年]\w+[-/.月]\d|\d:\d\d|[a-z] \d{4}|\d, \d{4}")

Notify = Callable[[str], None]  # is told of whatever is skipped


def warn(text: str) -> None:
    import logging  # slow to import, and most files need no note

    logging.getLogger("dgamon").warning(text)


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
    check_shape(sheet.where, sheet.text.count("\n") - line, len(header))
    units = below[0][1] if below and _is_units(trimmed(below[0][1])) else ()
    grid = Grid(sheet.where, sheet.delimiter, header, [], [], units, above)
    first_line = line if headerless else below[0][0] + bool(units) if below else 0
    rows = islice(sheet.rows(), start + (not headerless) + bool(units), None)
    return _if_regular(grid, sheet.text, first_line) or _row_by_row(grid, sheet, rows, len(top), note)


class _Columns:
    """Filled a block of rows at a time. A column's equal cells become one object, which saves most memory."""

    def __init__(self, where: str) -> None:
        self.cells: list[list[str]] = []
        self.height = 0
        self._where, self._seen = where, list[dict[str, str]]()

    def add(self, block: Sequence[Sequence[str]], height: int) -> None:
        """The block has the rows' cells by column. Columns that it lacks are empty."""
        check_shape(self._where, self.height + height, max(len(block), len(self.cells)))
        while len(self.cells) < len(block):
            self.cells.append([""] * self.height)
            self._seen.append({})
        for column, seen, new in zip(
            self.cells, self._seen, chain(block, repeat([""] * height)), strict=False
        ):
            column += map(seen.setdefault, new, new, strict=True)
        self.height += height
        check_different_cells(self._where, sum(map(len, self._seen)))

    def add_rows(self, rows: list[list[str]]) -> None:
        self.add(list(zip_longest(*rows, fillvalue="")), len(rows))


def _if_regular(grid: Grid, text: str, first_line: int) -> Grid | None:
    """What programs write has no quotes and no odd rows, and is cut up in blocks, not row by row."""
    delimiter, width, columns = grid.delimiter, len(grid.header), _Columns(grid.where)
    if not text or not first_line or delimiter == " " or '"' in text:
        return None
    start, stop, skipped = 0, len(text), first_line - 1
    while stop and text[stop - 1] in "\r\n":
        stop -= 1
    while start < stop:
        end = found + 1 if (found := text.find("\n", start + _BLOCK_CHARACTERS, stop)) >= 0 else stop
        block, start = text[start:end].replace("\r\n", "\n").removesuffix("\n"), end
        if "\r" in block:
            return None
        lines = block.split("\n")
        lines, skipped = lines[skipped:], max(0, skipped - len(lines))
        if set(map(str.count, lines, repeat(delimiter))) - {width - 1} or any(
            _is_no_data("", 0, line.split(delimiter), grid.header, lambda _: None)
            for line in not_starting_with_digit(lines)
        ):
            return None
        if lines:
            cells = delimiter.join(lines).split(delimiter)
            columns.add([cells[index::width] for index in range(width)], len(lines))
    if not columns.height:
        return None
    return grid._replace(lines=range(first_line, first_line + columns.height), columns=list(columns.cells))


def not_starting_with_digit(texts: Sequence[str]) -> list[str]:
    if not texts or (min(texts) >= "0" and max(texts) < ":"):  # far quicker than looking at each
        return []
    return [text for text in texts if not text[:1].isdigit()]


def _row_by_row(
    grid: Grid, sheet: Sheet, rows: Iterator[tuple[int, list[str]]], header_cells: int, note: Notify
) -> Grid:
    """`header_cells` counts the empty ones at its end too. The columns under those have no header."""
    lines, short, width, columns = array("L"), array("L"), len(grid.header), _Columns(grid.where)
    columns.add([()] * width, 0)
    kept: list[list[str]] = []
    for line, cells in rows:
        if not cells[0][:1].isdigit() and _is_no_data(grid.where, line, cells, grid.header, note):
            continue
        if len(cells) > width:
            if "".join(cells[width:]).strip():
                if sheet.delimiter and len(cells) != header_cells:
                    raise InputError(
                        t"{line_in(grid.where, line)}: the row has more cells than the header has;"
                        t" is a separator inside a value?"
                    )
                check_shape(grid.where, len(lines), width := len(trimmed(cells)))
            cells = cells[:width]
        elif len(cells) < len(grid.header):
            short.append(len(lines))
        lines.append(line)
        kept.append(cells)
        if len(kept) == _BLOCK_ROWS:
            columns.add_rows(kept)
            kept.clear()
    columns.add_rows(kept)
    rare = len(short) < len(lines) and len(short) <= max(1, len(lines) // 10)
    header = grid.header + [""] * (width - len(grid.header))
    return grid._replace(header=header, lines=lines, columns=list(columns.cells), short=short if rare else ())


def trimmed(raw: Sequence[str]) -> list[str]:
    cells = list(map(str.strip, raw))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_units(cells: list[str]) -> bool:
    if any(map(is_value, cells)):
        return False
    return any(map(_UNIT.fullmatch, cells)) or not "".join(cells).strip("-:")


def _is_no_data(where: str, line: int, raw: list[str], header: list[str], note: Notify) -> bool:
    """Whatever holds a value and is skipped gets a note."""
    first = next(filter(None, map(str.strip, raw)), "")
    if not first or (first in header and trimmed(raw) == header):
        return True
    if first.startswith(("#", "```")) and not first.endswith(("!", "?")):  # #REF! is a value gone wrong
        return not any(map(is_value, raw)) and not _DATE.search(" ".join(raw[1:]))
    summary = _SUMMARY.fullmatch(first) and not _DATE.search("|".join(raw))
    remark = " " in first and first[0].isalpha() and not any(raw[1:]) and not is_value(first)
    if summary or remark:
        note(tr(t"{line_in(where, line)}: skipped {first[:40]!r}, which is not a reading"))
    return bool(summary or remark)
