"""Samples at any times, put on an even time grid."""

from pathlib import Path

import numpy as np

from dgamon.core.errors import InputError
from dgamon.core.runs import MAX_SAMPLES, Channel, Floats


def even_channel(path: Path, name: str, times_s: Floats, signal: Floats) -> Channel:
    if np.isfinite(signal).sum() < 2:
        raise InputError(t"{path}: a trace needs at least two samples")
    if not (np.diff(times_s) > 0).all():
        times_s, signal = _in_order(path, times_s, signal)
    steps_s, span_s = np.diff(times_s), times_s[-1] - times_s[0]
    typical_s = float(np.partition(steps_s, len(steps_s) // 2)[len(steps_s) // 2])
    # Times are rounded in files, so the mean of the ordinary steps is truer than any one of them.
    step_s = float(steps_s[steps_s < 1.7 * typical_s].mean())
    if span_s >= MAX_SAMPLES * step_s:
        raise InputError(t"{path}: {span_s:g} s at steps of {step_s:g} s is over {MAX_SAMPLES:,} samples")
    slots = np.concatenate([[0], np.cumsum(np.maximum(1, np.rint(steps_s / step_s)))]).astype(np.intp)
    step_s = span_s / slots[-1]
    few_holes = (steps_s > 1.7 * typical_s).sum() <= max(2, 0.1 * len(steps_s))  # more is a change of rate
    if few_holes and np.abs(times_s - times_s[0] - slots * step_s).max() < 0.2 * step_s:
        even = np.full(slots[-1] + 1, np.nan)
        even[slots] = signal
    else:
        even, step_s = _resampled(times_s, signal, typical_s)
    return Channel(name, float(f"{1 / step_s:.9g}"), even, float(times_s[0]))


def _in_order(path: Path, times_s: Floats, signal: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(times_s, kind="stable")
    times_s, signal = times_s[order], signal[order]
    again = np.diff(times_s) == 0
    if (clash := again & (np.abs(np.diff(signal)) > 0)).any():
        raise InputError(
            t"{path}: two samples at {times_s[clash.argmax()]:g} s; save the times with more decimals"
        )
    if again.all():
        raise InputError(t"{path}: a trace needs at least two samples")
    keep = np.concatenate([[True], ~again])
    return times_s[keep], signal[keep]


def _resampled(times_s: Floats, signal: Floats, step_s: float) -> tuple[Floats, float]:
    grid_s = times_s[0] + step_s * np.arange(int((times_s[-1] - times_s[0]) / step_s) + 1)
    even = np.interp(grid_s, times_s, signal)
    # A hole is a step far longer than its neighbours; a change of rate is not one.
    steps_s = np.pad(np.diff(times_s), 1, constant_values=step_s)
    holes = steps_s[1:-1] > 4 * np.maximum(step_s, np.maximum(steps_s[:-2], steps_s[2:]))
    even[holes[np.clip(np.searchsorted(times_s, grid_s) - 1, 0, len(holes) - 1)]] = np.nan
    return even, step_s
