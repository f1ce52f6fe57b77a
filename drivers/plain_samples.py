"""Whole-number samples in plain Python, for the daemon.

It meets a run every few hours, and numpy would take a quarter of its memory for good. The analysis, which
may go through years of runs, uses `samples`.
"""

import math
from array import array
from collections.abc import Iterable
from itertools import accumulate, chain, pairwise

from dgamon.drivers import samples
from dgamon.drivers.samples import LOST, MAX_ORDER, Coding, Packed, deflate, plain_bytes

_ALL_BITS = 2**32 - 1


def repack(packed: Packed, count: int) -> Packed:
    """Checked, and as small as `samples.pack` makes it. What came packed stays as it is."""
    data = plain_bytes(packed, count)
    if packed.coding == Coding.FLOAT64:
        return samples.pack(samples.unpack(packed, count))
    if packed.coding != Coding.INT32:
        return packed
    steps, packings = array("I", data), []
    for order in range(1, MAX_ORDER + 1):
        steps = array("I", (after - before & _ALL_BITS for before, after in pairwise(chain([0], steps))))
        folded = array("I", ((step << 1 ^ -(step >> 31)) & _ALL_BITS for step in steps))
        packings.append(Packed(Coding.PACKED_INT32, packed.decimals, order, deflate(folded.tobytes(), 4)))
    return min(packings, key=lambda packing: len(packing.data))


def unpack(packed: Packed, count: int) -> array[float]:
    data, scale = plain_bytes(packed, count), 10.0**packed.decimals
    if packed.coding in (Coding.FLOAT64, Coding.PACKED_FLOAT64):
        return array("d", data)
    if packed.coding == Coding.PACKED_INT32:
        steps: Iterable[int] = (each >> 1 ^ -(each & 1) for each in array("I", data))
        for _ in range(packed.order):
            steps = accumulate(steps)
        data = array("I", map(_ALL_BITS.__and__, steps)).tobytes()
    return array("d", (math.nan if each == LOST else each / scale for each in array("i", data)))
