"""The columns that say which tank a row is about."""

import re
from collections.abc import Container, Iterable, Sequence
from functools import cache
from typing import NamedTuple
from unicodedata import normalize

from dgamon.core.messages import tr
from dgamon.drivers.files import words
from dgamon.drivers.files.cells import PPM_UNITS, UNCALCULATED, Mapped, from_text, is_missing, name_key, plain
from dgamon.drivers.files.grid import Grid, Notify
from dgamon.drivers.files.headers import words_of
from dgamon.drivers.files.kinds import kind_columns
from dgamon.drivers.files.mapping import column_option
from dgamon.drivers.files.words import Vocabulary

_UNITS = [*words.TRANSFORMER.values(), words.SERIAL]  # the best first
NAMING = [words.SITE, *_UNITS, words.PHASE, words.COMPARTMENT]


class TankLabels(NamedTuple):
    names: list[str] | None  # by row, if the table names tanks
    compartment: int | None  # its column
    used: set[int]  # columns
    unknown: Container[int] = ()  # rows whose transformer is a word such as `n/a`


def tank_labels(grid: Grid, note: Notify) -> TankLabels:
    """A name such as `T1 LTC Main` is joined from the columns of transformer, equipment and compartment."""
    chosen = [i for i, cell in enumerate(grid.header) if isinstance(cell, Mapped) and cell == "tank"]
    sites, units, phases, compartments = (
        [i for each in level for i in _named_columns(grid, each) if i not in chosen]
        for level in ([words.SITE], _UNITS, [words.PHASE], [words.COMPARTMENT])
    )
    # A column `Equipment` may only say that each is a transformer.
    units.sort(key=lambda index: all(map(words.PLAIN_TRANSFORMER.are, set(grid.column(index)) - {""})))
    kinds = kind_columns(grid)
    equipment = [kinds["equipment"]] if "equipment" in kinds else []
    naming = [*chosen, *units, *phases, *compartments]
    for index in (*sites, *naming, *equipment):
        _check_calculated(grid, index)
    parts = [grid.column(i) for i in chosen] + ([_unit_names(grid, units)] if units else [])
    others = [grid.column(i) for i in (*phases[:1], *compartments[:1])]
    for cells in map(grid.column, equipment):
        if parts:  # a plain transformer keeps its plain name
            plainly = {cell for cell in set(cells) if words.PLAIN_TRANSFORMER.are(plain(cell))}
            others.insert(0, ["" if cell in plainly else cell for cell in cells])
        elif _varies(cells):
            others.append(cells)
    parts += others
    needed = parts[0] if parts else None  # without its transformer, the name of a phase says nothing
    if sites and _varies(site := grid.column(sites[0])):  # every substation has a T1
        parts.insert(0, site)
    no_names = set(filter(is_missing, set(needed or ()) - {""})) if chosen or units else set()
    unknown = {row for row, cell in enumerate(needed or ()) if cell in no_names} if no_names else ()
    names = None
    if parts:
        rows = zip(needed or parts[0], zip(*parts, strict=True), strict=True)
        join = cache(lambda cells: normalize("NFC", from_text(" ".join(filter(None, cells)))))
        names = _in_one_spelling(
            [join(cells) if first and first not in no_names else "" for first, cells in rows]
        )
        for index in (*units[1:], *phases[1:], *compartments[1:], *sites[1:]):
            names = _parted_by(grid, index, names, note)
    return TankLabels(names, next(iter(compartments), None), {*sites, *naming, *kinds.values()}, unknown)


def names_tank(header: str) -> bool:
    text = words_of(header)
    return words.EQUIPMENT_HEADER.are(text) or any(_is_headed(text, each) for each in NAMING)


def _is_headed(header: str, level: Vocabulary) -> bool:
    return level.may_be_in(header) and bool(_header_pattern(level).fullmatch(header))


@cache
def _header_pattern(level: Vocabulary) -> re.Pattern[str]:
    """As in `Transformer ID`, `equipnum` and `No. de serie del equipo`."""
    beside = [words.IDENTIFIER, words.JOINING, *(words.TRANSFORMER.values() if level is words.SERIAL else ())]
    extra = "|".join(each.pattern for each in beside)
    named = rf"(?:{words.IDENTIFIER.pattern}(?<=\w\w))?"
    return re.compile(rf"(?:(?:{extra}) ){{0,4}}{named}{level.pattern}{named}(?: (?:{extra})){{0,4}}")


def _named_columns(grid: Grid, level: Vocabulary) -> list[int]:
    found = []
    for index, header in enumerate(map(words_of, grid.header)):
        if _is_headed(header, level) and any(cells := grid.column(index)):
            given = {plain(cell).lower() for cell in set(cells)} - {""}
            if words.UNIT_HEADER.are(header) and given & {"ppb", "%"}:
                row = next(row for row, cell in enumerate(cells) if plain(cell).lower() in ("ppb", "%"))
                raise grid.error(row, t"the unit is {cells[row]}; give the gases in ppm or uL/L")
            if not given <= PPM_UNITS and not (level is words.SERIAL and _counts_rows(cells)):
                found.append(index)
    return found


def _counts_rows(cells: Sequence[str]) -> bool:
    return len(cells) > 2 and all(cell == str(number) for number, cell in enumerate(cells, 1))


def _check_calculated(grid: Grid, index: int) -> None:
    """Or every such row would be of one tank."""
    if errors := {UNCALCULATED, "#REF!", "#N/A", "#VALUE!", "#NAME?"}.intersection(grid.columns[index]):
        row = grid.columns[index].index(min(errors))
        raise grid.error(row, t"the tank's name is a formula with no result (column {grid.header[index]})")


def _varies(cells: Iterable[str]) -> bool:
    return len({name_key(cell) for cell in set(cells)} - {""}) > 1


def _unit_names(grid: Grid, units: list[int]) -> list[str]:
    """Equipment that has no number of its own goes by its serial number."""
    names = grid.column(units[0])
    lacking = set(filter(is_missing, set(names)))
    if not lacking or not (serials := _named_columns(grid, words.SERIAL)):
        return names
    pairs = list(zip(grid.column(serials[0]), names, strict=True))
    known = {serial: name for serial, name in pairs if name not in lacking and not is_missing(serial)}
    return [known.get(serial, serial or name) if name in lacking else name for serial, name in pairs]


def _in_one_spelling(names: list[str]) -> list[str]:
    first: dict[str, str] = {}
    spelt = {name: first.setdefault(name_key(name), name) for name in dict.fromkeys(names)}
    return [spelt[name] for name in names]


def _parted_by(grid: Grid, index: int, names: list[str], note: Notify) -> list[str]:
    """One name with two serial numbers is two transformers."""
    cells, seen = _in_one_spelling(grid.column(index)), dict[str, set[str]]()
    for name, cell in dict.fromkeys(zip(names, cells, strict=True)):
        if name and not is_missing(cell):
            seen.setdefault(name, set()).add(cell)
    shared = dict.fromkeys(name for name, each in seen.items() if len(each) > 1)
    if shared:
        header, option = grid.header[index], column_option(grid.header, index, "ignore")
        split = [*map(repr, list(shared)[:3]), *["..."] * (len(shared) > 3)]
        note(
            tr(
                t"{grid.where}: the column {header!r} splits {split} into several tanks;"
                t" if it should not, give {option}"
            )
        )
    pairs = zip(names, cells, strict=True)
    return [f"{name} {cell}" if name in shared and cell in seen[name] else name for name, cell in pairs]
