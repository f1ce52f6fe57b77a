"""The area of each gas of a named run: the integrator's, or a fit where that does better."""

from collections.abc import Mapping
from statistics import median

from dgamon.core.areas.absence import second_look
from dgamon.core.areas.estimate import agrees, estimate_area, spread_of, valley_of
from dgamon.core.areas.shapes import (
    GOOD_MISFIT,
    SPOILT,
    STRONG_SNR,
    Area,
    has_usual_shape,
    is_alike,
    is_within,
    usual_shape,
)
from dgamon.core.naming.namer import Naming
from dgamon.core.naming.tracks import Track, may_overload
from dgamon.core.peaks import CLEAR_SNR, Detection, Peak
from dgamon.core.peaks.fitting import Fit, FitWindow, Shape, guess_of

WIDTH_DOUBT = 0.02  # of a gas's usual width; a strong peak overrules it, and noise or a neighbour must not
DEFORMED_MISFIT, DEFORMED_HEIGHT = 12.0, 1.15  # past both, a large peak is better summed than fitted
MAX_WIDENING = 1.07  # times; a poor fit that needs so much has taken in something else, or left some out
SAME_AREA, SAME_ERROR = 1.15, 0.06  # times; and the uncertainty of an area that is so near the last one
DISAGREEMENT = 1.3  # times; a poor fit that is so far from the peak's height leaves the area in doubt


def measure_areas(
    naming: Naming, detection: Detection, exponents: Mapping[str, float], last_areas: Mapping[str, float]
) -> dict[str, Area]:
    """An absent gas has an area of 0. `exponents` are those of the gases' responses, where they are known.

    `last_areas` are those of the gases that the last samples have all shown.
    """
    tracks = {track.name: track for track in naming.tracks if track.is_named}
    shapes = {peak: guess_of(peak) for peak in detection.peaks}
    fits: dict[str, Fit | None] = {}
    # Largest first: its fitted shape is then known when its small neighbours need its tail.
    for gas, peak in sorted(naming.peaks.items(), key=lambda item: -abs(item[1].area)):
        others = [shape for other, shape in shapes.items() if other is not peak]
        fits[gas] = fit = _fit(peak, tracks[gas], detection, others)
        shapes[peak] = fit.shape if fit else shapes[peak]
    widenings = {gas: spread_of(fits[gas], peak, tracks[gas]) for gas, peak in naming.peaks.items()}
    well_seen = [gas for gas, peak in naming.peaks.items() if fits[gas] and peak.snr > STRONG_SNR / 3]
    areas = {}
    if "unmatched" in naming.doubts.values():  # then a gas's past says nothing about these peaks
        last_areas = {}
    for gas, fit in fits.items():
        peak, track = naming.peaks[gas], tracks[gas]
        # A column that ages widens all its peaks, and the tracks follow that only after the run.
        shared = median([widenings[other] for other in well_seen if other != gas] or [0.0])
        area, uncertainty = estimate_area(
            fit, peak, track, widenings[gas] - shared, exponents.get(gas, 1.0), detection
        )
        form = fit.shape.width_and_tailing if fit else None if peak.flags else (peak.width_s, peak.tailing)
        flags = peak.flags + ("misshapen",) * _is_in_doubt(fit, peak, track, gas in naming.misshapen)
        areas[gas] = Area(area, flags, form, uncertainty=uncertainty)
        if _is_confirmed(area, fit, peak, track, last_areas.get(gas)):
            areas[gas] = Area(area, flags, form, uncertainty=min(uncertainty, SAME_ERROR), confirmed=True)
    for gas, track in tracks.items():
        if gas not in areas:
            areas[gas] = _without_peak(track, naming, detection, shapes, last_areas.get(gas))
    return areas


def _without_peak(
    track: Track, naming: Naming, detection: Detection, shapes: Mapping[Peak, Shape], last_area: float | None
) -> Area:
    """A ghost can take the top of a gas's peak. If a fit finds the gas as it was, no doubt is left."""
    doubts = naming.flags(track.name)
    if doubts and not last_area:
        return Area(0.0, doubts)
    found = second_look(track, naming, detection, shapes)
    if last_area and is_within(found.value / last_area, SAME_AREA):
        return found._replace(flags=(), confirmed=True)
    return Area(0.0, doubts) if doubts else found


def _is_confirmed(area: float, fit: Fit | None, peak: Peak, track: Track, last_area: float | None) -> bool:
    """The peak has changed since the last sample, but the part of it with the gas's shape has not."""
    if not (fit and last_area and is_alike(fit, track, 1.1)):
        return False
    return is_within(area / last_area, SAME_AREA) and not is_within(abs(peak.area) / last_area, DISAGREEMENT)


def _fit(peak: Peak, track: Track, detection: Detection, others: list[Shape]) -> Fit | None:
    """With the gas's usual shape, which a faint or crowded peak shows badly. None if it cannot be believed.

    Even a poor fit errs alike in the standard and in a sample, and the integrator's baseline does not.
    """
    window = FitWindow(
        detection, usual_shape(track, peak.apex_s, peak.height, WIDTH_DOUBT), others, seen=peak
    )
    if SPOILT & set(peak.flags) or not window.is_usable:
        return None
    fit = window.fit()
    in_place = abs(fit.shape.centre_s - peak.apex_s) < 3 * max(fit.shape.sigma_s, peak.width_s / 2)
    shows = fit.shape.height / peak.height * peak.snr > CLEAR_SNR / 2
    usual = has_usual_shape(peak, track) and not _is_deformed(fit, peak, track, detection)
    return fit if in_place and shows and (usual or _is_close(fit, peak)) else None


def _is_deformed(fit: Fit, peak: Peak, track: Track, detection: Detection) -> bool:
    """A slow detector hides the skew of an overloaded peak. But the usual shape then misses its top."""
    share = fit.shape.height / peak.height
    covered = share + valley_of(peak, peak.height, detection)  # a neighbour's tail may make up the rest
    misses = share > DEFORMED_HEIGHT or covered < 1 / DEFORMED_HEIGHT
    return misses and fit.misfit > DEFORMED_MISFIT and may_overload(peak, track)


def _is_in_doubt(fit: Fit | None, peak: Peak, track: Track, misshapen: bool) -> bool:
    if misshapen:
        return not (fit and is_alike(fit, track, 1.1))
    if fit is None:
        # Only the integrator vouches for this area, so its top must account for it.
        usual = has_usual_shape(peak, track) and not may_overload(peak, track)
        return usual and peak.area / guess_of(peak).area > DISAGREEMENT
    if _is_close(fit, peak) or agrees(fit, peak):
        return False
    # Their areas part wherever a long tail fills the baseline, but their heights should not.
    return not (
        is_within(fit.shape.height / peak.height, DISAGREEMENT)
        and is_within(fit.shape.width_and_tailing[0] / track.width_s, MAX_WIDENING)
    )


def _is_close(fit: Fit, peak: Peak) -> bool:
    return fit.misfit < GOOD_MISFIT * (4 if "rider" in peak.flags else 1)
