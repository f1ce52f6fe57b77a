"""Finding where peaks are, from the second derivative at every scale.

At each level of the pyramid a peak shows as a concave lobe between two convex ones. Each level measures its
own noise, so neither the peak width nor the colour of the noise has to be known, and a sloping baseline has
no second derivative to get in the way.
"""

import numpy as np

from dgamon.core.peaks.filters import concavity, new_curve
from dgamon.core.peaks.jit import inline, leaf, pasted
from dgamon.core.peaks.lanes import (
    LANES,
    Singles,
    first_false,
    first_true,
    flipped,
    larger,
    largest,
    load,
    only,
    ramp,
    summed,
    zeros,
)
from dgamon.core.peaks.noise import BLOCK, MAX_BLOCKS, block_size, measure_noise
from dgamon.core.peaks.pyramid import level_for, part, smoothed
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
from dgamon.core.peaks.sweep import Sweep
from dgamon.core.runs import Floats

MIN_SAMPLES, LEVELS = 24, 32
SEED_SNR = 5.0  # second derivative over its noise, at the scale that suits the peak
LOUD_SNR = 30.0  # no part of a trace is so much noisier than the rest
LOCAL_SNR = 9.0  # over the quietest block nearby, which is about half of the noise there
SURE_SNR = 20.0  # below this, a coarser level may see a seed's shape better
BLUR = 1.38  # how much the derivative filter widens a peak, in samples of its level
LOBE_SUM = 7.76  # of the curve over the lobe of a Gaussian, times its sigma over its height
GROWTH = 1.1  # of the noise from one level to the next, where a crowd lets it be measured only badly
CAUTION = 1.8  # on the search's threshold, for each level whose noise cannot be measured at all
EXPLAINED = 0.25  # of a lobe: if known seeds make up this much of it, it is nothing new

# A lobe is a seed with two more columns: where its flanks begin and end.
FLANK_START, FLANK_END = SEED_COLUMNS, SEED_COLUMNS + 1


@inline
def _next_loud(curve: Singles, start: int, limit: np.float32) -> int:
    """The first sample from `start` on that is over the limit. If there is none, one past the end."""
    while start < len(curve):
        early, late = abs(load(curve, start)), abs(load(curve, min(start + LANES, len(curve))))
        if first_true(larger(late, early) > limit) < LANES:
            quiet = first_true(early > limit)
            return start + (quiet if quiet < LANES else LANES + first_true(late > limit))
        start += 2 * LANES
    return start


@inline
def _follow(curve: Singles, start: int, direction: int, sign: float) -> tuple[int, float, float]:
    """Follow the curve while it keeps its sign: the index past the end, its sum, its extreme."""
    i, totals, extremes = start, zeros(), zeros()
    while True:  # the zeros at both ends stop this
        some = load(curve, i) if direction > 0 else flipped(load(curve, i + 1 - LANES))
        kept = first_false(some * sign > 0.0)
        some = only(ramp() < kept, some * sign)
        totals, extremes = totals + some, larger(extremes, some)
        if kept < LANES:
            return i + direction * kept, summed(totals), largest(extremes)
        i += direction * LANES


@leaf
def _quietest_near(curve: Singles, first: int, last: int) -> float:
    """The mean size of the curve in the quietest of three blocks on each side; 0 near an end."""
    if first < 4 + 3 * BLOCK or last > len(curve) - 4 - 3 * BLOCK:
        return 0.0
    least = np.inf
    for block in range(-3, 3):
        least = min(least, block_size(curve, (first if block < 0 else last) + block * BLOCK))
    return least


@leaf
def _find_lobes(curve: Singles, scale: int, noise: float, lobes: Floats) -> int:
    """Fill `lobes` with those that stand out of the noise and have a peak's flanks. Returns how many."""
    count, limit = 0, np.float32(SEED_SNR * noise)
    before = after = last = -1
    total = extreme = back = back_extreme = 0.0
    i = _next_loud(curve, 0, limit)
    while i < len(curve) and count < len(lobes):
        sign = 1.0 if curve[i] > 0 else -1.0
        if i < last:  # the last lobe's back flank: most of this is known
            first, front, front_extreme = before, total, extreme
            before, after, total, extreme = after - 1, last, back, back_extreme
        else:
            before, early, _ = _follow(curve, i - 1, -1, sign)  # all quiet so far
            after, late, extreme = _follow(curve, i, 1, sign)
            total = early + late
            first, front, front_extreme = _follow(curve, before, -1, -sign)
        last, back, back_extreme = _follow(curve, after, 1, -sign)
        i = after if back_extreme > limit else _next_loud(curve, last, limit)
        flank = min(front, back)
        if sign > 0:  # the corner of a step has one flank only
            if flank < 0.15 * total and (flank < 0.02 * total or min(front_extreme, back_extreme) < limit):
                continue
        elif not 0.2 * total < flank < 0.7 * total or extreme < 1.5 * limit:
            continue  # a valley between peaks has flanks stronger than itself
        # Noise may be higher in one part of a trace, and there a faint lobe is one of many.
        if extreme < LOUD_SNR * noise and extreme < LOCAL_SNR * _quietest_near(curve, first + 1, last):
            continue
        left = before + float(curve[before]) / (float(curve[before]) - float(curve[before + 1]))
        right = after - float(curve[after]) / (float(curve[after]) - float(curve[after - 1]))
        moments = zeros()
        for j in range(before + 1, after, LANES):
            moments = moments + only(ramp() < after - j, load(curve, j)) * (ramp() + (j - before))
        centre = before + sign * summed(moments) / total
        # Half the lobe's width if it is even, and nearer its short side if it is a triangle's.
        blurred = max(2 * (centre - left) * (right - centre) / (right - left), 0.5)
        sigma = np.sqrt(max(blurred**2 - BLUR**2, 0.36))
        lobe, count = lobes[count], count + 1
        lobe[APEX], lobe[SIGMA] = (centre + 0.5) * scale - 0.5, sigma * scale
        lobe[LEFT], lobe[RIGHT] = (left + 0.5) * scale - 0.5, (right + 0.5) * scale - 0.5
        lobe[SIGN], lobe[SNR], lobe[CLIPPED] = sign, extreme / noise, 0.0
        lobe[HEIGHT] = total * blurred**2 / (LOBE_SUM * sigma)
        lobe[FLANK_START], lobe[FLANK_END] = first * scale, (last + 1) * scale
    return count


@leaf
def _is_bulge(pyramid: Singles, lobe: Floats) -> bool:
    """Seen sharply, the blur of neighbours bends the wrong way, and a step's corner is level on one side."""
    apex, sign, near = lobe[APEX], lobe[SIGN], max(1.0, lobe[SIGMA])
    level = level_for(0.6 * near)
    top = sign * smoothed(pyramid, apex, level)
    front, back = sign * smoothed(pyramid, apex - near, level), sign * smoothed(pyramid, apex + near, level)
    if front + back >= 2 * top:
        return False
    before = sign * smoothed(pyramid, apex - 2.5 * near - 1, level)
    after = sign * smoothed(pyramid, apex + 2.5 * near + 1, level)
    climb, shelf, side = (top - before, back, 1) if before < after else (top - after, front, -1)
    between = sign * smoothed(pyramid, apex + side * 1.75 * near, level)
    return bool(max(top - shelf, abs(between - shelf), abs(max(before, after) - shelf)) > 0.03 * climb)


@inline
def _is_within(seed: Floats, lobe: Floats) -> bool:
    return bool(seed[SIGN] == lobe[SIGN] and lobe[LEFT] <= seed[APEX] <= lobe[RIGHT])


@inline
def _share(seed: Floats, lobe: Floats, scale: int) -> float:
    """How much of a lobe's height a seed from a finer level accounts for."""
    if _is_within(seed, lobe):
        return float(seed[HEIGHT])
    outside = max(lobe[LEFT] - seed[APEX], seed[APEX] - lobe[RIGHT])
    if seed[SIGN] == lobe[SIGN]:  # a strong neighbour pushes a coarse lobe aside from its cause
        return float(seed[HEIGHT] * seed[SIGMA] / lobe[SIGMA] if outside < scale else 0.0)
    # The ground between two peaks is wide, but no deeper than they are tall. A dip never hides a peak.
    return float(seed[HEIGHT] if lobe[SIGN] < 0 < outside else 0.0)


@leaf
def _merge(pyramid: Singles, scale: int, known: Floats, lobes: Floats, seeds: Floats) -> int:
    """Fill `seeds` with the known ones and those that these lobes add, in order. Returns how many."""
    first = 0
    # An SNR of 0 strikes out a lobe that is nothing new, or a seed that is seen better now.
    for lobe in lobes:
        while first and known[first - 1, APEX] >= lobe[FLANK_START]:
            first -= 1
        while first < len(known) and known[first, APEX] < lobe[FLANK_START]:
            first += 1
        last, explained, faint = first, 0.0, 0
        while last < len(known) and known[last, APEX] <= lobe[FLANK_END]:
            seed, last = known[last], last + 1
            if _is_within(seed, lobe) and seed[SNR] < min(lobe[SNR], SURE_SNR) and not faint:
                faint = last
            else:
                explained += _share(seed, lobe, scale)
                if _is_within(seed, lobe) and seed[HEIGHT] >= EXPLAINED * lobe[HEIGHT]:
                    seed[SNR] = max(seed[SNR], lobe[SNR])
        if explained >= EXPLAINED * lobe[HEIGHT] or not _is_bulge(pyramid, lobe):
            lobe[SNR] = 0.0
        elif faint and known[faint - 1, HEIGHT] * known[faint - 1, SIGMA] > 0.1 * lobe[HEIGHT] * lobe[SIGMA]:
            known[faint - 1, SNR] = 0.0
    count = taken = 0
    for i in range(len(lobes) + 1):
        while taken < len(known) and (i == len(lobes) or known[taken, APEX] < lobes[i, APEX]):
            count = put_seed(seeds, count, known[taken]) if known[taken, SNR] else count
            taken += 1
        if i < len(lobes) and lobes[i, SNR] and count + len(known) - taken < len(seeds):
            seed, count = seeds[count], put_seed(seeds, count, lobes[i])
            front, back = seed[APEX] - seed[LEFT], seed[RIGHT] - seed[APEX]
            sharpened = min(1.0, seed[SIGMA] * (front + back) / (2 * front * back))
            seed[LEFT], seed[RIGHT] = seed[APEX] - sharpened * front, seed[APEX] + sharpened * back
    return count


@pasted
def find_seeds(sweep: Sweep, floor: float) -> tuple[Floats, Floats]:
    """The seeds, and for each level the noise of a mean over 2 ** (level + 1) samples.

    MAX_SEEDS rows say only that there are too many.
    """
    pyramid, curve, length = sweep.pyramid, sweep.curve, len(sweep.curve)
    rows = min(length // 4 + 2, MAX_SEEDS)  # with a seed every four samples, it is no chromatogram
    # One block: several would be handed back to the system after each call, and faulted in again.
    tables = np.empty((3, rows, SEED_COLUMNS + 2))
    noises, sizes, coarse = np.empty(LEVELS), np.empty(MAX_BLOCKS, np.float32), new_curve(length // 2)
    count, noise, level, guessed = 0, floor, 0, 0
    while length >> level >= MIN_SAMPLES and guessed < 2 and count < MAX_SEEDS:
        known, scale = tables[level % 2, :count], 1 << level
        if level:
            curve = coarse[: length >> level]
            concavity(pyramid[part(pyramid, level)], curve, 0)
        # Smooth noise grows from level to level, but ever more slowly.
        growth = max(GROWTH, noises[level - 1] / noises[level - 2]) if level > 1 else 4.0
        measured = measure_noise(curve, scale, known, floor, growth * noise if level else np.inf, sizes)
        if np.isnan(measured):
            guessed += 1
        else:
            noise = max(measured, floor, 0.55 * noise)  # white noise falls fastest, by 0.7
        noises[level] = 0.5 * noise
        lobes = tables[2, : _find_lobes(curve, scale, noise * CAUTION**guessed, tables[2])]
        count, level = _merge(pyramid, scale, known, lobes, tables[1 - level % 2]), level + 1
        count = MAX_SEEDS if len(lobes) == MAX_SEEDS else count
    for rest in range(level, len(noises)):
        noises[rest] = 0.5 * noise
    seeds = np.empty((count, SEED_COLUMNS))
    for i in range(count):
        put_seed(seeds, i, tables[level % 2, i])
    return seeds, noises
