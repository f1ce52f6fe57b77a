"""Least squares for all the peaks of a window at once, on a smooth ground, with priors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dgamon.core.areas.parts import DEFORMED, SIZE, USUAL, Part
from dgamon.core.areas.shapes import FALLS
from dgamon.core.areas.window import FitWindow
from dgamon.core.peaks.model import HEIGHT, SHAPE, WIDTH, linearise, shown_slopes
from dgamon.core.runs import Floats

MAX_STEPS, MAX_MOVE = 25, 6.0  # the latter in standard deviations, in one step
NEGLIGIBLE = 0.01  # of the noise
SHOWN = 0.3  # a parameter that moves chi squared by less is left as it is
AVERAGING_ERROR = 0.04  # of a point's second difference: it is a mean, and the model is taken at its middle
# A column that ages or cools changes all its peaks alike.
SHARED_WIDTH, SHARED_SHAPE = 0.03, 0.6  # a standard deviation of the log, and a correlation


class Model(NamedTuple):
    window: FitWindow
    exponent: float  # of the detector's law
    parts: Sequence[Part]
    ground: Floats  # its level at each knot
    bend_doubts: Floats  # standard deviations of its curvature
    extra_errors: Floats | float = 0.0  # where the model is known to fail


@dataclass(frozen=True, eq=False)
class Fit:
    """Parameters count in their prior's standard deviations, and residuals in errors."""

    model: Model
    signal: Floats  # of the peaks
    errors: Floats
    residuals: Floats
    cost: float
    shown: NDArray[np.intp]  # the parameters that the trace shows: the ground's, then each part's
    slopes: Floats
    curvature: Floats

    @property
    def parts(self) -> Sequence[Part]:
        return self.model.parts

    @property
    def window(self) -> FitWindow:
        return self.model.window

    @property
    def baseline(self) -> Floats:
        return self.model.ground @ self.window.ground.splines

    @property
    def bends(self) -> Floats:
        return self.window.ground.bends @ self.model.ground

    @cached_property
    def covariance(self) -> Floats:
        return np.asarray(np.linalg.inv(self.curvature), np.float64)

    @cached_property
    def surprise(self) -> float:
        """Minus twice the log evidence: the cost, with a price for wide errors and needless freedom."""
        return float(self.cost + 2 * np.log(self.errors).sum() + np.linalg.slogdet(self.curvature)[1])

    def changed(self, added: Sequence[Part] = (), without: Sequence[Part] = ()) -> Fit:
        return solve(
            self.model._replace(parts=[*(part for part in self.parts if part not in without), *added])
        )

    def deviation(self, part: Part, slopes: Floats) -> float:
        """The standard deviation of some quantity, from its slopes in one part's parameters."""
        whole = np.zeros(len(self.model.ground) + len(self.parts) * SIZE)
        whole[len(self.model.ground) + self.parts.index(part) * SIZE :][:SIZE] = slopes @ part.modes
        seen = whole[self.shown]
        return math.sqrt(max(float(seen @ self.covariance @ seen + whole @ whole - seen @ seen), 0.0))

    def tries(self, near: slice, additions: Floats) -> tuple[Floats, Floats]:
        """Adding a row times x would change the cost by x * x * square - 2 * x * match. Gives those two.

        They allow for all that the present parameters could do in the row's place.
        """
        additions = additions / self.errors[near]
        shared = additions @ self.slopes[:, near].T
        squares = np.vecdot(additions, additions) - np.vecdot(shared @ self.covariance, shared)
        return np.maximum(squares, 1e-12), additions @ self.residuals[near]

    def ground_bend(self) -> float:
        """The typical curvature of this ground, as far as the trace determines it. After MacKay (1992)."""
        knots, bends = len(self.model.ground), self.window.ground.bends * self.window.noise
        variances = np.vecdot(bends @ self.covariance[:knots, :knots], bends)
        determined = np.maximum(1 - variances / self.model.bend_doubts**2, 1e-6)
        return math.sqrt(self.bends @ self.bends / determined.sum())


class _Trial(NamedTuple):
    values: Floats
    cost: float
    signal: Floats
    residuals: Floats
    slopes: Floats  # by part and parameter
    pulls: Floats  # of the priors


def solve(model: Model) -> Fit:
    """Levenberg-Marquardt, from where the model stands."""
    window, parts, knots = model.window, model.parts, len(model.ground)
    priors = np.array([part.prior for part in parts]).reshape(-1, SIZE)
    modes = np.array([part.modes for part in parts]).reshape(-1, SIZE, SIZE)
    signs, least = np.array([float(part.sign) for part in parts]), NEGLIGIBLE * window.noises.min()

    def peaks_at(values: Floats) -> tuple[Floats, Floats]:
        peaks = priors + np.matvec(modes, values[knots:].reshape(-1, SIZE))
        return linearise(window.times_s, peaks, signs, FALLS, model.exponent, least)

    def tried(values: Floats, signal: Floats, slopes: Floats) -> _Trial:
        residuals = (window.levels - signal) / errors - values[:knots] @ ground_slopes
        pulls = precision @ values
        return _Trial(values, float(residuals @ residuals + values @ pulls), signal, residuals, slopes, pulls)

    start = np.concatenate([model.ground / window.noise, *(part.moves for part in parts)])
    first = peaks_at(start)
    errors, precision = _errors(model, *first), _precision(model)
    ground_slopes = window.ground.splines * (window.noise / errors)
    best, trial, damping = None, tried(start, *first), 0.0
    for _ in range(MAX_STEPS):
        if best is None or trial.cost < best.cost:
            best, damping = trial, damping / 5
            rows, numbers = shown_slopes(best.slopes, modes, errors, SHOWN)
            shown = np.concatenate([np.arange(knots), knots + numbers])
            slopes = np.concatenate([ground_slopes, rows])
            curvature = slopes @ slopes.T + precision.take(shown, 0).take(shown, 1)
            downhill = slopes @ best.residuals - best.pulls[shown]
        else:
            damping = max(damping * 8, 4)
        damped = curvature + np.diag(damping * (shown >= knots)) if damping else curvature
        step = np.linalg.solve(damped, downhill)
        if step @ downhill < 1 + 0.005 * best.cost:
            break
        values = best.values.copy()
        values[shown] += step / max(1, abs(step[knots:]).max(initial=0) / MAX_MOVE)
        trial = tried(values, *peaks_at(values))
    assert best
    moves = best.values[knots:].reshape(-1, SIZE)
    found = model._replace(
        parts=[replace(part, moves=row) for part, row in zip(parts, moves, strict=True)],
        ground=window.noise * best.values[:knots],
    )
    return Fit(found, best.signal, errors, best.residuals, best.cost, shown, slopes, curvature)


def _errors(model: Model, signal: Floats, slopes: Floats) -> Floats:
    window = model.window
    shares = np.array([part.leeway.error for part in model.parts])[:, None] * slopes[:, HEIGHT]
    missing = np.maximum(abs(window.levels - model.ground @ window.ground.splines) - abs(signal), 0)
    variances = window.noises**2 + (shares**2).sum(axis=0) + (USUAL.error * missing) ** 2
    variances[1:-1] += (AVERAGING_ERROR * np.diff(signal, 2)) ** 2
    return np.asarray(np.sqrt(variances + model.extra_errors**2))


def _precision(model: Model) -> Floats:
    """The inverse of the priors' covariance. The ground counts in noises, and only its bends have a prior."""
    knots, parts = len(model.ground), model.parts
    precision = np.eye(knots + len(parts) * SIZE)
    bends = model.window.ground.bends * (model.window.noise / model.bend_doubts[:, None])
    precision[:knots, :knots] = bends.T @ bends + 1e-14 * np.eye(knots)

    widths = np.array([knots + i * SIZE + WIDTH for i, part in enumerate(parts) if part.gas], np.intp)
    shared = np.array([SHARED_WIDTH / part.leeway.width for part in parts if part.gas])
    precision[widths[:, None], widths] -= np.outer(shared, shared) / (1 + shared @ shared)

    alike = [knots + i * SIZE for i, part in enumerate(parts) if part.gas and part.leeway is not DEFORMED]
    shapes = np.add.outer(np.arange(SHAPE, SIZE), np.array(alike, np.intp))
    common = SHARED_SHAPE / (1 + (len(alike) - 1) * SHARED_SHAPE)
    precision[shapes[:, :, None], shapes[:, None]] = (np.eye(len(alike)) - common) / (1 - SHARED_SHAPE)
    return precision
