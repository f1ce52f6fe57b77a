"""Finding the tables of ppm in a file, and turning each so that a row is a sample."""

import sys
from collections.abc import Callable, Sequence
from itertools import chain, islice, repeat, zip_longest
from pathlib import Path
from string.templatelib import Template

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES
from dgamon.core.messages import tr
from dgamon.drivers.files import exports, words
from dgamon.drivers.files.cells import PPM_UNITS, is_missing, is_value, plain
from dgamon.drivers.files.dates import is_time
from dgamon.drivers.files.delimited import text_sheets
from dgamon.drivers.files.grid import (
    HEADER_WITHIN_ROWS,
    Grid,
    Notify,
    Sheet,
    column_in,
    find_grid,
    trimmed,
)
from dgamon.drivers.files.headers import header_score, heading_of, time_rank, words_of
from dgamon.drivers.files.hints import TableHints
from dgamon.drivers.files.labels import names_tank
from dgamon.drivers.files.limits import MAX_CELLS, MAX_COLUMNS, check_readings
from dgamon.drivers.files.mapping import ColumnMap
from dgamon.drivers.files.text import decode_as, detect

_SIDE_WITHIN_COLUMNS = 8


def find_tables(path: Path, data: bytes, hints: TableHints, note: Notify) -> dict[str, Grid]:
    mapping = ColumnMap(hints.columns)
    no_header = (
        t"found no header with gas columns, such as H2,CH4,C2H6,C2H4,C2H2;"
        t" name other headers as in --column 'Gas 1=H2', or try --encoding"
    )
    tables = tables_by_sheet(
        path, data, lambda ways: _table(ways, mapping, note), no_header, note, hints.encoding
    )
    mapping.check_all_met(str(path))
    return tables


def tables_by_sheet(
    path: Path,
    data: bytes,
    find: Callable[[list[Sheet]], Grid | None],
    no_header: Template,
    note: Notify,
    encoding: str | None = None,
) -> dict[str, Grid]:
    """By the name of the sheet, which for a text file is empty. `no_header` says what `find` did not find."""

    def in_text(where: str, text: str) -> Grid | None:
        marked, spaced = text_sheets(where, text)
        return find(marked) or find(spaced)

    if not data:
        raise InputError(t"{path}: the file is empty")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from dgamon.drivers.files.workbooks import read_sheets

        sheets = read_sheets(str(path), data, note)
        found = {
            name: in_text(sheet.where, _pasted(sheet)) or find([sheet]) for name, sheet in sheets.items()
        }
    else:
        text, guess = (decode_as(path, data, encoding), "") if encoding else detect(path, data)
        grid = in_text(str(path), text)
        found = {"": grid and grid._replace(guessed_encoding=guess * guess.startswith(("cp", "gb")))}
    if not any(found.values()):
        raise InputError(t"{path}: {no_header}")
    for name in (name for name, grid in found.items() if not grid and any(sheets[name].rows())):
        note(tr(t"{path}: skipped the sheet {name!r}, which has no table of this kind"))
    return {name: grid for name, grid in found.items() if grid}


def _pasted(sheet: Sheet) -> str:
    """The text of a CSV file that a spreadsheet has opened into one column."""
    if any(sum(map(bool, cells)) > 1 for _, cells in sheet.rows()):
        return ""
    lines = {line: "".join(cells) for line, cells in sheet.rows()}
    return "\n".join(lines.get(line, "") for line in range(1, max(lines, default=0) + 1))


def _table(ways: list[Sheet], mapping: ColumnMap, note: Notify) -> Grid | None:
    return (
        _a_row_per_sample(ways, mapping, note)
        or _a_row_per_value(ways, mapping, note)
        or next(filter(None, (_a_column_per_sample(sheet, mapping, note) for sheet in ways)), None)
    )


def _a_row_per_sample(ways: list[Sheet], mapping: ColumnMap, note: Notify) -> Grid | None:
    def score(cells: list[str]) -> int:
        return header_score(mapping.tried_on(cells)) + MAX_COLUMNS * exports.is_header(cells)

    if not (grid := find_grid(ways, score, note)):
        return None
    # In a header of two rows, only the gases may be in the lower one.
    header = [
        cell or (over if time_rank(over) or names_tank(over) else "")
        for cell, over in zip(grid.header, chain(grid.above, repeat("")), strict=False)
    ]
    return grid._replace(header=mapping.applied_to(header))


def _a_row_per_value(ways: list[Sheet], mapping: ColumnMap, note: Notify) -> Grid | None:
    """time,tank,gas,value, as historians and laboratory databases write it."""

    def place(header: list[str], meaning: words.Vocabulary) -> int | None:
        return next((index for index, cell in enumerate(header) if meaning.are(words_of(cell))), None)

    def is_header(cells: list[str]) -> bool:
        cells = mapping.tried_on(cells)
        places = place(cells, words.GAS_HEADER), place(cells, words.VALUE_HEADER)
        return None not in places and any(map(time_rank, cells))

    if not (grid := find_grid(ways, is_header, note)):
        return None
    grid = grid._replace(header=mapping.applied_to(grid.header))
    gas, value, unit = (
        place(grid.header, each) for each in (words.GAS_HEADER, words.VALUE_HEADER, words.UNIT_HEADER)
    )
    if gas is None or value is None:
        return None
    rest = [index for index in range(len(grid.header)) if index not in (gas, value, unit)]
    keys = [i for i in rest if time_rank(grid.header[i]) or names_tank(grid.header[i])]
    # What is the same in all of a sample's rows, such as its fluid, stays with it.
    count = len(set(zip(*(grid.columns[i] for i in keys), strict=True)))
    keys = [i for i in rest if len(set(zip(*(grid.columns[k] for k in (*keys, i)), strict=True))) == count]
    given = list(set(grid.columns[gas]))
    renamed = dict(zip(given, mapping.applied_to(given, numbered=False), strict=True))
    samples: dict[tuple[str, ...], tuple[int, dict[str, str]]] = {}
    for row, line in enumerate(grid.lines):
        name = f"{renamed[grid.columns[gas][row]]} {'' if unit is None else grid.columns[unit][row]}".strip()
        cell = grid.columns[value][row]
        if not renamed[grid.columns[gas][row]]:
            continue
        if heading_of(name) and not is_value(cell) and not is_missing(cell):
            raise grid.error(row, t"{cell[:40]!r} is not a number")
        _, values = samples.setdefault(tuple(grid.columns[i][row] for i in keys), (line, {}))
        if len(samples) % 1000 == 0:
            check_readings(grid.where, len(samples))
        if values.setdefault(sys.intern(name), cell) != cell:
            raise grid.error(
                row,
                t"{name} has a second value for one tank and time; does a column need --column HEADER=tank?",
            )
    names = list(dict.fromkeys(name for _, values in samples.values() for name in values))
    if len(names) > MAX_COLUMNS or len(names) * len(samples) > MAX_CELLS:
        raise InputError(t"{grid.where}: too many different names in the column {grid.header[gas]!r}")
    if not header_score([*names, "time"]):
        return None
    return grid._replace(
        header=[grid.header[i] for i in keys] + mapping.applied_to(names, numbered=False),
        lines=[line for line, _ in samples.values()],
        columns=[
            *zip(*samples, strict=True),
            *([values.get(name, "") for _, values in samples.values()] for name in names),
        ],
        units=(),
        above=(),
        short=(),
        left_out=[grid.header[i] for i in rest if i not in keys and grid.header[i]],
    )


def _a_column_per_sample(sheet: Sheet, mapping: ColumnMap, note: Notify) -> Grid | None:
    """A laboratory's report: the gases down the side, and a column for each sampling."""
    rows = [trimmed(cells[:MAX_COLUMNS]) for _, cells in islice(sheet.rows(), HEADER_WITHIN_ROWS + 1)]
    columns = list(zip_longest(*rows, fillvalue=""))
    side = next(
        (
            i
            for i, column in enumerate(columns[:_SIDE_WITHIN_COLUMNS])
            if header_score(mapping.tried_on(column))
        ),
        None,
    )
    if side is None:
        return None
    if len(rows) > HEADER_WITHIN_ROWS or len(columns) >= MAX_COLUMNS:
        raise InputError(
            t"{sheet.where}: a table with a column for each sample cannot be this large;"
            t" give each sample a row"
        )
    header = mapping.applied_to(columns[side])
    gases = [i for i, cell in enumerate(header) if (h := heading_of(cell)) and h.quantity in FAULT_GASES]
    units, samples, beside = list[str](), dict[int, Sequence[str]](), False
    for index, column in enumerate(columns[side + 1 :], side + 2):
        titles = [words_of(cell) for cell in column[: gases[0]]]
        valued = any(is_value(column[i]) for i in gases)
        # Past a gap or a column of words, only a date shows that the samples go on.
        beside = beside or bool(samples and not valued)
        if any(map(words.UNIT_HEADER.search, titles)) or all(
            plain(column[i]).lower() in PPM_UNITS for i in gases
        ):
            units = [cell if i >= gases[0] else "" for i, cell in enumerate(column)]
        elif any(map(words.NO_SAMPLE.search, titles)) or all(heading_of(column[i]) for i in gases):
            if valued:
                note(tr(t"{column_in(sheet.where, index)}: skipped, because it is not a reading"))
        elif not any(column[i] for i in gases):
            continue
        elif _is_dated(column) or (valued and not (beside and any(map(_is_dated, samples.values())))):
            samples[index] = column
        else:
            note(tr(t"{column_in(sheet.where, index)}: skipped, because it is not a reading"))
    turned = list(zip(*samples.values(), strict=True))
    if not turned:
        return None
    if gases[0] and not any(map(time_rank, header)):  # the dates head the columns
        header[gases[0] - 1] = "date"
    for index, cells in enumerate(turned):  # a name that stands once in the title is that of every column
        shared = names_tank(header[index]) or (len(cells) == 1 and time_rank(header[index]))
        if shared and len(named := list(filter(None, rows[index][side + 1 :]))) == 1:
            turned[index] = (named[0],) * len(cells)
    return Grid(sheet.where, sheet.delimiter, header, list(samples), list(turned), units, turned=True)


def _is_dated(cells: Sequence[str]) -> bool:
    return any(is_time(cell) for cell in cells if not is_value(cell))
