"""A number such as `2,100` or `2.100`, whose mark may be a decimal one or part the thousands.

The file's decimal mark gives one reading. But a cell may have been typed or pasted in the other way.
"""

import re
from bisect import bisect
from collections.abc import Sequence

from dgamon.core.messages import tr
from dgamon.drivers.files.cells import Exact
from dgamon.drivers.files.grid import Grid, Notify
from dgamon.drivers.files.numbers import Numbers

_EITHER = re.compile(r"\D*([1-9]\d{0,2})([.,])(\d{3})(?![\d.,eE])")
_THREE_DECIMALS = {
    mark: re.compile(rf"(?<![\d.,])(0|\d{{4,}})[{mark}]\d{{3}}|[{mark}]\d{{4}}") for mark in ".,"
}
_NEIGHBOURS, _NEAR = 3, 5  # so many on each side, and all within this factor
_HABIT_CELLS = 3  # so many different cells with a mark of thousands are the file's way of writing


def settle_strays(grid: Grid, indices: Sequence[int], numbers: Numbers, note: Notify) -> None:
    """By its column's other cells. Where they do not tell, a decimal point counts and a comma is refused."""
    either = {
        cell: found
        for cell in numbers.values
        if (found := _EITHER.match(cell)) and not isinstance(cell, Exact) and cell not in numbers.limits
    }
    if not either:
        return
    grouped = {cell for cell, found in either.items() if found[2] != numbers.mark}
    has_decimals = _THREE_DECIMALS[numbers.mark].search
    is_usual = numbers.mark == "." or any(map(has_decimals, numbers.values))
    is_plain = (grid.delimiter, numbers.mark) == (",", ".")  # such a file never parts thousands by a point
    for index in indices:
        cells = set(grid.columns[index])
        doubtful = cells & grouped if len(grouped) < _HABIT_CELLS else set()
        decimal = set() if is_plain else (cells & either.keys()) - grouped
        if not any(map(has_decimals, cells)) and not (is_usual and 2 * len(decimal) > len(cells)):
            doubtful |= decimal
        if doubtful:
            thousands = {cell: float(either[cell][1] + either[cell][3]) for cell in doubtful}
            _settle_column(grid, index, thousands, numbers, note, is_usual=is_usual)


def _settle_column(
    grid: Grid, index: int, thousands: dict[str, float], numbers: Numbers, note: Notify, *, is_usual: bool
) -> None:
    column = grid.columns[index] = list(grid.columns[index])
    clear = [
        row for row, cell in enumerate(column) if cell not in thousands and (numbers.values[cell] or 0) > 0
    ]
    changed = []
    for row, cell in enumerate(column):
        if (large := thousands.get(cell)) is None:
            continue
        at, small, is_large = bisect(clear, row), large / 1000, numbers.values[cell] == large
        around = [
            numbers.values[column[each]] or 0 for each in clear[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]
        ]
        fits_large, fits_small = _fits(large, around), _fits(small, around)
        if not is_large and fits_large and cell not in numbers.over_range:
            changed.append((row, cell, large))
            column[row] = f"{large:g}"
            numbers.values[column[row]] = large
        elif fits_small if is_large else not (fits_small or (is_usual and not fits_large)):
            raise grid.error(
                row,
                t"{cell.strip()!r} may be {small:g} or {large:g}, and the other cells do not show which;"
                t" write it like them (column {grid.header[index]})",
            )
    for row, cell, large in changed[:10]:
        note(tr(t"{grid.place(row)}: read {cell.strip()!r} as {large:g}, like the values around it"))


def _fits(value: float, around: list[float]) -> bool:
    return len(around) >= 2 and all(value / _NEAR <= each <= value * _NEAR for each in around)
