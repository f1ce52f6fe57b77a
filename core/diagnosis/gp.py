"""A two-class Gaussian process classifier by Laplace's approximation.

Constant mean, squared-exponential covariance with a length scale per input, and a probit likelihood.
The algorithms are 3.1, 3.2 and 5.1 of Rasmussen and Williams, 2006. Targets are 1 and -1.
"""

from math import erfc
from typing import NamedTuple

import numpy as np

from dgamon.core.diagnosis.minimise import minimise
from dgamon.core.diagnosis.predictors import gaussian
from dgamon.core.runs import Floats


class Prior(NamedTuple):
    mean: float
    amplitude: float
    scales: Floats  # one over each length scale

    @classmethod
    def of(cls, theta: Floats) -> Prior:
        """From the mean, then the logs of the amplitude and the scales."""
        return cls(float(theta[0]), float(np.exp(theta[1])), np.exp(theta[2:]))

    def covariance(self, a: Floats, b: Floats) -> Floats:
        return self.amplitude**2 * gaussian(a, b, self.scales)


class Mode(NamedTuple):
    latent: Floats
    slope: Floats  # the log likelihood's first derivative there
    root: Floats  # the root of minus its second
    third: Floats
    system: Floats  # I + root K root
    evidence: float  # the log of the approximate marginal likelihood


def _log_probit(z: Floats) -> Floats:
    """The log of the normal distribution function. Beyond 37 deviations it would underflow."""
    return np.log([erfc(each) / 2 for each in (np.maximum(z, -37) / -np.sqrt(2)).tolist()])


def find_mode(covariance: Floats, mean: float, y: Floats) -> Mode:
    latent, alpha, last = np.full(len(y), mean), np.zeros(len(y)), -np.inf
    for _ in range(100):
        fit = _log_probit(y * latent)
        hazard = np.exp(-0.5 * latent**2 - fit) / np.sqrt(2 * np.pi)
        slope, curvature = y * hazard, hazard * (hazard + y * latent)
        root = np.sqrt(curvature)
        system = np.eye(len(y)) + root[:, None] * covariance * root
        value = float(fit.sum() - 0.5 * alpha @ (latent - mean))
        if abs(value - last) < 1e-9:
            break
        b, last = curvature * (latent - mean) + slope, value
        alpha = b - root * np.linalg.solve(system, root * (covariance @ b))
        latent = mean + covariance @ alpha
    third = curvature * (latent + 2 * slope) - slope
    return Mode(latent, slope, root, third, system, value - float(np.linalg.slogdet(system)[1]) / 2)


def evidence(theta: Floats, x: Floats, y: Floats) -> tuple[float, Floats]:
    """With its gradient, which counts the movement of the mode too."""
    prior = Prior.of(theta)
    k = prior.covariance(x, x)
    mode = find_mode(k, prior.mean, y)
    r = mode.root[:, None] * np.linalg.inv(mode.system) * mode.root
    moved = 0.5 * (k.diagonal() - ((k @ r) * k).sum(axis=1)) * mode.third
    moved -= r @ (k @ moved)
    by_cell = k * (np.outer(mode.slope / 2 + moved, mode.slope) - r / 2)  # by the log of each covariance
    by_cell += by_cell.T
    by_scale = 2 * (x * (by_cell @ x)).sum(axis=0) - 2 * by_cell.sum(axis=0) @ x**2
    by_mean = (mode.slope + moved).sum()
    return mode.evidence, np.hstack([by_mean, by_cell.sum(), prior.scales**2 * by_scale / 2])


def fit_prior(x: Floats, y: Floats, iterations: int) -> Prior:
    def loss(theta: Floats) -> tuple[float, Floats]:
        value, gradient = evidence(theta, x, y)
        return -value, -gradient

    start = np.hstack([-1.0, 0.5, np.full(x.shape[1], -0.5 * np.log(x.shape[1]) - 0.5)])
    bounds = [(-4.0, 4.0), (-2.0, 2.0), *[(-5.0, 1.0)] * x.shape[1]]
    return Prior.of(minimise(loss, start, bounds, iterations))


def log_odds(prior: Prior, x: Floats, y: Floats, new: Floats) -> Floats:
    """Of class 1 at each new point, averaged over the latent function's uncertainty."""
    mode, cross = find_mode(prior.covariance(x, x), prior.mean, y), prior.covariance(x, new)
    explained = np.linalg.solve(np.linalg.cholesky(mode.system), mode.root[:, None] * cross)
    z = (prior.mean + mode.slope @ cross) / np.sqrt(1 + prior.amplitude**2 - (explained**2).sum(axis=0))
    return np.asarray(_log_probit(z) - _log_probit(-z))
