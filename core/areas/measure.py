"""From the fit to each gas's area and how sure it is, or to how much of an absent gas could be there."""

import math
from collections.abc import Container, Mapping
from typing import NamedTuple

import numpy as np

from dgamon.core.areas.fit import Fit
from dgamon.core.areas.parts import DEFORMED, HEIGHT_DOUBT, VARIED, Part
from dgamon.core.areas.peaks import SPOILT
from dgamon.core.areas.resolve import SAME_PLACE_LARGE, Resolution
from dgamon.core.areas.shapes import CORE, FALLS, OFFSETS, levels_at, usual_levels
from dgamon.core.instrument import Background
from dgamon.core.naming.namer import Naming
from dgamon.core.naming.tracks import SETTLED, Track, may_overload
from dgamon.core.peaks import Peak
from dgamon.core.peaks.model import SHAPE, STEP
from dgamon.core.runs import Floats

# The error budget, as standard deviations of the log of an area. A fit's own assumes that its model is true.
FIT_ERROR = 1.5  # times that
LAW_ERROR = 0.15  # of what the power law takes from a peak on a flank
FOREIGN_ERROR = 0.15  # of the foreign signal under it
TWIN_ERROR = 0.4  # of a like peak on its shoulder that only the fit sees; it may be the gas's own
WIDER_ERROR, NARROWER_ERROR = 0.65, 0.3  # of a change of width; a stranger inside adds to the height too
OVERLOAD_ERROR = 0.08  # of the same, where overload is a reason for it
FOOT_ERROR = 0.8  # of what its foot adds to a deformed peak; that may be a broad ghost

DEEP = 3.0  # times its own signal; so far under its neighbours, a peak may be a flaw in their shapes
FLANK_SHARE, TWIN_SHARE = 0.04, 0.5  # that an absent gas may have of any signal, and of a like peak's


class Area(NamedTuple):
    value: float  # positive, for a negative peak too
    flags: tuple[str, ...]
    floor_height: float = 0.0  # for an absent gas, the least that would have shown
    uncertainty: float = 0.0  # relative, of parting it from whatever else is there


def measure_areas(
    found: Resolution,
    naming: Naming,
    exponents: Mapping[str, float],
    background: Background,
    unseen: Container[Peak],
    standard: bool,
) -> dict[str, Area]:
    """`unseen` are the peaks that the detector missed. `exponents` are the responses', where known."""
    fit, areas = found.fit, {}
    alone = np.array([part.alone(fit.window.times_s) for part in fit.parts]).reshape(-1, len(fit.signal))
    for part, overlaps in zip(fit.parts, alone @ alone.T + 1e-300, strict=True):
        if not part.gas:
            continue
        track, peak = naming.gases[part.gas], part.peak
        covers = dict(zip(fit.parts, (overlaps / overlaps[fit.parts.index(part)]).tolist(), strict=True))
        del covers[part]
        area, uncertainty = _estimate(part, track, fit, exponents.get(part.gas, 1.0), covers, unseen)
        if not peak:  # the namer did not take it
            floor_height = max(part.height * (1 + uncertainty), _unprovable_height(track, fit, naming))
            areas[part.gas] = Area(0.0, naming.flags(part.gas), floor_height)
        elif SPOILT & set(peak.flags):
            areas[part.gas] = Area(background.prompt_share * abs(peak.area), peak.flags)
        else:
            is_expected = standard or track.streak == SETTLED
            is_guess = peak in unseen and (sum(covers.values()) > DEEP or not is_expected)
            doubts = ("misshapen",) * (part.gas in naming.misshapen) + ("second_look",) * is_guess
            areas[part.gas] = Area(area, peak.flags + doubts, uncertainty=uncertainty)
    for gas, search in found.missing.items():
        floor_height = max(search.floor_height, _unprovable_height(naming.gases[gas], fit, naming))
        areas[gas] = Area(0.0, naming.flags(gas), floor_height)
    return areas


def _estimate(
    part: Part, track: Track, fit: Fit, exponent: float, covers: Mapping[Part, float], unseen: Container[Peak]
) -> tuple[float, float]:
    """The area and its uncertainty. `covers` are the other parts' signals under this one, over its own."""
    usual = usual_levels(track)[CORE]
    if not track.shape:  # then its own stands in, at the usual width
        usual = levels_at(part.levels, OFFSETS[CORE] * part.width_s / part.unit_s)
    usual_area = part.height * track.width_s * STEP * float(usual.sum())
    # A peak in its usual shape is measured near its top, where other things matter least.
    spread, slopes = _spread(part, track, usual, exponent, emphasis=2)
    cover, law = min(sum(covers.values()), 1e6), fit.model.exponent
    foreign = [other for other in covers if not other.gas]
    errors = [
        LAW_ERROR * math.log(max((1 + cover ** (1 / law)) ** law - cover, 1e-9)),
        FOREIGN_ERROR * math.log1p(sum(covers[other] for other in foreign)),
        *(
            TWIN_ERROR * math.log1p(other.height / part.height)
            for other in foreign
            if (not other.peak or other.peak in unseen) and other.is_near_twin(part, SAME_PLACE_LARGE)
        ),
    ]
    if part.leeway in (VARIED, DEFORMED):
        near_top, (spread, slopes) = spread, _spread(part, track, usual, exponent, emphasis=1)
        is_large = part.peak and may_overload(part.peak, track)
        errors += [
            (OVERLOAD_ERROR if is_large else WIDER_ERROR if spread > 0 else NARROWER_ERROR) * spread,
            FOOT_ERROR * max(spread - near_top, 0),
        ]
    uncertainty = math.hypot(FIT_ERROR * fit.deviation(part, slopes), *errors)
    return usual_area * math.exp(spread), min(uncertainty, HEIGHT_DOUBT)


def _spread(part: Part, track: Track, usual: Floats, exponent: float, emphasis: int) -> tuple[float, Floats]:
    """The height that its gas would have in the usual shape: the log of it over its own, and its slopes.

    Under a power law, the same gas gives more area when it is spread wider. So the gas itself is summed.
    """
    gas, usual_gas = (levels ** (emphasis / exponent) for levels in (part.levels[CORE], usual))
    spread = exponent * math.log(part.unit_s / track.width_s * gas.sum() / usual_gas.sum())
    by_shape = emphasis * np.exp(part.values[SHAPE:]) * (gas @ FALLS[CORE]) / gas.sum()
    return spread, np.concatenate([(1.0, 0.0, exponent), by_shape])


def _unprovable_height(track: Track, fit: Fit, naming: Naming) -> float:
    """Shapes are learnt from traces. So they may have taken in some of a gas that was always there."""
    twins = sum(
        float(part.alone(track.retention_s))
        for part in fit.parts
        if not part.gas
        and part.sign == track.sign
        and part.peak not in naming.ghosts
        and 0.6 < part.width_s / track.width_s < 2
    )
    flank = track.sign * float(np.interp(track.retention_s, fit.window.times_s, fit.signal))
    return max(TWIN_SHARE * twins, FLANK_SHARE * flank)
