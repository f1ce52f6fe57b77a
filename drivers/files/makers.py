"""The text exports of chromatography programs, cut into channels."""

import re
from collections.abc import Iterator
from itertools import chain, count, groupby
from operator import itemgetter
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from dgamon.core.errors import InputError
from dgamon.core.runs import Floats
from dgamon.drivers.files.pieces import Piece
from dgamon.drivers.files.sampling import check_length

HEAD_CHARACTERS = 2**16  # within which a layout must show itself
_NUMBER = r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"


class Sections(NamedTuple):
    """A layout in which each channel is a heading over a table of times and signal."""

    heading: str  # its group names the channel
    unit_s: float  # of the times, unless the table says
    end: str = r"(?!)"
    factor: str = r"(?!)"


class Counted(NamedTuple):
    """A layout with no times. Its header has a value for each channel, whose samples follow one another."""

    rates_hz: str
    counts: str
    factors: str = r"(?!)"
    line: str = rf"({_NUMBER})[,;\t ]*"  # of one sample


SECTIONS = {
    "Shimadzu": Sections(
        r'^"?\[(?:[LG]C )?Chromatogram\s?\((.*)\)\].*', 60, r'^"?\[', r'^"?Intensity Multiplier(.*)'
    ),
    "Agilent": Sections(r'^"?(?:Signal|TIC): *([^"\n]*?)(?:".*|[,;\t ]*)$', 60),
    # Its five decimals tell it from any other table with a number for a header.
    "ChemStation": Sections(r'\A(?:sep=.\n)?(?:"")?[,;\t] ?"?()\d+[.,]\d{5}[",;\t ]*$', 60),
}
COUNTED = {
    "PeakSimple": Counted(r"^<RATE>=(.*)", r"^<SIZE>=(.*)", line=r"([-+]?\d+)(?:[,;\t ].*)?"),
    "EZChrom": Counted(r"^Sampling Rate:(.*)", r"^Total Data Points:(.*)", r"^Y Axis Multiplier:(.*)"),
}


class Section(NamedTuple):
    channel: str
    first: Piece
    later: Iterator[Piece]  # to be read before the next section
    unit_s: float | None
    factor: float = 1.0


def sections_of(first: Piece, later: Iterator[Piece]) -> Iterator[Section]:
    """One for the whole text, if it is in no maker's layout."""
    head = first.text[:HEAD_CHARACTERS]
    layout = next((each for each in SECTIONS.values() if re.search(each.heading, head, re.M)), None)
    if layout is None:
        yield Section("", first, later, None)
        return
    for (_, heading), parts in groupby(_parts(chain([first], later), layout), itemgetter(0)):
        pieces = map(itemgetter(1), parts)
        top: Piece = next(pieces)
        if len(top.text) < HEAD_CHARACTERS:  # the piece may have ended within the section's own header
            top = top._replace(text=top.text + next(pieces, Piece("", 0)).text)
        name = PureWindowsPath(heading.strip()).name.removesuffix(".ch")
        yield Section(name, top, pieces, layout.unit_s, (_values(layout.factor, top.text) or [1.0])[0])


def _parts(pieces: Iterator[Piece], layout: Sections) -> Iterator[tuple[tuple[int, str], Piece]]:
    """The text of the sections, each part with its section's number and name."""
    section, is_open = (0, ""), False
    borders = re.compile(f"{layout.heading}|{layout.end}", re.M)
    for text, line in pieces:
        start = 0
        for border in borders.finditer(text):
            if is_open:
                yield section, Piece(text[start : border.start()], line)
            line, start = line + text.count("\n", start, border.end()), border.end()
            if is_open := border[1] is not None:
                section = section[0] + 1, border[1]
        if is_open:
            yield section, Piece(text[start:], line)


def _values(key: str, text: str) -> list[float]:
    if not (found := re.search(key, text[:HEAD_CHARACTERS], re.M)):
        return []
    # A comma is the decimal mark wherever it is not what parts the values.
    line = found[1] if found[1].lstrip('"').startswith(",") else found[1].replace(",", ".")
    return list(map(float, re.findall(_NUMBER, line)))


def counted_channels(path: Path, first: Piece, later: Iterator[Piece]) -> list[tuple[str, Floats, Floats]]:
    """Each channel's name, times in seconds and signal. Empty if the text is in no such layout."""
    for layout in COUNTED.values():
        rates_hz, counts, factors = (_values(key, first.text) for key in layout[:3])
        if rates_hz and counts:
            factors = factors or [1.0] * len(counts)
            if len({len(rates_hz), len(counts), len(factors)}) > 1 or min(rates_hz) <= 0 or min(counts) < 0:
                raise InputError(t"{path}: the header does not give each channel a rate and a length")
            check_length(path, sum(counts))
            samples, found = np.empty(int(sum(counts))), 0
            for piece in chain([first], later):
                some = re.findall(rf"^[ \t]*{layout.line}$", piece.text, re.M)
                if (found := found + len(some)) <= len(samples):
                    samples[found - len(some) : found] = some
            if found != sum(counts):
                raise InputError(t"{path}: the header says {sum(counts):,.0f} samples, but it has {found:,}")
            signals = np.split(samples, np.cumsum(counts[:-1]).astype(int))
            return [
                (f"Ch{number}", np.arange(len(signal)) / rate_hz, signal * factor)
                for number, signal, rate_hz, factor in zip(count(1), signals, rates_hz, factors, strict=False)
            ]
    return []
