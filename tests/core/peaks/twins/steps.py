"""Twins of the kernels that put the steps in order."""

from dataclasses import replace

import numpy as np

from tests.core.peaks.twins import areas, baselines, search, signals


def clean_and_search(signal):
    signal = signals.bridge_lost(signal)
    rounding, held = signals.rounding_noise(signal), signals.hold_length(signal)
    cleaned = signals.without_holds(signal, held) if held > 1 else signal
    for _ in range(5):
        signal = cleaned
        levels, low, high = signals.build_pyramid(signal)
        seeds, noises = search.find_seeds(signals.Trace(levels), max(rounding, 2e-7 * (high - low)))
        seeds = signals.mark_clipped(signals.Trace(levels, noises), noises[0], seeds)
        cleaned = signals.remove_spikes(signal, noises[0])
        if np.array_equal(cleaned, signal):
            cleaned = signals.remove_glitches(signal, seeds, noises[0])
        if np.array_equal(cleaned, signal):
            break
    return signal, noises, seeds


def measure_seeds(trace, seeds):
    _, groups = baselines.find_groups(trace, [replace(seed) for seed in seeds if seed.sign > 0])
    negative = baselines.add_negative_peaks(trace, seeds, groups)
    wanted = [seed for seed in seeds if seed.sign > 0 or seed in negative]
    return areas.integrate(trace, *baselines.find_groups(trace, wanted))
