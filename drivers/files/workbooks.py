"""Excel workbooks, as sheets of text."""

import io
import re
import struct
import zipfile
import zlib
from datetime import datetime, timedelta
from itertools import batched
from math import inf
from operator import itemgetter
from string import ascii_letters, digits
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from dgamon.core.errors import InputError
from dgamon.core.messages import tr
from dgamon.drivers.files.cells import UNCALCULATED, Exact
from dgamon.drivers.files.grid import Notify, Sheet, sheet_in
from dgamon.drivers.files.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, check_different_cells

_REFERENCE = re.compile(rb"""r(?<=\sr)\s*=\s*["']([A-Za-z]*\d+)""")
_HAS_FORMULA = re.compile(rb"<f\b")
_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})([1-9]\d{0,6})"')
_XLS_SIZE = re.compile(rb"\x00\x02\x0e\x00..\x00\x00(..[\x00\x01]\x00).\x00(.[\x00\x01])\x00\x00", re.DOTALL)
_FORMULA = re.compile(
    rb"<c(?P<attributes>\s[^<>]*)?>\s*<f\b[^<>]*(?:/>|>[^<]*</f>)\s*(?:<v\s*/>|<v>(?P<result>[^<]*)</v>)?\s*</c>"
)


def read_sheets(where: str, data: bytes, note: Notify) -> dict[str, Sheet]:
    try:
        if data.startswith(b"PK"):
            data = _checked_xlsx(where, data)
        else:
            _check_xls(where, data)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            names = []
            for sheet in book.sheets_metadata:
                if sheet.visible != SheetVisibleEnum.Visible:
                    note(tr(t"{where}: skipped the hidden sheet {sheet.name!r}"))
                elif sheet.typ == SheetTypeEnum.WorkSheet:
                    names.append(sheet.name)
            return {
                name: _sheet(
                    sheet_in(where, name) if len(names) > 1 else where,
                    book.get_sheet_by_name(name, load_merged_cells=True),
                )
                for name in names
            }
    except PasswordError:
        raise InputError(t"{where}: the workbook has a password; save a copy without one") from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(t"{where}: not a readable workbook ({error}); save it as xlsx or CSV") from error


def _too_large(where: str) -> InputError:
    return InputError(
        t"{where}: the workbook is over the limit of {MAX_WORKBOOK_BYTES // 2**20} MiB unpacked"
        t" or {MAX_WORKBOOK_CELLS:,} cells; delete stray cells far from the table, or save it as CSV"
    )


def _checked_xlsx(where: str, data: bytes) -> bytes:
    members = {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(t"{where}: not an xlsx workbook; unpack it, or save it as xlsx or CSV")
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise _too_large(where)
        for member in archive.infolist():
            with archive.open(member) as file:  # fails if the member is longer than it says
                members[member.filename] = file.read(member.file_size + 1)
    sheets = {name: xml for name, xml in members.items() if b"sheetData" in xml}
    if not any(
        sum(map(extent, sheets.values())) <= MAX_WORKBOOK_CELLS for extent in (_rough_extent, _extent)
    ):
        raise _too_large(where)
    return (
        _with_uncalculated_marked(members, [name for name, xml in sheets.items() if _HAS_FORMULA.search(xml)])
        or data
    )


def _check_xls(where: str, data: bytes) -> None:
    """By the record in which each sheet states its size."""
    sizes = (struct.unpack("<IH", b"".join(found)) for found in _XLS_SIZE.findall(data))
    if sum(rows * columns for rows, columns in sizes) > MAX_WORKBOOK_CELLS:
        raise _too_large(where)


def _with_uncalculated_marked(members: dict[str, bytes], sheets: list[str]) -> bytes | None:
    """Programs write formulas without results, or with 0 for each. The library reads those as values."""
    all_zero = b"fullCalcOnLoad" in members["xl/workbook.xml"] and all(
        found["result"] == b"0" for name in sheets for found in _FORMULA.finditer(members[name])
    )

    def marked(found: re.Match[bytes]) -> bytes:
        attributes = found["attributes"] or b""
        if not all_zero and (found["result"] or (b'"str"' in attributes and b"<v" in found[0])):
            return found[0]
        place = b"".join(b' r="%s"' % each for each in _REFERENCE.findall(attributes))
        return b'<c%s t="inlineStr"><is><t>%s</t></is></c>' % (place, UNCALCULATED.encode())

    changed = {name: xml for name in sheets if (xml := _FORMULA.sub(marked, members[name])) != members[name]}
    if not changed:
        return None
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
        for name, content in (members | changed).items():
            archive.writestr(name, content)
    return copy.getvalue()


def _rough_extent(xml: bytes) -> float:
    """No less than `_extent`, and quick. It checks the size that the sheet states, rounded up."""
    if not (stated := _DIMENSION.search(xml, 0, 2**12)):
        return inf
    (letter, *letters), (digit, *more) = stated.groups()
    column = b"[A-%c][A-Z]{%d}" % (letter, len(letters)) + b"|[A-Z]{0,%d}" % len(letters)
    row = rb"[0-%c]\d{%d}" % (digit, len(more)) + rb"|\d{0,%d}" % len(more)
    if re.search(rb'r(?<=\sr)(?!="(?:%s)(?:%s)")\s*=' % (column, row), xml):
        return inf
    return _width(bytes([letter]) + b"Z" * len(letters)) * int(chr(digit) + "9" * len(more))


def _extent(xml: bytes) -> float:
    letters, height = set[bytes](), 0
    for block in batched(map(itemgetter(1), _REFERENCE.finditer(xml)), 2**16, strict=False):
        references = b" ".join(block)
        letters.update(references.translate(None, digits.encode()).split())
        height = max(height, *map(int, set(references.translate(None, ascii_letters.encode()).split())))
    return height * max(map(_width, letters), default=0)


def _width(column: bytes) -> int:
    return sum((letter & 31) * int(26**i) for i, letter in enumerate(column[:9][::-1]))


def _sheet(where: str, sheet: CalamineSheet) -> Sheet:
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    numbers: dict[float, str] = {}

    def text(cell: object) -> str:
        if type(cell) is not float:
            return cell.value if type(cell) is CellError else _text(cell)
        check_different_cells(where, len(numbers))
        return numbers.setdefault(cell, _text(cell))

    known = numbers.get
    for row in rows:  # in place, to let go of the numbers
        row[:] = [
            cell if type(cell) is str else (type(cell) is float and known(cell)) or text(cell) for cell in row
        ]
    # A tank's name or a date that is merged downwards belongs to each of its rows.
    merged = sheet.merged_cell_ranges or []
    if (
        sum(min(bottom, len(rows)) - top for (top, _), (bottom, _) in merged if top < len(rows))
        > MAX_WORKBOOK_CELLS
    ):
        raise ValueError(tr(t"its merged cells overlap"))
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    numbered = [(line, row) for line, row in enumerate(rows, 1) if any(row)]
    return Sheet(where, "", lambda: iter(numbered))


def _text(value: object) -> str:
    if type(value) in (float, int):
        return Exact(repr(value).removesuffix(".0"))
    if isinstance(value, datetime):
        return value.isoformat(" ")
    if isinstance(value, timedelta):
        return str(timedelta(seconds=round(value.total_seconds())))
    return str(value)
