"""Least squares for exponentially modified Gaussians on a gently curved ground.

Parameters are a flat array: three for the ground, then area, centre, log sigma and log of the
tail's time constant over sigma for each peak. No real peak is exactly this model, so each may
bring a profile: what the standard's peak had over the model, to be scaled and moved with it.
"""

import math
from typing import NamedTuple

import numpy as np

from dgamon.core.peaks.jit import kernel
from dgamon.core.runs import Floats

GROUND, PER_PEAK = 3, 4
MIN_TAIL, MAX_TAIL = 0.25, 12.0
PROFILE_FIRST, PROFILE_STEP, PROFILE_POINTS = -5.0, 1 / 3, 49  # in sigmas from the centre
MAX_STEPS = 30
OUTLIER = 9.0  # squared residual, in units of the error, at which a point's weight is halved


class Problem(NamedTuple):
    times: Floats  # from -1 to 1
    levels: Floats
    errors: Floats
    prior: Floats  # also the starting point
    prior_sigma: Floats
    profiles: Floats  # a row for each peak


class Solution(NamedTuple):
    parameters: Floats
    cost: float  # like chi squared, but outliers count for less
    residuals: Floats


@kernel
def shape(offset: float, sigma: float, tail: float) -> tuple[float, float]:
    """The peak of area 1 and its Gaussian, `offset` after the centre."""
    z = offset / sigma
    if z < -8:
        return 0.0, 0.0
    peak = math.exp(0.5 / tail**2 - z / tail) * math.erfc((1 / tail - z) / math.sqrt(2)) / (2 * tail * sigma)
    return peak, math.exp(-0.5 * z * z) / (sigma * math.sqrt(2 * math.pi))


@kernel
def _linearise(times: Floats, levels: Floats, parameters: Floats, profiles: Floats) -> tuple[Floats, Floats]:
    residuals, slopes = np.empty(len(times)), np.empty((len(times), len(parameters)))
    for i, time in enumerate(times):
        slopes[i, 0], slopes[i, 1], slopes[i, 2] = 1.0, time, time * time
        residuals[i] = levels[i] - parameters[0] - time * (parameters[1] + time * parameters[2])
    for p in range(GROUND, len(parameters), PER_PEAK):
        area, sigma = parameters[p], math.exp(min(max(parameters[p + 2], -12.0), 4.0))
        tail = min(max(math.exp(parameters[p + 3]), MIN_TAIL), MAX_TAIL)
        tau = tail * sigma
        for i, time in enumerate(times):
            offset = time - parameters[p + 1]
            peak, gauss = shape(offset, sigma, tail)
            rise = (gauss - peak) / tau
            by_log_tau = (gauss - peak) / tail**2 + peak * (offset / tau - 1)
            by_log_sigma = -(offset * gauss + sigma**2 * rise) / tau
            place = (offset / sigma - PROFILE_FIRST) / PROFILE_STEP
            if 0 <= place < PROFILE_POINTS - 1:
                profile, knot = profiles[(p - GROUND) // PER_PEAK], int(place)
                step = (profile[knot + 1] - profile[knot]) / sigma
                extra, extra_rise = (
                    profile[knot] / sigma + (place - knot) * step,
                    step / (PROFILE_STEP * sigma),
                )
                peak, rise = peak + extra, rise + extra_rise
                by_log_sigma -= extra + offset * extra_rise
            residuals[i] -= area * peak
            slopes[i, p], slopes[i, p + 1] = peak, -area * rise
            slopes[i, p + 2], slopes[i, p + 3] = area * (by_log_sigma + by_log_tau), area * by_log_tau
    return residuals, slopes


@kernel
def _normal_equations(
    problem: Problem, parameters: Floats, outlier: float
) -> tuple[float, Floats, Floats, Floats]:
    """The cost, its curvature and downhill direction in units of the priors, and the residuals."""
    residuals, slopes = _linearise(problem.times, problem.levels, parameters, problem.profiles)
    count, cost = len(parameters), 0.0
    curvature, downhill = np.zeros((count, count)), np.empty(count)
    for p in range(count):
        downhill[p] = (problem.prior[p] - parameters[p]) / problem.prior_sigma[p]
        curvature[p, p] = 1.0
        cost += downhill[p] ** 2
    for i in range(len(residuals)):
        squared = (residuals[i] / problem.errors[i]) ** 2
        cost += outlier * math.log1p(squared / outlier)
        weight = 1 / (1 + squared / outlier) / problem.errors[i] ** 2
        for p in range(count):
            slopes[i, p] *= problem.prior_sigma[p]
        for p in range(count):
            downhill[p] += weight * slopes[i, p] * residuals[i]
            for q in range(count):
                curvature[p, q] += weight * slopes[i, p] * slopes[i, q]
    return cost, curvature, downhill, residuals


def solve(problem: Problem, start: Floats) -> Solution:
    """Levenberg-Marquardt. Outliers are only discounted once the fit is close enough to tell them."""
    parameters = start
    for outlier in (1e6, OUTLIER):
        cost, curvature, downhill, residuals = _normal_equations(problem, parameters, outlier)
        damping = 1e-4
        for _ in range(MAX_STEPS):
            damped = curvature.copy()
            damped.flat[:: len(start) + 1] *= 1 + damping
            step = np.linalg.solve(damped, downhill)
            if damping <= 1e-4 and step @ downhill < 0.2 + 1e-3 * cost:
                break
            tried = parameters + step * problem.prior_sigma
            # A peak may shrink but not turn over: a dip beside a neighbour is a false way to fit it.
            areas, before = tried[GROUND::PER_PEAK], parameters[GROUND::PER_PEAK]
            areas[:] = np.where(areas * before > 0, areas, 0.3 * before)
            result = _normal_equations(problem, tried, outlier)
            if result[0] < cost:
                parameters, (cost, curvature, downhill, residuals) = tried, result
                damping = max(damping / 10, 1e-9)
            else:
                damping = max(damping * 10, 1e-6)
    return Solution(parameters, cost, residuals)
