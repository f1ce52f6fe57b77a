"""A gas without a peak: is it hidden, or how much of it could be?"""

import math
from collections.abc import Mapping

from dgamon.core.areas.estimate import SPLIT_UNCERTAINTY
from dgamon.core.areas.shapes import (
    GOOD_MISFIT,
    Area,
    is_alike,
    signal_at,
    usual_shape,
)
from dgamon.core.naming.namer import Naming
from dgamon.core.naming.tracks import Track, could_be
from dgamon.core.peaks import CLEAR_SNR, Detection, Peak
from dgamon.core.peaks.fitting import Fit, FitWindow, Shape

MODEL_ERROR = 0.05  # the share of a neighbour that its fitted shape may get wrong
UNKNOWN_TAIL = 0.02  # of a stranger's height
HIDDEN_LIMITS = 2.5  # a gas is unknown if so many times its usual detection limit could go unseen
PROBE_GAIN = 3.0  # times by which a hidden peak must improve the fit
HINT_GAIN = 1.2  # from here on, it may be there


def second_look(track: Track, naming: Naming, detection: Detection, shapes: Mapping[Peak, Shape]) -> Area:
    """Before a gas is called absent, fit its shape where it belongs.

    A trace on a steep tail has no top of its own, and may not bend the tail enough for the detector.
    """
    taken = {*naming.peaks.values(), *naming.ghosts}
    others = {peak: shape for peak, shape in shapes.items() if peak in taken or not _in_place_of(peak, track)}
    strangers = [peak for peak in detection.clear_peaks if peak not in naming.peaks.values()]
    limit = CLEAR_SNR * detection.noise(track.width_s)
    doubt_s = max(track.doubt * track.retention_s, 0.1 * track.width_s)
    least = usual_shape(track, track.retention_s, track.sign * limit, 0.05)
    window = FitWindow(detection, least._replace(centre_doubt_s=doubt_s), list(others.values()), doubt_s)
    fit = window.probe() if window.is_usable else Fit(least._replace(area=0.0), 1.0, 1.0)
    height = track.sign * fit.shape.level(fit.shape.centre_s + 0.5 * fit.shape.sigma_s)
    height *= abs(fit.shape.centre_s - least.centre_s) < 2.5 * doubt_s
    places_s = (
        [fit.shape.centre_s] if height > limit else [least.centre_s - doubt_s, least.centre_s + doubt_s]
    )
    floor = max(limit, *(_hidden_height(s, track, others, fit.misfit, detection) for s in places_s))
    if height > floor and is_alike(fit, track, 1.25) and fit.gain > PROBE_GAIN:
        return Area(abs(fit.shape.whole_area), ("second_look",), uncertainty=SPLIT_UNCERTAINTY)
    # Whatever else the fit found here may hold the gas, as far as it was needed to explain the trace.
    found = max(height, track.sign * fit.shape.level(track.retention_s))
    floor = max(floor, found * (1 - 1 / max(fit.gain, 1.0)))
    if fit.misfit > GOOD_MISFIT:  # then the fit cannot deny that a clear peak in its place is the gas
        floor = max([floor, *(track.sign * peak.height for peak in strangers if peak not in others)])
    floor = max([floor, *(_under_tail(peak, track, detection) for peak in strangers)])
    # A peak in its place may improve the fit, but too little to be given. Then so much gas may be there,
    # unless the neighbours alone explain the signal to within its noise.
    hint = height if fit.gain > HINT_GAIN and fit.gain * fit.misfit > 1 else 0.0
    return Area(0.0, ("hidden",) if hint > HIDDEN_LIMITS * limit else (), floor_height=max(floor, hint))


def _in_place_of(peak: Peak, track: Track) -> bool:
    """Such a candidate may be the gas itself, bent by noise, a neighbour or a hill in the baseline."""
    bent = peak.snr < CLEAR_SNR or "fused" in peak.flags or peak.width_s > 5 * track.width_s
    return (bent or 0.5 < peak.width_s / track.width_s < 2) and could_be(peak, track)


def _under_tail(stranger: Peak, track: Track, detection: Detection) -> float:
    """No standard has shown this peak's shape. So any signal just after it may be its tail, or the gas."""
    if not stranger.apex_s < track.retention_s < stranger.end_s + 2 * stranger.width_s:
        return 0.0
    rise = track.sign * (signal_at(detection, track.retention_s) - stranger.baseline_start)
    return min(rise, UNKNOWN_TAIL * abs(stranger.height))


def _hidden_height(
    centre_s: float, track: Track, others: Mapping[Peak, Shape], misfit: float, detection: Detection
) -> float:
    """The tallest peak here that a fit could take for a part of its neighbours.

    That is a small share of a flank, and all of a peak with the same time and width.
    """
    error, total = min(1.0, MODEL_ERROR * math.sqrt(max(1.0, misfit))), 0.0
    sigma_s, signal = usual_shape(track, centre_s, 1.0, 0.0).sigma_s, signal_at(detection, centre_s)
    for peak, other in others.items():
        spread = sigma_s**2 + other.sigma_s**2
        overlap = (
            2 * sigma_s * other.sigma_s / spread * math.exp(-((other.centre_s - centre_s) ** 2) / spread)
        )
        # However badly the neighbour's shape is known, no more gas is here than there is signal.
        rise = max(track.sign * (signal - baseline) for baseline in (peak.baseline_start, peak.baseline_end))
        unexplained = other.unexplained(centre_s)
        if peak.height * track.sign > 0:
            unexplained = min(unexplained, rise)
        total += max(abs(other.level(centre_s)) * error / (1 - overlap + error), unexplained)
    return total
