"""The best area for each gas of a named run: the integrator's, or a fit where that does better."""

import math
from collections.abc import Mapping
from statistics import median
from typing import NamedTuple

from msgspec import structs

from dgamon.core.naming.namer import Naming
from dgamon.core.naming.tracks import Track, could_be, is_overloaded, reshape, skew_of
from dgamon.core.peaks import CLEAR_SNR, Detection, Peak
from dgamon.core.peaks.fitting import Fit, Shape, Window, guess, guess_of

STRONG_SNR = 300  # above this, integrating a lone peak is as precise as fitting it, and assumes less
AGREEMENT = 0.04
GOOD_MISFIT = 4.0
WIDTH_DOUBT = 0.02  # of a gas's usual width; a strong peak overrules it, and noise or a neighbour must not
MAX_WIDENING = 1.07  # times; a poor fit that needs so much has taken in something else, or left some out
DISAGREEMENT = 1.3  # times; a poor fit that is so far from the peak's height leaves the area in doubt
CROWDED = 0.1  # from this share of foreign signal on, a peak's change of shape is not its own
FOOT_SHARE = 0.5  # a fit that narrows a peak gives its foot to the ground, and so loses height as well
# The error budget of an area, as standard deviations
SPLIT_UNCERTAINTY = 0.03  # the least, of an area that was parted from a neighbour
UNSEEN_ERROR = 0.1  # of what the fit adds to the integrator's area, and of what it changes in the height
SHAPE_ERROR = 0.5  # of the change from the gas's usual shape
FOREIGN_ERROR = 0.25  # of the height that neither the gas nor a neighbour's flank explains
_SPOILT = {"saturated", "gap", "cut_off"}
MODEL_ERROR = 0.05  # the share of a neighbour that its fitted shape may get wrong
UNKNOWN_TAIL = 0.02  # of a stranger's height
HIDDEN_LIMITS = 2.5  # a gas is unknown if so many times its usual detection limit could go unseen
PROBE_GAIN = 3.0  # times by which a hidden peak must improve the fit


class Area(NamedTuple):
    value: float  # positive, for a negative peak too
    flags: tuple[str, ...]
    form: tuple[float, float] | None = None  # width and tailing, free of the neighbours, if well seen
    floor_height: float = 0.0  # for an absent gas, the least that would have shown
    uncertainty: float = 0.0  # relative, of parting it from whatever else is there


def measure_areas(naming: Naming, detection: Detection) -> dict[str, Area]:
    """An absent gas has an area of 0."""
    tracks = {track.name: track for track in naming.tracks if track.is_named}
    shapes = {peak: guess_of(peak) for peak in detection.peaks}
    fits: dict[str, Fit | None] = {}
    # Largest first: its fitted shape is then known when its small neighbours need its tail.
    for gas, peak in sorted(naming.peaks.items(), key=lambda item: -abs(item[1].area)):
        others = [shape for other, shape in shapes.items() if other is not peak]
        fits[gas] = fit = _fit(peak, tracks[gas], detection, others)
        shapes[peak] = fit.shape if fit else shapes[peak]
    widenings = {gas: _widening(fits[gas], peak, tracks[gas]) for gas, peak in naming.peaks.items()}
    well_seen = [gas for gas, peak in naming.peaks.items() if fits[gas] and peak.snr > STRONG_SNR / 3]
    areas = {}
    for gas, fit in fits.items():
        peak, track = naming.peaks[gas], tracks[gas]
        # A column that ages widens all its peaks, and the tracks follow that only after the run.
        shared = median([widenings[other] for other in well_seen if other != gas] or [0.0])
        widening = (widenings[gas] - shared) * _has_usual_shape(peak, track)
        area, uncertainty = _estimate(fit, peak, widening, detection)
        form = fit.shape.width_and_tailing if fit else None if peak.flags else (peak.width_s, peak.tailing)
        flags = peak.flags + ("misshapen",) * _is_in_doubt(fit, peak, track, gas in naming.misshapen)
        areas[gas] = Area(area, flags, form, uncertainty=uncertainty)
    taken = {*naming.peaks.values(), *naming.ghosts}
    for gas, track in tracks.items():
        if gas in naming.doubts and gas not in areas:
            areas[gas] = Area(0.0, naming.flags(gas))
        elif gas not in areas:
            others = [
                shape for peak, shape in shapes.items() if peak in taken or not _in_place_of(peak, track)
            ]
            strangers = [peak for peak in detection.clear_peaks if peak not in naming.peaks.values()]
            areas[gas] = _second_look(track, detection, others, strangers)
    return areas


def follow_shapes(naming: Naming, areas: Mapping[str, Area], own_weight: float) -> Naming:
    """Let the tracks take the shapes of the peaks that were strong and settled, and so well seen."""
    anchors = {track.name for track in naming.tracks if not track.doubt}
    forms = {
        gas: form
        for gas, peak in naming.peaks.items()
        if gas in anchors and peak.snr > 3 * CLEAR_SNR and (form := areas[gas].form)
    }
    tracks = []
    for track in reshape(naming.tracks, forms, own_weight):
        if track.name in forms and "rider" not in (peak := naming.peaks[track.name]).flags:
            bias = track.tailing_bias * math.exp(own_weight * skew_of(peak, track))
            track = structs.replace(track, tailing_bias=bias)
        tracks.append(track)
    return structs.replace(naming, tracks=tuple(tracks))


def learn_profiles(naming: Naming, detection: Detection) -> Naming:
    """From a standard: give each strong peak's track its own shape, so that traces are fitted with it."""
    tracks = {track.name: structs.replace(track, fitted=True) for track in naming.tracks}
    shapes = {peak: guess_of(peak) for peak in detection.peaks}
    for gas, peak in sorted(naming.peaks.items(), key=lambda item: -abs(item[1].area)):
        others = [shape for other, shape in shapes.items() if other is not peak]
        window = Window(detection, shapes[peak], others, seen=peak)
        if peak.snr > STRONG_SNR and window.is_usable and not _SPOILT & set(peak.flags):
            shapes[peak] = shape = window.learn()
            if shape.profile:
                width_s, tailing = shape.width_and_tailing
                tracks[gas] = structs.replace(
                    tracks[gas], width_s=width_s, tailing=tailing, profile=shape.profile
                )
    return structs.replace(naming, tracks=tuple(tracks.values()))


def _usual(track: Track, apex_s: float, height: float, width_doubt: float) -> Shape:
    return guess(apex_s, height, track.width_s, track.tailing)._replace(
        width_doubt=width_doubt, profile=track.profile
    )


def _in_place_of(peak: Peak, track: Track) -> bool:
    """Such a candidate may be the gas itself, bent by noise, a neighbour or a hill in the baseline."""
    bent = peak.snr < CLEAR_SNR or "fused" in peak.flags or peak.width_s > 5 * track.width_s
    return (bent or 0.5 < peak.width_s / track.width_s < 2) and could_be(peak, track)


def _fit(peak: Peak, track: Track, detection: Detection, others: list[Shape]) -> Fit | None:
    """With the gas's usual shape, which a faint or crowded peak shows badly. None if it cannot be believed.

    Even a poor fit errs alike in the standard and in a sample, and the integrator's baseline does not.
    """
    window = Window(detection, _usual(track, peak.apex_s, peak.height, WIDTH_DOUBT), others, seen=peak)
    if _SPOILT & set(peak.flags) or not window.is_usable:
        return None
    fit = window.fit()
    in_place = abs(fit.shape.centre_s - peak.apex_s) < 3 * max(fit.shape.sigma_s, peak.width_s / 2)
    shows = fit.shape.height / peak.height * peak.snr > CLEAR_SNR / 2
    return fit if in_place and shows and (_has_usual_shape(peak, track) or _is_close(fit, peak)) else None


def _has_usual_shape(peak: Peak, track: Track) -> bool:
    return track.fitted and not is_overloaded(peak, track) and not _SPOILT & set(peak.flags)


def _is_better(fit: Fit, peak: Peak) -> bool:
    """A strong lone peak keeps the integrator's area, unless the fit shows its baseline to be wrong."""
    return bool(peak.flags) or peak.snr < STRONG_SNR or not _agrees(fit, peak)


def _agrees(fit: Fit, peak: Peak) -> bool:
    return abs(fit.shape.whole_area / peak.area - 1) <= AGREEMENT


def _widening(fit: Fit | None, peak: Peak, track: Track) -> float:
    """The log of its area per height over the usual."""
    usual = _usual(track, peak.apex_s, 1.0, 0.0)
    if fit:
        return math.log(fit.shape.area / fit.shape.height / usual.area)
    return math.log(abs(peak.area / peak.height / usual.whole_area))


def _estimate(fit: Fit | None, peak: Peak, widening: float, detection: Detection) -> tuple[float, float]:
    """The area, and its relative uncertainty.

    A column gives a gas the same shape in each run. Among neighbours, a fit finds the height well and
    the flanks badly. So there the usual shape counts, and the fit's own only shows how unsure the area is.
    """
    split = SPLIT_UNCERTAINTY if {"fused", "rider"} & set(peak.flags) else 0.0
    if fit is None:
        return abs(peak.area), math.hypot(split, SHAPE_ERROR * widening)
    if not _is_better(fit, peak):
        return abs(peak.area), 0.0
    shape = fit.shape
    added, lowered = math.log(shape.whole_area / peak.area), math.log(peak.height / shape.height)
    ends = (peak.start_s, peak.baseline_start), (peak.end_s, peak.baseline_end)
    valley = max(0.0, *((_level(detection, time_s) - baseline) / shape.height for time_s, baseline in ends))
    widening *= min(1.0, (abs(added) + valley) / CROWDED)
    foreign = max(0.0, math.expm1(lowered) - valley)
    uncertainty = math.hypot(
        split,
        UNSEEN_ERROR * max(0.0, added),
        UNSEEN_ERROR * lowered,
        SHAPE_ERROR * widening,
        FOREIGN_ERROR * foreign,
    )
    return abs(shape.whole_area) * math.exp(-(1 + FOOT_SHARE) * widening), uncertainty


def _level(detection: Detection, time_s: float) -> float:
    index = round((time_s - detection.channel.start_s) * detection.channel.rate_hz)
    return float(detection.cleaned[min(max(index, 0), len(detection.cleaned) - 1)])


def _is_in_doubt(fit: Fit | None, peak: Peak, track: Track, misshapen: bool) -> bool:
    if misshapen:
        return not (fit and _is_alike(fit, track, 1.1))
    if fit is None:
        # Only the integrator vouches for this area, so its top must account for it.
        return _has_usual_shape(peak, track) and peak.area / guess_of(peak).area > DISAGREEMENT
    if _is_close(fit, peak) or _agrees(fit, peak):
        return False
    # Their areas part wherever a long tail fills the baseline, but their heights should not.
    return not (
        _is_within(fit.shape.height / peak.height, DISAGREEMENT)
        and _is_within(fit.shape.width_and_tailing[0] / track.width_s, MAX_WIDENING)
    )


def _is_within(ratio: float, times: float) -> bool:
    return 1 / times < ratio < times


def _is_close(fit: Fit, peak: Peak) -> bool:
    return fit.misfit < GOOD_MISFIT * (4 if "rider" in peak.flags else 1)


def _is_alike(fit: Fit, track: Track, widening: float) -> bool:
    """Does the gas's usual shape explain the trace?"""
    return fit.misfit < GOOD_MISFIT and _is_within(fit.shape.width_and_tailing[0] / track.width_s, widening)


def _second_look(track: Track, detection: Detection, others: list[Shape], strangers: list[Peak]) -> Area:
    """Before a gas is called absent, fit its shape where it belongs.

    A trace on a steep tail has no top of its own, and may not bend the tail enough for the detector.
    """
    limit = CLEAR_SNR * detection.noise(track.width_s)
    doubt_s = max(track.doubt * track.retention_s, 0.1 * track.width_s)
    least = _usual(track, track.retention_s, track.sign * limit, 0.05)
    window = Window(detection, least._replace(centre_doubt_s=doubt_s), others, doubt_s)
    fit = window.probe() if window.is_usable else Fit(least._replace(area=0.0), 1.0, 1.0)
    height = track.sign * fit.shape.level(fit.shape.centre_s + 0.5 * fit.shape.sigma_s)
    height *= abs(fit.shape.centre_s - least.centre_s) < 2.5 * doubt_s
    places_s = (
        [fit.shape.centre_s] if height > limit else [least.centre_s - doubt_s, least.centre_s + doubt_s]
    )
    floor = max(limit, *(_hidden_height(place_s, least.sigma_s, others, fit.misfit) for place_s in places_s))
    if height > floor and _is_alike(fit, track, 1.25) and fit.gain > PROBE_GAIN:
        return Area(abs(fit.shape.whole_area), ("second_look",), uncertainty=SPLIT_UNCERTAINTY)
    # Whatever else the fit found here may hold the gas, as far as it was needed to explain the trace.
    found = max(height, track.sign * fit.shape.level(track.retention_s))
    floor = max(floor, found * (1 - 1 / max(fit.gain, 1.0)))
    floor = max([floor, *(_under_tail(peak, track, detection) for peak in strangers)])
    return Area(0.0, ("hidden",) if floor > HIDDEN_LIMITS * limit else (), floor_height=floor)


def _under_tail(stranger: Peak, track: Track, detection: Detection) -> float:
    """No standard has shown this peak's shape. So any signal just after it may be its tail, or the gas."""
    if not stranger.apex_s < track.retention_s < stranger.end_s + 2 * stranger.width_s:
        return 0.0
    rise = track.sign * (_level(detection, track.retention_s) - stranger.baseline_start)
    return min(rise, UNKNOWN_TAIL * abs(stranger.height))


def _hidden_height(centre_s: float, sigma_s: float, others: list[Shape], misfit: float) -> float:
    """The tallest peak here that a fit could take for a part of its neighbours.

    That is a small share of a flank, and all of a peak with the same time and width.
    """
    error, total = min(1.0, MODEL_ERROR * math.sqrt(max(1.0, misfit))), 0.0
    for other in others:
        spread = sigma_s**2 + other.sigma_s**2
        overlap = (
            2 * sigma_s * other.sigma_s / spread * math.exp(-((other.centre_s - centre_s) ** 2) / spread)
        )
        total += max(abs(other.level(centre_s)) * error / (1 - overlap + error), other.unexplained(centre_s))
    return total
