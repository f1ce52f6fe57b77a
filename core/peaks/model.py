"""The signal that a set of peaks gives, and how it changes with each of their parameters.

A peak's parameters are the log of its height, the time of its top, the log of its width, and its shape.
The shape tells how steeply the log of its level falls at each knot, again as a log. That steepness grows
evenly on a Gaussian, and is constant on an exponential tail. So a few numbers hold any shape with one top.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dgamon.core.peaks.jit import kernel
from dgamon.core.runs import Floats

HEIGHT, APEX, WIDTH, SHAPE = range(4)
FIRST, STEP = -3.0, 0.025  # the rows of the table of falls, in widths from the top


@kernel
def linearise(
    times_s: Floats, peaks: Floats, signs: Floats, falls: Floats, exponent: float, least: float
) -> tuple[Floats, Floats]:
    """The signal, and its slopes by peak and parameter. The detector's law acts on the sum of the gas.

    `falls` has a column for each knot. A peak is left out where its level is under `least`.
    """
    count, size = peaks.shape
    slopes, sums = np.zeros((count, size, len(times_s))), np.zeros((2, len(times_s)))
    spans, steepness = np.zeros((count, 2), np.int64), np.exp(peaks[:, SHAPE:])
    for p in range(count):
        width_s, lowest = math.exp(peaks[p, WIDTH]), math.log(least) - peaks[p, HEIGHT]
        for i, time_s in enumerate(times_s):
            offset = (time_s - peaks[p, APEX]) / width_s
            place = (offset - FIRST) / STEP
            if not 0 <= place < len(falls) - 1:
                continue
            row, fall, rise = int(place), 0.0, 0.0
            for k in range(size - SHAPE):
                fall += steepness[p, k] * falls[row, k]
                rise += steepness[p, k] * (falls[row + 1, k] - falls[row, k])
            fall += (place - row) * rise
            if fall < lowest:
                if offset > 0:
                    break
                continue
            gas = math.exp((peaks[p, HEIGHT] + fall) / exponent)
            sums[int(signs[p] < 0), i] += gas
            spans[p, 0], spans[p, 1] = spans[p, 0] if spans[p, 1] else i, i + 1
            slopes[p, HEIGHT, i] = gas
            slopes[p, APEX, i], slopes[p, WIDTH, i] = (
                -gas * rise / STEP / width_s,
                -gas * rise / STEP * offset,
            )
            for k in range(size - SHAPE):
                step = falls[row + 1, k] - falls[row, k]
                slopes[p, SHAPE + k, i] = gas * steepness[p, k] * (falls[row, k] + (place - row) * step)
    signal = np.empty(len(times_s))
    for i in range(len(times_s)):
        up, down = sums[0, i] ** exponent, sums[1, i] ** exponent
        signal[i] = up - down
        sums[0, i], sums[1, i] = up / max(sums[0, i], 1e-300), -down / max(sums[1, i], 1e-300)
    for p in range(count):
        for k in range(size):
            for i in range(spans[p, 0], spans[p, 1]):
                slopes[p, k, i] *= sums[int(signs[p] < 0), i]
    return signal, slopes


@kernel
def shown_slopes(
    slopes: Floats, modes: Floats, errors: Floats, least: float
) -> tuple[Floats, NDArray[np.intp]]:
    """The slopes along each peak's modes, in errors, and their numbers.

    A mode of the shape is left out if the sum of its squares is under `least`.
    """
    count, size, points = slopes.shape
    rows, numbers, kept = np.empty((count * size, points)), np.empty(count * size, np.intp), 0
    for p in range(count):
        first, last = 0, points
        while first < last and slopes[p, HEIGHT, first] == 0:
            first += 1
        while first < last and slopes[p, HEIGHT, last - 1] == 0:
            last -= 1
        for mode in range(size):
            row, square = rows[kept], 0.0
            row[:] = 0
            for k in range(size):
                if modes[p, k, mode]:
                    for i in range(first, last):
                        row[i] += modes[p, k, mode] * slopes[p, k, i]
            for i in range(first, last):
                row[i] /= errors[i]
                square += row[i] ** 2
            if square > least or mode < SHAPE:
                numbers[kept], kept = p * size + mode, kept + 1
    return rows[:kept], numbers[:kept]
