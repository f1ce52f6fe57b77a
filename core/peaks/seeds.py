"""Finding where peaks are, from the second derivative at every scale.

The trace is halved again and again. At each level a peak shows as a concave lobe between two
convex ones. Each level measures its own noise, so neither the peak width nor the colour of the
noise has to be known, and a sloping baseline has no second derivative to get in the way.
Positions are in samples of the original trace.
"""

import numpy as np

from dgamon.core.peaks.jit import inline, kernel, leaf
from dgamon.core.runs import Floats

# Columns of a seed. LEFT and RIGHT are the inflection points; MASS is a rough area, and SNR
# is that of the level which saw it best.
APEX, LEFT, RIGHT, SIGN, MASS, SNR = range(6)

KERNEL_SIGMA = 1.38  # how much the derivative filter widens a peak, in samples of its level
NOISE_POINTS = 384  # per level; more only costs time
MIN_POINTS, FEW_POINTS = 12, 100
GROWTH = 1.25  # of the noise from one level to the next, where it cannot be measured well


@inline
def sigma_of(seed: Floats) -> float:
    return float(0.5 * (seed[RIGHT] - seed[LEFT]))


@inline
def height_of(seed: Floats) -> float:
    """Rough, and only for comparing seeds."""
    return float(seed[MASS] / sigma_of(seed))


@leaf
def halve(signal: Floats, half: Floats) -> None:
    last = len(half) - 1
    for i in range(last - 1):
        a = np.uintp(2 * i)  # unsigned, or the check for negative indices stops vectorising
        outer = signal[a + np.uintp(1)] + signal[a + np.uintp(4)]
        half[i + 1] = 0.125 * outer + 0.375 * (signal[a + np.uintp(2)] + signal[a + np.uintp(3)])
    half[0] = 0.5 * (signal[0] + signal[1])
    half[last] = 0.5 * (signal[2 * last] + signal[2 * last + 1])


@leaf
def concavity(signal: Floats, out: Floats) -> None:
    """Minus the smoothed second derivative. The four samples at each end are 0."""
    for i in range(len(signal) - 8):
        near = signal[i + 3] + signal[i + 5]
        far = (signal[i + 1] + signal[i + 7]) + (signal[i + 2] + signal[i + 6])
        out[i + 4] = signal[i + 4] + 0.4 * (near - far) - 0.1 * (signal[i] + signal[i + 8])
    for i in range(4):
        out[i] = out[len(signal) - 1 - i] = 0.0


@leaf
def _noise_floor(signal: Floats) -> float:
    """What rounding alone can produce: quiet integer traces have no other measurable noise."""
    stride = max(1, len(signal) // NOISE_POINTS)
    while True:
        quantum, steps, low, high = np.inf, 0, signal[0], signal[0]
        for i in range(1, len(signal), stride):
            low, high = min(low, signal[i]), max(high, signal[i])
            step = abs(signal[i] - signal[i - 1])
            if step > 0:
                quantum, steps = min(quantum, step), steps + 1
        if steps >= 16 or stride == 1:
            break
        stride = 1
    # A handful of steps says nothing about the converter: they may all be one peak's.
    rounding = 0.3 * quantum if steps >= 16 else 0.0
    return float(max(rounding, 2e-7 * (high - low), 1e-12 * max(abs(low), abs(high)), 1e-300))


@leaf
def _noise(curve: Floats, scale: int, seeds: Floats, scratch: Floats, expected: float) -> float:
    """Standard deviation of the curve away from known peaks; NaN if too little of it is free."""
    stride = 1 + len(curve) // NOISE_POINTS
    count, seed = 0, 0
    for i in range(4, len(curve) - 4, stride):
        position, free = (i + 0.5) * scale, True
        while seed < len(seeds):
            reach = 1.5 * (seeds[seed, RIGHT] - seeds[seed, LEFT]) + 3 * scale
            if position <= seeds[seed, RIGHT] + reach:
                free = position < seeds[seed, LEFT] - reach
                break
            seed += 1
        if free:
            scratch[count] = abs(curve[i])
            count += 1
    if count < MIN_POINTS:
        return np.nan
    mean, kept = np.inf, 0.0
    for _ in range(30):
        total, kept_before, kept = 0.0, kept, 0.0
        for i in range(count):
            inside = 1.0 if scratch[i] <= 3 * mean else 0.0
            total += inside * scratch[i]
            kept += inside
        mean = total / kept
        if abs(kept - kept_before) <= 0.01 * kept:
            break
    # 0.75 is the clipped mean of a unit Gaussian. Few points give an unsure figure: lean high.
    noise = mean / 0.75 * (1 + 8 / count)
    # But in a crowded trace, peaks not yet found would pass for noise and so hide themselves.
    crowded = count < FEW_POINTS or count * stride < 0.6 * len(curve)
    return float(min(noise, expected) if crowded else noise)


@leaf
def _lobe(curve: Floats, start: int, direction: int, sign: float) -> tuple[int, float, float]:
    """Follow the curve while it keeps its sign: the index past the end, its sum, its extreme."""
    i, total, extreme = start, 0.0, 0.0
    while sign * curve[i] > 0:  # the zeros at both ends stop this
        total += sign * curve[i]
        extreme = max(extreme, sign * curve[i])
        i += direction
    return i, total, extreme


@leaf
def _next_above(curve: Floats, start: int, limit: float) -> int:
    while start < len(curve):
        block = curve[start : start + 64]
        hits = 0
        for i in range(len(block)):  # counting vectorises; searching does not
            hits += abs(block[i]) > limit
        if hits:
            for i in range(len(block)):
                if abs(block[i]) > limit:
                    return start + i
        start += 64
    return len(curve)


@leaf
def _scan(curve: Floats, scale: int, noise: float, threshold: float, known: Floats, seeds: Floats) -> int:
    """Fill `seeds` with the known ones and those that this level adds, in order. Returns how many."""
    count, taken, limit = 0, 0, threshold * noise
    before = after = last = -1
    total = extreme = back = back_extreme = 0.0
    i = _next_above(curve, 0, limit)
    while i < len(curve):
        sign = 1.0 if curve[i] > 0 else -1.0
        if i < last:  # the last lobe's back flank: most of this is known
            first, front, front_extreme = before, total, extreme
            before, after, total, extreme = after - 1, last, back, back_extreme
        else:
            before, _, _ = _lobe(curve, i, -1, sign)
            after, total, extreme = _lobe(curve, before + 1, 1, sign)
            first, front, front_extreme = _lobe(curve, before, -1, -sign)
        last, back, back_extreme = _lobe(curve, after, 1, -sign)
        i = after if back_extreme > limit else _next_above(curve, last, limit)
        flank = min(front, back) / total
        if sign > 0:  # the corner of a step has one flank only
            if flank < 0.15 and (flank < 0.02 or min(front_extreme, back_extreme) < limit):
                continue
        elif flank < 0.2 or front + back > 1.35 * total or extreme < 1.5 * limit:
            continue  # a valley between peaks has flanks stronger than itself

        left = before + curve[before] / (curve[before] - curve[before + 1])
        right = after - curve[after] / (curve[after] - curve[after - 1])
        half_run = 0.5 * (right - left)
        mass = total * half_run**2 * scale
        apex = (0.5 * (left + right) + 0.5) * scale - 0.5
        sigma = scale * np.sqrt(max(half_run**2 - KERNEL_SIGMA**2, 0.36))
        low, high = (left + 0.5) * scale - 0.5, (right + 0.5) * scale - 0.5

        if count + len(known) - taken >= len(seeds):
            break  # a seed every four samples: this is no chromatogram
        while taken < len(known) and known[taken, APEX] < apex:
            count, taken = copy_seed(known, taken, seeds, count), taken + 1
        # Finer levels may have seen this already: as itself, or as the flank of its opposite.
        same, opposite, matches = 0.0, 0.0, 0
        match = seeds[0]
        for table, j, direction, end in ((seeds, count - 1, -1, -1), (known, taken, 1, len(known))):
            while j != end and first * scale <= table[j, APEX] <= (last + 1) * scale:
                # A strong neighbour pushes a coarse lobe aside from the narrow peak that causes it.
                margin = scale if table[j, SIGN] == sign and sigma_of(table[j]) < scale else 0
                inside = low - margin <= table[j, APEX] <= high + margin
                if table[j, SIGN] == sign and inside:
                    same += table[j, MASS]
                    if matches == 0 or table[j, MASS] > match[MASS]:
                        match = table[j]
                    matches += 1
                elif table[j, SIGN] != sign and not inside:
                    # The ground between two peaks is wide, so against them it is judged by depth.
                    opposite += table[j, MASS] * (sigma / sigma_of(table[j]) if sign < 0 else 1.0)
                j += direction
        if same >= 0.25 * mass:
            match[MASS] += max(0.0, mass - same)
            if matches > 1 or not match[SNR] < min(extreme / noise, 4 * threshold):
                match[SNR] = max(match[SNR], extreme / noise) if matches == 1 else match[SNR]
                continue  # otherwise this level sees a faint peak's shape better
        elif opposite >= 0.25 * mass:
            continue
        else:
            match, count = seeds[count], count + 1
            match[MASS] = mass
        match[APEX], match[LEFT], match[RIGHT] = apex, apex - sigma, apex + sigma
        match[SIGN], match[SNR] = sign, extreme / noise
    for j in range(taken, len(known)):
        count = copy_seed(known, j, seeds, count)
    return count


@inline
def copy_seed(source: Floats, row: int, target: Floats, count: int) -> int:
    for column in range(6):
        target[count, column] = source[row, column]
    return count + 1


@kernel
def find_seeds(signal: Floats, threshold: float) -> tuple[Floats, Floats]:
    """Seeds in order of time, and for each level the noise of a mean over 2 ** (level + 1) samples."""
    noises, rows = np.empty(32), len(signal) // 4 + 2
    # One block: several would be handed back to the system after each call, and faulted in again.
    block = np.empty(2 * len(signal) + NOISE_POINTS + 1 + 12 * rows)
    tables, block = block[: 12 * rows].reshape((2, rows, 6)), block[12 * rows :]
    buffer, spare, scratch = block[: len(signal)], block[len(signal) :], block[2 * len(signal) :]
    seeds = tables[1, :0]
    floor = noise = _noise_floor(signal)
    level, guessed = 0, 0
    while len(signal) >= MIN_POINTS + 8 and guessed < 2:
        curve = buffer[: len(signal)]
        concavity(signal, curve)
        # Smooth noise grows from level to level, but ever more slowly.
        growth = max(GROWTH, noises[level - 1] / noises[level - 2]) if level > 1 else 4.0
        measured = _noise(curve, 1 << level, seeds, scratch, growth * noise if level else np.inf)
        if np.isnan(measured):
            noise, guessed = 2 * GROWTH * noise if guessed else GROWTH * noise, guessed + 1
        else:
            noise = max(measured, floor, 0.55 * noise if level else 0.0)  # white noise falls fastest, by 0.7
        noises[level] = 0.5 * noise
        table = tables[level % 2]
        seeds = table[: _scan(curve, 1 << level, noise, threshold, seeds, table)]
        half, spare = spare[: len(signal) // 2], spare[len(signal) // 2 :]
        halve(signal, half)
        signal, level = half, level + 1
    for rest in range(level, len(noises)):
        noises[rest] = 0.5 * noise
    return seeds.copy(), noises
