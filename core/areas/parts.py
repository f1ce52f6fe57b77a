"""The peaks of a fit's model, and what is known about each of them beforehand."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dgamon.core.areas.shapes import (
    FALLS,
    KNOTS,
    OFFSETS,
    half_widths,
    levels_at,
    levels_of,
    plain_shape,
    usual_shape,
)
from dgamon.core.naming.tracks import Track
from dgamon.core.peaks import Peak
from dgamon.core.peaks.model import APEX, HEIGHT, SHAPE, WIDTH
from dgamon.core.runs import Floats

SIZE = SHAPE + len(KNOTS)
HEIGHT_DOUBT = 3.0  # of its log: the trace alone decides
TAIL_DOUBT = 0.35  # far from the top, where a standard shows little and a giant shows much


@dataclass(frozen=True)
class Leeway:
    """Standard deviations: of the top's time in widths, and of the logs of width and steepness."""

    apex: float
    width: float
    steepness: float
    error: float  # the share of its level that no shape may explain


USUAL = Leeway(0.2, 0.02, 0.02, 0.004)  # a column gives a gas the same shape in each run
VARIED = Leeway(0.2, 0.08, 0.12, 0.004)  # but another amount or injection can change it a little
UNLEARNT = Leeway(0.2, 0.02, 0.5, 0.004)  # until a standard has shown that shape
UNMEASURED = Leeway(0.3, 0.3, 0.5, 0.004)  # in that standard, where a neighbour hides the width
DEFORMED = Leeway(0.3, 0.3, 0.5, 0.015)
FOREIGN = Leeway(0.4, 0.4, 0.25, 0.008)

_AT_KNOTS = FALLS[OFFSETS.searchsorted(KNOTS - 1e-6)]
# On each side of the top, steepness changes smoothly from knot to knot.
_APART = 0.7 * abs(np.arange(len(KNOTS)) - np.arange(len(KNOTS))[:, None])
_SMOOTH = np.linalg.cholesky((1 + _APART) * np.exp(-_APART) * (KNOTS * KNOTS[:, None] > 0))


@dataclass(frozen=True, eq=False)
class Part:
    gas: str | None
    peak: Peak | None  # if the detector found it
    leeway: Leeway
    sign: int
    prior: Floats
    modes: Floats  # a column for each way in which it may leave the prior, by one standard deviation
    moves: Floats  # along each of those

    @cached_property
    def values(self) -> Floats:
        return self.prior + self.modes @ self.moves

    @cached_property
    def levels(self) -> Floats:
        return levels_of(self.values[SHAPE:])

    @property
    def height(self) -> float:
        """Positive, for a negative peak too."""
        return math.exp(self.values[HEIGHT])

    @property
    def apex_s(self) -> float:
        return float(self.values[APEX])

    @property
    def unit_s(self) -> float:
        """Of its shape's offsets. The shape decides how near that is to its width."""
        return math.exp(self.values[WIDTH])

    @cached_property
    def halves(self) -> tuple[float, float]:
        return half_widths(self.levels)

    @property
    def width_s(self) -> float:
        return self.unit_s * sum(self.halves)

    @property
    def strain(self) -> float:
        """How far the trace has forced its width and shape from the prior, like chi squared."""
        return float(self.moves[WIDTH:] @ self.moves[WIDTH:])

    def alone(self, times_s: Floats | float) -> Floats:
        return self.height * levels_at(self.levels, (times_s - self.apex_s) / self.unit_s)

    def is_near_twin(self, gas: Part, widths: float) -> bool:
        """Has it about the gas's width, and its top within so many of those?"""
        return (
            abs(self.apex_s - gas.apex_s) < widths * gas.width_s and 0.55 < self.width_s / gas.width_s < 1.6
        )


def _part(
    gas: str | None,
    peak: Peak | None,
    leeway: Leeway,
    height: float,
    apex_s: float,
    unit_s: float,
    shape: Floats,
) -> Part:
    prior = np.concatenate([(math.log(abs(height)), apex_s, math.log(unit_s)), shape])
    far = np.interp(_AT_KNOTS @ np.exp(shape), (-6, -1), (math.log(TAIL_DOUBT), math.log(USUAL.steepness)))
    modes = np.zeros((SIZE, SIZE))
    modes[HEIGHT, HEIGHT], modes[APEX, APEX], modes[WIDTH, WIDTH] = (
        HEIGHT_DOUBT,
        leeway.apex * unit_s,
        leeway.width,
    )
    modes[SHAPE:, SHAPE:] = np.maximum(leeway.steepness, np.exp(far))[:, None] * _SMOOTH
    return Part(gas, peak, leeway, 1 if height > 0 else -1, prior, modes, np.zeros(SIZE))


def usual(track: Track, peak: Peak | None, height: float, apex_s: float) -> Part:
    leeway = USUAL if track.shape else UNLEARNT
    return _part(track.name, peak, leeway, height, apex_s, track.width_s, usual_shape(track))


def deformed(gas: str | None, peak: Peak) -> Part:
    return _part(gas, peak, DEFORMED, peak.height, peak.apex_s, peak.width_s, plain_shape(peak.tailing))


def foreign(nearest: Track, peak: Peak | None, height: float, apex_s: float, width_s: float) -> Part:
    """It has come through the same column as the nearest gas."""
    return _part(None, peak, FOREIGN, height, apex_s, width_s, usual_shape(nearest))


def loosened(part: Part, leeway: Leeway) -> Part:
    height = part.sign * part.height
    return _part(part.gas, part.peak, leeway, height, part.apex_s, part.unit_s, part.values[SHAPE:])
