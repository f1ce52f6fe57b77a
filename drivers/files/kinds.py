"""The columns that say what a row's tank is, such as those of the TOA program's exports."""

from functools import cache

from dgamon.core.kinds import Stated
from dgamon.core.messages import tr
from dgamon.drivers.files import words
from dgamon.drivers.files.cells import Mapped, is_missing, plain
from dgamon.drivers.files.grid import Grid, Notify
from dgamon.drivers.files.headers import words_of

_HEADERS = {
    "fluid": words.FLUID_HEADER,
    "equipment": words.EQUIPMENT_HEADER,
    "breathing": words.BREATHING_HEADER,
}
_MEANINGS = {"fluid": words.FLUID, "equipment": words.EQUIPMENT, "breathing": words.BREATHING}
_TAP_CHANGER = "tap-changer"


def kind_columns(grid: Grid) -> dict[str, int]:
    """By the field of a tank's kind."""
    found = {field: _headed(grid, headers) for field, headers in _HEADERS.items()}
    found["equipment"] += [
        index
        for index in _headed(grid, words.VAGUE_EQUIPMENT_HEADER)
        if any(words.EQUIPMENT[_TAP_CHANGER].search(cell) for cell in set(grid.columns[index]))
    ]
    return {field: indices[0] for field, indices in found.items() if indices}


def row_kinds(grid: Grid, compartment: int | None, note: Notify) -> list[Stated] | None:
    """A compartment such as `LTC` is a tap changer, whatever equipment it belongs to."""
    columns = {field: _meanings(grid, field, index, note) for field, index in kind_columns(grid).items()}
    parts = [] if compartment is None else grid.column(compartment)
    if changers := {part for part in set(parts) if words.EQUIPMENT[_TAP_CHANGER].are(plain(part))}:
        stated = zip(parts, columns.get("equipment", [None] * len(parts)), strict=True)
        columns["equipment"] = [_TAP_CHANGER if part in changers else word for part, word in stated]
    kind = cache(lambda row: {field: word for field, word in zip(columns, row, strict=True) if word})
    return list(map(kind, zip(*columns.values(), strict=True))) or None


def is_laboratorys(grid: Grid) -> bool:
    return set(words.LABORATORY_EXPORT.spellings) <= set(map(words_of, grid.header))


def _headed(grid: Grid, headers: words.Vocabulary) -> list[int]:
    found = [i for i, cell in enumerate(grid.header) if headers.are(words_of(cell)) and any(grid.columns[i])]
    return sorted(found, key=lambda i: not isinstance(grid.header[i], Mapped))


def _meanings(grid: Grid, field: str, index: int, note: Notify) -> list[str | None]:
    """Any other fluid or equipment is not judged, and any other breathing is unknown."""
    cells = grid.column(index)
    read = {c: words.meaning_in(words_of(c), _MEANINGS[field]) for c in set(cells) if not is_missing(c)}
    odd = sorted(cell for cell, meaning in read.items() if not meaning)
    if odd and field != "breathing" and _HEADERS[field].are(words_of(grid.header[index])):
        names, header = [repr(cell[:40]) for cell in odd[:8]], grid.header[index]
        note(
            tr(
                t"{grid.where}: took {names} in the column {header!r} as `other`;"
                t" `dgamon tanks set` corrects that"
            )
        )
        read |= dict.fromkeys(odd, "other")
    return list(map(read.get, cells))
