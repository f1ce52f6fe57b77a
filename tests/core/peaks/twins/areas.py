"""Twins of the kernels that measure peaks and fit them."""

from itertools import groupby, pairwise, zip_longest

import numpy as np

from dgamon.core.peaks import model
from dgamon.core.peaks.integrate import AREA, CLARITY, CUT_OFF, FUSED, RIDER, SATURATED
from tests.core.peaks.twins.baselines import SIDES, area, distance_to, grouped, rise, summit, valley


def measured(trace, seed, line, first, last, flags, extra_noise):
    apex, height = summit(trace, seed, line, first, last)
    halves = [distance_to(trace, seed, line, apex, height / 2, limit) for limit in (first, last)]
    if np.isnan(halves).any():
        halves = [np.nanmin([*halves, 0.59 * (seed.right - seed.left)])] * 2
    front, back = halves
    flags |= FUSED * (last - first < line.length) | SATURATED * bool(seed.clipped)
    flags |= CUT_OFF * (
        (first == 0 and apex < 1.5 * front) or (last == trace.length - 1 and last - apex < 3 * back)
    )
    level = next(level for level in range(32) if 3 * 2**level >= seed.sigma - 0.001)
    snr = abs(height) / np.hypot(extra_noise, trace.noises[level])
    sizes = seed.sign * height, area(trace, line, first, last), front + back, back / front
    return [apex, first, last, *sizes, line(first), line(last), snr, flags]


def skimmed(trace, riders, ground):
    """The line under some riders, their flag, and the noise of what carries them."""
    seed, feet = riders.largest, riders.line.feet
    ups = {side: seed.sign * (riders.line(feet[side]) - ground(feet[side])) for side in SIDES}
    high = max(ups.values())
    ends_soon = all(
        up < high / 5 or rise(trace, seed, ground, feet[side] + 1.5 * side * seed.sigma) > 5 * up
        for side, up in ups.items()
    )
    if ends_soon and 0.02 < high / seed.height < 2:
        return ground.between(feet[-1], feet[1]), FUSED, 0
    return riders.line, RIDER, 0.008 * min((ups[-1] + ups[1]) / 2, 2 * abs(ups[-1] - ups[1]))


def integrate(trace, lone, groups):
    seeds, own, rows = [group.largest for group in lone], {group.largest: group for group in lone}, {}

    def divide(members, line, flags=0, extra_noise=0):
        """Measure these peaks on one line. Returns their whole area."""
        largest = max(members, key=lambda seed: own[seed].size)
        rises = {seed: rise(trace, seed, line, seed.apex) for seed in members}
        majors = [
            seed
            for seed in members
            if seed is largest
            or seed.clipped
            or (
                0.07 * rises[largest] < rises[seed] < 20 * seed.height
                and own[seed].breadth > 0.3 * own[largest].breadth
            )
        ]
        cuts = [line.feet[-1], *(valley(trace, *pair, line) for pair in pairwise(majors)), line.feet[1]]
        cuts = np.minimum(np.maximum.accumulate(cuts), line.feet[1]).tolist()
        for major, (first, last) in zip(majors, pairwise(cuts), strict=True):
            rows[major] = measured(trace, major, line, first, last, flags, extra_noise)

        def carrier_of(seed):
            if seed in majors:
                return None
            earlier = sum(major.apex < seed.apex for major in majors)
            return majors[earlier - (earlier == len(majors) or (earlier > 0 and seed.apex <= cuts[earlier]))]

        for carrier, minors in groupby(members, carrier_of):
            for riders in grouped(trace, seeds, [own[seed] for seed in minors]) if carrier else []:
                rows[carrier][AREA] -= divide(riders.seeds, *skimmed(trace, riders, line))
        return area(trace, line, line.feet[-1], line.feet[1])

    def crossing(before, after, line):
        low, high = int(before.apex), int(after.apex) + 1
        while (middle := (low + high) // 2) > low:
            low, high = (middle, high) if rise(trace, before, line, middle) > 0 else (low, middle)
        return high

    for group in groups:
        line, runs = group.line, [list(run) for _, run in groupby(group.seeds, lambda seed: seed.sign)]
        start, last = line.feet[-1], line.feet[1]
        for run, following in zip_longest(runs, runs[1:]):
            end = min(max(crossing(run[-1], following[0], line), start + 1), last) if following else last
            divide(run, line.between(min(start, last - 1), end))
            start = end
    for seed, row in rows.items():
        row[AREA] *= seed.sign * row[AREA] > 0 and seed.sign * row[AREA - 1] > 0
    return np.array([rows[seed] for seed in seeds]).reshape(-1, 11)


def in_seconds(rows, step_s, start_s, origin, min_snr):
    scales = [step_s, step_s, step_s, 1, step_s, step_s, 1, 1, 1, 1, 1]
    offsets = [start_s, start_s, start_s, 0, 0, 0, 0, origin, origin, 0, 0]
    return rows[(rows[:, AREA] != 0) & (rows[:, CLARITY] >= min_snr)] * scales + offsets


def linearise(times_s, peaks, signs, falls, exponent, _least):
    offsets = model.FIRST + model.STEP * np.arange(len(falls))

    def signal(peaks):
        sums = {1: 0.0, -1: 0.0}
        for sign, (log_height, apex_s, log_width, *shape) in zip(signs, peaks, strict=True):
            fall = np.interp(
                (times_s - apex_s) / np.exp(log_width), offsets, falls @ np.exp(shape), -np.inf, -np.inf
            )
            sums[sign] += np.exp(log_height + fall) ** (1 / exponent)
        return sums[1] ** exponent - sums[-1] ** exponent

    steps = 1e-7 * np.eye(peaks.size).reshape(-1, *peaks.shape)
    slopes = [(signal(peaks + step) - signal(peaks - step)) / 2e-7 for step in steps]
    return signal(peaks), np.reshape(slopes, (*peaks.shape, -1))


def shown_slopes(slopes, modes, errors, least):
    rows = np.einsum("pki,pkm->pmi", slopes, modes) / errors
    shown = ((rows**2).sum(axis=2) > least) | (np.arange(slopes.shape[1]) < model.SHAPE)
    return rows[shown], np.flatnonzero(shown)
