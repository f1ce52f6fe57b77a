"""The shapes of peaks. Each has area 1, and only the first is the one that the analysis fits."""

import math
from collections.abc import Callable

import numpy as np

from dgamon.core.runs import Floats

type PeakShape = Callable[[Floats, float, float, float], Floats]  # times_s, centre_s, sigma_s, tail

SLOW_SHARE, SLOW_TAIL = 0.15, 4.0  # of a peak with two tails
MAX_LOAD = 200.0  # the front is then 20 sigmas early


def peak_shape(times_s: Floats, centre_s: float, sigma_s: float, tail: float) -> Floats:
    """An exponentially modified Gaussian."""
    z = np.maximum((times_s - centre_s) / sigma_s, -40.0)  # where the peak is 0, and before any overflow
    return np.asarray(np.exp(0.5 / tail**2 - z / tail) * _normal_share(z - 1 / tail) / (tail * sigma_s))


def _normal_share(z: Floats) -> Floats:
    """The normal distribution's share below z. numpy has no erfc, so it is called only where it matters."""
    share, rising = (z > 0).astype(np.float64), (z > -38) & (z < 9)
    share[rising] = [0.5 * math.erfc(x) for x in (z[rising] / -math.sqrt(2)).tolist()]
    return share


def two_tails(times_s: Floats, centre_s: float, sigma_s: float, tail: float) -> Floats:
    """Active sites in the column hold some of the gas for longer."""
    fast, slow = (peak_shape(times_s, centre_s, sigma_s, each) for each in (tail, SLOW_TAIL * tail))
    return (1 - SLOW_SHARE) * fast + SLOW_SHARE * slow


def fronting(times_s: Floats, centre_s: float, sigma_s: float, tail: float) -> Floats:
    """Two half Gaussians, the wider one first, as from a column with channels in its packing."""
    z, front = (times_s - centre_s) / sigma_s, 1 + 0.5 * tail
    area = math.sqrt(math.pi / 2) * (1 + front) * sigma_s
    return np.asarray(np.exp(-0.5 * np.where(z < 0, z / front, z) ** 2) / area)


def log_normal(times_s: Floats, centre_s: float, sigma_s: float, tail: float) -> Floats:
    """A steep front, and a tail that no one time constant describes."""
    skew = 0.3 * tail
    z = np.log(np.maximum(1 + skew * (times_s - centre_s) / sigma_s, 1e-12)) / skew
    return np.asarray(np.exp(-0.5 * (z**2 + skew**2)) / (math.sqrt(math.tau) * sigma_s))


SHAPES: dict[str, PeakShape] = {
    "tailing": peak_shape,
    "two-tails": two_tails,
    "fronting": fronting,
    "log-normal": log_normal,
}


def overloaded(shape: Floats, rate_hz: float, load: float) -> Floats:
    """The same area on a column too full to hold it: an early, steep front and a straight tail.

    For a Gaussian this is the peak of Haarhoff and van der Linde (1966). A load under 1 hardly shows.
    """
    load = min(load, MAX_LOAD)
    eluted = np.log1p(math.expm1(load) * np.cumsum(shape) / rate_hz) / load
    return np.diff(eluted, prepend=0.0) * rate_hz
