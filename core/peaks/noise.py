"""The noise of each level, taken from its quiet stretches, so that a crowd of peaks does not raise it."""

import numpy as np

from dgamon.core.peaks.jit import inline, kernel, leaf
from dgamon.core.peaks.lanes import LANES, Singles, first_true, load, only, ramp, summed, zeros
from dgamon.core.peaks.seeds import LEFT, RIGHT, SEED_COLUMNS, SIGMA
from dgamon.core.runs import Floats

BLOCK, MAX_BLOCKS = 8, 80  # more blocks only cost time; they fill whole lanes
FEW_BLOCKS = 12
QUIET = 2.5  # a block up to so many times the noise is noise too


@kernel
def rounding_noise(signal: Floats) -> float:
    """What rounding alone can produce: quiet integer traces have no other measurable noise."""
    quantum, steps, stride = np.inf, 0, 1 + len(signal) // 128
    while True:
        quantum, steps, least, still = np.inf, 0, 0, 0
        for i in range(1, len(signal), stride):
            step = abs(signal[i] - signal[i - 1])
            if 0 < step < 1.5 * quantum:
                least, quantum = 1 if step < 0.6 * quantum else least + 1, min(quantum, step)
            steps, still = steps + (step > 0), still + (step == 0)
        if stride == 1 or not still or (steps >= 16 and least >= 4):
            break
        stride = (stride + 7) // 8
    # A handful of steps says nothing about the converter: they may all be one peak's.
    rounding = 0.3 * quantum if steps >= 16 else 0.0
    return float(max(rounding, 1e-12 * abs(signal[0]), 1e-36))


@inline
def block_size(curve: Singles, first: int) -> float:
    return summed(only(ramp() < BLOCK, abs(load(curve, first)))) / BLOCK


@inline
def _up_to(sizes: Singles, limit: float) -> tuple[float, float]:
    """The number and the sum of the sizes up to a limit."""
    counts = totals = zeros()
    for first in range(0, MAX_BLOCKS, LANES):
        some = load(sizes, first)
        counts, totals = counts + only(some <= limit, zeros() + 1.0), totals + only(some <= limit, some)
    return summed(counts), summed(totals)


@leaf
def _quiet_mean(sizes: Singles, count: int) -> float:
    """The mean of the quiet blocks. The search starts low, so it holds while a quarter of them are quiet."""
    for i in range(count, MAX_BLOCKS):
        sizes[i] = np.inf
    low, mean = -1.0, np.inf
    for first in range(0, count, LANES):  # close in on the lower quartile
        while True:
            found = first_true((load(sizes, first) > low) & (load(sizes, first) < mean))
            if found == LANES:
                break
            size = np.float64(sizes[first + found])
            low, mean = (low, size) if 4 * _up_to(sizes, size)[0] > count else (size, mean)
    for _ in range(3):
        quiet, total = _up_to(sizes, QUIET * mean)
        mean = total / quiet
    return float(mean)


@leaf
def measure_noise(
    curve: Singles, scale: int, seeds: Floats, floor: float, expected: float, sizes: Singles
) -> float:
    """Standard deviation of a level's curve away from the seeds; NaN if too little of it is free."""
    curve = curve[4:-4]
    stride = max(BLOCK, len(curve) // MAX_BLOCKS + 1)
    blocks, per_sample = (len(curve) - BLOCK) // stride + 1, 1 / (scale * stride)
    for block in range(blocks):
        sizes[block] = 0
    for seed in seeds:
        reach = 3 * seed[SIGMA] + 2 * scale
        first = (seed[LEFT] - reach - (4 + BLOCK) * scale) * per_sample
        last = (seed[RIGHT] + reach - 4 * scale) * per_sample
        for block in range(int(max(first + 1, 0)), min(int(last + 1), blocks)):
            sizes[block] = -1
    free = rough = 0
    for block in range(blocks):
        if sizes[block] == 0:
            first, turns = np.uintp(block * stride), 0
            for i in range(0, BLOCK - 2, 2):
                turns += (curve[first + np.uintp(i)] > 0) != (curve[first + np.uintp(i + 2)] > 0)
            sizes[free] = block_size(curve, block * stride)
            rough, free = rough + ((turns > 1) & (sizes[free] > 0.01 * floor)), free + 1
    count = free
    if 16 * rough > free:  # the trace has noise, so where it is dead flat it was clipped, lost or padded
        count = 0
        for block in range(free):
            sizes[count] = sizes[block]
            count += sizes[block] > 0.01 * floor
    if count < 2:
        return np.nan
    # 0.78 is the figure for a unit Gaussian. Few blocks give an unsure one: lean high.
    noise = _quiet_mean(sizes, count) / 0.78 * (1 + 1.5 / count)
    # But in a crowded trace, peaks not yet found would pass for noise and so hide themselves.
    crowded = free < FEW_BLOCKS or free < 0.6 * blocks
    return float(min(noise, expected) if crowded else noise)


@kernel
def finest_noise(curve: Singles, floor: float) -> float:
    """The first of the noises that `find_seeds` gives, which needs no seeds."""
    measured = measure_noise(
        curve, 1, np.empty((0, SEED_COLUMNS)), floor, np.inf, np.empty(MAX_BLOCKS, np.float32)
    )
    return 0.5 * (measured if measured > floor else floor)
