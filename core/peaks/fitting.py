"""Measuring a peak by fitting its shape, together with whatever overlaps it.

A tangent or a drop line can be a third out for a small peak beside a large one. A fit is not, but
it assumes a shape, so it is kept local: a neighbour has to be right only along the flank that
matters, and each result says how well it matched.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dgamon.core.peaks import Detection, Peak, emg
from dgamon.core.runs import Floats

POINTS_PER_SIGMA = 4
SHAPE_ERROR = 0.004  # of the signal: no real peak is exactly the model
MAX_NEIGHBOURS = 4
_NO_PROFILE = (0.0,) * emg.PROFILE_POINTS


class Shape(NamedTuple):
    """A peak as the model sees it, and how far each guess may be out."""

    area: float
    centre_s: float
    sigma_s: float
    tail: float
    centre_doubt_s: float
    width_doubt: float = 0.3  # of log sigma, and half that of log tail
    profile: tuple[float, ...] = ()

    @property
    def whole_area(self) -> float:
        return self.area * (1 + sum(self.profile) * emg.PROFILE_STEP)

    @property
    def span_s(self) -> tuple[float, float]:
        return self.centre_s - 4.5 * self.sigma_s, self.centre_s + (4 + 4 * self.tail) * self.sigma_s

    @property
    def width_and_tailing(self) -> tuple[float, float]:
        """As the detector would measure them if this peak stood alone."""
        tailings, tails, widths, *_ = _proportions()
        return self.sigma_s * float(np.interp(self.tail, tails, widths)), float(
            np.interp(self.tail, tails, tailings)
        )

    @property
    def height(self) -> float:
        _, tails, *_, height_per_area = _proportions()
        return self.area / self.sigma_s * float(np.interp(self.tail, tails, height_per_area))

    def unexplained(self, time_s: float) -> float:
        """How far this peak may be from its model around this time."""
        knot = round(((time_s - self.centre_s) / self.sigma_s - emg.PROFILE_FIRST) / emg.PROFILE_STEP)
        near = self.profile[max(0, knot - 4) : max(0, knot + 5)]
        return 0.5 * abs(self.area) / self.sigma_s * max(map(abs, near), default=0.0)

    def level(self, time_s: float) -> float:
        return self.area * emg.shape(time_s - self.centre_s, self.sigma_s, self.tail)[0]


class Fit(NamedTuple):
    shape: Shape
    misfit: float  # about 1 where the model holds to within the noise
    gain: float  # how many times worse the fit is without this peak; only for a probe


@cache
def _proportions() -> Floats:
    """For a range of tails, with sigma 1: tailing, tail, width, apex offset and height per area."""
    rows, offsets = [], np.linspace(-4, 16, 801)
    for tail in np.geomspace(0.25, 8, 16):
        curve = np.array([emg.shape(offset, 1.0, tail)[0] for offset in offsets.tolist()])
        top = int(curve.argmax())
        front = np.interp(curve[top] / 2, curve[:top], offsets[:top])
        back = np.interp(-curve[top] / 2, -curve[top:], offsets[top:])
        before, at, after = curve[top - 1 : top + 2]
        apex = offsets[top] + 0.0125 * (before - after) / (before - 2 * at + after)
        rows.append(((back - apex) / (apex - front), tail, back - front, apex, at))
    return np.array(rows).T.copy()


def guess(apex_s: float, height: float, width_s: float, tailing: float) -> Shape:
    tailings, *columns = _proportions()
    tail, width, apex, height_per_area = (float(np.interp(tailing, tailings, column)) for column in columns)
    sigma_s = width_s / width
    return Shape(height * sigma_s / height_per_area, apex_s - apex * sigma_s, sigma_s, tail, 0.5 * sigma_s)


def guess_of(peak: Peak) -> Shape:
    return guess(peak.apex_s, peak.height, peak.width_s, peak.tailing)


class FitWindow:
    """The stretch of trace around one expected peak. `seen` is that peak, if the detector found it."""

    def __init__(
        self,
        detection: Detection,
        target: Shape,
        others: Sequence[Shape],
        reach_s: float = 0.0,
        seen: Peak | None = None,
    ) -> None:
        channel, (start_s, end_s) = detection.channel, target.span_s
        binning = max(1, int(target.sigma_s * channel.rate_hz / POINTS_PER_SIGMA))
        first = max(0, round((start_s - reach_s - channel.start_s) * channel.rate_hz))
        last = min(len(detection.cleaned), round((end_s + reach_s - channel.start_s) * channel.rate_hz) + 1)
        count = max(0, last - first) // binning
        self._levels = detection.cleaned[first : first + count * binning].reshape(count, binning).mean(axis=1)
        self._times_s = (
            channel.start_s + (first + (binning - 1) / 2 + binning * np.arange(count)) / channel.rate_hz
        )
        self._middle_s, self._half_s = (start_s + end_s) / 2, (end_s - start_s) / 2 + reach_s
        # Neighbouring points share their noise, so each is given the error of its part in a mean.
        per_sigma = max(1.0, target.sigma_s * channel.rate_hz / binning)
        self.noise = max(detection.noise(2.355 * target.sigma_s) * math.sqrt(per_sigma), 1e-12)
        self._target, self._seen = target, seen

        def reach(other: Shape) -> float:
            nearest_s = min(max(other.centre_s, start_s - reach_s), end_s + reach_s)
            return abs(other.level(nearest_s)) / self.noise

        overlapping = sorted(((reach(other), other) for other in others), reverse=True)
        self._others = [other for size, other in overlapping[:MAX_NEIGHBOURS] if size > 0.3]

    @property
    def is_usable(self) -> bool:
        return len(self._levels) >= 4 + emg.GROUND + emg.PER_PEAK * (1 + len(self._others))

    def fit(self) -> Fit:
        shapes = [self._target, *self._others]
        solution, misfit = self._solve(shapes)
        plain = Fit(self._shape(solution), misfit, 1.0)
        if misfit < 1.5:
            return plain
        # A narrow ghost on a peak's flank is no candidate of its own, but it shows in what is left.
        worst = int(solution.residuals.argmax())
        sigma_s = 0.25 * self._target.sigma_s
        blemish = Shape(5 * sigma_s * solution.residuals[worst], self._times_s[worst], sigma_s, 0.4, sigma_s)
        again, better = self._solve([*shapes, blemish])
        narrow = math.exp(again.parameters[-2]) * self._half_s < 0.5 * self._target.sigma_s
        return Fit(self._shape(again), better, 1.0) if narrow and better < min(0.4 * misfit, 2) else plain

    def learn(self) -> Shape:
        """The target with what it has over the plain model, provided that is small and smooth."""
        solution, misfit = self._solve([self._target, *self._others])
        shape, knots = (
            self._shape(solution),
            emg.PROFILE_FIRST + emg.PROFILE_STEP * np.arange(emg.PROFILE_POINTS),
        )
        sigmas = (self._times_s - shape.centre_s) / shape.sigma_s
        # The ground bends to make up for the model; only its straight part is really ground.
        extra = (
            solution.residuals
            + solution.parameters[2] * ((self._times_s - self._middle_s) / self._half_s) ** 2
        )
        extra -= np.interp(sigmas, sigmas[[1, -2]], (extra[:3].mean(), extra[-3:].mean()))
        # Far from the top, what is left is the baseline's, and a large sample would magnify it.
        near = np.array([shape.level(time_s) for time_s in self._times_s.tolist()]) / shape.level(
            shape.centre_s
        )
        extra = np.sign(extra) * np.maximum(np.abs(extra) - self.noise * np.where(near > 0.01, 1, 4), 0)
        profile = np.interp(knots, sigmas, extra * shape.sigma_s / shape.area, left=0, right=0)
        ragged = np.abs(profile).max() > 0.25 or np.abs(np.diff(profile, 2)).max() > 0.1  # the top is 0.35
        if misfit < 2 or ragged:
            return shape
        return shape._replace(profile=tuple(profile.round(5).tolist()))

    def probe(self) -> Fit:
        """Is there a peak of the target's shape that the neighbours' flanks hide from the detector?"""
        without, misfit = self._solve(self._others)
        if without.cost < len(self._levels):
            return Fit(self._target._replace(area=0.0), misfit, 1.0)
        target, fits = self._target, []
        # Start as large as the flank that could hide it; from nothing, the neighbour takes the bump.
        cover = sum(abs(other.level(target.centre_s)) for other in self._others)
        area = math.copysign(max(abs(target.area), 1.5 * cover * target.sigma_s), target.area)
        for shift in (-1.0, 0.0, 1.0):
            shifted = target._replace(area=area, centre_s=target.centre_s + shift * target.centre_doubt_s)
            solution, better = self._solve([target, *self._others], shifted)
            fits.append(Fit(self._shape(solution), better, without.cost / max(solution.cost, 1.0)))
        return max(fits, key=lambda fit: fit.gain)

    def _solve(self, shapes: Sequence[Shape], start: Shape | None = None) -> tuple[emg.Solution, float]:
        levels, half_s = self._levels, self._half_s
        ground = float(levels.min() if self._target.area >= 0 else levels.max())
        size = float(np.ptp(levels)) + self.noise
        prior, sigma = [ground, 0.0, 0.0], [10 * size, *self._slope_and_bend(size)]
        for shape in shapes:
            prior += [shape.area / half_s, (shape.centre_s - self._middle_s) / half_s]
            prior += [math.log(shape.sigma_s / half_s), math.log(shape.tail)]
            # A neighbour is held near its size, or it would bend to take up the target's misfit.
            leeway = size if shape is self._target else 3 * self.noise
            sigma += [
                (0.5 * abs(shape.area) + 2.5 * leeway * shape.sigma_s) / half_s,
                shape.centre_doubt_s / half_s,
            ]
            sigma += [shape.width_doubt, 2 * shape.width_doubt]
        errors = np.hypot(self.noise, SHAPE_ERROR * (levels - ground))
        times = (self._times_s - self._middle_s) / half_s
        profiles = np.array([shape.profile or _NO_PROFILE for shape in shapes]).reshape(
            -1, emg.PROFILE_POINTS
        )
        problem = emg.Problem(times, levels, errors, np.array(prior), np.array(sigma), profiles)
        first = problem.prior.copy()
        if start:
            first[emg.GROUND] = start.area / half_s
            first[emg.GROUND + 1] = (start.centre_s - self._middle_s) / half_s
        solution = emg.solve(problem, first)
        squares = (solution.residuals / errors) ** 2
        return solution, emg.OUTLIER * float(np.log1p(squares / emg.OUTLIER).mean())

    def _slope_and_bend(self, size: float) -> tuple[float, float]:
        """How far the ground may rise over half the window.

        A free ground sinks under a large neighbour to make up for its shape, and the target fills the hole.
        """
        if not (peak := self._seen):
            return size, 3 * self.noise + 0.002 * size
        slope = abs(peak.baseline_end - peak.baseline_start) / max(peak.end_s - peak.start_s, peak.width_s)
        rise, height = slope * self._half_s, abs(peak.height)
        return 10 * self.noise + rise + 0.01 * height, 3 * self.noise + 0.1 * rise + 0.002 * height

    def _shape(self, solution: emg.Solution) -> Shape:
        area, centre, log_sigma, log_tail = solution.parameters[emg.GROUND :][: emg.PER_PEAK].tolist()
        sigma_s = math.exp(min(max(log_sigma, -12), 4)) * self._half_s
        tail = min(max(math.exp(min(log_tail, 4)), emg.MIN_TAIL), emg.MAX_TAIL)
        return Shape(
            area * self._half_s,
            self._middle_s + centre * self._half_s,
            sigma_s,
            tail,
            0.3 * sigma_s,
            0.1,
            self._target.profile,
        )
