"""Trace files: a time column and a signal column, put on an even time grid."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from dgamon.core.errors import InputError
from dgamon.core.runs import MAX_SAMPLES, Channel, Floats, Run
from dgamon.drivers.files.cells import is_number, plain
from dgamon.drivers.files.delimited import text_sheets
from dgamon.drivers.files.grid import find_grid
from dgamon.drivers.files.numbers import read_numbers
from dgamon.drivers.files.text import decode, read_bytes

_CLEAN = re.compile(rb"time_s,signal\r?\n(?=[\d.-]+,)")
_TIME = re.compile(r"(retention|ret|r|elapsed)?[ ._-]*(time|t|rt|zeit|时间|)\b(.*)")
_SIGNAL = re.compile(r"(signal|intensity|response|value|counts?|detector|voltage|fid|tcd|信号)\b")
_SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 0.001),
}


def time_of(path: Path) -> datetime | None:
    """The leading YYYYMMDDhhmmss of a file's name, as UTC."""
    if stamp := re.match(r"\d{14}", path.name):
        with suppress(ValueError):
            return datetime.strptime(stamp[0], "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    return None


def channel_of(path: Path) -> str:
    """`20260101080000_A.csv` is channel A."""
    match = re.fullmatch(r".+_([A-Za-z][A-Za-z0-9]{0,7})", path.stem)
    return match[1] if match else ""


def group_runs(paths: Sequence[Path], channels: Sequence[str] | None = None) -> list[list[Path]]:
    """Files in time order, those that are channels of one run together. Undated files come last.

    Given the `channels` that are wanted, files with one time that lack them are separate runs.
    """
    groups: dict[object, list[Path]] = {}
    for path in dict.fromkeys(paths):
        channel = channel_of(path)
        groups.setdefault((path.parent, path.stem.removesuffix(channel)) if channel else path, []).append(
            path
        )
    runs = []
    for group in groups.values():
        names = {channel_of(path) for path in group}
        wanted = names.issuperset(channels) if channels else time_of(group[0]) is not None
        runs += [sorted(group)] if wanted and len(names) == len(group) else [[path] for path in group]
    return sorted(runs, key=lambda run: time_of(run[0]) or datetime.max.replace(tzinfo=UTC))


def read_run(paths: Sequence[Path]) -> Run:
    return Run(tuple(map(read_trace, paths)), time_of(paths[0]))


def read_trace(path: Path) -> Channel:
    data = read_bytes(path)
    if data.startswith((b"CDF\x01", b"CDF\x02")):
        from dgamon.drivers.files.andi import read_andi  # brings scipy

        return _even(path, *read_andi(path, data))
    if _CLEAN.match(data):
        with suppress(ValueError):  # the general reader below names the line
            # numpy reads a named file faster, but a pipe can be read only once.
            source = path if path.suffix == ".csv" and path.is_file() else io.BytesIO(data)
            table = np.loadtxt(source, delimiter=",", skiprows=1, ndmin=2, comments=None)
            if table.shape[1] == 2 and np.isfinite(table).all():
                return _even(path, table[:, 0], table[:, 1])
    return _even(path, *_columns(path, decode(path, data)))


def _words(cell: str) -> str:
    return re.sub(r"[\W_]+", " ", plain(cell).lower()).strip()


def _seconds_per_unit(cell: str) -> float | None:
    """None unless the cell heads a time column. A bare `time` is in seconds."""
    match = _TIME.fullmatch(_words(cell))
    if not match:
        return None
    unit = match[3].strip().removeprefix("in ")
    return _SECONDS_IN.get(unit) if unit else 1.0 if match[2] else None


def _columns(path: Path, text: str) -> tuple[Floats, Floats]:
    def is_header(cells: list[str]) -> bool:
        names = [cell for cell in cells if cell and not is_number(cell)]
        return len(names) >= 2 and any(map(_seconds_per_unit, names))

    def is_pair(cells: list[str]) -> bool:
        return len(cells) == 2 and all(map(is_number, cells))

    marked, spaced = text_sheets(str(path), text)
    grid = find_grid(marked, is_header) or find_grid(spaced, is_header)
    if grid is None:
        grid = find_grid(marked + spaced, is_pair, headerless=True)
        if grid is None or text.lstrip()[:1] not in '0123456789-+."':
            raise InputError(f"{path}: found no time and signal columns; the header should be time_s,signal")
        time_column, signal_column, scale = 0, 1, 1.0
    else:
        time_column, scale = next(
            (i, s) for i, cell in enumerate(grid.header) if (s := _seconds_per_unit(cell))
        )
        scale = _SECONDS_IN.get(_words(grid.unit(time_column)), scale)
        others = [i for i, cell in enumerate(grid.header) if cell and i != time_column]
        signals = [i for i in others if _SIGNAL.match(_words(grid.header[i]))] or others
        if len(signals) > 1:
            names = ", ".join(grid.header[i] for i in signals)
            raise InputError(f"{path}: cannot tell which of {names} is the signal; head one column `signal`")
        signal_column = signals[0]
    values = read_numbers(grid, [time_column, signal_column]).values
    times, signal = (
        np.array([values[cell] for cell in grid.columns[index]], float)
        for index in (time_column, signal_column)
    )
    if np.isnan(times).any():
        raise grid.error(int(np.isnan(times).argmax()), "the time is missing")
    return times * scale, signal


def _even(path: Path, times_s: Floats, signal: Floats) -> Channel:
    if np.isfinite(signal).sum() < 2:
        raise InputError(f"{path}: a trace needs at least two samples")
    if not (np.diff(times_s) > 0).all():
        times_s, signal = _in_order(path, times_s, signal)
    steps_s, span_s = np.diff(times_s), times_s[-1] - times_s[0]
    typical_s = float(np.partition(steps_s, len(steps_s) // 2)[len(steps_s) // 2])
    # Times are rounded in files, so the mean of the ordinary steps is truer than any one of them.
    step_s = float(steps_s[steps_s < 1.7 * typical_s].mean())
    if span_s >= MAX_SAMPLES * step_s:
        raise InputError(f"{path}: {span_s:g} s at steps of {step_s:g} s is over {MAX_SAMPLES:,} samples")
    slots = np.concatenate([[0], np.cumsum(np.maximum(1, np.rint(steps_s / step_s)))]).astype(np.intp)
    step_s = span_s / slots[-1]
    few_holes = (steps_s > 1.7 * typical_s).sum() <= max(2, 0.1 * len(steps_s))  # more is a change of rate
    if few_holes and np.abs(times_s - times_s[0] - slots * step_s).max() < 0.2 * step_s:
        even = np.full(slots[-1] + 1, np.nan)
        even[slots] = signal
    else:
        even, step_s = _resampled(times_s, signal, typical_s)
    return Channel(channel_of(path), float(f"{1 / step_s:.9g}"), even, float(times_s[0]))


def _in_order(path: Path, times_s: Floats, signal: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(times_s, kind="stable")
    times_s, signal = times_s[order], signal[order]
    again = np.diff(times_s) == 0
    if (clash := again & (np.abs(np.diff(signal)) > 0)).any():
        raise InputError(
            f"{path}: two samples at {times_s[clash.argmax()]:g} s; save the times with more decimals"
        )
    if again.all():
        raise InputError(f"{path}: a trace needs at least two samples")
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
