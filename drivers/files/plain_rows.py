"""Rows of nothing but numbers, as programs write them. JSON's parser reads those twice as fast as numpy's."""

import struct

import msgspec
import numpy as np

from dgamon.core.runs import Floats

_NUMBERS = msgspec.json.Decoder(list[float])


def plain_rows(text: str, delimiter: str, width: int, mark: str) -> Floats | None:
    """None if anything in the text is less plain. With no decimal `mark`, only whole numbers are plain."""
    if not (text.isascii() and delimiter.isascii()) or delimiter == mark:
        return None
    data, between = text.rstrip("\n").encode(), delimiter.encode()
    row = between * (width - 1) + b"\n"
    frame = data.translate(None, b"0123456789+-eE" + mark.encode()) + b"\n"
    if frame != row * (len(frame) // len(row)):
        return None
    data = data.replace(b",", b".").replace(between, b",") if delimiter != "," else data
    try:
        numbers = _NUMBERS.decode(b"[%b]" % data.replace(b"\n", b","))
    except msgspec.DecodeError:
        return None
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers)).reshape(-1, width)
