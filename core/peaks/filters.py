"""The filters that run over a whole level of the pyramid."""

import numpy as np

from dgamon.core.peaks.jit import inline, kernel, leaf
from dgamon.core.peaks.lanes import LANES, Lanes, Singles, between, load, pair_sums, store

_WEIGHTS = np.resize(np.array([0.125, 0.375], np.float32), LANES + 1)


@inline
def halve_lanes(values: Singles, half: Singles, done: int) -> int:
    rising, falling = load(_WEIGHTS, 0), load(_WEIGHTS, 1)
    early = load(values, 2 * done + 1) * rising + load(values, 2 * done + 3) * falling
    late = load(values, 2 * done + LANES + 1) * rising + load(values, 2 * done + LANES + 3) * falling
    store(half, done + 1, pair_sums(early, late))
    return done + LANES


@leaf
def halve(values: Singles, half: Singles, done: int) -> None:
    """With weights of 1, 3, 3 and 1. So many values after the first are `done` already."""
    last = len(half) - 1
    while done + LANES < last:
        done = halve_lanes(values, half, done)
    while done + 1 < last:
        four, done = values[2 * done + 1 :], done + 1
        half[done] = np.float32(0.125) * (four[0] + four[3]) + np.float32(0.375) * (four[1] + four[2])
    half[0] = 0.5 * (values[0] + values[1])
    half[last] = 0.5 * (values[2 * last] + values[2 * last + 1])


@inline
def bends(values: Singles, first: int) -> Lanes:
    """Minus the smoothed second derivative: weights of -1 -4 -4 4 10 4 -4 -4 -1 tenths."""
    before, here, after = load(values, first - 4), load(values, first), load(values, first + 4)
    early_rise, _, late_rise = between(here - before, after - here)
    sides = between(before + here, here + after)[1]
    bend: Lanes = here + (early_rise - late_rise - sides) * 0.4 - (before + after) * 0.1
    return bend


@kernel
def new_curve(length: int) -> Singles:
    """With room on both sides, so that lanes may reach past its ends."""
    return np.empty(length + 2 * LANES, np.float32)[LANES:-LANES]


@leaf
def concavity(values: Singles, curve: Singles, done: int) -> None:
    """The bends, of which so many are `done` already. The four samples at each end are 0."""
    for start in range(4 + done, len(values) - 4, LANES):
        first = min(start, len(values) - 4 - LANES)
        store(curve, first, bends(values, first))
    for i in range(4):
        curve[i] = curve[len(values) - 1 - i] = 0.0


@inline
def jolts(values: Singles, first: int) -> Lanes:
    """The size of the third difference of each sample and the three before it."""
    inner = load(values, first - 1) - load(values, first - 2)
    third: Lanes = load(values, first - 3) - load(values, first) + inner * 3.0
    return abs(third)


@inline
def jolt_excess(values: Singles, first: int) -> Lanes:
    """The jolts, less the noise that a large signal carries with it."""
    excess: Lanes = jolts(values, first) - abs(load(values, first - 3)) * 0.002
    return excess
