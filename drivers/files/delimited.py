"""Delimited text, as sheets."""

import csv
import re
from collections.abc import Iterator

from dgamon.core.errors import InputError
from dgamon.drivers.files.cells import is_number
from dgamon.drivers.files.grid import Sheet, line_in
from dgamon.drivers.files.limits import MAX_ROW_CHARACTERS

DELIMITERS = "\t;|,\uff0c\uff1b"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|.+")


def text_sheets(where: str, text: str) -> tuple[list[Sheet], list[Sheet]]:
    """The text as each separator would part it; then as spaces would, which also part a title's words."""

    def parted(delimiter: str) -> Sheet:
        return Sheet(where, delimiter, lambda: _rows(where, text, delimiter), text)

    return [parted(delimiter) for delimiter in DELIMITERS if delimiter in text], [parted(" ")] * (" " in text)


def _rows(where: str, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    line, length = 1, 0

    def lines() -> Iterator[str]:
        nonlocal length
        for found in _LINE.finditer(text):
            if (length := length + found.end() - found.start()) > MAX_ROW_CHARACTERS:
                raise InputError(
                    t"{line_in(where, line)}: the row is over the limit of {MAX_ROW_CHARACTERS:,} characters"
                )
            yield found[0]

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if reader.line_num > line and _swallows_rows(cells, delimiter):
                raise InputError(t'{line_in(where, line)}: a quotation mark (") is not closed')
            if any(cells):
                yield line, cells
            line, length = reader.line_num + 1, 0
    except csv.Error:
        raise InputError(
            t'{line_in(where, line)}: a cell is too long; is a quotation mark (") open?'
        ) from None


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    inner = (line for cell in cells for line in cell.splitlines()[1:])
    return delimiter != " " and any(sum(map(is_number, line.split(delimiter)[1:])) for line in inner)
