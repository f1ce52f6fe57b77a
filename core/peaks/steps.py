"""The detector's steps, in order. They are compiled together: a return to Python costs as much as a step."""

import numpy as np

from dgamon.core.peaks import MAX_LEVEL
from dgamon.core.peaks.dips import add_negative_peaks
from dgamon.core.peaks.glitches import (
    bridge_lost,
    hold_length,
    remove_glitches,
    remove_spikes,
    without_holds,
)
from dgamon.core.peaks.groups import find_groups
from dgamon.core.peaks.integrate import integrate
from dgamon.core.peaks.jit import kernel
from dgamon.core.peaks.lanes import Singles
from dgamon.core.peaks.noise import finest_noise, rounding_noise
from dgamon.core.peaks.pyramid import PRECISION
from dgamon.core.peaks.saturation import mark_clipped
from dgamon.core.peaks.search import find_seeds
from dgamon.core.peaks.seeds import CLIPPED, MAX_SEEDS, SIGN
from dgamon.core.peaks.sweep import sweep_trace
from dgamon.core.runs import Floats

GLITCH_PASSES = 4  # one glitch can hide another


@kernel
def clean_and_search(signal: Floats) -> tuple[Floats, bool, Singles, Floats, Floats]:
    """The cleaned signal, whether it had lost samples, its pyramid, its noises and its seeds."""
    sweep = sweep_trace(signal)
    has_lost = not abs(signal[0]) + sweep.high - sweep.low < MAX_LEVEL
    if has_lost:
        signal = bridge_lost(signal)
    rounding, held = rounding_noise(signal), hold_length(signal)
    if held > 1:
        signal = without_holds(signal, held)
    changed, passes = has_lost or held > 1, 0
    while True:
        if changed:
            sweep = sweep_trace(signal)
        floor, is_last = max(rounding, PRECISION * (sweep.high - sweep.low)), passes == GLITCH_PASSES
        noise = finest_noise(sweep.curve, floor)
        cleaned, changed = remove_spikes(signal, sweep, noise)
        if is_last or not changed:
            seeds, noises = find_seeds(sweep, floor)
            if len(seeds) < MAX_SEEDS:
                seeds = mark_clipped(sweep, noise, seeds)
                cleaned, changed = remove_glitches(signal, seeds, noise)
            if is_last or not changed:
                return signal, has_lost, sweep.pyramid, noises, seeds
        signal, passes = cleaned, passes + 1


@kernel
def measure_seeds(pyramid: Singles, noises: Floats, candidates: Floats) -> tuple[Floats, Floats, bool]:
    """The seeds that are peaks, a row of `integrate` for each, and whether any is clipped."""
    wanted, has_clipped = np.empty(len(candidates), np.bool_), False
    for i in range(len(candidates)):
        wanted[i], has_clipped = candidates[i, SIGN] > 0, has_clipped or candidates[i, CLIPPED] > 0
    for with_dips in False, True:
        seeds, lone, groups = find_groups(pyramid, noises, candidates, wanted)
        if with_dips or not add_negative_peaks(pyramid, candidates, groups, wanted):
            break
    return seeds, integrate(pyramid, noises, seeds, lone, groups), has_clipped
