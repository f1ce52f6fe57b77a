"""The columns that say when a row's oil was sampled."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import islice, takewhile
from string.templatelib import Template
from typing import NamedTuple

from dgamon.core.errors import InputError
from dgamon.core.messages import tr
from dgamon.drivers.files import words
from dgamon.drivers.files.cells import Mapped, is_missing, plain
from dgamon.drivers.files.dates import from_serial, in_utc, is_time, read_times, states_zone, zone_of
from dgamon.drivers.files.grid import Grid, Notify, not_starting_with_digit
from dgamon.drivers.files.headers import time_rank, words_of
from dgamon.drivers.files.hints import DateOrder
from dgamon.drivers.files.mapping import column_option

_HAS_DAY = re.compile(
    r"\d[-/.年 ] ?\w+[-/.月 ,] ?\d|[^\W\d]{3}\.? ?(de )?\d|^\d{5}([.,]\d+)?$|^\d{8}", re.IGNORECASE
)
_DATED = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}(?!\d)|\d{4}年")
_ZONE = re.compile(r"(?<![a-z])(utc|gmt)(\s*[+-][\d:]+)?", re.IGNORECASE)
_ZONE_HEADERS = {"time zone", "timezone", "tz", "utc offset", "时区"}
_FRACTION = re.compile(r"(0([.,]\d+)?)?")


class Dating(NamedTuple):
    order: DateOrder | None
    timezone: str | None  # that the user gave
    site_zone: str | None  # for want of it, and named in a note. With neither, UTC is taken in silence.


def time_columns(grid: Grid) -> list[int]:
    """That of the date, then that of the time of day if it has its own; or year, month, day and so on."""
    headers = list(map(words_of, grid.header))
    firsts = [_first(column) for column in grid.columns]
    ranks = {i: rank for i, cell in enumerate(grid.header) if firsts[i] and (rank := time_rank(cell))}
    ranks = {
        i: rank + isinstance(grid.header[i], Mapped)
        for i, rank in ranks.items()
        if headers[i] not in _ZONE_HEADERS
    }
    days = [i for i in ranks if _HAS_DAY.search(firsts[i]) and not re.fullmatch(r"[01]\d{4}", firsts[i])]
    if not days:
        found = (
            next((i for i, word in enumerate(headers) if part.are(word)), -1)
            for part in words.TIME_PARTS.values()
        )
        if len(parts := list(takewhile(lambda index: index >= 0, found))) >= 3:
            return parts
        # A header that we do not know, or a first date that is wrong and must be named.
        days = [i for i, first in enumerate(firsts) if _DATED.match(first) and (i == 0 or not headers[i])]
        days = days or [i for i in ranks if ranks[i] > 2]
    if not days:
        return []
    best = max(ranks.get(i, 0) for i in days)
    rivals = [i for i in days if ranks.get(i, 0) == best]
    if best < 3 and len(rivals) > 1:
        names = [repr(grid.header[i]) for i in rivals]
        raise InputError(
            t"{grid.where}: several columns may hold the date of sampling: {names}."
            t" Name the right one `sample date`, or choose it as in"
            t" {column_option(grid.header, rivals[0], 'date')}"
        )
    day = max(rivals, key=lambda i: (bool(_ZONE.search(grid.header[i])), ":" in firsts[i]))
    clocks = [
        i for i in ranks if i not in days and ranks[i] >= min(best, 3) and words.CLOCK.search(headers[i])
    ]
    if not clocks or re.search(r"[1-9]\d?:|:\d?[1-9]", firsts[day]):
        return [day]
    return [day, min(clocks, key=lambda i: (ranks[i] != best, abs(i - day - 0.5)))]


def _first(column: Sequence[str]) -> str:
    """The first cell that may be a date. A word such as `pending` shows nothing about the others."""
    filled = [plain(cell)[:80] for cell in islice(filter(str.strip, column), 50)]
    return next((cell for cell in filled if re.search(r"\d", cell)), filled[0] if filled else "")


def undated_rows(grid: Grid, columns: list[int], *, strict: bool) -> dict[int, str]:
    """Those that say that they have no date, each with its cell. Unless `strict`, all that have none."""
    cells = grid.column(columns[0])
    odd = {cell for cell in set(not_starting_with_digit(cells)) if cell and is_missing(cell)}
    if not strict:
        cells = _joined([grid.column(index) for index in columns])
        odd = {cell for cell in set(cells) if not is_time(cell)}
    return {row: cell for row, cell in enumerate(cells) if cell in odd} if odd else {}


def row_times(
    grid: Grid,
    columns: list[int],
    rows: Sequence[int],
    tanks: Sequence[str],
    dating: Dating,
    note: Notify,
) -> list[datetime]:
    """In UTC, for these rows, each of which is about one of `tanks`."""

    def fail(index: int, why: Template) -> InputError:
        return grid.error(rows[index], why)

    cells = _joined([grid.column(index) for index in columns])
    if not grid.delimiter:
        _check_not_swapped(grid, cells)
    zone, is_assumed = zone_of(dating.timezone or dating.site_zone or "UTC"), not dating.timezone
    if stated := _ZONE.search(" ".join(f"{grid.header[i]} {grid.unit(i)}" for i in columns)):
        zone, is_assumed = zone_of(stated[0]), False
    elif zones := next(map(grid.column, zone_columns(grid)), None):
        if len(names := set(zones) - {""}) == 1 and "/" in min(names):
            zone, is_assumed = zone_of(min(names)), False
        else:
            cells = [_with_zone(cell, name) for cell, name in zip(cells, zones, strict=True)]
    times = read_times([cells[row] for row in rows], dating.order, zone, fail, cells)
    if (
        is_assumed
        and dating.site_zone
        and any(
            time.tzinfo is zone and not states_zone(cells[row]) for row, time in zip(rows, times, strict=True)
        )
    ):
        note(tr(t"{grid.where}: {_assumed_text(dating.site_zone)}"))
    times, unsure = in_utc(times, tanks, fail)
    for index in unsure:
        place, cell = grid.place(rows[index]), cells[rows[index]]
        note(tr(t"{place}: {cell} came twice in {zone}; taken as the first"))
    return times


def _assumed_text(zone: str) -> Template:
    if zone == "UTC":
        return t"times that state no zone were read as UTC. If they are local, give --timezone"
    return (
        t"times that state no zone were read in the site's zone, {zone}. If the clock kept another zone,"
        t" or ignored daylight saving, give --timezone"
    )


def zone_columns(grid: Grid) -> list[int]:
    return [index for index, cell in enumerate(grid.header) if words_of(cell) in _ZONE_HEADERS][:1]


def _with_zone(cell: str, zone: str) -> str:
    return f"{cell}{' 00:00' * (':' not in cell)} {'+' * zone[0].isdigit()}{zone}" if cell and zone else cell


def _joined(columns: list[list[str]]) -> list[str]:
    if len(columns) > 2:
        days = ["-".join(parts) for parts in zip(*columns[:3], strict=True)]
        columns = [days, [":".join(filter(None, parts)) for parts in zip(*columns[3:], strict=True)]]
    if len(columns) == 1 or not columns[1]:
        return columns[0]
    fractions = all(map(_FRACTION.fullmatch, columns[1]))  # of a day, as a spreadsheet keeps them
    days_as = {cell: _day_alone(cell) for cell in set(columns[0])}
    clocks_as = {cell: _clock_alone(plain(cell), fractions) for cell in set(columns[1])}
    return [day and f"{days_as[day]} {clocks_as[clock]}".strip() for day, clock in zip(*columns, strict=True)]


def _day_alone(cell: str) -> str:
    if re.fullmatch(r"\d{5}", cell):
        return str(from_serial(cell))[:10]
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", re.sub(r"[ T]0?0:00(:00)?$", "", cell))


def _clock_alone(cell: str, fractions: bool) -> str:
    if cell and (fractions or re.fullmatch(r"0[.,](\d|\d{3,})", cell)):
        return min(from_serial(cell), from_serial("0.99999")).strftime("%H:%M:%S")
    if re.fullmatch(r"\d\d?", cell):
        return f"{cell}:00"
    packed = re.fullmatch(r"(\d\d?)(\d\d)(\d\d)?", cell)
    return ":".join(packed.groups("00")) if packed else cell


def _check_not_swapped(grid: Grid, cells: list[str]) -> None:
    """In the other locale, a spreadsheet swaps day and month where it can, and leaves the rest as text."""
    days = dict.fromkeys(cell[:10] for cell in cells)
    typed = {text: day for text in days if (day := re.match(r"(\d\d?)[-/.](\d\d?)[-/.]", text))}
    made = [day for text in days if (day := re.match(r"\d{4}-(\d\d)-(\d\d)", text))]
    if (
        typed
        and any(day[1] != day[2] for day in made)
        and all(int(day[2]) <= 12 for day in made)
        and all(max(map(int, day.groups())) > 12 for day in typed.values())
    ):
        row = next(row for row, cell in enumerate(cells) if cell[:10] in typed)
        raise grid.error(
            row,
            t"{cells[row]!r} is text among dates whose day and month the spreadsheet may have swapped;"
            t" use the original file, or check them and make every cell a date",
        )
