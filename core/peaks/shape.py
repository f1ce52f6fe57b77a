"""Measuring one peak above a given baseline. Positions are in samples."""

import numpy as np

from dgamon.core.peaks.baseline import FAINT_SNR, Chord, level_at, mean_at
from dgamon.core.peaks.jit import inline, leaf
from dgamon.core.peaks.seeds import APEX, LEFT, RIGHT, SIGN, SNR
from dgamon.core.runs import Floats


@inline
def stride_of(seed: Floats) -> int:
    return max(1, int((seed[RIGHT] - seed[LEFT]) * (0.4 if seed[SNR] < FAINT_SNR else 0.12)))


@inline
def rise_at(signal: Floats, seed: Floats, chord: Chord, position: int) -> float:
    """Smoothed distance from the baseline, positive on the seed's side of it."""
    return float(seed[SIGN] * (mean_at(signal, position, stride_of(seed) // 2) - level_at(chord, position)))


@leaf
def area_over(signal: Floats, chord: Chord, first: int, last: int) -> float:
    """Trapezoid rule, signed."""
    window = signal[first : last + 1]
    middle, total = level_at(chord, 0.5 * (first + last)), 0.0
    for i in range(len(window)):
        total += window[i] - middle
    return float(total - 0.5 * (window[0] + window[-1]) + middle)


@leaf
def summit(signal: Floats, seed: Floats, chord: Chord, first: int, last: int) -> tuple[float, float]:
    """Position and rise of the top, by a parabola. A shoulder has no top: its seed stands in."""
    stride = stride_of(seed)
    start = best = min(max(int(seed[APEX] + 0.5), first), last)
    top = start_rise = rise_at(signal, seed, chord, best)
    while first <= best - stride and best + stride <= last:
        before = rise_at(signal, seed, chord, best - stride)
        after = rise_at(signal, seed, chord, best + stride)
        if max(before, after) <= top:
            bend = before + after - 2 * top
            shift = 0.5 * (before - after) / bend if bend < 0 else 0.0
            return best + shift * stride, top - 0.25 * (before - after) * shift
        best, top = (best - stride, before) if before > after else (best + stride, after)
    return float(start), start_rise


@leaf
def distance_to(signal: Floats, seed: Floats, chord: Chord, apex: float, rise: float, limit: int) -> float:
    """How far from the apex, towards limit, the peak falls to `rise`; NaN if it never does."""
    here = int(apex + 0.5)
    direction, above = 1 if limit > here else -1, rise_at(signal, seed, chord, here)
    while here != limit and above > rise:
        step = min(max(stride_of(seed), int(0.1 * abs(here - apex))), abs(limit - here))
        below = rise_at(signal, seed, chord, here + direction * step)
        if below <= rise:
            return abs(here + direction * step * (above - rise) / (above - below) - apex)
        here, above = here + direction * step, below
    return np.nan


@leaf
def valley(signal: Floats, before: Floats, after: Floats, chord: Chord) -> int:
    """Where the drop line between two fused peaks stands."""
    first, last = int(before[RIGHT]), int(after[LEFT]) + 1
    narrow = before if before[RIGHT] - before[LEFT] < after[RIGHT] - after[LEFT] else after
    low, high, best = first, last, first
    while True:  # a coarse look, then finer ones around the lowest point
        stride, lowest = max(stride_of(narrow), (high - low) // 6), np.inf
        for position in range(low, high + 1, stride):
            rise = rise_at(signal, narrow, chord, position)
            if rise < lowest:
                best, lowest = position, rise
        if stride == stride_of(narrow):
            break
        low, high = max(first, best - stride), min(last, best + stride)
    if first < best <= last - stride:
        left, right = (
            rise_at(signal, narrow, chord, max(best - stride, 0)),
            rise_at(signal, narrow, chord, best + stride),
        )
        bend = left + right - 2 * lowest
        return best + (round(stride * min(max(0.5 * (left - right) / bend, -1), 1)) if bend > 0 else 0)
    middle = 0.5 * (first + last)  # a shoulder has no valley: cut where the bend is
    return int(min(max(middle, before[APEX]), after[APEX]))


@leaf
def is_clipped(signal: Floats, sign: float, apex: float, width: float, rise: float, noise: float) -> bool:
    """Does the top repeat one value for longer than a peak of this size could?"""
    centre, aside = int(apex + 0.5), max(1, int(0.05 * width))
    if signal[centre] not in (signal[max(centre - aside, 0)], signal[min(centre + aside, len(signal) - 1)]):
        return False
    window = signal[max(0, int(apex - 0.5 * width)) : int(apex + 0.5 * width) + 2]
    top, repeats = -np.inf, 0
    for i in range(len(window)):
        value = sign * window[i]
        if value > top:
            top, repeats = value, 0
        repeats += value == top
    return repeats >= max(3, 0.12 * width) and 2.77 * rise * (0.5 * (repeats - 1) / width) ** 2 > 12 * noise
