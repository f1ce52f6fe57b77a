"""--column: giving a header the meaning that the user says it has."""

import shlex
from collections.abc import Sequence

from dgamon.core.errors import InputError
from dgamon.drivers.files.cells import Mapped, name_key
from dgamon.drivers.files.headers import heading_of

# For each meaning but the gases, a header that has it.
_HEADERS = {
    "tank": "tank",
    "date": "sample date",
    "time": "sample time",
    "water": "water",
    "oil": "oil temperature",
    "saturation": "saturation",
    "load": "load",
    "equipment": "equipment type",
    "fluid": "fluid",
    "breathing": "breathing",
    "quality": "quality",
    "label": "label",
    "gas": "gas",
    "value": "value",
    "ignore": "",
}


class ColumnMap:
    def __init__(self, pairs: Sequence[str]) -> None:
        self._headers: dict[str, Mapped] = {}
        self._unmet: dict[str, str] = {}
        for pair in pairs:
            old, _, meaning = map(str.strip, pair.rpartition("="))
            header = _HEADERS.get(meaning.lower(), meaning)
            found = heading_of(header)
            if not old or not (meaning.lower() in _HEADERS or (found and not found.foreign_unit)):
                raise InputError(
                    t"--column {pair[:80]!r} is not like HEADER=MEANING; the meaning is a gas such as C2H2,"
                    t" or one of {list(_HEADERS)}"
                )
            self._headers[name_key(old)], self._unmet[name_key(old)] = Mapped(header), old

    def tried_on(self, cells: Sequence[str]) -> list[str]:
        """For a row that may be the header."""
        return [self._headers.get(name_key(cell), cell) for cell in cells] if self._headers else list(cells)

    def applied_to(self, header: Sequence[str], *, numbered: bool = True) -> list[str]:
        """A column is known by its header, or by its number."""
        keys, mapped = list(map(name_key, header)), list(header)
        for index, key in enumerate(keys):
            by_number = [str(index + 1)] if numbered and str(index + 1) not in keys else []
            for each in self._headers.keys() & {key, *by_number}:
                mapped[index] = self._headers[each]
                self._unmet.pop(each, None)
        return mapped

    def check_all_met(self, where: str) -> None:
        if self._unmet:
            names = list(map(repr, self._unmet.values()))
            raise InputError(t"{where}: --column names {names}, and there is no such column")


def column_option(header: Sequence[str], index: int, meaning: str) -> str:
    """As the user would type it."""
    name = " ".join(header[index].split())
    alone = name.isprintable() and 0 < len(name) <= 60 and header.count(header[index]) == 1
    return "--column " + shlex.quote(f"{name if alone else index + 1}={meaning}")
