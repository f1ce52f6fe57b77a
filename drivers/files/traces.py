"""Trace files: which of them make a run, and their times and signal."""

import os
import re
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from msgspec import structs

from dgamon.core.errors import InputError
from dgamon.core.runs import MAX_SAMPLES, Channel, Floats, Run
from dgamon.drivers.files import netcdf
from dgamon.drivers.files.andi import read_andi
from dgamon.drivers.files.makers import counted_channels, sections_of
from dgamon.drivers.files.pieces import Piece, count_lines, read_blocks, read_pieces
from dgamon.drivers.files.plain_rows import plain_rows
from dgamon.drivers.files.sampling import check_length, even_channel
from dgamon.drivers.files.text import MAX_FILE_BYTES
from dgamon.drivers.files.time_units import SECONDS_IN, UnitHint, hinted_unit_s
from dgamon.drivers.frames import MAX_CHANNELS

if TYPE_CHECKING:
    from dgamon.drivers.files.trace_tables import TraceTable

_OUR_HEADER = "time_s,signal\n"
_SAMPLES_PER_LINE = 0.8  # at least, in a long file: its other lines are headers and tables of results

type _Samples = tuple[str, Floats, Floats]  # a channel's name, times in seconds and signal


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
    return run_of(paths, read_files(paths, unit))


def run_of(paths: Sequence[Path], channels: Sequence[list[Channel]]) -> Run:
    return Run(tuple(chain(*channels)), time_of(paths[0]))


def read_files(paths: Sequence[Path], unit: UnitHint = None) -> list[list[Channel]]:
    """The channels in each file of one run."""
    found: list[list[Channel]] = []
    for path in paths:
        found.append(read_channels(path, unit, sum(len(channel.signal) for channel in chain(*found))))
    return found


def read_channels(path: Path, unit: UnitHint = None, samples_before: int = 0) -> list[Channel]:
    """A lone channel is named by its file's name. `unit` is for times that state none."""
    channels: list[Channel] = []
    try:
        with path.open("rb") as file:
            for samples in _samples(path, file, unit):
                if len(channels) == MAX_CHANNELS:
                    raise InputError(t"{path}: the file is over the limit of {MAX_CHANNELS} channels")
                channels.append(even_channel(path, *samples))
                check_length(path, samples_before + sum(len(channel.signal) for channel in channels))
    except OSError as error:
        raise InputError(t"{path}: {error.strerror:@system}") from error
    if len({channel.name for channel in channels}) < len(channels):
        raise InputError(t"{path}: two channels have one name; save each run in a file of its own")
    return channels if len(channels) > 1 else [structs.replace(channels[0], name=channel_of(path))]


def _samples(path: Path, file: BufferedReader, hint: UnitHint) -> Iterator[_Samples]:
    if file.peek().startswith(netcdf.SIGNATURES):
        times, signal, stated = read_andi(path, b"".join(read_blocks(path, file, MAX_FILE_BYTES + 1)))
        # The standard's unit is the second.
        units_s = [
            SECONDS_IN[word] for word in re.findall("[a-z]+", stated.lower() or "s") if word in SECONDS_IN
        ]
        times *= units_s[0] if units_s else hinted_unit_s(path, times, hint)
        yield "", times, signal
        return
    if os.fstat(file.fileno()).st_size > 2 * MAX_SAMPLES:  # a count refuses it sooner than reading would
        check_length(path, _SAMPLES_PER_LINE * count_lines(path))
    later = read_pieces(path, file)
    first = next(later)
    if first.text.startswith(_OUR_HEADER) and (rows := _our_rows(first.text[len(_OUR_HEADER) :])) is not None:
        yield "", *_gathered(path, chain([rows], _rows_of_ours(path, first, later)))
    elif counted := counted_channels(path, first, later):
        yield from counted
    else:
        yield from _tables(path, first, later, hint)


def _our_rows(text: str) -> Floats | None:
    return plain_rows(text, ",", 2, ".")


def _rows_of_ours(path: Path, first: Piece, later: Iterator[Piece]) -> Iterator[Floats]:
    """The later pieces of a file in our own layout. The general reader takes over where one is not plain."""
    for piece in later:
        if (rows := _our_rows(piece.text)) is None:
            yield from islice(_table(path, first).rows(chain([piece], later)), 1, None)
        else:
            yield rows


def _table(path: Path, first: Piece) -> TraceTable:
    from dgamon.drivers.files.trace_tables import TraceTable  # slow to import, and our layout needs none

    return TraceTable(path, first)


def _tables(path: Path, first: Piece, later: Iterator[Piece], hint: UnitHint) -> Iterator[_Samples]:
    for section in sections_of(first, later):
        table = _table(path, section.first)
        times, signal = _gathered(path, table.rows(section.later))
        times *= table.unit_s or section.unit_s or hinted_unit_s(path, times, hint)
        signal *= section.factor
        yield section.channel, times, signal


def _gathered(path: Path, tables: Iterator[Floats]) -> tuple[Floats, Floats]:
    """The two columns. These arrays grow in place, where numpy's would be copied."""
    times, signal = array("d"), array("d")
    for table in tables:
        check_length(path, len(times) + len(table))
        times.frombytes(table[:, 0].tobytes())
        signal.frombytes(table[:, 1].tobytes())
    return np.frombuffer(times), np.frombuffer(signal)
