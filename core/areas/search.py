"""What a fit still lacks: a gas without a peak of its own, or a foreign peak."""

import math
from typing import NamedTuple

import numpy as np

from dgamon.core.areas import parts
from dgamon.core.areas.fit import Fit
from dgamon.core.areas.parts import DEFORMED, UNLEARNT, Part
from dgamon.core.areas.shapes import levels_at, usual_levels
from dgamon.core.areas.window import POINTS_PER_WIDTH
from dgamon.core.naming.tracks import Track
from dgamon.core.runs import Floats

EXCLUDED = 9.0  # a gas that adds more to the cost is not there: three standard deviations
PLACES = np.array([-2.5, -1.8, -0.9, 0, 0.9, 1.8, 2.5])  # standard deviations from where a gas is expected
LIKELY = slice(1, -1)  # of those
SPIKE = 0.15
# Offsets and widths of foreign peaks, both in the widths of a gas
FOREIGN_OFFSETS, FOREIGN_WIDTHS = np.transpose(
    [
        (offset, width)
        for width in (SPIKE, 0.35, 1.0, 2.2, 4.0)
        for offset in np.arange(-1.75, 1.76, min(max(0.4 * width, 0.125), 0.5))
    ]
)


class Candidate(NamedTuple):
    part: Part
    gain: float  # by which it is expected to lower the cost


class Search(NamedTuple):
    best: Candidate
    floor_height: float  # more of the gas would have shown, wherever it is likely to elute


def search_gas(fit: Fit, track: Track, limit_height: float) -> Search:
    """Tries the gas at each of several times and heights. Under a power law, a flank hides a trace."""
    window, exponent = fit.window, fit.model.exponent
    apexes_s = track.retention_s + PLACES * max(track.doubt * track.retention_s, 0.08 * track.width_s)
    near = window.between(apexes_s[0] - 2 * track.width_s, apexes_s[-1] + 4 * track.width_s)
    shapes = levels_at(usual_levels(track), (window.times_s[near] - apexes_s[:, None]) / track.width_s)
    others = np.maximum(track.sign * fit.signal[near], 0)
    tallest = max(40 * limit_height, 2 * (shapes * others).max(initial=0))
    heights = np.exp(np.linspace(math.log(0.5 * limit_height), math.log(tallest), 12))
    gas = np.multiply.outer(heights ** (1 / exponent), shapes ** (1 / exponent))
    added = track.sign * ((gas + others ** (1 / exponent)) ** exponent - others)
    tried = fit.tries(near, added.reshape(len(heights) * len(PLACES), len(others)))
    squares, matches = (each.reshape(len(heights), -1) for each in tried)

    shares = np.clip(matches / squares, 0.6, 1.6)  # between two heights, the cost is nearly a parabola
    gains = 2 * shares * matches - shares**2 * squares - PLACES**2
    rung, place = np.unravel_index(gains.argmax(), gains.shape)
    height, gain = float(heights[rung] * shares[rung, place]), float(gains.max())
    costs = (squares - 2 * matches + PLACES**2)[:, LIKELY].min(axis=1) + max(gain, 0.0)
    last = max(np.flatnonzero(costs < EXCLUDED).tolist(), default=rung)
    deviations = np.sqrt(np.maximum(costs[last : last + 2], 0))
    floor_height = float(np.interp(math.sqrt(EXCLUDED), deviations, heights[last : last + 2]))
    part = parts.usual(track, None, track.sign * height, float(apexes_s[place]))
    return Search(Candidate(part, gain), max(floor_height, height * (gain > EXCLUDED)))


def strains(fit: Fit) -> Floats:
    """Around each point, the cost of the residuals, and of the shapes and the ground that had to give way."""
    window = fit.window
    costs = np.convolve(fit.residuals**2, np.ones(2 * POINTS_PER_WIDTH))[POINTS_PER_WIDTH:][
        : len(fit.residuals)
    ]
    for part in fit.parts:
        costs += part.strain * np.exp(-0.5 * ((window.times_s - part.apex_s) / part.unit_s) ** 2)
    bent = 3 * (fit.bends / fit.model.bend_doubts) ** 2  # a broad peak bends three knots
    return np.asarray(costs + np.interp(window.times_s, window.ground.bend_times_s, bent))


def search_foreign(fit: Fit, nearest: Track, point: int) -> Candidate:
    """The best of several widths, around this point of the window."""
    window = fit.window
    time_s, usual_s = window.times_s[point], window.widths_s[point]
    apexes_s, widths_s = time_s + FOREIGN_OFFSETS * usual_s, FOREIGN_WIDTHS * usual_s
    near = window.between(time_s - 8 * usual_s, time_s + 12 * usual_s)
    offsets = (window.times_s[near] - apexes_s[:, None]) / widths_s[:, None]
    added = levels_at(usual_levels(nearest), offsets)
    squares, matches = fit.tries(near, added)
    allowed = ((matches * nearest.sign > 0) | (FOREIGN_WIDTHS == SPIKE)) & (added.max(axis=1) > 0.5)
    for part in fit.parts:
        if part.leeway in (DEFORMED, UNLEARNT):  # its top may have any shape
            allowed &= abs(apexes_s - part.apex_s) > part.unit_s
    # One that the other peaks can nearly stand in for would come out taller than the signal.
    rises = np.interp(apexes_s, window.times_s, abs(window.levels - fit.baseline))
    most = 0.7 * np.maximum(rises, abs(fit.residuals * fit.errors)[near].max())
    heights = np.clip(matches / squares, -most, most)
    gains = allowed * (2 * heights * matches - heights**2 * squares)
    best = gains.argmax()
    height = float(heights[best]) or window.noise
    return Candidate(parts.foreign(nearest, None, height, apexes_s[best], widths_s[best]), float(gains[best]))
