"""A peak's shape, whatever its height, time and width. core/peaks/model.py says how one is held."""

import math
from functools import lru_cache

import numpy as np

from dgamon.core.naming.tracks import Track
from dgamon.core.peaks.model import FIRST, STEP
from dgamon.core.runs import Floats

# Offsets are in widths from the top. Stored shapes have a number for each knot.
KNOTS = np.array([-0.2, -0.4, -0.62, -0.9, -1.3, -2, 0.2, 0.42, 0.68, 1, 1.4, 1.9, 2.6, 3.6, 5.5])
OFFSETS = np.arange(FIRST, 18, STEP)
TOP = round(-FIRST / STEP)
CORE = slice(TOP - round(2.5 / STEP), TOP + round(4 / STEP))  # further out, a tail passes for ground


def _falls() -> Floats:
    knots = np.sort(np.append(KNOTS, 0))
    slopes = np.array([-np.sign(knot) * np.interp(OFFSETS, knots, knots == knot) for knot in KNOTS]).T
    falls = STEP * (np.cumsum(slopes, axis=0) - slopes / 2)
    return np.ascontiguousarray(falls - falls[TOP])


FALLS = _falls()  # at each offset, what a steepness of 1 at each knot adds to the log of the level


def plain_shape(tailing: float) -> Floats:
    """Two half Gaussians, of which the later one ends in a long tail."""
    front = 1 / (1 + min(max(tailing, 0.3), 4.0))
    steepness = 2 * math.log(2) * abs(KNOTS) / np.where(KNOTS < 0, front, 1 - front) ** 2
    tail = np.interp(KNOTS, (1.0, 3.0), (2.0, 1.0)) / (1 - front)
    return np.asarray(np.log(np.where(KNOTS < 0, steepness, (steepness**-3 + tail**-3) ** (-1 / 3))))


def usual_shape(track: Track) -> Floats:
    return np.array(track.shape) if track.shape else plain_shape(track.tailing)


def levels_of(shape: Floats) -> Floats:
    """At each offset, as a share of the height."""
    return np.asarray(np.exp(FALLS @ np.exp(shape)))


def usual_levels(track: Track) -> Floats:
    return _stored_levels(track.shape) if track.shape else levels_of(plain_shape(track.tailing))


@lru_cache(128)
def _stored_levels(shape: tuple[float, ...]) -> Floats:
    return levels_of(np.array(shape))


def levels_at(levels: Floats, offsets: Floats | float) -> Floats:
    return np.asarray(np.interp(offsets, OFFSETS, levels, left=0, right=0))


def half_widths(levels: Floats) -> tuple[float, float]:
    """Before and after the top, at half height."""
    front = np.interp(0.5, levels[: TOP + 1], OFFSETS[: TOP + 1])
    return -float(front), float(np.interp(-0.5, -levels[TOP:], OFFSETS[TOP:]))
