"""Lossless packing of a channel's samples, for the wire and for the store. See docs/protocol.md."""

import zlib
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

from dgamon.core.messages import tr
from dgamon.core.runs import Floats

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

LOST = -(2**31)  # stands for a lost sample among whole numbers
MAX_DECIMALS = 9
MAX_ORDER = 3
_BATCH = 2**16  # samples at a time, so that a long trace is not copied whole


class Coding(IntEnum):
    INT32 = 0
    FLOAT64 = 1
    PACKED_INT32 = 2
    PACKED_FLOAT64 = 3


class Packed(NamedTuple):
    coding: Coding
    decimals: int
    order: int  # of differences
    data: bytes


def pack(signal: Floats) -> Packed:
    import numpy as np  # which the daemon does without: see plain_samples

    if (found := _whole_numbers(signal)) is None:
        return Packed(Coding.PACKED_FLOAT64, 0, 0, deflate(signal.astype("<f8", copy=False).tobytes(), 8))
    (decimals, steps), packings = found, []
    for order in range(1, MAX_ORDER + 1):
        steps = np.diff(steps, prepend=np.int32(0))
        folded = ((steps << 1) ^ (steps >> 31)).astype("<i4", copy=False)  # small of either sign is near 0
        packings.append(Packed(Coding.PACKED_INT32, decimals, order, deflate(folded.tobytes(), 4)))
    return min(packings, key=lambda packing: len(packing.data))


def _whole_numbers(signal: Floats) -> tuple[int, NDArray[np.int32]] | None:
    """The fewest decimals that hold every sample, and the samples in that unit."""
    import numpy as np

    whole = np.empty(len(signal), "<i4")
    for decimals in range(MAX_DECIMALS + 1):
        for first in range(0, len(signal), _BATCH):
            lost = np.isnan(some := signal[first : first + _BATCH])
            known = np.where(lost, 0.0, some)
            if np.abs(known).max() >= (2**31 - 1) / 10**decimals:
                return None
            scaled = np.rint(known * 10.0**decimals)
            if not np.array_equal(scaled / 10.0**decimals, known):
                break
            whole[first : first + _BATCH] = np.where(lost, LOST, scaled)
        else:
            return decimals, whole
    return None


def plain_bytes(packed: Packed, count: int) -> bytes:
    """Inflated. Raises ValueError if the bytes are not `count` samples."""
    coding, decimals, order, data = packed
    if decimals > MAX_DECIMALS or order > MAX_ORDER:
        raise ValueError(tr(t"{decimals} decimals or differences of order {order} are out of range"))
    size = 4 if coding in (Coding.INT32, Coding.PACKED_INT32) else 8
    if coding in (Coding.PACKED_INT32, Coding.PACKED_FLOAT64):
        data = _inflate(data, size, count)
    if len(data) != size * count:
        raise ValueError(tr(t"{len(data)} bytes are not {count} samples"))
    return data


def unpack(packed: Packed, count: int) -> Floats:
    import numpy as np

    (coding, decimals, order, _), data = packed, plain_bytes(packed, count)
    if coding in (Coding.FLOAT64, Coding.PACKED_FLOAT64):
        return np.frombuffer(data, "<f8").astype(np.float64)
    whole = np.frombuffer(data, "<i4")
    if coding == Coding.PACKED_INT32:
        whole = ((whole >> 1) & 0x7FFF_FFFF) ^ -(whole & 1)
        for _ in range(order):
            whole = np.cumsum(whole, dtype=np.int32)
    return np.where(whole == LOST, np.nan, whole / 10.0**decimals)


def deflate(data: bytes, size: int) -> bytes:
    # Like bytes together: the high ones are nearly all zero. Noise has no repeats worth a search.
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)
    planes = (deflater.compress(data[i::size]) + deflater.flush(zlib.Z_BLOCK) for i in range(size))
    return b"".join(planes) + deflater.flush()


def _inflate(data: bytes, size: int, count: int) -> bytes:
    inflater = zlib.decompressobj()
    try:
        planes = inflater.decompress(data, size * count + 1)
    except zlib.error as error:
        raise ValueError(tr(t"the packed samples are damaged: {error}")) from error
    if len(planes) != size * count or not inflater.eof or inflater.unused_data:
        raise ValueError(tr(t"the packed bytes are not {count} samples"))
    joined = bytearray(len(planes))
    for i in range(size):
        joined[i::size] = planes[i * count : (i + 1) * count]
    del planes  # each copy may take 32 MB
    return bytes(joined)
