"""Removing what no column could have produced: a recorder's stairs, spikes and valve glitches."""

import numpy as np

from dgamon.core.peaks import MAX_LEVEL
from dgamon.core.peaks.filters import jolt_excess, jolts
from dgamon.core.peaks.jit import kernel, leaf, pasted
from dgamon.core.peaks.lanes import LANES, first_true
from dgamon.core.peaks.seeds import APEX, CLIPPED, HEIGHT, SIGMA, SIGN
from dgamon.core.peaks.sweep import JOLT, STRETCH, Sweep
from dgamon.core.runs import Floats

MAX_SIGMA = 2.5  # samples; anything wider is left for the naming tree to judge


@kernel
def hold_length(signal: Floats) -> int:
    """How often a recorder that is faster than its converter writes each value: the shortest run of one."""
    shortest, start, changes = len(signal), 0, 0
    for i in range(1, len(signal)):
        if signal[i] != signal[i - 1]:
            shortest, start, changes = min(shortest, i - start if changes else shortest), i, changes + 1
            if shortest == 1:
                break
    return shortest if changes >= 16 else 1


@leaf
def _draw_line(signal: Floats, first: int, last: int) -> None:
    """Over the samples between these two."""
    for i in range(first + 1, last):
        signal[i] = signal[first] + (signal[last] - signal[first]) * (i - first) / (last - first)


@kernel
def bridge_lost(signal: Floats) -> Floats:
    """A straight line over each gap, and a level one to each end."""
    bridged, known = signal.copy(), -1
    for i in range(len(signal)):
        if abs(signal[i]) < MAX_LEVEL:
            if known < 0:
                known, bridged[0] = 0, signal[i]
            _draw_line(bridged, known, i)
            known = i
    for i in range(known + 1, len(signal)):
        bridged[i] = signal[known] if known >= 0 else 0.0
    return bridged


@kernel
def without_holds(signal: Floats, length: int) -> Floats:
    """Straight lines between the converter's values, since each stair on a flank would bend like a peak."""
    joined, start = signal.copy(), 0
    for i in range(1, len(signal)):
        if signal[i] != signal[start]:
            _draw_line(joined, i - length if i - start >= 2 * length else start, i)
            start = i
    return joined


@pasted
def _is_glitch(signal: Floats, first: int, last: int, sign: float, noise: float, swing: bool) -> bool:
    """Does the trace jump off the line from first to last and back, or swing to both sides of it?"""
    slope = (signal[last] - signal[first]) / (last - first)
    low, high = np.inf, 0.0
    for i in range(first + 1, last):
        offset = sign * (signal[i] - signal[first] - slope * (i - first))
        low, high = min(low, offset), max(high, offset)
    front = abs(signal[first] - signal[first - 1] - slope)
    back = abs(signal[last + 1] - signal[last] - slope)
    if swing:
        return bool(-low > max(0.3 * high, 8 * noise) and max(front, back) < 0.15 * min(high, -low))
    return bool(
        low > max(0.5 * high, 6 * noise) and max(front, back) < 0.06 * low + min(3 * noise, 0.1 * low)
    )


@pasted
def _expected_sigma(seeds: Floats, index: int, tallest: float) -> float:
    """The least width that the other peaks suggest for this one; 0 if they suggest none.

    A few samples make a peak on a slow recorder, but not among peaks many times as wide.
    """
    tall, nearest, nearest_distance = np.inf, 0.0, np.inf
    for i in range(max(0, index - 50), min(len(seeds), index + 50)):
        # A column widens what it holds for longer.
        sigma = seeds[i, SIGMA] * min(1.0, max(0.3, seeds[index, APEX] / seeds[i, APEX]))
        distance = abs(seeds[i, APEX] - seeds[index, APEX])
        if i != index and seeds[i, HEIGHT] > 0.1 * tallest:
            tall = min(tall, sigma)
        if seeds[i, SIGMA] > MAX_SIGMA and distance < nearest_distance:
            nearest, nearest_distance = sigma, distance
    return min(tall, nearest) if tall < np.inf else 0.0


@leaf
def _extent(signal: Floats, seeds: Floats, index: int, tallest: float, noise: float) -> tuple[int, int]:
    """The good samples on either side of a glitch; (0, 0) if this seed is none."""
    sigma, apex = seeds[index, SIGMA], int(seeds[index, APEX] + 0.5)
    reach = int(3 * sigma) + 4
    if sigma > MAX_SIGMA or seeds[index, CLIPPED] or apex - reach < 1 or apex + reach > len(signal) - 2:
        return 0, 0
    for before, after in ((1, 1), (1, 2), (2, 1), (2, 2), (reach, reach)):
        if _is_glitch(signal, apex - before, apex + after, seeds[index, SIGN], noise, before == reach):
            return apex - before, apex + after
    if 5 * sigma < _expected_sigma(seeds, index, tallest):
        return apex - reach + 2, apex + reach - 2
    return 0, 0


@leaf
def _cubic(signal: Floats, first: int, last: int, position: int) -> float:
    """The curve through two samples up to `first` and two from `last`."""
    total = 0.0
    for node in (first - 1, first, last, last + 1):
        above = below = 1
        for other in (first - 1, first, last, last + 1):
            if other != node:
                above, below = above * (position - other), below * (node - other)
        total += signal[node] * above / below
    return total


@leaf
def _spike_length(signal: Floats, start: int, noise: float) -> int:
    """How many samples from `start` jump off a trace that is smooth on both sides of them."""
    for length in range(1, 4):
        first, last, jump = start - 1, start + length, np.inf
        for i in range(start, last):
            jump = min(jump, abs(signal[i] - _cubic(signal, first, last, i)))
        if (
            jump > 10 * noise
            and abs(signal[first - 2] - _cubic(signal, first, last, first - 2)) < 0.2 * jump
            and abs(signal[last + 2] - _cubic(signal, first, last, last + 2)) < 0.2 * jump
        ):
            return length
    return 0


@leaf
def _next_jolt(sweep: Sweep, start: int, limit: float) -> int:
    """The next sample that breaks abruptly from the three before it; 0 if there is none."""
    values, end = sweep.pyramid, len(sweep.curve) - 6
    while start < end:
        stretch = (start - 4) // STRETCH
        if sweep.outline[stretch, JOLT] < limit:
            start = 4 + (stretch + 1) * STRETCH
            continue
        # The pyramid's next level follows the last sample, so these lanes are all within it.
        abrupt = jolts(values, start) > jolts(values, start - 1) * 4.0
        found = first_true(abrupt & (jolt_excess(values, start) > limit))
        if found < LANES:
            return start + found if start + found < end else 0
        start += LANES
    return 0


@kernel
def remove_spikes(signal: Floats, sweep: Sweep, noise: float) -> tuple[Floats, bool]:
    """Spikes on the curve of a peak make no seed of their own, so they are sought sample by sample."""
    changed, limit = False, 20 * noise
    # The ends have no far side to judge by, and a downward spike there would anchor a baseline.
    for inner, outwards in ((7, -1), (len(signal) - 8, 1)):
        slope = (signal[inner] - signal[inner - 6 * outwards]) / 6
        bend = abs(signal[inner] - 2 * signal[inner - 3 * outwards] + signal[inner - 6 * outwards])
        for steps in range(1, 8):
            i, level = inner + steps * outwards, signal[inner] + steps * slope
            lone = abs(signal[i] - signal[i - outwards]) > limit + 8 * abs(slope)
            if lone and level - signal[i] > limit + steps * abs(slope) + 4 * bend:
                if not changed:
                    signal, changed = signal.copy(), True
                signal[i] = level
    i, low, high = _next_jolt(sweep, 4, limit), np.inf, -np.inf
    while i:
        length = _spike_length(signal, i, noise)
        if length and not changed:
            signal, changed = signal.copy(), True
        if length and low > high:
            for level in signal:
                low, high = min(low, level), max(high, level)
        # A top that is just clipped looks like a dent. Filling it would hide the full scale of all peaks.
        for j in range(i, i + length):
            signal[j] = min(max(_cubic(signal, i - 1, i + length, j), low), high)
        i = _next_jolt(sweep, i + 1, limit)
    return signal, changed


@kernel
def remove_glitches(signal: Floats, seeds: Floats, noise: float) -> tuple[Floats, bool]:
    """The trace with its glitches bridged, copied only if it has any."""
    changed, tallest = False, 0.0
    for seed in seeds:
        tallest = max(tallest, seed[HEIGHT])
    for index in range(len(seeds)):
        first, last = _extent(signal, seeds, index, tallest, noise)
        if last and not changed:
            signal, changed = signal.copy(), True
        _draw_line(signal, first, last)
    return signal, changed
