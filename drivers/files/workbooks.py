"""Excel workbooks, as sheets of text."""

import io
import re
import zipfile
import zlib
from datetime import datetime, timedelta
from functools import lru_cache
from string import ascii_letters, digits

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

MAX_UNPACKED_BYTES = 64 * 2**20
MAX_CELLS = 4_000_000  # up to each sheet's last row and column: the library holds the empty ones too
_REFERENCE = re.compile(rb"""r(?<=\sr)\s*=\s*["']([A-Za-z]*\d+)""")
_FORMULA = re.compile(
    rb"<c(?P<attributes>\s[^<>]*)?>\s*<f\b[^<>]*(?:/>|>[^<]*</f>)\s*(?:<v\s*/>|<v>(?P<result>[^<]*)</v>)?\s*</c>"
)


def read_sheets(where: str, data: bytes, note: Notify) -> dict[str, Sheet]:
    try:
        if data.startswith(b"PK"):
            _check_size(where, data)
            data = _with_uncalculated_marked(data)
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


def _check_size(where: str, data: bytes) -> None:
    too_large = InputError(
        t"{where}: the workbook is over the limit of {MAX_UNPACKED_BYTES // 2**20} MiB unpacked"
        t" or {MAX_CELLS:,} cells; delete stray cells far from the table, or save it as CSV"
    )
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(t"{where}: not an xlsx workbook; unpack it, or save it as xlsx or CSV")
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise too_large
        cells = 0
        for member in archive.infolist():
            with archive.open(member) as file:  # fails if the member is longer than it says
                content = file.read(member.file_size + 1)
            if b"sheetData" in content:
                cells += _extent(content)
        if cells > MAX_CELLS:
            raise too_large


def _with_uncalculated_marked(data: bytes) -> bytes:
    """Programs write formulas without results, or with 0 for each. The library reads those as values."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheets = [name for name, xml in members.items() if b"sheetData" in xml and re.search(rb"<f\b", xml)]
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
        return data
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
        for name, content in (members | changed).items():
            archive.writestr(name, content)
    return copy.getvalue()


def _extent(xml: bytes) -> int:
    references = b" ".join(_REFERENCE.findall(xml))
    letters = set(references.translate(None, digits.encode()).split())
    height = max(map(int, set(references.translate(None, ascii_letters.encode()).split())), default=0)
    widths = (sum((letter & 31) * 26**i for i, letter in enumerate(name[:9][::-1])) for name in letters)
    return height * max(widths, default=0)


def _sheet(where: str, sheet: CalamineSheet) -> Sheet:
    rows = [
        [
            cell if type(cell) is str else cell.value if type(cell) is CellError else _text(cell)
            for cell in row
        ]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    # A tank's name or a date that is merged downwards belongs to each of its rows.
    merged = sheet.merged_cell_ranges or []
    if sum(min(bottom, len(rows)) - top for (top, _), (bottom, _) in merged if top < len(rows)) > MAX_CELLS:
        raise ValueError(tr(t"its merged cells overlap"))
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    numbered = [(line, row) for line, row in enumerate(rows, 1) if any(row)]
    return Sheet(where, "", lambda: iter(numbered))


@lru_cache(maxsize=2**15, typed=True)
def _text(value: object) -> str:
    if type(value) in (float, int):
        return Exact(repr(value).removesuffix(".0"))
    if isinstance(value, datetime):
        return value.isoformat(" ")
    if isinstance(value, timedelta):
        return str(timedelta(seconds=round(value.total_seconds())))
    return str(value)
