"""Twins of the kernels that read or repair samples."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.polynomial import Polynomial


@dataclass(eq=False)
class Seed:
    apex: float
    left: float
    right: float
    sigma: float
    sign: float
    height: float
    snr: float
    clipped: float = 0.0


class Trace:
    """A trace at every scale. `levels[0]` is the rise over its first sample."""

    def __init__(self, levels, noises=None):
        self.levels, self.noises, self.length = (
            [np.array(level, float) for level in levels],
            noises,
            len(levels[0]),
        )

    @staticmethod
    def level_for(samples):
        return max(0, int(np.log2(max(0.8 * samples, 1))))

    def at(self, position, samples):
        """The trace here, smoothed over about so many samples, or fewer near an end."""
        position = np.clip(position, 0, self.length - 1)
        room = int(min(position, self.length - 1 - position))
        level = max(k for k in range(self.level_for(samples) + 1) if k == 0 or 2 ** (k + 1) <= room)
        centres = (np.arange(len(self.levels[level])) + 0.5) * 2**level - 0.5
        return np.interp(position, centres, self.levels[level])

    def noise(self, samples):
        return self.noises[self.level_for(samples)]


def build_pyramid(signal):
    levels = [signal - signal[0]]
    while len(fine := levels[-1]) > 1:
        half = fine[: len(fine) // 2 * 2].reshape(-1, 2).mean(axis=1)
        half[1:-1] = np.convolve(fine, [1 / 8, 3 / 8, 3 / 8, 1 / 8], "valid")[1::2][: max(0, len(half) - 2)]
        levels.append(half)
    return levels, levels[0].min(), levels[0].max()


def rounding_noise(signal):
    """For a rounded trace, from every step. The kernel looks at only as many as it needs."""
    steps = np.abs(np.diff(signal))
    steps = steps[steps > 0]
    return max(0.3 * steps.min() if len(steps) >= 16 else 0, 1e-12 * abs(signal[0]), 1e-36)


def hold_length(signal):
    runs = [len(list(run)) for _, run in groupby(signal)]
    return min(runs[1:-1]) if len(runs) > 16 else 1


def bridge_lost(signal):
    known = np.flatnonzero(np.abs(signal) < 1e30)
    return np.interp(np.arange(len(signal)), known, signal[known]) if len(known) else np.zeros(len(signal))


def without_holds(signal, length):
    starts = np.flatnonzero(np.diff(signal, prepend=np.inf))
    ends = np.append(starts[1:], len(signal))
    knots = np.union1d(starts, ends[ends - starts >= 2 * length] - length)
    return np.interp(np.arange(len(signal)), knots, signal[knots])


def remove_spikes(signal, noise):
    rises, signal, limit = signal - signal[0], signal.copy(), 20 * noise
    for end in signal[::-1], signal:  # a sample far under the line through the seven further in
        slope, bend = (end[-8] - end[-14]) / 6, abs(end[-8] - 2 * end[-11] + end[-14])
        for steps in range(1, 8):
            i, line = steps - 8, end[-8] + steps * slope
            if (
                abs(end[i] - end[i - 1]) > limit + 8 * abs(slope)
                and line - end[i] > limit + steps * abs(slope) + 4 * bend
            ):
                end[i] = line
    jolts, low, high = np.pad(np.abs(np.diff(rises, 3)), (3, 0)), signal.min(), signal.max()
    for start in range(4, len(signal) - 6):
        if jolts[start] <= max(limit + 0.002 * abs(rises[start - 3]), 4 * jolts[start - 1]):
            continue
        for end in range(start + 1, start + 4):
            nodes, inside, outside = (
                [start - 2, start - 1, end, end + 1],
                np.arange(start, end),
                [start - 3, end + 2],
            )
            curve = Polynomial.fit(nodes, signal[nodes], 3)
            jump = np.abs(signal[inside] - curve(inside)).min()
            if jump > 10 * noise and np.abs(signal[outside] - curve(np.array(outside))).max() < 0.2 * jump:
                signal[inside] = curve(inside).clip(low, high)
                break
    return signal


def remove_glitches(signal, seeds, noise):
    signal, tallest = signal.copy(), max((seed.height for seed in seeds), default=0)

    def departure(first, last, sign):
        """The samples' distances from the line between two of them, and how far the next two are off it."""
        line = Polynomial.fit([first, last], signal[[first, last]], 1)
        offsets = sign * (signal[first - 1 : last + 2] - line(np.arange(first - 1, last + 2)))
        return offsets[2:-2].min(), max(0, offsets[2:-2].max()), np.abs(offsets[[0, -1]]).max()

    def extent(seed, near):
        apex, reach = int(seed.apex + 0.5), int(3 * seed.sigma) + 4
        if seed.sigma > 2.5 or seed.clipped or not reach < apex < len(signal) - 1 - reach:
            return None
        for before, after in (1, 1), (1, 2), (2, 1), (2, 2):
            low, high, beside = departure(apex - before, apex + after, seed.sign)
            if low > max(0.5 * high, 6 * noise) and beside < 0.06 * low + min(3 * noise, 0.1 * low):
                return apex - before, apex + after
        low, high, beside = departure(apex - reach, apex + reach, seed.sign)
        if -low > max(0.3 * high, 8 * noise) and beside < 0.15 * min(high, -low):
            return apex - reach, apex + reach
        tall = [other for other in near if other is not seed and other.height > 0.1 * tallest]
        wide = sorted(
            (other for other in near if other.sigma > 2.5), key=lambda other: abs(other.apex - seed.apex)
        )
        widths = [other.sigma * np.clip(seed.apex / other.apex, 0.3, 1) for other in tall + wide[:1]]
        return (
            (apex - reach + 2, apex + reach - 2) if tall and wide and 5 * seed.sigma < min(widths) else None
        )

    for i, seed in enumerate(seeds):
        if ends := extent(seed, seeds[max(0, i - 50) : i + 50]):
            signal[ends[0] : ends[1]] = np.interp(np.arange(*ends), ends, signal[list(ends)])
    return signal


def mark_clipped(trace, noise, seeds):
    values = trace.levels[0]
    span = np.ptp(values)
    tolerance = max(0.003 * span, 8 * noise)
    wall = 12 * tolerance

    def fall(flank, depth, most):
        """Samples until the flank is so far down, or None if the trace ends first."""
        below = np.flatnonzero(flank[:most] < flank[0] - depth)
        return below[0] if len(below) else most if len(flank) >= most else None

    for sign, bound, dip in (1, values.max() - tolerance, wall), (-1, -values.min(), 0):
        rises = sign * values
        for near, stretch in groupby(range(len(rises)), lambda i, close=rises >= bound - dip: close[i]):
            flat = [i for i in stretch if near and rises[i] >= bound]
            if len(flat) < 2 or span <= wall:
                continue
            first, last = flat[0], flat[-1]
            top, flanks = rises[first : last + 1], (rises[first::-1], rises[last:])
            exact = (top == top[(len(top) - 1) // 2]).mean() > 0.5
            ends_off = (rises[[0, -1]] < bound - wall).sum()
            believed = (ends_off == 2 and (exact or sign > 0)) or (ends_off == 1 and exact and sign > 0)
            reach = (len(top) + 3) // 2
            if len(top) < 3 or len(flat) < 0.7 * len(top) or not believed:
                continue
            if any(fall(flank, wall, reach) == reach for flank in flanks):
                continue
            length = last - first
            front, back = (fall(flank, span / 4, 4 * length) or length for flank in flanks)
            apex = first + length * np.clip(front**0.5 / (front**0.5 + back**0.5), 0.25, 0.75)
            seeds = [s for s in seeds if s.right < first - 1 or s.left > last + 1]
            seeds.append(
                Seed(apex, first, last, min(length / 2, 3 * front, 3 * back), sign, span, span / noise, 1)
            )
    return sorted(seeds, key=lambda seed: seed.apex)
