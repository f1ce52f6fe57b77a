"""The one pass over a whole trace. It builds the pyramid, and does all else that needs every sample.

A long trace does not fit a processor's cache, so a second pass would wait for memory again.
"""

from typing import NamedTuple

import numpy as np

from dgamon.core.peaks.filters import bends, concavity, halve, halve_lanes, jolt_excess, new_curve
from dgamon.core.peaks.jit import kernel
from dgamon.core.peaks.lanes import (
    LANES,
    Singles,
    larger,
    largest,
    load_rises,
    smaller,
    smallest,
    store,
    zeros,
)
from dgamon.core.peaks.pyramid import part
from dgamon.core.runs import Floats

STRETCH = 128  # samples
LOW, HIGH, JOLT = range(3)  # a stretch's extremes, and the largest jolt from its fifth sample on


class Sweep(NamedTuple):
    pyramid: Singles
    curve: Singles  # the concavity of its first level
    outline: Singles  # a row for each stretch, so that a search can pass over most of them
    low: float
    high: float  # NaN if a sample is not finite


@kernel
def sweep_trace(signal: Floats) -> Sweep:
    """The signal has at least 8 samples more than LANES."""
    length, origin = len(signal), signal[0]
    pyramid, curve = np.empty(2 * length, np.float32), new_curve(length)
    outline = np.empty(((length - 1) // STRETCH + 1, 3), np.float32)
    half, halved, low, high = pyramid[part(pyramid, 1)], 0, 0.0, 0.0
    for stretch in range(len(outline)):
        lows, highs = zeros() + np.inf, zeros() - np.inf
        for offset in range(0, STRETCH, LANES):
            first = min(stretch * STRETCH + offset, length - LANES)
            rises = load_rises(signal, first, origin)
            store(pyramid, first, rises)
            lows, highs = smaller(lows, rises), larger(highs, rises)
        row = outline[stretch]
        row[LOW], row[HIGH], row[JOLT] = smallest(lows), largest(highs), np.inf
        low, high = min(low, row[LOW]), max(high, row[HIGH])
        if stretch >= 2:  # the filters follow a little behind
            jolts = zeros()
            for _ in range(STRETCH // (2 * LANES)):
                for first in range(4 + 2 * halved, 4 + 2 * (halved + LANES), LANES):
                    bend, jolts = bends(pyramid, first), larger(jolts, jolt_excess(pyramid, first))
                    store(curve, first, bend)
                halved = halve_lanes(pyramid, half, halved)
            outline[stretch - 2, JOLT] = largest(jolts)
    concavity(pyramid[:length], curve, 2 * halved)
    level, ends = 1, pyramid[length - 1]
    while length >> level:
        half = pyramid[part(pyramid, level)]
        halve(pyramid[part(pyramid, level - 1)], half, halved if level == 1 else 0)
        level, ends = level + 1, ends + half[-1]
    # Each value but a level's last has a part in the next level, so every sample has one in `ends`.
    return Sweep(pyramid, curve, outline, low, high if np.isfinite(ends) else np.nan)
