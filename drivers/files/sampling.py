"""Samples at any times, put on an even time grid. Arrays are reused, since each may take 32 MB."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dgamon.core.errors import InputError
from dgamon.core.runs import MAX_SAMPLES, Channel, Floats


def check_length(path: Path, samples: float) -> None:
    if samples > MAX_SAMPLES:
        raise InputError(t"{path}: the run is over the limit of {MAX_SAMPLES:,} samples")


def even_channel(path: Path, name: str, times_s: Floats, signal: Floats) -> Channel:
    """It may overwrite the arrays that it is given."""
    if np.count_nonzero(np.isfinite(signal)) < 2:
        raise InputError(t"{path}: a trace needs at least two samples")
    if not (times_s[1:] > times_s[:-1]).all():
        times_s, signal = _in_order(path, times_s, signal)
    span_s, (typical_s, step_s, few_holes) = float(times_s[-1] - times_s[0]), _steps(times_s)
    _check_span(path, span_s, step_s)
    if few_holes and (slots := _slots(times_s, step_s)) is not None:
        even, step_s = signal, span_s / float(slots[-1])
        if slots[-1] >= len(signal):
            even = np.full(int(slots[-1]) + 1, np.nan)
            even[slots.astype(np.intp)] = signal
    else:
        _check_span(path, span_s, step_s := typical_s)
        even = _resampled(times_s, signal, step_s)
    return Channel(name, float(f"{1 / step_s:.9g}"), even, float(times_s[0]))


def _check_span(path: Path, span_s: float, step_s: float) -> None:
    if not span_s < MAX_SAMPLES * step_s:
        raise InputError(t"{path}: {span_s:g} s at steps of {step_s:g} s is over {MAX_SAMPLES:,} samples")


def _steps(times_s: Floats) -> tuple[float, float, bool]:
    """The median step, the mean of the ordinary ones, and whether the others are few."""
    steps_s = times_s[1:] - times_s[:-1]
    steps_s.partition(len(steps_s) // 2)
    typical_s = float(steps_s[len(steps_s) // 2])
    # Times are rounded in files, so the mean of the ordinary steps is truer than any one of them.
    holes_s = steps_s[steps_s >= 1.7 * typical_s]
    steps_s[steps_s >= 1.7 * typical_s] = 0
    mean_s = float(steps_s.sum()) / max(1, len(steps_s) - len(holes_s))
    return typical_s, mean_s, len(holes_s) <= max(2, 0.1 * len(steps_s))  # more is a change of rate


def _slots(times_s: Floats, step_s: float) -> Floats | None:
    """Each sample's place on an even grid; None if they fit no such grid."""
    slots = np.zeros(len(times_s))
    np.subtract(times_s[1:], times_s[:-1], out=slots[1:])
    slots /= step_s
    np.maximum(np.rint(slots, out=slots)[1:], 1, out=slots[1:])
    slots.cumsum(out=slots)
    step_s = (times_s[-1] - times_s[0]) / slots[-1]
    misses_s = slots * step_s
    misses_s += times_s[0]
    misses_s -= times_s
    return slots if max(misses_s.max(), -misses_s.min()) < 0.2 * step_s else None


def _in_order(path: Path, times_s: Floats, signal: Floats) -> tuple[Floats, Floats]:
    if (times_s[1:] < times_s[:-1]).any():
        signal[:] = signal[np.argsort(times_s, kind="stable")]
        times_s.sort()
    again = times_s[1:] == times_s[:-1]
    if (clash := again & ((signal[1:] < signal[:-1]) | (signal[1:] > signal[:-1]))).any():
        raise InputError(
            t"{path}: there are two samples at {times_s[clash.argmax()]:g} s;"
            t" save the times with more decimals"
        )
    if again.all():
        raise InputError(t"{path}: a trace needs at least two samples")
    keep = np.concatenate([[True], ~again])
    count = np.count_nonzero(keep)
    times_s[:count] = times_s[keep]
    signal[:count] = signal[keep]
    return times_s[:count], signal[:count]


def _resampled(times_s: Floats, signal: Floats, step_s: float) -> Floats:
    holes = _holes(times_s, step_s)
    grid_s = np.arange(int((times_s[-1] - times_s[0]) / step_s) + 1, dtype=np.float64)
    grid_s *= step_s
    grid_s += times_s[0]
    even = np.interp(grid_s, times_s, signal)
    edges = np.zeros(len(even) + 1, np.int8)
    edges[np.searchsorted(grid_s, times_s[holes], "right")] += 1
    edges[np.searchsorted(grid_s, times_s[holes + 1], "right")] -= 1
    even[edges[:-1].cumsum(dtype=np.int8) > 0] = np.nan
    return even


def _holes(times_s: Floats, step_s: float) -> NDArray[np.intp]:
    """The samples after which a step is far longer than its neighbours. A change of rate is no hole."""
    steps_s = np.pad(np.diff(times_s), 1, constant_values=step_s)
    long = np.flatnonzero(steps_s[1:-1] > 4 * step_s)
    return long[steps_s[long + 1] > 4 * np.maximum(steps_s[long], steps_s[long + 2])]
