"""The twin of the search for seeds."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from tests.core.peaks.twins.signals import Seed, build_pyramid

SECOND_DERIVATIVE = np.convolve([1, 4, 6, 4, 1], [-1, 0, 2, 0, -1]) / 10


def sweep_trace(signal):
    """The levels, the extremes, the first level's curve, and each stretch's extremes and largest jolt."""
    levels, low, high = build_pyramid(signal)
    rises, starts = levels[0], range(0, len(signal), 128)
    jolts = (np.abs(np.diff(rises, 3)) - 0.002 * np.abs(rises[:-3]))[1:]
    outline = [
        (rises[i : i + 128].min(), rises[i : i + 128].max(), jolts[i : i + 128].max(initial=0))
        for i in starts
    ]
    return levels, low, high, np.pad(np.convolve(rises, SECOND_DERIVATIVE, "valid"), 4), np.array(outline)


def noise_of(curve, scale, seeds, floor, cap):
    """From blocks of eight that no seed reaches. None if there are too few."""
    starts = range(4, len(curve) - 11, max(8, (len(curve) - 8) // 80 + 1))
    reaches = [(s.left - 3 * s.sigma - 2 * scale, s.right + 3 * s.sigma + 2 * scale) for s in seeds]
    free = [
        curve[start : start + 8]
        for start in starts
        if not any(first < (start + 8) * scale and start * scale <= last for first, last in reaches)
    ]
    alive = [block for block in free if np.abs(block).mean() > 0.01 * floor]
    rough = [block for block in alive if np.diff(block[::2] > 0).sum() > 1]
    sizes = np.sort([np.abs(block).mean() for block in (alive if len(rough) > len(free) / 16 else free)])
    if len(sizes) < 2:
        return None
    mean = sizes[len(sizes) // 4]
    for _ in range(3):
        mean = sizes[sizes <= 2.5 * mean].mean()
    noise = mean / 0.78 * (1 + 1.5 / len(sizes))
    return min(noise, cap) if len(free) < max(12, 0.6 * len(starts)) else noise


def lobes_of(curve, scale, noise):
    """Each lobe that could be a peak, as a seed, with the first and last position of its flanks."""
    runs = [np.array(list(run)) for _, run in groupby(range(len(curve)), np.sign(curve).__getitem__)]
    for before, run, after in zip(runs, runs[1:], runs[2:], strict=False):
        sign, sizes = np.sign(curve[run[0]]), np.abs(curve[run])
        if sizes.max() < (5 if sign > 0 else 7.5) * noise:
            continue
        flanks = np.abs(curve[before]), np.abs(curve[after])
        weaker = min(flank.sum() for flank in flanks) / sizes.sum()
        both_show = min(flank.max() for flank in flanks) >= 5 * noise
        if not (weaker >= (0.02 if both_show else 0.15) if sign > 0 else 0.2 < weaker < 0.7):
            continue
        first, last = before[0], after[-1] + 1
        if sizes.max() < 30 * noise and first >= 28 and last <= len(curve) - 28:
            around = np.abs(np.r_[curve[first - 24 : first], curve[last : last + 24]])
            if sizes.max() < 9 * around.reshape(6, 8).mean(axis=1).min():
                continue
        left = np.interp(0, sign * curve[[run[0] - 1, run[0]]], [run[0] - 1, run[0]])
        right = np.interp(0, sign * curve[[run[-1] + 1, run[-1]]], [run[-1] + 1, run[-1]])
        centre = np.average(run, weights=sizes)
        blurred = max(0.5, 2 / (1 / (centre - left) + 1 / (right - centre)))
        sigma = max(blurred**2 - 1.38**2, 0.36) ** 0.5
        places = (np.array([centre, left, right]) + 0.5) * scale - 0.5
        height = sizes.sum() * blurred**2 / (7.76 * sigma)
        yield (
            Seed(*places, sigma * scale, sign, height, sizes.max() / noise),
            (first - 1) * scale,
            (last + 1) * scale,
        )


def bulges(trace, lobe):
    near = max(1, lobe.sigma)

    def side(direction):
        distances = near, 1.75 * near, 2.5 * near + 1
        return [lobe.sign * trace.at(lobe.apex + direction * distance, 0.6 * near) for distance in distances]

    top = lobe.sign * trace.at(lobe.apex, 0.6 * near)
    low, high = sorted((side(1), side(-1)), key=lambda levels: levels[-1])
    is_step = max(top - high[0], *np.abs(np.subtract(high, high[0]))) <= 0.03 * (top - low[-1])
    return low[0] + high[0] < 2 * top and not is_step


def explains(seed, lobe, scale):
    outside = max(lobe.left - seed.apex, seed.apex - lobe.right)
    if seed.sign != lobe.sign:
        return seed.height * (seed.sign > 0 and outside > 0)
    return seed.height * (1 if outside <= 0 else (outside < scale) * seed.sigma / lobe.sigma)


def find_seeds(trace, floor):
    seeds, noises, unmeasured = [], [], 0
    for level, values in enumerate(trace.levels):
        if len(values) < 24 or unmeasured == 2:
            break
        scale, curve = 2**level, np.pad(np.convolve(values, SECOND_DERIVATIVE, "valid"), 4)
        last = noises[-1] if noises else floor
        cap = np.inf if level == 0 else last * (4 if level == 1 else max(1.1, last / noises[-2]))
        measured = noise_of(curve, scale, seeds, floor, cap)
        unmeasured += measured is None
        noises.append(last if measured is None else max(measured, floor, 0.55 * last))
        added, outdone = [], []
        for lobe, first, end in lobes_of(curve, scale, noises[-1] * 1.8**unmeasured):
            near = [seed for seed in seeds if first <= seed.apex <= end]
            inside = [
                seed for seed in near if seed.sign == lobe.sign and lobe.left <= seed.apex <= lobe.right
            ]
            faint = [seed for seed in inside if seed.snr < min(lobe.snr, 20)][:1]
            for seed in inside:
                if seed not in faint and seed.height >= lobe.height / 4:
                    seed.snr = max(seed.snr, lobe.snr)
            explained = sum(explains(seed, lobe, scale) for seed in near if seed not in faint)
            if explained < lobe.height / 4 and bulges(trace, lobe):
                outdone += [
                    seed for seed in faint if seed.height * seed.sigma > 0.1 * lobe.height * lobe.sigma
                ]
                front, back = lobe.apex - lobe.left, lobe.right - lobe.apex
                shrink = min(1, lobe.sigma * (1 / front + 1 / back) / 2)
                added.append(replace(lobe, left=lobe.apex - shrink * front, right=lobe.apex + shrink * back))
        seeds = sorted([seed for seed in seeds if seed not in outdone] + added, key=lambda seed: seed.apex)
    return seeds, np.pad(noises, (0, 32 - len(noises)), "edge") / 2
