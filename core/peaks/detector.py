"""The detector's steps, in order."""

import math

import numpy as np

from dgamon.core.errors import InputError
from dgamon.core.peaks import MAX_LEVEL, Detection, Peak, lost_samples
from dgamon.core.peaks import integrate as columns
from dgamon.core.peaks.dips import add_negative_peaks
from dgamon.core.peaks.glitches import hold_length, remove_glitches, remove_spikes, without_holds
from dgamon.core.peaks.groups import Flags, find_groups
from dgamon.core.peaks.noise import rounding_noise
from dgamon.core.peaks.pyramid import PRECISION, Singles, build_pyramid
from dgamon.core.peaks.saturation import hidden_area, mark_clipped
from dgamon.core.peaks.search import LEVELS, MIN_SAMPLES, find_seeds
from dgamon.core.peaks.seeds import CLIPPED, LEFT, RIGHT, SIGN
from dgamon.core.runs import Channel, Floats

GLITCH_PASSES = 4  # one glitch can hide another

_NAMES = {
    columns.FUSED: "fused",
    columns.RIDER: "rider",
    columns.SATURATED: "saturated",
    columns.GAP: "gap",
    columns.CUT_OFF: "cut_off",
}
_FLAGS = {
    float(bits): tuple(name for bit, name in _NAMES.items() if bits & bit) for bits in range(2 ** len(_NAMES))
}


def find_peaks(channel: Channel, min_snr: float) -> Detection:
    signal = np.asarray(channel.signal, np.float64)
    if signal.ndim != 1:
        raise InputError(t"a trace has one dimension, not {signal.ndim}")
    if not 0 < channel.rate_hz < math.inf:
        raise InputError(t"the sample rate must be above 0 Hz, not {channel.rate_hz}")
    if not signal.flags.carray:  # for another array type, numba would compile everything again
        signal = signal.copy()
    if len(signal) < MIN_SAMPLES:
        return Detection(channel, [], _bridged(signal, lost_samples(signal)), np.zeros(LEVELS))

    signal, lost, pyramid, candidates, noises = _clean_and_search(signal)
    wanted = candidates[:, SIGN] > 0
    seeds, lone, groups = find_groups(pyramid, noises, candidates, wanted)
    if add_negative_peaks(pyramid, candidates, groups, wanted):
        seeds, lone, groups = find_groups(pyramid, noises, candidates, wanted)
    rows = columns.integrate(pyramid, noises, seeds, lone, groups)
    for index in seeds[:, CLIPPED].nonzero()[0].tolist():
        _add_hidden_area(pyramid, seeds[index], rows[index])
    if lost is not None:
        for row in rows:
            if lost[int(row[columns.START]) : int(row[columns.END]) + 1].any():
                row[columns.FLAGS] += columns.GAP
    table = columns.in_seconds(rows, 1 / channel.rate_hz, float(channel.start_s), signal[0], min_snr)
    *fields, flags = table.tolist()
    return Detection(channel, list(map(Peak, *fields, map(_FLAGS.get, flags), strict=False)), signal, noises)


def _clean_and_search(signal: Floats) -> tuple[Floats, Flags | None, Singles, Floats, Floats]:
    """The cleaned signal, its lost samples if it has any, its pyramid, its seeds and its noises."""
    lost, (pyramid, low, high) = None, build_pyramid(signal)
    if not abs(float(signal[0])) + high - low < MAX_LEVEL:
        lost = lost_samples(signal)
        signal = _bridged(signal, lost)
        pyramid, low, high = build_pyramid(signal)
    rounding = rounding_noise(signal)
    if (held := hold_length(signal)) > 1:
        signal = without_holds(signal, held)
        pyramid, low, high = build_pyramid(signal)
    for remaining in range(GLITCH_PASSES, -1, -1):
        seeds, noises = find_seeds(pyramid, max(rounding, PRECISION * (high - low)))
        noise = noises[0]
        seeds = mark_clipped(pyramid, low, high, noise, seeds)
        cleaned, changed = remove_spikes(signal, pyramid, noise)
        if not changed:
            cleaned, changed = remove_glitches(signal, seeds, noise)
        if not (changed and remaining):
            break
        signal = cleaned
        pyramid, low, high = build_pyramid(signal)
    return signal, lost, pyramid, seeds, noises


def _add_hidden_area(pyramid: Singles, seed: Floats, row: Floats) -> None:
    start, end = int(row[columns.START]), int(row[columns.END])
    if row[columns.AREA] and start <= seed[LEFT] and seed[RIGHT] <= end:
        ground = np.linspace(row[columns.BASE_START], row[columns.BASE_END], end - start + 1)
        rises = seed[SIGN] * (pyramid[start : end + 1] - ground)
        first, last = int(seed[LEFT]) - start, int(seed[RIGHT]) - start
        row[columns.AREA] += seed[SIGN] * hidden_area(rises, first, last, row[columns.CLARITY])


def _bridged(signal: Floats, lost: Flags) -> Floats:
    known = np.flatnonzero(~lost)
    if not len(known):
        return np.zeros(len(signal))
    return np.interp(np.arange(len(signal)), known, signal[known])
