"""The text exports of chromatography programs, cut into channels."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from dgamon.core.errors import InputError
from dgamon.core.runs import Floats

HEAD_CHARACTERS = 2**16  # within which a layout must show itself
_NUMBER = r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"


class Sections(NamedTuple):
    """A layout in which each channel is a heading over a table of times and signal."""

    heading: str  # its group names the channel
    unit_s: float  # of the times, unless the table says
    end: str = r"\Z"
    factor: str = r"(?!)"


class Counted(NamedTuple):
    """A layout with no times. Its header has a value for each channel, whose samples follow one another."""

    rates_hz: str
    counts: str
    factors: str = r"(?!)"


SECTIONS = {
    "Shimadzu": Sections(
        r'^"?\[(?:[LG]C )?Chromatogram ?\((.*)\)\].*', 60, r'^"?\[', r'^"?Intensity Multiplier(.*)'
    ),
    "Agilent": Sections(r'^"?(?:Signal|TIC): *([^"\n]*).*', 60),
    "ChemStation": Sections(r"\A[,;\t]()\d+[.,]\d{5}$", 60),
}
COUNTED = {
    "PeakSimple": Counted(r"^<RATE>=(.*)", r"^<SIZE>=(.*)"),
    "EZChrom": Counted(r"^Sampling Rate:(.*)", r"^Total Data Points:(.*)", r"^Y Axis Multiplier:(.*)"),
}


class Section(NamedTuple):
    channel: str
    text: str  # with as many empty lines as stood before it, so that an error names the right one
    unit_s: float | None
    factor: float = 1.0


def sections_of(text: str) -> list[Section]:
    """One for the whole text, if it is in no maker's layout."""
    for layout in SECTIONS.values():
        if re.search(layout.heading, text[:HEAD_CHARACTERS], re.M):
            return list(_sections(text, layout))
    return [Section("", text, None)]


def _sections(text: str, layout: Sections) -> Iterator[Section]:
    headings = list(re.finditer(layout.heading, text, re.M))
    for heading, end in zip(headings, [*(each.start() for each in headings[1:]), len(text)], strict=True):
        body = re.split(layout.end, text[heading.end() : end], maxsplit=1, flags=re.M)[0]
        name = PureWindowsPath(heading[1].strip()).name.removesuffix(".ch")
        factor = (_values(layout.factor, body) or [1.0])[0]
        yield Section(name, "\n" * text.count("\n", 0, heading.end()) + body, layout.unit_s, factor)


def _values(key: str, text: str) -> list[float]:
    if not (found := re.search(key, text[:HEAD_CHARACTERS], re.M)):
        return []
    # A comma is the decimal mark wherever it is not what parts the values.
    line = found[1] if found[1].lstrip('"').startswith(",") else found[1].replace(",", ".")
    return list(map(float, re.findall(_NUMBER, line)))


def counted_channels(path: Path, text: str) -> list[tuple[str, Floats, Floats]]:
    """Each channel's name, times in seconds and signal. Empty if the text is in no such layout."""
    for layout in COUNTED.values():
        rates_hz, counts, factors = (_values(key, text) for key in layout)
        if rates_hz and counts:
            factors = factors or [1.0] * len(counts)
            if len({len(rates_hz), len(counts), len(factors)}) > 1 or min(rates_hz) <= 0 or min(counts) < 0:
                raise InputError(t"{path}: the header does not give each channel a rate and a length")
            samples = np.array(re.findall(rf"^[ \t]*({_NUMBER})(?:[,;\t ].*)?$", text, re.M), float)
            if len(samples) != sum(counts):
                raise InputError(
                    t"{path}: the header says {sum(counts):,.0f} samples, but it has {len(samples):,}"
                )
            signals = np.split(samples, np.cumsum(counts[:-1]).astype(int))
            return [
                (f"Ch{number}", np.arange(len(signal)) / rate_hz, signal * factor)
                for number, signal, rate_hz, factor in zip(count(1), signals, rates_hz, factors, strict=False)
            ]
    return []
