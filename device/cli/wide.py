"""Text on a terminal, where a Chinese character takes two columns and a line may break without a space.

The tests hold this to the wcwidth library, whose import alone would take half of the time that `status` has.
"""

import re
import unicodedata
from functools import cache, lru_cache

_OPENING = "\uff08\u3008\u300a\u300c\u300e\u3010\u201c\u2018"  # no line ends with one
_CLOSING = "\uff09\u3009\u300b\u300d\u300f\u3011\u201d\u2019\u3001\u3002\uff0c\uff1a\uff1b\uff01\uff1f,.:;)"
# What stays on one line: a word or a wide character, with the marks around it and the spaces after it.
_PIECE = rf"[{_OPENING}(]*(?:[!-\u2bff]+|\S)[{_CLOSING}]*\s*"


@cache
def _columns_of(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


@lru_cache(maxsize=1024)  # headings and common words come again and again
def width_of(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_columns_of, text))


def padded(text: str, width: int, side: str = "<") -> str:
    """Like a format of `<` or `>`, but counting columns."""
    space = " " * (width - width_of(text))
    return text + space if side == "<" else space + text


def wrap(text: str, width: int, head: str = "", margin: str = "", *, cut_words: bool = False) -> list[str]:
    """`text` has no line break. `head` starts the first line and `margin` the others."""
    lines, line, used, started = [], head, width_of(head), False
    if used + width_of(text) <= width:
        return [(head + text).rstrip()] if text.strip() else []
    for piece in _pieces(text, width - len(margin) if cut_words else None):
        columns = width_of(piece)
        if started and used + columns > width and used + width_of(piece.rstrip()) > width:
            lines.append(line.rstrip())
            line, used = margin, len(margin)
        line, used, started = line + piece, used + columns, True
    return [*lines, line.rstrip()] if started else []


def _pieces(text: str, widest: int | None) -> list[str]:
    pieces = re.findall(r"\S+\s*" if text.isascii() else _PIECE, text)
    if widest is None:
        return pieces
    return [part for each in pieces for part in (each if width_of(each.rstrip()) > widest else [each])]


def shorten(text: str, width: int) -> str:
    return text if width_of(text) <= width else wrap(text, width - 3, cut_words=True)[0] + "..."
