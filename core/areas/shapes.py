"""The shape that each gas's peak usually has: learnt from the standard, and followed from run to run."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec import structs

from dgamon.core.naming.namer import Naming
from dgamon.core.naming.tracks import Track, is_overloaded, reshape, skew_of
from dgamon.core.peaks import CLEAR_SNR, Detection, Peak, emg
from dgamon.core.peaks.fitting import Fit, FitWindow, Shape, guess, guess_of
from dgamon.core.runs import Floats

STRONG_SNR = 300  # above this, integrating a lone peak is as precise as fitting it, and assumes less
GOOD_MISFIT = 4.0
SPOILT = {"saturated", "gap", "cut_off"}
FRONTING = 0.85  # a tailing under this is more than noise
_KNOTS = emg.PROFILE_FIRST + emg.PROFILE_STEP * np.arange(emg.PROFILE_POINTS)


class Area(NamedTuple):
    value: float  # positive, for a negative peak too
    flags: tuple[str, ...]
    form: tuple[float, float] | None = None  # width and tailing, free of the neighbours, if well seen
    floor_height: float = 0.0  # for an absent gas, the least that would have shown
    uncertainty: float = 0.0  # relative, of parting it from whatever else is there
    confirmed: bool = False  # a ghost has spoilt the peak, but a fit finds the gas as it was before


def usual_shape(track: Track, apex_s: float, height: float, width_doubt: float) -> Shape:
    return guess(apex_s, height, track.width_s, track.tailing)._replace(
        width_doubt=width_doubt, profile=track.profile
    )


def levels_of(shape: Shape, times_s: Floats) -> Floats:
    """With its profile."""
    plain = np.array([shape.level(time_s) for time_s in times_s.tolist()])
    if not shape.profile:
        return plain
    extra = np.interp((times_s - shape.centre_s) / shape.sigma_s, _KNOTS, shape.profile, left=0, right=0)
    return np.asarray(plain + shape.area / shape.sigma_s * extra)


def signal_at(detection: Detection, time_s: float) -> float:
    index = round((time_s - detection.channel.start_s) * detection.channel.rate_hz)
    return float(detection.cleaned[min(max(index, 0), len(detection.cleaned) - 1)])


def has_usual_shape(peak: Peak, track: Track) -> bool:
    return track.fitted and not is_overloaded(peak, track) and not SPOILT & set(peak.flags)


def is_within(ratio: float, times: float) -> bool:
    return 1 / times < ratio < times


def is_alike(fit: Fit, track: Track, widening: float) -> bool:
    """Does the gas's usual shape explain the trace?"""
    return fit.misfit < GOOD_MISFIT and is_within(fit.shape.width_and_tailing[0] / track.width_s, widening)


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
        window = FitWindow(detection, shapes[peak], others, seen=peak)
        if SPOILT & set(peak.flags):
            continue
        if peak.snr > STRONG_SNR and window.is_usable:
            shapes[peak] = window.learn()
        if not shapes[peak].profile and _leans_forward(peak, detection):
            shapes[peak] = _fronting(peak)
        if profile := shapes[peak].profile:
            width_s, tailing = shapes[peak].width_and_tailing
            tracks[gas] = structs.replace(tracks[gas], width_s=width_s, tailing=tailing, profile=profile)
    return structs.replace(naming, tracks=tuple(tracks.values()))


def _leans_forward(peak: Peak, detection: Detection) -> bool:
    """By itself, and not through noise or a neighbour."""
    near = [other for other in detection.clear_peaks if abs(other.apex_s - peak.apex_s) < 2 * peak.width_s]
    rivals = [other for other in near if other is not peak and abs(other.area) > 0.05 * abs(peak.area)]
    return peak.tailing < FRONTING and peak.snr > 5 * CLEAR_SNR and not rivals


def _fronting(peak: Peak) -> Shape:
    """The plain model can only tail. Its profile makes it two half Gaussians, the wider one first."""
    shape = guess_of(peak)
    times_s = shape.centre_s + shape.sigma_s * _KNOTS
    front_s = peak.width_s / (1 + peak.tailing)  # at half height
    half_widths_s = np.where(times_s < peak.apex_s, front_s, peak.tailing * front_s)
    wanted = peak.height * 0.5 ** (((times_s - peak.apex_s) / half_widths_s) ** 2)
    profile = (wanted - levels_of(shape, times_s)) * shape.sigma_s / shape.area
    return shape._replace(profile=tuple(profile.round(5).tolist()))
