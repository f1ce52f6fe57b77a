"""Measuring one peak above a given baseline. Positions are in samples."""

import math

import numpy as np

from dgamon.core.peaks.baseline import Chord, level_at
from dgamon.core.peaks.jit import inline, leaf
from dgamon.core.peaks.lanes import LANES, Singles, load, only, ramp, summed, zeros
from dgamon.core.peaks.pyramid import level_for, smoothed
from dgamon.core.peaks.seeds import APEX, CLIPPED, FAINT_SNR, LEFT, RIGHT, SIGMA, SIGN, SNR
from dgamon.core.runs import Floats


@inline
def stride_of(seed: Floats) -> int:
    return max(1, int(seed[SIGMA] * (0.8 if seed[SNR] < FAINT_SNR else 0.24)))


@inline
def rise_at(pyramid: Singles, seed: Floats, chord: Chord, position: float) -> float:
    """Smoothed distance from the baseline, positive on the seed's side of it."""
    return float(
        seed[SIGN] * (smoothed(pyramid, position, level_for(stride_of(seed))) - level_at(chord, position))
    )


@leaf
def area_over(pyramid: Singles, chord: Chord, first: int, last: int) -> float:
    """Trapezoid rule, signed."""
    ground, totals = np.float32(level_at(chord, 0.5 * (first + last))), zeros()
    for start in range(first, last + 1, LANES):  # the pyramid's next level follows the last sample
        totals = totals + only(ramp() <= last - start, load(pyramid, start) - ground)
    ends = 0.5 * (np.float64(pyramid[first]) + pyramid[last]) - ground
    return float(summed(totals) - ends - (last - first) * (level_at(chord, 0.5 * (first + last)) - ground))


@leaf
def summit(pyramid: Singles, seed: Floats, chord: Chord, first: int, last: int) -> tuple[float, float]:
    """Position and rise of the top, by a parabola. For a shoulder or a clipped peak, the seed stands in."""
    stride = stride_of(seed)
    start = best = min(max(int(seed[APEX] + 0.5), first), last)
    top = start_rise = rise_at(pyramid, seed, chord, best)
    while first <= best - stride and best + stride <= last and not seed[CLIPPED]:
        before = rise_at(pyramid, seed, chord, best - stride)
        after = rise_at(pyramid, seed, chord, best + stride)
        if max(before, after) <= top:
            bend = before + after - 2 * top
            shift = 0.5 * (before - after) / bend if bend < 0 else 0.0
            return best + shift * stride, top - 0.25 * (before - after) * shift
        best, top = (best - stride, before) if before > after else (best + stride, after)
    return float(start), start_rise


@leaf
def distance_to(pyramid: Singles, seed: Floats, chord: Chord, apex: float, rise: float, limit: int) -> float:
    """How far from the apex, towards limit, the peak falls to `rise`; NaN if it never does."""
    here = int(apex + 0.5)
    direction, above = 1 if limit > here else -1, rise_at(pyramid, seed, chord, here)
    start = math.ceil(apex) if direction > 0 else math.floor(apex)  # whole numbers make each step quicker
    while here != limit and above > rise:
        step = min(max(stride_of(seed), max(0, direction * (here - start)) // 10), abs(limit - here))
        below = rise_at(pyramid, seed, chord, here + direction * step)
        if below <= rise:
            return abs(here + direction * step * (above - rise) / (above - below) - apex)
        here, above = here + direction * step, below
    return np.nan


@leaf
def valley(pyramid: Singles, before: Floats, after: Floats, chord: Chord) -> int:
    """Where the drop line between two fused peaks stands."""
    first, last = int(before[RIGHT]), int(after[LEFT]) + 1
    narrow = before if before[SIGMA] < after[SIGMA] else after
    low, high, best = first, last, first
    while True:  # a coarse look, then finer ones around the lowest point
        stride, lowest = max(stride_of(narrow), (high - low) // 6), np.inf
        for position in range(low, high + 1, stride):
            rise = rise_at(pyramid, narrow, chord, position)
            if rise < lowest:
                best, lowest = position, rise
        if stride == stride_of(narrow):
            break
        low, high = max(first, best - stride), min(last, best + stride)
    if first < best <= last - stride:
        left, right = (
            rise_at(pyramid, narrow, chord, best - stride),
            rise_at(pyramid, narrow, chord, best + stride),
        )
        bend = left + right - 2 * lowest
        return best + (round(stride * min(max(0.5 * (left - right) / bend, -1), 1)) if bend > 0 else 0)
    # A shoulder has no valley: cut where the bend is, which is within two of its sigmas.
    middle = 0.5 * (first + last)
    middle = min(middle, first + before[SIGMA]) if best <= first else max(middle, last - after[SIGMA])
    return int(min(max(middle, before[APEX]), after[APEX]))


@leaf
def crossing(pyramid: Singles, before: Floats, after: Floats, chord: Chord) -> int:
    """Where the trace passes through the baseline, between two peaks of opposite sign."""
    low, high = int(before[APEX]), int(after[APEX]) + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if rise_at(pyramid, before, chord, middle) > 0 else (low, middle)
    return high
