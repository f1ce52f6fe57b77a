"""Which column holds which gas of which tank. One that may be a gas that is lacking stops the reading."""

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES
from dgamon.core.messages import tr
from dgamon.drivers.files import words
from dgamon.drivers.files.cells import Mapped, is_value, name_key, percent_as_ppm, plain
from dgamon.drivers.files.grid import Grid, Notify
from dgamon.drivers.files.headers import LOAD, NO_GASES, Heading, heading_of
from dgamon.drivers.files.mapping import column_option
from dgamon.drivers.files.spelling import gases_in, near_miss, with_latin_formulas


def tank_columns(grid: Grid, note: Notify) -> dict[str, dict[str, int]]:
    """For each tank that the header names, or for "", the column of each quantity."""
    headings = _headings(grid, note)
    usable = _under_tank_names(grid, {i: found for i, found in headings.items() if not found.foreign_unit})
    tanks: dict[str, list[int]] = {}
    spellings: dict[str, str] = {}
    for index, found in usable.items():
        tanks.setdefault(spellings.setdefault(name_key(found.tank), found.tank), []).append(index)
    counts = {tank: sum(usable[i].quantity in FAULT_GASES for i in each) for tank, each in tanks.items()}
    most = max(counts.values(), default=0)
    chosen = [tank for tank, count in counts.items() if count >= max(1, min(2, most))]
    if "" in chosen:
        chosen = [tank for tank in chosen if not tank or ":" in grid.header[tanks[tank][0]]]
    result = {tank: _by_quantity(grid, {i: usable[i].quantity for i in tanks[tank]}) for tank in chosen}
    # A lone tank owns what lacks its prefix, and the phases of a bank share their load.
    for index in tanks.get("", ()):
        for columns in result.values() if len(chosen) == 1 or usable[index].quantity == LOAD else ():
            columns.setdefault(usable[index].quantity, index)
    _check_no_gas_is_lost(grid, headings, result)
    if len(chosen) == 1 and not usable[tanks[chosen[0]][0]].prefixed:
        return {"": result[chosen[0]]}  # one suffix on every gas is a remark, not a tank
    return result


def convert_to_ppm(grid: Grid, tanks: dict[str, dict[str, int]], note: Notify) -> None:
    """Per cent by volume may be stated in a gas's header, under it or over it."""
    gases = [i for columns in tanks.values() for name, i in columns.items() if name not in NO_GASES]
    percent = [
        index
        for index in gases
        if words.VOLUME_PERCENT.search(own := plain(f"{grid.header[index]} {grid.unit(index)}"))
        or (words.VOLUME_PERCENT.search(_above(grid, index)) and "ppm" not in own.lower())
    ]
    for index in percent:
        grid.columns[index] = list(map(percent_as_ppm, grid.columns[index]))
    if percent:
        note(tr(t"{grid.where}: the gases are in per cent by volume, and were converted to ppm"))


def _headings(grid: Grid, note: Notify) -> dict[int, Heading]:
    headings = {i: found for i, cell in enumerate(grid.header) if (found := _heading(cell, grid.unit(i)))}
    if "CO" in map(plain, grid.header):  # then Co. is a company, or cobalt
        headings = {i: found for i, found in headings.items() if grid.header[i].rstrip(".") != "Co"}
    chosen = {found[:2] for i, found in headings.items() if isinstance(grid.header[i], Mapped)}
    headings = {
        i: h for i, h in headings.items() if h[:2] not in chosen or isinstance(grid.header[i], Mapped)
    }
    for index, cell in enumerate(grid.header):
        if index in headings or not (miss := near_miss(cell)) or not miss.sure:
            continue
        found = _heading(miss.respelt, grid.unit(index))
        if found and found[:2] not in {each[:2] for each in headings.values()} and _has_values(grid, index):
            headings[index] = found
            note(tr(t"{grid.where}: read the column {cell!r} as {found.quantity}"))
    return dict(sorted(headings.items()))


def _heading(cell: str, unit: str) -> Heading | None:
    found, with_unit = heading_of(cell), heading_of(f"{cell} {unit}")
    differs = found and with_unit and (with_unit.foreign_unit or with_unit.quantity != found.quantity)
    return found and with_unit and (with_unit if differs else found)


def _has_values(grid: Grid, index: int) -> bool:
    return any(map(is_value, grid.columns[index]))


def _check_no_gas_is_lost(grid: Grid, headings: dict[int, Heading], tanks: dict[str, dict[str, int]]) -> None:
    read = {index for columns in tanks.values() for index in columns.values()}
    lacking = [gas for gas in FAULT_GASES if not tanks or any(gas not in each for each in tanks.values())]
    for index, cell in enumerate(grid.header) if lacking else ():
        found, name = headings.get(index), f"{cell} {grid.unit(index)}".strip()
        gas = found.quantity if found else _seeming_gas(name)
        if index in read or gas not in lacking or not _has_values(grid, index):
            continue
        if found and found.foreign_unit:
            if any(gas in each for each in tanks.values()):
                continue
            raise InputError(t"{grid.where}: {name!r} is not in ppm; give it in ppm or uL/L")
        owner = next((tank for tank, each in tanks.items() if gas not in each), "")
        option = column_option(grid.header, index, f"{owner}: {gas}" if len(tanks) > 1 else gas)
        raise InputError(
            t"{grid.where}: the column {name!r} looks like {gas}. If it is, in ppm, give {option};"
            t" if not, give {column_option(grid.header, index, 'ignore')}"
        )


def _seeming_gas(cell: str) -> str:
    """Of a header that is not understood. A limit, a rate or a ratio is understood."""
    text = with_latin_formulas(plain(cell[:200]))
    if words.LOOK_ALIKE.search(text) or any(
        sign in text.replace("/L", "").replace("/l", "") for sign in "/+Δ∆"
    ):
        return ""
    if gases := gases_in(text):
        return gases.pop() if len(gases) == 1 else ""
    return miss.gas if (miss := near_miss(cell)) else ""


def _above(grid: Grid, index: int) -> str:
    return next(filter(None, reversed(grid.above[: index + 1])), "")


def _under_tank_names(grid: Grid, headings: dict[int, Heading]) -> dict[int, Heading]:
    """Gases that come again and again may have their tanks' names in the row above."""
    if len(set(headings.values())) == len(headings) or sum(map(bool, grid.above)) < 2:
        return headings
    return {
        index: found._replace(tank=_above(grid, index), prefixed=True)
        for index, found in headings.items()
        if not words.LOOK_ALIKE.search(_above(grid, index)) and "%" not in _above(grid, index)
    }


def _by_quantity(grid: Grid, quantities: dict[int, str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, quantity in quantities.items():
        if columns.setdefault(quantity, index) != index and quantity not in NO_GASES:
            first, second = grid.header[columns[quantity]], grid.header[index]
            raise InputError(
                t"{grid.where}: two columns hold {quantity}, {first!r} and {second!r}; leave one out, as with"
                t" {column_option(grid.header, index, 'ignore')}"
            )
    return columns
