"""Tables of gas concentrations, from CSV or a workbook: histories, laboratory results and our own exports."""

import gc
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import tzinfo
from functools import cache
from itertools import chain, compress, repeat
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES, MAX_PPM
from dgamon.core.messages import Plain, tr
from dgamon.core.messages.readings import Readings
from dgamon.core.results import Quality
from dgamon.core.runs import Health
from dgamon.drivers.files import exports, words
from dgamon.drivers.files.cells import from_text
from dgamon.drivers.files.dates import zone_of
from dgamon.drivers.files.days import DateOrder
from dgamon.drivers.files.grid import Grid, Notify, column_in, line_in, warn
from dgamon.drivers.files.headers import LOAD, NO_GASES
from dgamon.drivers.files.hints import NO_HINTS, TableHints
from dgamon.drivers.files.kinds import is_laboratorys, row_kinds
from dgamon.drivers.files.labels import TankLabels, tank_labels
from dgamon.drivers.files.layouts import find_tables
from dgamon.drivers.files.mingling import part_by_source
from dgamon.drivers.files.numbers import Numbers, first_cell, read_numbers
from dgamon.drivers.files.quantities import convert_to_ppm, tank_columns
from dgamon.drivers.files.records import TableRow
from dgamon.drivers.files.text import read_bytes
from dgamon.drivers.files.unused import check_no_id, name_unused, unused_columns
from dgamon.drivers.files.when import row_times, time_columns, undated_rows, zone_columns

MAX_NAMED = 10  # rows without a date
_QUALITIES: dict[str, Quality] = {
    **dict.fromkeys(("good", "ok", "valid"), "good"),
    **dict.fromkeys(("suspect", "uncertain", "questionable"), "suspect"),
    **dict.fromkeys(("invalid", "bad", "failed"), "invalid"),
}
_NO_TANK_SHEET = re.compile(
    rf"{words.UNNAMED_SHEET.pattern} ?\d+|(19|20)\d\d([-_ .]?\d\d)?年?", re.IGNORECASE
)


class _Request(NamedTuple):
    order: DateOrder | None
    zone: tzinfo | None
    note: Notify
    timed: bool
    wanted: Callable[[str], bool] = lambda _: False


def read_samples(
    path: Path,
    dates: DateOrder | None = None,
    timezone: str | None = None,
    *,
    hints: TableHints = NO_HINTS,
    note: Notify = warn,
    wanted: Callable[[str], bool] = lambda _: False,
) -> list[TableRow]:
    """In the file's order, with times where they are clear. `wanted` picks other columns to use."""
    return _read(path, hints, _Request(dates, zone_of(timezone) if timezone else None, note, False, wanted))


def read_history(
    path: Path,
    dates: DateOrder | None = None,
    timezone: str | None = None,
    *,
    hints: TableHints = NO_HINTS,
    note: Notify = warn,
) -> list[TableRow]:
    """Every tank reading that is not blank, valid or not, in the file's order. Each has a time."""
    return _read(path, hints, _Request(dates, zone_of(timezone) if timezone else None, note, True))


@contextmanager
def _without_collection() -> Iterator[None]:
    """Cells make no cycles, and looking for some among them takes a quarter of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collection()
def _read(path: Path, hints: TableHints, request: _Request) -> list[TableRow]:
    data, note = read_bytes(path), request.note
    if exports.is_json(data):
        return exports.read_json(path, data, note)
    tables = find_tables(path, data, hints, note)
    del data
    if request.timed:
        undated = [name for name, grid in tables.items() if grid.lines and not time_columns(grid)]
        if len(undated) == len(tables):
            raise InputError(
                t"{path}: found no column of dates; name that column `time`, or give --column HEADER=date"
            )
        for name in undated:
            note(tr(t"{tables.pop(name).where}: skipped, because it has no column of dates"))
    sheets = {}
    for name, grid in tables.items():
        found = _samples(grid, request)
        for sample in found if len(tables) > 1 else ():
            sample.sheet, sample.tank = name, sample.tank or ("" if _NO_TANK_SHEET.fullmatch(name) else name)
        sheets[name] = found
    if request.timed:
        part_by_source(sheets, note)
    samples = list(chain.from_iterable(sheets.values()))
    guessed = next(iter(tables.values())).guessed_encoding
    if guessed and (name := next((each.tank for each in samples if not each.tank.isascii()), "")):
        note(tr(t"{path}: read as {guessed}; if the name {name!r} looks wrong, give --encoding"))
    return samples


def _samples(grid: Grid, request: _Request) -> list[TableRow]:
    note, timed = request.note, request.timed
    exported = exports.gas_columns(grid.header)
    tanks = {"": exported} if exported else tank_columns(grid, note)
    used = {index for columns in tanks.values() for index in columns.values()}
    convert_to_ppm(grid, tanks, note)
    if not timed:  # what a command has no use for must not stop it
        tanks = {tank: {q: i for q, i in each.items() if q not in NO_GASES} for tank, each in tanks.items()}
    indices = [index for columns in tanks.values() for index in columns.values()]
    numbers = _concentrations(grid, indices)
    for index in [each["CO2"] for each in tanks.values() if "CO2" in each and timed and not exported]:
        _check_not_percent(grid, index, numbers)
    for row in grid.short:
        if not grid.columns[max(indices)][row] and any(grid.columns[index][row] for index in indices):
            raise grid.error(
                row, t"the row has fewer cells than the others; is it cut short, or is a separator missing?"
            )
    names = {cell.lower(): index for index, cell in enumerate(grid.header) if index not in indices}
    if exported or timed:
        names = {name: names[name] for name in ("quality", "reasons") if name in names}
    others = {name: grid.column(index) for name, index in names.items()}
    # An invalid reading may have no values at all; and each row of a table without times wants an answer.
    marks = [others["quality"]] if "quality" in others and len(tanks) == 1 else []
    if not timed and len(tanks) == 1:
        marks = [cells for name, cells in others.items() if not re.search("time|date", name)]
    found = [
        pair for tank, columns in tanks.items() for pair in _of_tank(grid, tank, columns, numbers, marks)
    ]
    over_range = [
        (row, sample, quantity, index)
        for row, sample in (found if numbers.over_range else ())
        for quantity, index in tanks[sample.tank].items()
        if grid.columns[index][row] in numbers.over_range
    ]
    found.sort(key=itemgetter(0))
    rows, samples = [row for row, _ in found], [sample for _, sample in found]
    cells = list(zip(*others.values(), strict=True))
    for row, sample in found if others else ():
        sample.other = dict(zip(others, cells[row], strict=True))
    used |= _set_tanks(grid, found, request, exported=bool(exported))
    for sample in samples if is_laboratorys(grid) else ():
        sample.lab = True
        if all(sample.ppm[gas] is None for gas in FAULT_GASES):
            sample.quality, sample.reasons = "invalid", (Readings.NO_GAS(),)
    if not _QUALITIES.keys().isdisjoint(map(str.lower, others.get("quality", ()))):
        for sample in samples:
            _set_quality(sample)
        used |= {names[name] for name in ("quality", "reasons") if name in names}
    used |= _set_times(grid, found, request)
    if exported:
        samples = exports.restore(grid, rows, samples, note)
    elif samples:
        used |= {index for index, cell in enumerate(grid.header) if request.wanted(cell.lower())}
        unused = unused_columns(grid, used)
        if timed and unused:
            check_no_id(grid, unused, [(row, sample) for row, sample in found if sample.time])
        name_unused(grid, unused, note)
    for row, sample, gas, index in over_range:
        if gas in NO_GASES:
            raise grid.error(
                row, t"only a gas can be over range, and the column {grid.header[index]!r} is no gas"
            )
        sample.mark_over_range(gas)
    return [sample for sample in samples if sample.time] if timed else samples


def _set_tanks(
    grid: Grid, found: list[tuple[int, TableRow]], request: _Request, *, exported: bool
) -> set[int]:
    """Returns the columns that it used. A history loses from `found` what is of no known transformer."""
    if exported:  # whose names are exact
        names = [from_text(cell) for cell in grid.column(0)]
        labels = TankLabels(names if any(names) else None, None, {0})
    else:
        labels = tank_labels(grid, request.note)
    if labels.unknown and request.timed:
        lines = [str(sample.line) for row, sample in found if row in labels.unknown]
        found[:] = [pair for pair in found if pair[0] not in labels.unknown]
        if lines:
            shown = ", ".join(lines[:MAX_NAMED]) + ", ..." * (len(lines) > MAX_NAMED)
            place = (column_in if grid.turned else line_in)(grid.where, shown)
            request.note(tr(t"{place}: skipped, because the transformer is not known"))
    kinds = row_kinds(grid, labels.compartment, request.note)
    for row, sample in found if labels.names or kinds else ():
        if labels.names:
            if request.timed and not labels.names[row]:
                raise grid.error(row, t"the tank's name is missing")
            sample.tank = f"{labels.names[row]} {sample.tank}".strip()
        if kinds:
            sample.kind = kinds[row]
    return labels.used


def _set_times(grid: Grid, found: list[tuple[int, TableRow]], request: _Request) -> set[int]:
    """Returns the columns that it used. A command that needs no dates is not stopped by them."""

    def assign(undated: dict[int, str]) -> None:
        dated = [pair for pair in found if pair[0] not in undated] if undated else found
        rows, tanks = [row for row, _ in dated], [sample.tank for _, sample in dated]
        times = row_times(grid, columns, rows, tanks, request.order, request.zone, request.note)
        for (_, sample), time in zip(dated, times, strict=True):
            sample.time = time
        lacking = sorted(undated.keys() & {row for row, _ in found}) if undated else []
        for row in lacking[:MAX_NAMED]:
            place, cell = grid.place(row), undated[row][:40]
            skipped = t"{place}: skipped, because {cell!r} is not a date"
            request.note(
                tr(
                    skipped
                    if request.timed
                    else t"{place}: used without a time, because {cell!r} is not a date"
                )
            )
        if len(lacking) > MAX_NAMED:
            request.note(tr(t"{grid.where}: {len(lacking) - MAX_NAMED:,} more rows have no date"))

    columns: list[int] = []
    try:
        if found and (columns := time_columns(grid)):
            try:
                assign(undated_rows(grid, columns, strict=True))
            except InputError:
                if request.timed:
                    raise
                assign(undated_rows(grid, columns, strict=False))
    except InputError as error:
        if request.timed:
            raise
        request.note(tr(t"{error}. The dates were not used."))
    return {*columns, *zone_columns(grid)}


def _concentrations(grid: Grid, indices: list[int]) -> Numbers:
    numbers = read_numbers(grid, indices, ppm=True)
    if impossible := {cell for cell, value in numbers.values.items() if value and value > MAX_PPM}:
        row, index = first_cell(grid, indices, impossible)
        ppm = numbers.values[grid.columns[index][row]]
        raise grid.error(row, t"{ppm:g} ppm is more than all of the sample (column {grid.header[index]})")
    if any(map(str.isspace, numbers.values)):
        for index in indices:
            grid.columns[index] = ["" if cell.isspace() else cell for cell in grid.columns[index]]
        numbers.values[""] = None
    return numbers


def _check_not_percent(grid: Grid, index: int, numbers: Numbers) -> None:
    """Oil holds hundreds of ppm of CO2. Some tables write 0.001 for nothing."""
    if 0.001 < max((numbers.values[cell] or 0 for cell in set(grid.columns[index])), default=0) < 1:
        raise InputError(
            t"{grid.where}: {grid.header[index]!r} is always under 1, so the gases are not in ppm;"
            t" multiply per cent by volume by 10,000"
        )


def _of_tank(
    grid: Grid, tank: str, columns: dict[str, int], numbers: Numbers, marks: list[list[str]]
) -> list[tuple[int, TableRow]]:
    """Works a column at a time, which leaves the loops to the interpreter's own code."""
    measured = (grid.columns[index] for quantity, index in columns.items() if quantity != LOAD)
    filled = list(map(any, zip(*measured, *marks, strict=True)))
    rows = list(compress(range(len(filled)), filled))
    cells = {quantity: list(compress(grid.columns[index], filled)) for quantity, index in columns.items()}
    gases = [*FAULT_GASES, *(gas for gas in columns if gas not in (*FAULT_GASES, *NO_GASES))]
    oil_c, water_ppm, percent, load, *values = (
        map(numbers.values.__getitem__, cells[quantity]) if quantity in cells else repeat(None, len(rows))
        for quantity in (*NO_GASES, *gases)
    )
    healths = map(cache(Health), repeat(None), repeat(None), oil_c, water_ppm, repeat(False), percent, load)
    ppm = map(dict, map(zip, repeat(gases), zip(*values, strict=True)))
    lines = compress(grid.lines, filled)
    samples = list(map(TableRow, lines, ppm, repeat({}), repeat(tank), healths))
    for gas in gases if numbers.limits else ():
        for sample, cell in zip(samples, cells.get(gas, ()), strict=False):
            if cell in numbers.limits:
                sample.limit_ppm = {**(sample.limit_ppm or {}), gas: numbers.limits[cell]}
    return list(zip(rows, samples, strict=True))


def _set_quality(sample: TableRow) -> None:
    word = sample.other["quality"]
    sample.quality = _QUALITIES.get(word.lower() or "good", "suspect")
    if text := from_text(sample.other.get("reasons", "")):
        sample.reasons = tuple(Plain.TEXT(text=part) for part in text.split(exports.BETWEEN) if part)
    if word and word.lower() not in _QUALITIES:
        sample.reasons += (Readings.ODD_QUALITY(word=word[:40]),)
