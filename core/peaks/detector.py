"""From a channel to its peaks, by way of the compiled steps."""

import math

import numpy as np

from dgamon.core.errors import InputError
from dgamon.core.messages.peaks import Peaks
from dgamon.core.peaks import Detection, Peak, lost_samples
from dgamon.core.peaks import integrate as columns
from dgamon.core.peaks.glitches import bridge_lost
from dgamon.core.peaks.lanes import Singles
from dgamon.core.peaks.saturation import hidden_area
from dgamon.core.peaks.search import LEVELS, MIN_SAMPLES
from dgamon.core.peaks.seeds import CLIPPED, LEFT, MAX_SEEDS, RIGHT, SIGN
from dgamon.core.peaks.steps import clean_and_search, measure_seeds
from dgamon.core.runs import Channel, Floats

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
        return Detection(channel, [], bridge_lost(signal), np.zeros(LEVELS))

    cleaned, has_lost, pyramid, noises, candidates = clean_and_search(signal)
    if len(candidates) >= MAX_SEEDS:
        raise InputError(Peaks.TOO_MANY(limit=MAX_SEEDS))
    seeds, rows, has_clipped = measure_seeds(pyramid, noises, candidates)
    if has_clipped:
        for index in seeds[:, CLIPPED].nonzero()[0].tolist():
            _add_hidden_area(pyramid, seeds[index], rows[index])
    if has_lost:
        lost = lost_samples(signal)
        for row in rows:
            if lost[int(row[columns.START]) : int(row[columns.END]) + 1].any():
                row[columns.FLAGS] += columns.GAP
    table = columns.in_seconds(rows, 1 / channel.rate_hz, float(channel.start_s), cleaned.item(0), min_snr)
    fields = iter(table.ravel().data)  # each peak takes a row of them, and no list is made on the way
    peaks = list(map(Peak, *[fields] * columns.FLAGS, map(_FLAGS.get, fields), strict=False))
    return Detection(channel, peaks, cleaned, noises)


def _add_hidden_area(pyramid: Singles, seed: Floats, row: Floats) -> None:
    start, end = int(row[columns.START]), int(row[columns.END])
    if row[columns.AREA] and start <= seed[LEFT] and seed[RIGHT] <= end:
        ground = np.linspace(row[columns.BASE_START], row[columns.BASE_END], end - start + 1)
        rises = seed[SIGN] * (pyramid[start : end + 1] - ground)
        first, last = int(seed[LEFT]) - start, int(seed[RIGHT]) - start
        row[columns.AREA] += seed[SIGN] * hidden_area(rises, first, last, row[columns.CLARITY])
