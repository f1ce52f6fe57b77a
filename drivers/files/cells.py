"""What one cell says: a number with either decimal mark, a value below or above a limit, or nothing."""

import math
import re
import unicodedata
from typing import Literal

from dgamon.drivers.files import words

_BLANK = {"", "-", "--", "---", "\u2013", "\u2014", "/", "?"}
UNCALCULATED = "#FORMULA!"  # stands for a workbook's formula whose result was not saved
PPM_UNITS = {"ppm", "ppmv", "ul/l", "μl/l", "мкл/л"}

_GROUPED = r"[+-]?[1-9]\d{{0,2}}({0}\d{{3}})+({1}\d*)?"
_PLAIN = r"[+-]?(\d+({1}\d*)?|{1}\d+)([eE][+-]?\d+)?"
_NUMBER = {
    mark: re.compile(f"{_PLAIN}|{_GROUPED}".format(f"[{group} '\u2019]", f"[{mark}]"))
    for mark, group in (".,", ",.")
}
_TO_FLOAT = {
    mark: str.maketrans({mark: ".", **dict.fromkeys(f"{group} '\u2019")}) for mark, group in (".,", ",.")
}
_BELOW_LIMIT = words.LazyPattern(
    r"(?:<=?|≤)\s*(?:([\d.,]+(?:e-?\d+)?)|l[o.]?[dq]\.?|m?dl)|n[./]?d\.?"
    rf"|{words.NOT_DETECTED.pattern}\.?"
)
_OVER_RANGE = re.compile(r"(?:>=?|≥)\s*(?=[0.,]*[1-9])(.+)")
_PPM = re.compile(r"(?<=[\d.])\s*(ppmv?|[uμ]l/l)$", re.IGNORECASE)
# Where a spreadsheet would begin a formula. It may part a line at semicolons or tabs, whatever we meant.
_CELL_START, _FORMULA = r"(^|[;\t\r\n])", r"""(?=['"\s]{0,99}[=+@-])"""
_UNSAFE = re.compile(_CELL_START + _FORMULA)


class Exact(str):
    """A workbook's number. Its decimal mark is a point, whatever the cells typed as text use."""

    __slots__ = ()


class Mapped(str):
    """A header that the user put in the place of the file's. It outranks those that the file has."""

    __slots__ = ()


def plain(cell: str) -> str:
    """Without full-width forms, subscripts and invisible marks."""
    if not cell.isascii():
        cell = re.sub("[\u200b-\u200f\ufeff]", "", unicodedata.normalize("NFKC", cell)).replace("\u2212", "-")
    return cell.strip()


def name_key(name: str) -> str:
    """Names that differ only in case, spacing, Unicode form or a full stop are one."""
    return " ".join(plain(name).casefold().removesuffix(".").split())


def is_missing(cell: str) -> bool:
    text = plain(cell)
    return text in _BLANK or (not text[0].isdigit() and words.MISSING.are(text))


def number(text: str, mark: str) -> float | None:
    if not _NUMBER[mark].fullmatch(text):
        return None
    value = float(text.translate(_TO_FLOAT[mark]))
    return value if math.isfinite(value) else None


def concentration(cell: str) -> tuple[str, Literal["below", "above"] | None]:
    """The number in a cell of ppm and, if it is a limit, on which side of it the gas is."""
    text = _PPM.sub("", plain(cell))
    if below := _BELOW_LIMIT.fullmatch(text):
        return below[1] or "", "below"
    return (above[1], "above") if (above := _OVER_RANGE.fullmatch(text)) else (text, None)


def percent_as_ppm(cell: str) -> str:
    """Only the exponent changes, so the decimal mark is still judged with the file's others."""
    found = re.fullmatch(r"([<>≤≥= ]*-?\d*[.,]?\d+)(?:[eE]([+-]?\d{1,3}))?", plain(cell))
    return type(cell)(f"{found[1]}e{int(found[2] or 0) + 4}") if found else cell


def is_number(cell: str) -> bool:
    text = plain(cell)
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def is_value(cell: str) -> bool:
    text, side = concentration(cell)
    return side == "below" or is_number(text)


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return cell and _UNSAFE.sub(r"\1'", cell)


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return re.sub(f"{_CELL_START}'{_FORMULA}", r"\1", cell) if "'" in cell else cell
