"""Explaining a named trace with as few peaks as it takes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dgamon.core.areas import parts
from dgamon.core.areas.fit import Fit, Model, solve
from dgamon.core.areas.parts import DEFORMED, SIZE, UNLEARNT, USUAL, VARIED, Part
from dgamon.core.areas.search import Candidate, Search, search_foreign, search_gas, strains
from dgamon.core.areas.window import FitWindow
from dgamon.core.naming.namer import Naming
from dgamon.core.naming.tracks import Track, is_overloaded, may_overload, nearest_gas
from dgamon.core.peaks import CLEAR_SNR, Detection, Peak
from dgamon.core.peaks.model import HEIGHT

MAX_FOREIGN, MAX_ROUNDS = 12, 7
FIRST_BEND = 3000.0  # noises over the square of the trace's length, until the ground's own bend is known
BEND_MARGIN, LEAST_BEND = 1.5, 0.5  # times its usual bend; and noises from knot to knot
# In the units of chi squared:
STRAINED, STRAINED_PART = 40.0, 10.0  # two widths of plain noise give about 16
GAS_GAIN, FOREIGN_GAIN = 25.0, 30.0  # for a peak to be tried
PRICE = 15.0  # of a peak that the detector did not find, since it was the best of many
# A peak like a gas's and so many widths from it is no other peak. The gas's shape has changed.
SAME_PLACE, SAME_PLACE_LARGE = 0.4, 0.8


class Resolution(NamedTuple):
    fit: Fit
    missing: dict[str, Search]  # for each gas that has no part in the fit


def first_model(
    naming: Naming, detection: Detection, window: FitWindow, exponent: float, bend: float
) -> Model:
    """The peaks that the detector found, on its baseline. `bend` is the ground's usual one, or 0."""
    tracks = naming.gases
    named = [
        parts.deformed(gas, peak)
        if is_overloaded(peak, tracks[gas])
        else parts.usual(tracks[gas], peak, peak.height, peak.apex_s)
        for gas, peak in naming.peaks.items()
    ]

    def reach(peak: Peak) -> float:
        return float(peak.snr / (1 + (abs(window.times_s - peak.apex_s).min() / peak.width_s) ** 4))

    others = {peak: reach(peak) for peak in detection.clear_peaks if peak not in naming.peaks.values()}
    foreign = [
        parts.deformed(None, peak)
        if "saturated" in peak.flags
        else parts.foreign(
            nearest_gas(naming.tracks, peak.apex_s), peak, peak.height, peak.apex_s, peak.width_s
        )
        for peak in sorted(others, key=others.__getitem__, reverse=True)[:MAX_FOREIGN]
        if others[peak] > 1
    ]
    baseline = window.levels.copy()
    for peak in detection.peaks:
        if "rider" not in peak.flags:
            under = window.between(peak.start_s, peak.end_s)
            ends = (peak.start_s, peak.end_s), (peak.baseline_start, peak.baseline_end)
            baseline[under] = np.interp(window.times_s[under], *ends)
    weights = window.ground.splines + 1e-12
    bend = BEND_MARGIN * bend or FIRST_BEND * detection.noise(0.0) / np.abs(window.times_s).max() ** 2
    bend_doubts = np.hypot(bend, LEAST_BEND * window.noise / window.ground.gaps_s**2)
    return Model(window, exponent, [*named, *foreign], weights @ baseline / weights.sum(axis=1), bend_doubts)


def resolve(model: Model, naming: Naming, detection: Detection) -> Resolution:
    """Mends the worst place of the fit in each round. A missing gas is the first thing to suspect."""
    tracks, window = naming.gases, model.window

    def with_missing(fit: Fit) -> Resolution:
        absent = [track for gas, track in tracks.items() if all(part.gas != gas for part in fit.parts)]
        limits = [CLEAR_SNR * max(detection.noise(track.width_s), 1e-12) for track in absent]
        return Resolution(fit, {t.name: search_gas(fit, t, x) for t, x in zip(absent, limits, strict=True)})

    found, is_open = with_missing(solve(model)), np.ones(len(window.times_s), bool)
    for _ in range(MAX_ROUNDS):
        fit, costs = found.fit, strains(found.fit) * is_open
        worst = int(costs.argmax())
        time_s = float(window.times_s[worst])
        stranger = None
        if costs[worst] > STRAINED:
            stranger = search_foreign(fit, nearest_gas(naming.tracks, time_s), worst)
        gas = max((search.best for search in found.missing.values()), key=lambda x: x.gain, default=None)
        if gas and gas.gain > max(GAS_GAIN, 0.6 * stranger.gain if stranger else 0.0):
            found = with_missing(fit.changed([gas.part]))
        elif not stranger:
            break
        elif mended := _mended(fit, stranger, time_s, tracks):
            found = with_missing(mended)
        else:
            is_open &= abs(window.times_s - time_s) > 1.5 * window.widths_s
    last = _with_honest_errors(_pruned(found.fit))
    return found if last is found.fit else with_missing(last)


def _mended(fit: Fit, stranger: Candidate, time_s: float, tracks: Mapping[str, Track]) -> Fit | None:
    """By a foreign peak, or by letting the gases there change shape. Large ones readily do."""

    def is_large(part: Part) -> bool:
        return bool(part.gas and part.peak and may_overload(part.peak, tracks[part.gas]))

    added = fit.changed([stranger.part]) if stranger.gain > FOREIGN_GAIN else None
    if added and (
        added.surprise > fit.surprise - PRICE
        or any(
            part.gas
            and added.parts[-1].is_near_twin(part, SAME_PLACE_LARGE if is_large(part) else SAME_PLACE)
            for part in added.parts
        )
    ):
        added = None
    freer: dict[Part, Part] = {}
    for part in fit.parts:
        if not (part.gas and part.peak and -1.5 < (time_s - part.apex_s) / part.unit_s < 2.5):
            continue
        if part.leeway is UNLEARNT or (is_large(part) and part.leeway is not DEFORMED):
            freer[part] = parts.loosened(part, DEFORMED)
        elif part.strain > STRAINED_PART and part.leeway is USUAL:
            freer[part] = parts.loosened(part, VARIED)
        elif part.strain > STRAINED_PART and part.leeway is VARIED and not added:
            freer[part] = parts.loosened(part, DEFORMED)
    loose = fit.changed(list(freer.values()), list(freer)) if freer else None
    return loose if loose and loose.surprise < (added.surprise + PRICE if added else fit.surprise) else added


def _pruned(fit: Fit) -> Fit:
    """A later peak may have made an earlier guess needless."""
    for number in reversed(range(len(fit.parts))):
        part = fit.parts[number]
        if not part.peak and fit.deviation(part, np.eye(SIZE)[HEIGHT]) > 0.25:
            without = fit.changed(without=[part])
            fit = without if without.surprise < fit.surprise + PRICE else fit
    return fit


def _with_honest_errors(fit: Fit) -> Fit:
    """What is still unexplained counts as noise, and so makes the gases near it less sure."""
    excess = np.maximum(np.convolve(fit.residuals**2, np.ones(5) / 5, "same") - 3, 0)
    bends, doubts = abs(fit.bends), fit.model.bend_doubts
    if excess.max() < 1 and (bends < 3 * doubts).all():
        return fit
    extra_errors = fit.errors * np.sqrt(2 * excess)
    return solve(fit.model._replace(extra_errors=extra_errors, bend_doubts=np.maximum(doubts, bends)))
