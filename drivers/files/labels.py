"""The columns that say which tank a row is about, and when."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo

from dgamon.core.errors import InputError
from dgamon.drivers.files.cells import from_text, plain
from dgamon.drivers.files.dates import Order, in_utc, read_times, zone_of
from dgamon.drivers.files.grid import Grid, Note
from dgamon.drivers.files.headers import time_rank, words_of

# From the widest to the narrowest; within each, the best header first.
_SITE = ["substation|station|site|plant|变电站|站名"]
_TRANSFORMER = [
    "transformer|trafo|transformator|xfmr|变压器|主变",
    "equipment|asset|apparatus|设备",
    "unit",
    "serial",
]
_PARTS = [["phase|相别|相"], ["tank|compartment|油箱"]]
_NAME = r"( ?(name|id|no|nr|number|tag|名称|编号))?"
_HAS_DAY = re.compile(r"\d[-/.年 ] ?\w+[-/.月 ,] ?\d|[a-z]{3}\.? \d|^\d{5}", re.IGNORECASE)
_DATED = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}\b|\d{4}年|\d{4}-\d\d-\d\dT")
_ZONE = re.compile(r"(?<![a-z])(utc|gmt)(\s*[+-][\d:]+)?", re.IGNORECASE)


def tank_names(grid: Grid) -> list[str] | None:
    """Each row's tank, such as `T1 Main` from a transformer's column and a compartment's."""
    columns = [found for names in (_TRANSFORMER, *_PARTS) if (found := _named_column(grid, names))]
    site = _named_column(grid, _SITE)
    if site and len(set(site) - {""}) > 1:  # every substation has a T1
        columns.insert(0, site)
    if not columns:
        return None
    # Without its transformer, the name of a phase says nothing.
    return [
        from_text(" ".join(filter(None, parts))) if parts[0] else "" for parts in zip(*columns, strict=True)
    ]


def _named_column(grid: Grid, names: list[str]) -> list[str] | None:
    headers = list(map(words_of, grid.header))
    for name in names:
        for index, header in enumerate(headers):
            if re.fullmatch(f"({name}){_NAME}", header) and any(cells := grid.column(index)):
                units = {plain(cell).lower() for cell in set(cells)} - {""}
                if header == "unit" and units & {"ppb", "%"}:
                    row = next(row for row, cell in enumerate(cells) if cell.lower() in ("ppb", "%"))
                    raise grid.error(row, f"the unit is {cells[row]}; give the gases in ppm or uL/L")
                if not units <= {"ppm", "ppmv", "ul/l", "μl/l"}:
                    return cells
    return None


def time_columns(grid: Grid) -> list[int]:
    """The column of the sampling's date, then that of its time of day if it has its own."""
    firsts = [plain(next(filter(str.strip, column), "")) for column in grid.columns]
    ranks = {i: rank for i, cell in enumerate(grid.header) if firsts[i] and (rank := time_rank(cell))}
    clocks = [i for i in ranks if re.fullmatch(r"\d\d?[:时][^/]{0,20}|0([.,]\d+)?", firsts[i])]
    days = [i for i in ranks if i not in clocks and _HAS_DAY.search(firsts[i])]
    if not days:  # a header that we do not know, or a first date that is wrong and must be named
        days = [i for i in ranks if i not in clocks and ranks[i] > 2] or [
            i for i, first in enumerate(firsts) if _DATED.match(first) and (i == 0 or not grid.header[i])
        ]
    if not days:
        return []
    best = max(ranks.get(i, 0) for i in days)
    days = [i for i in days if ranks.get(i, 0) == best]
    day = max(days, key=lambda i: (bool(_ZONE.search(grid.header[i])), ":" in firsts[i]))
    if best < 3 and len(days) > 1:
        names = " or ".join(repr(grid.header[i]) for i in days)
        raise InputError(f"{grid.where}: is the sampling's date {names}? Head that column `sample date`")
    clocks = [i for i in clocks if ranks[i] in (best, 3) or i == day + 1]
    if not clocks or re.search(r"[1-9]\d?:|:\d?[1-9]", firsts[day]):
        return [day]
    return [day, min(clocks, key=lambda i: (ranks[i] != best, abs(i - day - 0.5)))]


def row_times(
    grid: Grid,
    columns: list[int],
    rows: Sequence[int],
    tanks: Sequence[str],
    order: Order | None,
    zone: tzinfo | None,
    note: Note,
) -> list[datetime]:
    """In UTC, for these rows, each of which is about one of `tanks`."""

    def fail(index: int, why: str) -> InputError:
        return grid.error(rows[index], why)

    cells = grid.column(columns[0])
    if len(columns) > 1:
        cells = [_joined(day, clock) for day, clock in zip(cells, grid.column(columns[1]), strict=True)]
    if stated := _ZONE.search(" ".join(f"{grid.header[i]} {grid.unit(i)}" for i in columns)):
        zone = zone_of(stated[0])
    times, unsure = in_utc(read_times([cells[row] for row in rows], order, zone or UTC, fail), tanks, fail)
    for index in unsure:
        note(f"{grid.place(rows[index])}: {cells[rows[index]]} came twice in {zone}; taken as the first")
    return times


def _joined(day: str, clock: str) -> str:
    if re.fullmatch(r"0([.,]\d+)?", clock):  # a spreadsheet's fraction of a day
        clock = str(timedelta(seconds=min(86399, round(float(clock.replace(",", ".")) * 86400))))
    if re.fullmatch(r"\d{5}", day):
        day = str(datetime(1899, 12, 30, tzinfo=UTC) + timedelta(int(day)))[:10]
    return f"{re.sub(r'[ T]0?0:00(:00)?$', '', day)} {clock}".strip() if day else ""


def names_tank(header: str) -> bool:
    names = "|".join(name for level in (_SITE, _TRANSFORMER, *_PARTS) for name in level)
    return bool(re.fullmatch(f"({names}){_NAME}", words_of(header)))
