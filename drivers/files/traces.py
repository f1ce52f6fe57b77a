"""Trace files: which of them make a run, and their times and signal."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from dgamon.core.errors import InputError
from dgamon.core.runs import Channel, Floats, Run
from dgamon.drivers.files import netcdf
from dgamon.drivers.files.andi import read_andi
from dgamon.drivers.files.cells import is_number, plain
from dgamon.drivers.files.delimited import text_sheets
from dgamon.drivers.files.grid import find_grid
from dgamon.drivers.files.makers import Section, counted_channels, sections_of
from dgamon.drivers.files.numbers import read_numbers
from dgamon.drivers.files.sampling import even_channel
from dgamon.drivers.files.text import decode, read_bytes
from dgamon.drivers.frames import MAX_CHANNELS

_CLEAN = re.compile(rb"time_s,signal\r?\n(?=[\d.-]+,)")
_TIME = re.compile(r"(retention|ret|r|elapsed)?[ ._-]*(time|t|rt|x|zeit|时间|)\b(.*)")
_SIGNAL = re.compile(r"(signal|y|intensity|response|value|counts?|detector|voltage|fid|tcd|信号)\b")
_SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 0.001),
}
RUN_PER_PEAK = 0.5, 25.0  # a run's length over its last peak's time; under 60 wide, so only one unit fits

type UnitHint = str | float | None  # a unit, or else the time in seconds of the method's last peak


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


def read_run(paths: Sequence[Path], unit: UnitHint = None) -> Run:
    return Run(tuple(channel for path in paths for channel in read_channels(path, unit)), time_of(paths[0]))


def read_channels(path: Path, unit: UnitHint = None) -> list[Channel]:
    """A lone channel is named by its file's name. `unit` is for times that state none."""
    found = _samples(path, unit)
    if len(found) > MAX_CHANNELS:
        raise InputError(t"{path}: over the limit of {MAX_CHANNELS} channels")
    names = [name for name, _, _ in found] if len(found) > 1 else [channel_of(path)]
    if len(set(names)) < len(names):
        raise InputError(t"{path}: two channels have one name; save each run in a file of its own")
    return [even_channel(path, name, *each[1:]) for name, each in zip(names, found, strict=True)]


def _samples(path: Path, unit: UnitHint) -> list[tuple[str, Floats, Floats]]:
    data = read_bytes(path)
    if data.startswith(netcdf.SIGNATURES):
        times, signal, stated = read_andi(path, data)
        # The standard's unit is the second.
        units_s = [_SECONDS_IN[word] for word in _words(stated or "s").split() if word in _SECONDS_IN]
        return [("", times * (units_s[0] if units_s else _unit_s(path, times, unit)), signal)]
    if _CLEAN.match(data):
        with suppress(ValueError):  # the general reader below names the line
            # numpy reads a named file faster, but a pipe can be read only once.
            source = path if path.suffix == ".csv" and path.is_file() else io.BytesIO(data)
            table = np.loadtxt(source, delimiter=",", skiprows=1, ndmin=2, comments=None)
            if table.shape[1] == 2 and np.isfinite(table).all():
                return [("", table[:, 0], table[:, 1])]
    text = re.sub(r"\r{1,2}\n|\r", "\n", decode(path, data))
    return counted_channels(path, text) or [
        (section.channel, *_columns(path, section, unit)) for section in sections_of(text)
    ]


def _unit_s(path: Path, times: Floats, unit: UnitHint) -> float:
    if isinstance(unit, str):
        return _SECONDS_IN[unit]
    for unit_s in 1.0, 60.0, 0.001:
        if unit and len(times) and RUN_PER_PEAK[0] <= times.max() * unit_s / unit < RUN_PER_PEAK[1]:
            return unit_s
    raise InputError(
        t"{path}: are its times in seconds or minutes? Head the columns `time_s,signal` or"
        t" `time_min,signal`, or give `dgamon peaks` the option --time-unit"
    )


def _words(cell: str) -> str:
    return re.sub(r"[\W_]+", " ", plain(cell).lower()).strip()


def _time_unit(cell: str) -> str | None:
    """Empty if the cell heads a time column and names no unit; None if it heads none."""
    if not (match := _TIME.fullmatch(_words(cell))):
        return None
    unit = match[3].strip().removeprefix("in ")
    return unit if unit in _SECONDS_IN or (match[2] and not unit) else None


def _columns(path: Path, section: Section, hint: UnitHint) -> tuple[Floats, Floats]:
    text = section.text

    def is_header(cells: list[str]) -> bool:
        names = [cell for cell in cells if cell and not is_number(cell)]
        return len(names) >= 2 and any(_time_unit(name) is not None for name in names)

    def is_pair(cells: list[str]) -> bool:
        return len(cells) == 2 and all(map(is_number, cells))

    marked, spaced = text_sheets(str(path), text)
    grid = find_grid(marked, is_header) or find_grid(spaced, is_header)
    if grid is None:
        grid = find_grid(marked + spaced, is_pair, headerless=True)
        if grid is None or text.lstrip()[:1] not in '0123456789-+."':
            raise InputError(t"{path}: found no time and signal columns; the header should be time_s,signal")
        time_column, signal_column, unit_s = 0, 1, None
    else:
        units = [_time_unit(cell) for cell in grid.header]
        time_column = next(i for i, each in enumerate(units) if each is not None)
        unit_s = _SECONDS_IN.get(_words(grid.unit(time_column))) or _SECONDS_IN.get(units[time_column] or "")
        others = [i for i, cell in enumerate(grid.header) if cell and i != time_column]
        signals = [i for i in others if _SIGNAL.match(_words(grid.header[i]))] or others
        if len(signals) > 1:
            names = ", ".join(grid.header[i] for i in signals)
            raise InputError(t"{path}: cannot tell which of {names} is the signal; head one column `signal`")
        signal_column = signals[0]
    values = read_numbers(grid, [time_column, signal_column]).values
    times, signal = (
        np.array([values[cell] for cell in grid.columns[index]], float)
        for index in (time_column, signal_column)
    )
    if np.isnan(times).any():
        raise grid.error(int(np.isnan(times).argmax()), t"the time is missing")
    return times * (unit_s or section.unit_s or _unit_s(path, times, hint)), signal * section.factor
