"""Tables of gas concentrations, from CSV or a workbook: histories, laboratory results and our own exports."""

import gc
import re
from array import array
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from itertools import chain, compress, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES, MAX_PPM
from dgamon.core.messages import Message, Plain, tr
from dgamon.core.messages.readings import Readings
from dgamon.core.results import Quality
from dgamon.core.runs import Health
from dgamon.drivers.files import exports, words
from dgamon.drivers.files.cells import from_text
from dgamon.drivers.files.dates import zone_of
from dgamon.drivers.files.grid import Grid, Notify, column_in, line_in, warn
from dgamon.drivers.files.headers import LOAD, NO_GASES
from dgamon.drivers.files.hints import NO_HINTS, DateOrder, TableHints
from dgamon.drivers.files.kinds import is_laboratorys, row_kinds
from dgamon.drivers.files.labels import TankLabels, tank_labels
from dgamon.drivers.files.layouts import find_tables
from dgamon.drivers.files.limits import MAX_JSON_BYTES, MAX_TEXT_BYTES, check_readings
from dgamon.drivers.files.mingling import part_by_source
from dgamon.drivers.files.numbers import Numbers, first_cell, read_numbers
from dgamon.drivers.files.quantities import convert_to_ppm, tank_columns
from dgamon.drivers.files.records import TableRow, shared_by_gas
from dgamon.drivers.files.strays import settle_strays
from dgamon.drivers.files.text import check_size, read_bytes
from dgamon.drivers.files.unused import check_no_id, name_unused, unused_columns
from dgamon.drivers.files.when import Dating, row_times, time_columns, undated_rows, zone_columns

MAX_NAMED = 10  # rows without a date
_QUALITIES: dict[str, Quality] = {
    **dict.fromkeys(("good", "ok", "valid"), "good"),
    **dict.fromkeys(("suspect", "uncertain", "questionable"), "suspect"),
    **dict.fromkeys(("invalid", "bad", "failed"), "invalid"),
}
_NO_TANK_SHEET = words.LazyPattern(rf"{words.UNNAMED_SHEET.pattern} ?\d+|(19|20)\d\d([-_ .]?\d\d)?年?")


class _Request(NamedTuple):
    dating: Dating
    note: Notify
    timed: bool
    wanted: Callable[[str], bool] = lambda _: False


class _Found(NamedTuple):
    """Each sample beside its row of the grid."""

    rows: Sequence[int]
    samples: list[TableRow]

    def pairs(self) -> Iterator[tuple[int, TableRow]]:
        return zip(self.rows, self.samples, strict=True)

    def without(self, rows: Container[int]) -> _Found:
        kept = [row not in rows for row in self.rows]
        return _Found(list(compress(self.rows, kept)), list(compress(self.samples, kept)))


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
    return _read(path, hints, _Request(Dating(dates, timezone, hints.site_zone), note, False, wanted))


def read_history(
    path: Path,
    dates: DateOrder | None = None,
    timezone: str | None = None,
    *,
    hints: TableHints = NO_HINTS,
    note: Notify = warn,
) -> list[TableRow]:
    """Every tank reading that is not blank, valid or not, in the file's order. Each has a time."""
    return _read(path, hints, _Request(Dating(dates, timezone, hints.site_zone), note, True))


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
    zone_of(request.dating.timezone or "UTC")  # a wrong name is refused even if no time needs it
    limit_bytes = MAX_JSON_BYTES if path.suffix.lower() == ".json" else MAX_TEXT_BYTES
    data, note = read_bytes(path, limit_bytes), request.note
    if exports.is_json(data):
        return exports.read_json(path, data, note)
    check_size(path, len(data), MAX_TEXT_BYTES)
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
        check_readings(path, sum(map(len, sheets.values())))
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
    numbers = _concentrations(grid, indices, note)
    for index in [each["CO2"] for each in tanks.values() if "CO2" in each and timed and not exported]:
        _check_not_percent(grid, index, numbers)
    for row in grid.short:
        if not grid.columns[max(indices)][row] and any(grid.columns[index][row] for index in indices):
            raise grid.error(
                row, t"the row has fewer cells than the others; is it cut short, or is a separator missing?"
            )
    names = {cell.lower(): index for index, cell in enumerate(grid.header) if index not in indices}
    judging = {name: index for name, index in names.items() if name in ("quality", "reasons")}
    # An invalid reading may have no values at all; and each row of a table without times wants an answer.
    marks = [judging["quality"]] if "quality" in judging and len(tanks) == 1 else []
    if not timed and len(tanks) == 1:
        marks = [
            i for name, i in (judging if exported else names).items() if not re.search("time|date", name)
        ]
    found = _of_tanks(grid, tanks, numbers, list(map(grid.column, marks)))
    over_range = [
        (row, sample, quantity, index)
        for row, sample in (found.pairs() if numbers.over_range else ())
        for quantity, index in tanks[sample.tank].items()
        if grid.columns[index][row] in numbers.over_range
    ]
    wanted = {
        name: grid.column(index) for name, index in names.items() if request.wanted(name) and not exported
    }
    for row, sample in found.pairs() if wanted else ():
        sample.other = {name: cells[row] for name, cells in wanted.items()}
    found, naming = _with_tanks(grid, found, request, exported=bool(exported))
    for sample in found.samples if is_laboratorys(grid) else ():
        sample.lab = True
        if all(sample.ppm[gas] is None for gas in FAULT_GASES):
            sample.quality, sample.reasons = "invalid", (Readings.NO_GAS(),)
    used |= naming | _set_qualities(grid, found, judging) | _set_times(grid, found, request)
    samples = found.samples
    if exported:
        samples = exports.restore(grid, found.rows, samples, note)
    elif samples:
        unused = unused_columns(grid, used | {names[name] for name in wanted})
        if timed and unused:
            check_no_id(grid, unused, (pair for pair in found.pairs() if pair[1].time))
        name_unused(grid, unused, note)
    for row, sample, gas, index in over_range:
        if gas in NO_GASES:
            raise grid.error(
                row, t"only a gas can be over range, and the column {grid.header[index]!r} is no gas"
            )
        sample.mark_over_range(gas)
    return [sample for sample in samples if sample.time] if timed else samples


def _with_tanks(grid: Grid, found: _Found, request: _Request, *, exported: bool) -> tuple[_Found, set[int]]:
    """Also the columns that it used. A history loses what is of no known transformer."""
    if exported:  # whose names are exact
        names = list(map(cache(from_text), grid.column(0)))
        labels = TankLabels(names if any(names) else None, None, {0})
    else:
        labels = tank_labels(grid, request.note)
    if labels.unknown and request.timed:
        if lines := [str(sample.line) for row, sample in found.pairs() if row in labels.unknown]:
            shown = ", ".join(lines[:MAX_NAMED]) + ", ..." * (len(lines) > MAX_NAMED)
            place = (column_in if grid.turned else line_in)(grid.where, shown)
            request.note(tr(t"{place}: skipped, because the transformer is not known"))
        found = found.without(labels.unknown)
    kinds, joined = row_kinds(grid, labels.compartment, request.note), cache(lambda a, b: f"{a} {b}".strip())
    for row, sample in found.pairs() if labels.names or kinds else ():
        if labels.names:
            if request.timed and not labels.names[row]:
                raise grid.error(row, t"the tank's name is missing")
            sample.tank = joined(labels.names[row], sample.tank)
        if kinds:
            sample.kind = kinds[row]
    return found, labels.used


def _set_times(grid: Grid, found: _Found, request: _Request) -> set[int]:
    """Returns the columns that it used. A command that needs no dates is not stopped by them."""

    def assign(undated: dict[int, str]) -> None:
        rows, samples = found.without(undated) if undated else found
        times = row_times(grid, columns, rows, [each.tank for each in samples], request.dating, request.note)
        for sample, time in zip(samples, times, strict=True):
            sample.time = time
        lacking = sorted(undated.keys() & found.rows) if undated else []
        for row in lacking[:MAX_NAMED]:
            place, cell = grid.place(row), undated[row][:40]
            if request.timed:
                request.note(tr(t"{place}: skipped, because {cell!r} is not a date"))
            else:
                request.note(tr(t"{place}: used without a time, because {cell!r} is not a date"))
        if len(lacking) > MAX_NAMED:
            request.note(tr(t"{grid.where}: {len(lacking) - MAX_NAMED:,} more rows have no date"))

    columns: list[int] = []
    try:
        if found.rows and (columns := time_columns(grid)):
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


def _concentrations(grid: Grid, indices: list[int], note: Notify) -> Numbers:
    numbers = read_numbers(grid, indices, ppm=True)
    settle_strays(grid, indices, numbers, note)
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
    is_ppm = any((numbers.values[cell] or 0) >= 1 for cell in grid.columns[index])
    if not is_ppm and any((numbers.values[cell] or 0) > 0.001 for cell in grid.columns[index]):
        raise InputError(
            t"{grid.where}: {grid.header[index]!r} is always under 1, so the gases are not in ppm;"
            t" multiply per cent by volume by 10,000"
        )


def _picker(keys: Sequence[Any]) -> Callable[[Any], Sequence[Any]]:
    """Looks up all the keys in a list or a dictionary, twice as fast as `map` does."""
    return itemgetter(*keys) if len(keys) > 1 else lambda items: [items[key] for key in keys]


def _of_tanks(
    grid: Grid, tanks: dict[str, dict[str, int]], numbers: Numbers, marks: list[list[str]]
) -> _Found:
    """Works a column at a time, which leaves the loops to the interpreter's own code."""
    rows, samples = array("L"), list[TableRow]()
    for tank, columns in tanks.items():
        measured = [grid.columns[index] for quantity, index in columns.items() if quantity != LOAD]
        filled: Sequence[int] = range(len(grid.lines))
        if not all(measured[0]):
            filled = list(compress(filled, map(any, zip(*measured, *marks, strict=True))))
        rows.extend(filled)
        check_readings(grid.where, len(rows))
        samples += _of_tank(grid, tank, columns, numbers, filled)
    if len(tanks) == 1:
        return _Found(rows, samples)
    in_order = _picker(sorted(range(len(rows)), key=rows.__getitem__))
    return _Found(in_order(rows), list(in_order(samples)))


def _of_tank(
    grid: Grid, tank: str, columns: dict[str, int], numbers: Numbers, rows: Sequence[int]
) -> list[TableRow]:
    pick = _picker(rows) if len(rows) < len(grid.lines) else lambda column: column

    def values(quantity: str) -> Sequence[float | None]:
        if quantity not in columns:
            return [None] * len(rows)
        return _picker(pick(grid.columns[columns[quantity]]))(numbers.values)

    a, b, c, d, e, f, g = FAULT_GASES  # a display makes a dictionary three times as fast as `dict` does
    ppm = [
        {a: t, b: u, c: v, d: w, e: x, f: y, g: z}
        for t, u, v, w, x, y, z in zip(*map(values, FAULT_GASES), strict=True)
    ]
    for gas in (others := [gas for gas in columns if gas not in (*FAULT_GASES, *NO_GASES)]):
        for each, value in zip(ppm, values(gas), strict=True):
            each[gas] = value
    healths: Iterator[Health] = repeat(Health())
    if not columns.keys().isdisjoint(NO_GASES):
        oil_c, water_ppm, percent, load = map(values, NO_GASES)
        healths = map(Health, repeat(None), repeat(None), oil_c, water_ppm, repeat(False), percent, load)
    samples = list(map(TableRow, pick(grid.lines), ppm, repeat({}), repeat(tank), healths))
    if numbers.limits:
        gases = [gas for gas in (*FAULT_GASES, *others) if gas in columns]
        shared = shared_by_gas(gases)
        limits = (map(numbers.limits.get, pick(grid.columns[columns[gas]])) for gas in gases)
        for sample, stated in zip(samples, zip(*limits, strict=True), strict=True):
            sample.limit_ppm = shared(stated) or None
    return samples


def _set_qualities(grid: Grid, found: _Found, columns: dict[str, int]) -> set[int]:
    """Returns the columns that it used: none, if `quality` holds no word that we know."""
    qualities, reasons = (
        grid.column(columns[name]) if name in columns else None for name in ("quality", "reasons")
    )
    if not qualities or _QUALITIES.keys().isdisjoint(map(str.lower, set(qualities))):
        return set()

    @lru_cache(maxsize=1024)
    def judged(word: str, text: str) -> tuple[Quality, tuple[Message, ...]]:
        said = [Plain.TEXT(text=part) for part in from_text(text).split(exports.BETWEEN) if part]
        if word and word.lower() not in _QUALITIES:
            said.append(Readings.ODD_QUALITY(word=word[:40]))
        return _QUALITIES.get(word.lower() or "good", "suspect"), tuple(said)

    for row, sample in found.pairs():
        sample.quality, own = judged(qualities[row], reasons[row] if reasons else "")
        sample.reasons = own or sample.reasons
    return set(columns.values())
