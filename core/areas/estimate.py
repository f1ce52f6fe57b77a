"""One area from the integrator's and the fit's, with its error budget."""

import math

import numpy as np

from dgamon.core.areas.shapes import (
    SPOILT,
    STRONG_SNR,
    has_usual_shape,
    levels_of,
    signal_at,
    usual_shape,
)
from dgamon.core.naming.tracks import Track, may_overload
from dgamon.core.peaks import Detection, Peak
from dgamon.core.peaks.fitting import Fit

AGREEMENT = 0.04
CROWDED = 0.1  # from this share of foreign signal on, a peak's change of shape is not its own
FOOT_SHARE = 0.5  # a fit that narrows a peak gives its foot to the ground, and so loses height as well

# The error budget, as standard deviations of the log of an area
SPLIT_UNCERTAINTY = 0.03  # the least, of an area that was parted from a neighbour
UNSEEN_ERROR = 0.1  # of what the fit adds to the integrator's area
COVER_ERROR = 0.05  # of what it changes in the height
LAW_COVER_ERROR = 0.2  # more, by the exponent's distance from 1: under a power law, peaks do not add up
SHAPE_ERROR = 0.5  # of the change from the gas's usual shape
FOREIGN_ERROR = 0.25  # of the height that neither the gas nor a neighbour's flank explains
OVERLOAD_ERROR = 0.4  # of the correction of an overloaded peak
MISFIT_ERROR = 0.003  # for each unit of a fit's misfit, where overload may have caused that
BEND_ERROR = 0.025  # of the baseline's rise under the peak: a steep one is seldom straight


def estimate_area(
    fit: Fit | None, peak: Peak, track: Track, widening: float, exponent: float, detection: Detection
) -> tuple[float, float]:
    """The area that the gas would have alone and in its usual shape, and its relative uncertainty.

    A column gives a gas the same shape in each run. Among neighbours, a fit finds the height well and
    the flanks badly. So there the usual shape counts, and the fit's own only shows how unsure the area is.
    """
    large = may_overload(peak, track)
    deformed = large and not fit and track.fitted and not SPOILT & set(peak.flags)
    if fit and not _is_better(fit, peak):
        fit = None
    height = fit.shape.height if fit else peak.height
    valley = valley_of(peak, height, detection)
    errors = [SPLIT_UNCERTAINTY] if {"fused", "rider"} & set(peak.flags) else []
    if fit:
        area = abs(fit.shape.whole_area)
        added, lowered = math.log(area / abs(peak.area)), math.log(peak.height / height)
        area *= (1 + _gas_cover(math.expm1(lowered), valley)) ** (1 - exponent)
        # Over a large peak, the fit and the integrator may differ with no neighbour to blame.
        crowding = min(1.0, (valley + (0.0 if large else abs(added))) / CROWDED)
        errors += [
            UNSEEN_ERROR * max(0.0, added),
            (COVER_ERROR + LAW_COVER_ERROR * abs(1 - exponent)) * lowered,
            FOREIGN_ERROR * max(0.0, math.expm1(lowered) - valley),
            MISFIT_ERROR * fit.misfit * large,
            BEND_ERROR * (peak.baseline_end - peak.baseline_start) / height,
        ]
    else:
        area, crowding = abs(peak.area), float(bool(errors))
        errors += [FOREIGN_ERROR * (1.0 if "rider" in peak.flags else valley)]
    if deformed:
        area = _in_usual_shape(peak, track, exponent, detection)
        errors += [OVERLOAD_ERROR * math.log(area / abs(peak.area))]
    elif has_usual_shape(peak, track):
        errors += [SHAPE_ERROR * crowding * widening]
        false_widening = (1 + FOOT_SHARE) * crowding * widening if fit else 0.0
        # Under a power law, the same gas gives more area when it is spread wider.
        area *= math.exp(-false_widening - (1 - exponent) * (1 - crowding) * widening)
    return area, math.hypot(*errors)


def valley_of(peak: Peak, height: float, detection: Detection) -> float:
    """The signal at the higher end of the peak, as a share of `height`."""
    ends = (peak.start_s, peak.baseline_start), (peak.end_s, peak.baseline_end)
    return max(0.0, *((signal_at(detection, time_s) - baseline) / height for time_s, baseline in ends))


def _gas_cover(cover: float, valley: float) -> float:
    """Of the signal under a peak's top, the part that is a neighbour's gas. Both are shares of its height.

    Under a power law, a peak on such gas comes out too small. It falls steeply from the valley to the top.
    A sensor's memory hardly falls, and takes nothing from the peak.
    """
    return cover * (1 - cover / valley) if 0 < cover < valley else 0.0


def spread_of(fit: Fit | None, peak: Peak, track: Track) -> float:
    """The log of its area per height over the usual."""
    usual = usual_shape(track, peak.apex_s, 1.0, 0.0)
    if fit:
        return math.log(fit.shape.area / fit.shape.height / usual.area)
    return math.log(abs(peak.area / peak.height / usual.whole_area))


def agrees(fit: Fit, peak: Peak) -> bool:
    return abs(fit.shape.whole_area / peak.area - 1) <= AGREEMENT


def _is_better(fit: Fit, peak: Peak) -> bool:
    """A strong lone peak keeps the integrator's area, unless the fit shows its baseline to be wrong."""
    return bool(peak.flags) or peak.snr < STRONG_SNR or not agrees(fit, peak)


def _in_usual_shape(peak: Peak, track: Track, exponent: float, detection: Detection) -> float:
    """The area that a deformed peak's gas would give in the gas's usual shape.

    The gas is summed with the power law undone, and near the top, as the fit does for the standard.
    """
    widths = np.linspace(-2, 3, 100)
    seen_s = np.clip(
        peak.apex_s + widths * max(peak.width_s, 0.8 * peak.area / peak.height), peak.start_s, peak.end_s
    )
    baseline = np.interp(seen_s, (peak.start_s, peak.end_s), (peak.baseline_start, peak.baseline_end))
    seen = np.array([signal_at(detection, time_s) for time_s in seen_s.tolist()]) - baseline
    usual, usual_s = usual_shape(track, 0.0, peak.height, 0.0), widths * track.width_s
    gas, usual_gas = (
        np.trapezoid(np.maximum(levels / peak.height, 0.0) ** (1 / exponent), times_s)
        for levels, times_s in ((seen, seen_s), (levels_of(usual, usual_s), usual_s))
    )
    return float(abs(usual.whole_area) * (gas / usual_gas) ** exponent)
