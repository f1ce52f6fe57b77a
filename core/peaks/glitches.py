"""Removing electrical spikes and valve glitches, which no column could have produced."""

import numpy as np

from dgamon.core.peaks.jit import kernel, leaf
from dgamon.core.peaks.seeds import APEX, SIGN, height_of, sigma_of
from dgamon.core.runs import Floats

MAX_SIGMA = 2.5  # samples; anything wider is left for the naming tree to judge


@leaf
def all_within(signal: Floats, limit: float) -> bool:
    """False for NaN too."""
    count = 0
    for i in range(len(signal)):
        count += abs(signal[i]) < limit
    return count == len(signal)


@leaf
def _is_glitch(signal: Floats, first: int, last: int, sign: float, noise: float, swing: bool) -> bool:
    """Does the trace jump off the line from first to last and back, or swing to both sides of it?"""
    slope = (signal[last] - signal[first]) / (last - first)
    low, high, smallest = np.inf, 0.0, np.inf
    for i in range(first + 1, last):
        offset = sign * (signal[i] - signal[first] - slope * (i - first))
        low, high, smallest = min(low, offset), max(high, offset), min(smallest, abs(offset))
    front = abs(signal[first] - signal[first - 1] - slope)
    back = abs(signal[last + 1] - signal[last] - slope)
    if swing:
        return bool(-low > max(0.3 * high, 8 * noise) and max(front, back) < 0.15 * min(high, -low))
    return bool(
        low > max(0.5 * high, 6 * noise) and max(front, back) < 0.06 * low + min(3 * noise, 0.1 * low)
    )


@leaf
def _expected_sigma(seeds: Floats, index: int, tallest: float) -> float:
    """The least width that the other peaks suggest for this one; 0 if they suggest none.

    A few samples make a peak on a slow recorder, but not among peaks many times as wide.
    """
    tall, nearest, nearest_distance = np.inf, 0.0, np.inf
    for i in range(max(0, index - 50), min(len(seeds), index + 50)):
        # A column widens what it holds for longer.
        sigma = sigma_of(seeds[i]) * min(1.0, max(0.3, seeds[index, APEX] / seeds[i, APEX]))
        distance = abs(seeds[i, APEX] - seeds[index, APEX])
        if i != index and height_of(seeds[i]) > 0.1 * tallest:
            tall = min(tall, sigma)
        if sigma_of(seeds[i]) > MAX_SIGMA and distance < nearest_distance:
            nearest, nearest_distance = sigma, distance
    return min(tall, nearest) if tall < np.inf else 0.0


@leaf
def _extent(signal: Floats, seeds: Floats, index: int, tallest: float, noise: float) -> tuple[int, int]:
    """The good samples on either side of a glitch; (0, 0) if this seed is none."""
    sigma, apex = sigma_of(seeds[index]), int(seeds[index, APEX] + 0.5)
    reach = int(3 * sigma) + 4
    if sigma > MAX_SIGMA or apex - reach < 1 or apex + reach > len(signal) - 2:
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
        term = signal[node]
        for other in (first - 1, first, last, last + 1):
            term *= 1.0 if other == node else (position - other) / (node - other)
        total += term
    return total


@leaf
def _spike_length(signal: Floats, start: int, noise: float) -> int:
    """How many samples from `start` jump off a trace that is smooth on both sides of them."""
    for length in range(1, 4):
        first, last, jump = start - 1, start + length, np.inf
        for i in range(start, last):
            jump = min(jump, abs(signal[i] - _cubic(signal, first, last, i)))
        front = abs(signal[first - 2] - _cubic(signal, first, last, first - 2))
        back = abs(signal[last + 2] - _cubic(signal, first, last, last + 2))
        if jump > 10 * noise and max(front, back) < 0.2 * jump:
            return length
    return 0


@leaf
def _jolt(signal: Floats, first: int) -> float:
    """The third difference of four samples."""
    return float(abs(signal[first] - signal[first + 3] + 3 * (signal[first + 2] - signal[first + 1])))


@leaf
def _next_jolt(signal: Floats, start: int, limit: float) -> int:
    """The next sample that breaks abruptly from the three before it; 0 if there is none."""
    while start < len(signal) - 6:
        block, hits = signal[start - 4 : min(start + 128, len(signal) - 6)], 0
        for i in range(len(block) - 4):  # counting vectorises; searching does not
            hits += (_jolt(block, i + 1) > limit) & (_jolt(block, i + 1) > 4 * _jolt(block, i))
        for i in range(len(block) - 4 if hits else 0):
            if _jolt(block, i + 1) > max(limit, 4 * _jolt(block, i)):
                return start + i
        start += 128
    return 0


@kernel
def _remove_spikes(signal: Floats, noise: float) -> tuple[Floats, bool]:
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
    i = _next_jolt(signal, 4, limit)
    while i:
        length = _spike_length(signal, i, noise)
        if length and not changed:
            signal, changed = signal.copy(), True
        for j in range(i, i + length):
            signal[j] = _cubic(signal, i - 1, i + length, j)
        i = _next_jolt(signal, i + 1, limit)
    return signal, changed


@kernel
def remove_glitches(signal: Floats, seeds: Floats, noise: float) -> tuple[Floats, bool]:
    """The trace with its glitches bridged, copied only if it has any."""
    signal, changed = _remove_spikes(signal, noise)
    if changed:  # the seeds are out of date
        return signal, True
    tallest = 0.0
    for seed in seeds:
        tallest = max(tallest, height_of(seed))
    for index in range(len(seeds)):
        first, last = _extent(signal, seeds, index, tallest, noise)
        if last and not changed:
            signal, changed = signal.copy(), True
        for i in range(first + 1, last):
            signal[i] = signal[first] + (signal[last] - signal[first]) * (i - first) / (last - first)
    return signal, changed
