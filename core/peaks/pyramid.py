"""The trace, halved again and again, so that a smoothed value at any scale is one look-up.

The levels follow each other in one array of twice the trace's length. They hold the rise over the first
sample in single precision, which halves the time of every pass. Positions are in samples of the trace.
"""

import numpy as np

from dgamon.core.peaks.jit import inline
from dgamon.core.peaks.lanes import Singles

_PER_SAMPLE = 0.5 ** np.arange(64)
PRECISION = 2e-7  # of the trace's range


@inline
def part(pyramid: Singles, level: int) -> slice:
    """Where a level lies."""
    first = len(pyramid) - (len(pyramid) >> level)
    return slice(first, first + (len(pyramid) >> (level + 1)))


@inline
def level_for(samples: float) -> int:
    """The level that smooths about as much as a mean over so many samples."""
    return int(np.float64(max(1.0, 0.8 * samples)).view(np.int64) >> 52) - 1023  # its binary exponent


@inline
def smoothed(pyramid: Singles, position: float, level: int) -> float:
    """Near an end of the trace there is less to smooth with, so a finer level answers."""
    last = len(pyramid) // 2 - 1
    if not 2 << level <= position <= last - (2 << level):
        position = min(max(position, 0), last)
        while level and min(position, last - position) < 2 << level:
            level -= 1
    halves = 2 * position + 1 - (1 << level)  # of samples, from the level's first value; exact if it is whole
    whole = int(halves) >> (level + 1)
    share = (halves - (whole << (level + 1))) * _PER_SAMPLE[np.uintp(level + 1)]
    index = np.uintp(len(pyramid) - (len(pyramid) >> level) + whole)
    return float(pyramid[index] + share * (pyramid[index + np.uintp(1)] - pyramid[index]))
