"""Tops that the detector or its converter has clipped.

A flat top bends at two corners and nowhere between them, so it is found by its level and not by its shape.
"""

import math

import numpy as np

from dgamon.core.peaks.jit import kernel, leaf
from dgamon.core.peaks.lanes import LANES, Singles, first_false, load
from dgamon.core.peaks.seeds import (
    APEX,
    CLIPPED,
    HEIGHT,
    LEFT,
    MAX_SEEDS,
    RIGHT,
    SEED_COLUMNS,
    SIGMA,
    SIGN,
    SNR,
    put_seed,
)
from dgamon.core.peaks.sweep import HIGH, LOW, STRETCH, Sweep
from dgamon.core.runs import Floats

FLAT, FLAT_NOISES = 0.003, 8.0  # of the trace's range, or of its noise: an amplifier's ceiling is not exact
WALL = 12.0  # times that tolerance. Within half its length, a round top falls by 4 to 9.
MIN_LENGTH = 3

# Depths are natural logarithms of a peak's fall.
_DEPTHS = (0.2, 0.9, 1.6)  # under the clipped top, where a flank is read
MAX_DEPTH, TRUST = 3.0, 0.9  # of the clipped top under the fitted one; noise must not make it overstate


@leaf
def _next_extreme(sweep: Sweep, start: int, ceiling: float) -> int:
    """The first sample from `start` on that is the lowest or reaches the ceiling; else the trace's length."""
    for stretch in range(start // STRETCH, len(sweep.outline)):
        if sweep.outline[stretch, LOW] <= sweep.low or sweep.outline[stretch, HIGH] >= ceiling:
            for first in range(max(start, stretch * STRETCH), (stretch + 1) * STRETCH, LANES):
                if first >= len(sweep.curve):
                    break
                some = load(sweep.pyramid, first)  # its next level follows the last sample
                inside = first_false((some > sweep.low) & (some < ceiling))
                if inside < LANES:
                    return min(first + inside, len(sweep.curve))
    return len(sweep.curve)


@leaf
def _fall(values: Singles, sign: float, edge: int, direction: int, depth: float, reach: int) -> int:
    """Samples until the trace has fallen by `depth`, at most `reach`; 0 if the trace ends first."""
    for distance in range(1, reach):
        if not 0 <= edge + direction * distance < len(values):
            return 0
        if sign * (values[edge] - values[edge + direction * distance]) > depth:
            return distance
    return reach


@leaf
def _is_clipped(values: Singles, sign: float, first: int, last: int, bound: float, wall: float) -> bool:
    length, middle, flat, same = last - first + 1, values[(first + last) // 2], 0, 0
    for i in range(first, last + 1):
        flat, same = flat + (sign * (values[i] - bound) >= 0), same + (values[i] == middle)
    if length < MIN_LENGTH or flat < 0.7 * length:
        return False
    # A baseline is flat too, and is the lowest or highest level of all. But the trace starts and ends on it.
    ends_off = int(sign * (bound - values[0]) > wall) + int(sign * (bound - values[-1]) > wall)
    if ends_off + (2 * same > length) < (2 if sign > 0 else 3):
        return False
    reach = (length + 3) // 2
    return max(_fall(values, sign, first, -1, wall, reach), _fall(values, sign, last, 1, wall, reach)) < reach


@leaf
def _plant(
    values: Singles, sign: float, first: int, last: int, span: float, noise: float, seed: Floats
) -> None:
    length = last - first
    front = _fall(values, sign, first, -1, 0.25 * span, 4 * length) or length
    back = _fall(values, sign, last, 1, 0.25 * span, 4 * length) or length
    lean = min(max(1 / (1 + math.sqrt(back / front)), 0.25), 0.75)  # the apex is nearer the steep flank
    seed[LEFT], seed[RIGHT], seed[APEX] = first, last, first + lean * length
    seed[SIGMA] = min(0.5 * length, 3.0 * min(front, back))
    seed[SIGN], seed[HEIGHT], seed[SNR], seed[CLIPPED] = sign, span, span / noise, 1.0


@kernel
def mark_clipped(sweep: Sweep, noise: float, seeds: Floats) -> Floats:
    """The seeds, with one for each clipped top in place of all that touch it."""
    values, low, high = sweep.pyramid[: len(sweep.curve)], sweep.low, sweep.high
    tolerance = max(FLAT * (high - low), FLAT_NOISES * noise)
    ceiling, wall = float(np.float32(high - tolerance)), WALL * tolerance
    marked, count, taken = (
        np.empty((len(seeds) + min(len(values) // MIN_LENGTH, MAX_SEEDS), SEED_COLUMNS)),
        0,
        0,
    )
    first = _next_extreme(sweep, 0, ceiling) if high - low > wall else len(values)
    while first < len(values) and count < MAX_SEEDS:
        # A ceiling goes on across a dip that is no wall. A floor must be exact.
        sign, bound, slack = (1.0, ceiling, wall) if values[first] >= ceiling else (-1.0, low, 0.0)
        last = i = first
        while i < len(values) and sign * (bound - values[i]) <= slack:
            last, i = i if sign * (bound - values[i]) <= 0 else last, i + 1
        if _is_clipped(values, sign, first, last, bound, wall):
            while taken < len(seeds) and min(seeds[taken, APEX], seeds[taken, LEFT] - 1) <= last:
                count = put_seed(marked, count, seeds[taken]) if seeds[taken, RIGHT] < first - 1 else count
                taken += 1
            _plant(values, sign, first, last, high - low, noise, marked[count])
            count += 1
        first = _next_extreme(sweep, i, ceiling)
    for seed in seeds[taken:]:
        count = put_seed(marked, count, seed)
    return marked[:count]


def hidden_area(rises: Floats, first: int, last: int, snr: float) -> float:
    """The least area above a top that is clipped from `first` to `last`. `rises` is the whole peak.

    Each flank is fitted as a Gaussian's. The shorter of their tops with the gentler of their slopes makes a
    cap that lies under a tailing or overloaded peak too, and under two peaks that share one top.
    """
    half_length, variance = 0.5 * (last - first), 0.0
    for flank in (rises[first::-1], rises[last:]):
        if not 0 < flank[0] > 5 * flank.min():
            return 0.0
        depths = -np.log(np.maximum(np.minimum.accumulate(flank) / flank[0], 1e-9))
        near, middle, far = np.interp(_DEPTHS, depths, np.arange(len(flank))).tolist()
        if far - near < 3:  # too few samples to show a shape
            return 0.0
        # A Gaussian's depth grows with the square of the distance from its centre.
        one, two = middle - near, far - near
        distance = max(0.0, (two**2 - 2 * one**2) / (4 * one - 2 * two)) if two < 2 * one else math.inf
        distance = min(distance, 0.5 * (last - first) + near)
        own = one * (2 * distance + one) / (2 * (_DEPTHS[1] - _DEPTHS[0]))
        half_length = min(half_length, math.sqrt(max(0.0, distance**2 - 2 * own * _DEPTHS[0])))
        variance = max(variance, own)
    depth = min(TRUST * half_length**2 / (2 * variance), MAX_DEPTH, math.log(max(1.0, snr / 200)))
    cap = np.expm1(depth * (1 - np.linspace(-1, 1, 101) ** 2)).mean()
    return float(2 * half_length * min(rises[first], rises[last]) * cap)
