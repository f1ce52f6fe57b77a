"""Samples at any times, put on an even time grid. Arrays are reused, since each may take 32 MB."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dgamon.core.errors import InputError
from dgamon.core.runs import MAX_SAMPLES, Channel, Floats

_BATCH = 2**18  # samples that are worked on at once


def check_length(path: Path, samples: float) -> None:
    if samples > MAX_SAMPLES:
        raise InputError(t"{path}: the run is over the limit of {MAX_SAMPLES:,} samples")


def even_channel(path: Path, name: str, times_s: Floats, signal: Floats) -> Channel:
    """It may overwrite the arrays that it is given."""
    if np.count_nonzero(np.isfinite(signal)) < 2:
        raise InputError(t"{path}: a trace needs at least two samples")
    if not (times_s[1:] > times_s[:-1]).all():
        times_s, signal = _in_order(path, times_s, signal)
    span_s = float(times_s[-1] - times_s[0])
    if _fit(times_s, np.arange(len(times_s), dtype=np.int32)):
        even, step_s = signal, span_s / (len(signal) - 1)
    else:
        even, step_s = _evened(path, times_s, signal, span_s)
    return Channel(name, float(f"{1 / step_s:.9g}"), even, float(times_s[0]))


def _fit(times_s: Floats, slots: NDArray[np.number]) -> bool:
    """Whether the samples lie at these places of an even grid."""
    step_s = (times_s[-1] - times_s[0]) / slots[-1]
    for first in range(0, len(slots), _BATCH):
        misses_s = slots[first : first + _BATCH] * step_s + times_s[0] - times_s[first : first + _BATCH]
        if not np.abs(misses_s).max() < 0.2 * step_s:
            return False
    return True


def _evened(path: Path, times_s: Floats, signal: Floats, span_s: float) -> tuple[Floats, float]:
    """The signal with its holes in place, or else resampled; and its step."""
    typical_s, step_s, few_holes = _steps(times_s)
    _check_span(path, span_s, step_s)
    if few_holes and (even := _with_holes(times_s, signal, step_s)) is not None:
        return even, span_s / (len(even) - 1)
    _check_span(path, span_s, typical_s)
    return _resampled(times_s, signal, typical_s), typical_s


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


def _with_holes(times_s: Floats, signal: Floats, step_s: float) -> Floats | None:
    """None if the samples fit no even grid."""
    slots = np.zeros(len(times_s))
    np.subtract(times_s[1:], times_s[:-1], out=slots[1:])
    slots /= step_s
    np.maximum(np.rint(slots, out=slots)[1:], 1, out=slots[1:])
    if not _fit(times_s, slots.cumsum(out=slots)):
        return None
    even = np.full(int(slots[-1]) + 1, np.nan)
    for first in range(0, len(slots), _BATCH):
        even[slots[first : first + _BATCH].astype(np.intp)] = signal[first : first + _BATCH]
    return even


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
    holes, even = _holes(times_s, step_s), np.empty(int((times_s[-1] - times_s[0]) / step_s) + 1)
    for first in range(0, len(even), _BATCH):
        grid_s = times_s[0] + step_s * np.arange(first, min(first + _BATCH, len(even)))
        is_lost = np.isin(np.searchsorted(times_s, grid_s) - 1, holes)
        even[first : first + _BATCH] = np.where(is_lost, np.nan, np.interp(grid_s, times_s, signal))
    return even


def _holes(times_s: Floats, step_s: float) -> NDArray[np.intp]:
    """The samples after which a step is far longer than its neighbours. A change of rate is no hole."""
    steps_s = np.full(len(times_s) + 1, step_s)
    np.subtract(times_s[1:], times_s[:-1], out=steps_s[1:-1])
    long = np.flatnonzero(steps_s[1:-1] > 4 * step_s)
    return long.compress(steps_s[long + 1] > 4 * np.maximum(steps_s[long], steps_s[long + 2]))
