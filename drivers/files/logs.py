"""Alarm logs, from CSV or a workbook: a row for each message."""

import gzip
import io
import zlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from unicodedata import normalize

from dgamon.core.bursts.logs import LogEntry
from dgamon.core.errors import InputError
from dgamon.core.messages import tr
from dgamon.core.text import one_line
from dgamon.drivers.files.cells import from_text
from dgamon.drivers.files.grid import Grid, Notify, find_grid, warn
from dgamon.drivers.files.headers import words_of
from dgamon.drivers.files.hints import DateOrder
from dgamon.drivers.files.layouts import tables_by_sheet
from dgamon.drivers.files.limits import MAX_READINGS, MAX_TEXT_BYTES
from dgamon.drivers.files.numbers import read_numbers
from dgamon.drivers.files.text import read_bytes
from dgamon.drivers.files.when import Dating, row_times, time_columns

# Of two headers that a table has for one column, the earlier counts.
_HEADERS = {
    "text": (
        *("text", "message", "alarm text", "alarm message", "event text", "description"),
        *("告警内容", "告警信息", "报警内容", "报警信息", "信号描述", "内容", "描述"),
    ),
    "incident": ("incident", "incident id", "burst", "事件编号", "事件号"),
    "group": ("group", "station", "substation", "site", "厂站", "厂站名称", "变电站", "分组"),
    "label": ("label", "cause", "class", "标签", "原因", "事件类型"),
    "count": ("count", "repeats", "次数"),
}


def read_log(
    path: Path,
    dates: DateOrder | None = None,
    timezone: str | None = None,
    *,
    site_zone: str | None = None,
    note: Notify = warn,
) -> list[LogEntry]:
    """In the file's order."""
    grids = tables_by_sheet(
        path,
        _unpacked(path, read_bytes(path, MAX_TEXT_BYTES)),
        lambda ways: find_grid(ways, _header_score, note),
        t"found no header with message text, such as incident,time,text",
        note,
    ).values()
    if len({"incident" in _columns(grid.header) for grid in grids}) > 1:
        raise InputError(t"{path}: only some sheets have an `incident` column; add it to all, or to none")
    if sum(len(grid.lines) for grid in grids) > MAX_READINGS:
        raise InputError(t"{path}: the log is over the limit of {MAX_READINGS:,} messages; split the file")
    entries = [entry for grid in grids for entry in _entries(grid, Dating(dates, timezone, site_zone), note)]
    if not entries:
        raise InputError(t"{path}: found no messages under the header")
    return entries


def _unpacked(path: Path, data: bytes) -> bytes:
    """Old logs are often kept with gzip."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.open(io.BytesIO(data)) as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(t"{path}: cannot be unpacked ({error}); copy it again") from None
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(t"{path}: larger than the limit of {MAX_TEXT_BYTES // 2**20} MiB when unpacked")
    return data


def _columns(header: list[str]) -> dict[str, int]:
    words = list(map(words_of, header))
    return {
        column: words.index(found[0])
        for column, names in _HEADERS.items()
        if (found := [name for name in names if name in words])
    }


def _header_score(cells: list[str]) -> int:
    columns = _columns(cells)
    return len(columns) + (len(cells) > 1) if "text" in columns else 0


def _entries(grid: Grid, dating: Dating, note: Notify) -> Iterator[LogEntry]:
    columns, rows = _columns(grid.header), range(len(grid.lines))
    if grid.short:
        note(
            tr(
                t"{grid.place(grid.short[0])}: the row has fewer cells than the header has;"
                t" is the file cut short?"
            )
        )

    def cells(column: str) -> list[str]:
        found = grid.column(columns[column]) if column in columns else [""] * len(rows)
        tidy = {cell: new for cell in set(found) if (new := one_line(from_text(cell))) != cell}
        return [tidy.get(cell, cell) for cell in found]

    incidents, groups = cells("incident"), _spelt_alike(cells("group"))
    if "incident" in columns and "" in incidents:
        raise grid.error(incidents.index(""), t"the incident is blank; fill it in, or delete the column")
    times, counts = _times(grid, groups, dating, note), _counts(grid, columns.get("count"))
    return map(
        LogEntry, incidents, groups, times, cells("text"), counts, _spelt_alike(cells("label")), strict=True
    )


def _spelt_alike(names: list[str]) -> list[str]:
    """Names that differ only in case or Unicode form are one, as it is first spelt."""
    firsts: dict[str, str] = {}
    return [firsts.setdefault(normalize("NFKC", name).casefold(), name) for name in names]


def _times(grid: Grid, groups: list[str], dating: Dating, note: Notify) -> list[datetime]:
    if not grid.lines:
        return []
    if not (columns := time_columns(grid)):
        raise InputError(t"{grid.where}: found no column of dates; name that column `time`")
    return row_times(grid, columns, range(len(groups)), groups, dating, note)


def _counts(grid: Grid, index: int | None) -> list[int]:
    if index is None:
        return [1] * len(grid.lines)
    values, counts = read_numbers(grid, [index]).values, []
    for row, cell in enumerate(grid.columns[index]):
        count = 1.0 if (value := values[cell]) is None else value
        if count < 1 or not count.is_integer():
            raise grid.error(row, t"the count {cell.strip()[:40]!r} is not a whole number of 1 or more")
        counts.append(int(count))
    return counts
