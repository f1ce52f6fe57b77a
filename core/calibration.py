"""From peak area to ppm."""

import math
from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, linear_regression

from msgspec import Struct, structs

from dgamon.core.errors import InputError
from dgamon.core.messages.analysis import Analysis
from dgamon.core.method import Headspace, MethodPeak

LINEAR = 0.97  # from this exponent on, peaks simply add up
OIL_EXPANSION_PER_C = 0.0008


class Response(Struct, frozen=True):
    """A gas's response as straight pieces on log-log axes, continued beyond both ends."""

    areas: tuple[float, ...]
    ppms: tuple[float, ...]
    misfit: float = 0.0  # relative scatter of the standards about the line
    blank_area: float = 0.0

    @property
    def exponent(self) -> float:
        return math.log(self.areas[-1] / self.areas[0]) / math.log(self.ppms[-1] / self.ppms[0])

    def ppm(self, area: float) -> float:
        return _along(self.areas, self.ppms, area)

    def area(self, ppm: float) -> float:
        return _along(self.ppms, self.areas, ppm)

    def through(self, area: float, ppm: float) -> Response:
        """The same shape at today's sensitivity."""
        gain = area / self.area(ppm)
        return structs.replace(self, areas=tuple(gain * knot for knot in self.areas))


Calibration = dict[str, Response]


def _along(xs: Sequence[float], ys: Sequence[float], x: float) -> float:
    if x <= 0:
        return 0.0
    i = min(max(bisect(xs, x), 1), len(xs) - 1)
    slope = math.log(ys[i] / ys[i - 1]) / math.log(xs[i] / xs[i - 1])
    return float(ys[i] * (x / xs[i]) ** slope)


def fit_response(gas: str, peak: MethodPeak, points: Sequence[tuple[float, float]]) -> Response:
    """Fit (ppm, area) points. Every level weighs the same in relative terms."""
    ppms = sorted({ppm for ppm, _ in points})
    areas = [fmean(area for ppm, area in points if ppm == level) for level in ppms]
    if any(low >= high for low, high in pairwise([0, *areas])):
        raise InputError(Analysis.LEVELS_CONTRADICT(gas=gas))
    exponent = peak.exponent or 1.0
    log_ppms, log_areas = [math.log(ppm) for ppm in ppms], [math.log(area) for area in areas]
    if peak.exponent is None and len(ppms) > 1:
        if peak.response == "curve":
            # Beyond the levels, two close ones say little: go on in proportion, or by the overall power.
            overall = linear_regression(log_ppms, log_areas).slope
            outer = 1.0 if abs(overall - 1) < 0.05 else overall
            knots = (areas[0] / 2**outer, *areas, areas[-1] * 2**outer)
            return Response(knots, (ppms[0] / 2, *ppms, ppms[-1] * 2))
        if peak.response == "power":
            exponent = linear_regression(log_ppms, log_areas).slope
    elif peak.exponent is None and peak.response == "power":
        raise InputError(Analysis.NO_EXPONENT(gas=gas))
    offsets = [area - exponent * ppm for ppm, area in zip(log_ppms, log_areas, strict=True)]
    offset = fmean(offsets)
    misfit = math.sqrt(fmean((each - offset) ** 2 for each in offsets)) / exponent
    return Response((math.exp(offset), math.exp(offset) * 10**exponent), (1.0, 10.0), misfit)


def oil_factor(gas: str, headspace: Headspace | None) -> float:
    """ppm in oil, at the reference temperature and 101.325 kPa, per ppm in the headspace."""
    if headspace is None:
        return 1.0
    gas_volume = (273.15 + headspace.reference_c) / (273.15 + headspace.equilibrium_c)
    oil_volume = 1 + OIL_EXPANSION_PER_C * (headspace.equilibrium_c - headspace.reference_c)
    partition = headspace.ostwald[gas] + headspace.gas_to_oil_ratio
    return partition * gas_volume * oil_volume * headspace.pressure_kpa / 101.325
