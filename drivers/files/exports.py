"""The layout of our own exports, and reading back what only they hold."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, structs

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES, MAX_PPM, SATURATION, WATER
from dgamon.core.messages import Plain, tr
from dgamon.core.results import Quality
from dgamon.core.runs import Health
from dgamon.drivers.files.cells import as_text, from_text
from dgamon.drivers.files.grid import Grid, Notify
from dgamon.drivers.files.headers import LOAD, OIL
from dgamon.drivers.files.numbers import read_numbers
from dgamon.drivers.files.records import TableRow

BETWEEN = "; "  # reasons, and the flags of different gases
_FIRST = ["tank", "time", "quality"]
_OIL, _OVEN, _CARRIER = "oil (C)", "oven (C)", "carrier (kPa)"
_MEASURED_RS = "measured saturation (%)"  # the other is worked out where this is blank, and is not read back
_NO_GASES = {_OIL: OIL, _MEASURED_RS: SATURATION, LOAD: LOAD}
_PPM, _LIMIT, _UNCERTAINTY = " (ppm)", " detection limit (ppm)", " uncertainty (ppm)"


def header(gases: Sequence[str]) -> list[str]:
    """New columns go last: programs may count on the places of the others."""
    return [
        *_FIRST,
        *(as_text(gas + _PPM) for gas in [*gases, WATER]),
        *[_OIL, "fault", "reasons", "run", "superseded", "kind", "flags", _OVEN, _CARRIER],
        *(as_text(gas + about) for about in (_LIMIT, _UNCERTAINTY) for gas in gases),
        *[_MEASURED_RS, LOAD, "saturation (%)", "fluid", "equipment type", "breathing"],
    ]


def flags_text(flags: Mapping[str, Sequence[str]]) -> str:
    return BETWEEN.join(f"{gas}: {' '.join(names)}" for gas, names in flags.items())


def is_header(cells: list[str]) -> bool:
    return cells[:3] == _FIRST and "superseded" in cells


def gas_columns(cells: list[str]) -> dict[str, int]:
    """Empty unless this heads an export. A method may measure any gas, so every column of ppm is one."""
    return {
        _NO_GASES.get(cell) or from_text(cell).removesuffix(_PPM): index
        for index, cell in enumerate(cells if is_header(cells) else ())
        if cell in _NO_GASES or (cell.endswith(_PPM) and not cell.endswith((_LIMIT, _UNCERTAINTY)))
    }


def restore(grid: Grid, rows: list[int], samples: list[TableRow], note: Notify) -> list[TableRow]:
    """Gives the samples of these rows the rest of their columns."""
    numeric = [
        i for i, cell in enumerate(grid.header) if cell.endswith((_LIMIT, _UNCERTAINTY, _OVEN, _CARRIER))
    ]
    for index in numeric:
        grid.columns[index] = grid.column(index)
    values = read_numbers(grid, numeric).values | {"": None}
    limits, uncertainties = (
        {
            from_text(cell).removesuffix(end): grid.columns[i]
            for i in numeric
            if (cell := grid.header[i]).endswith(end)
        }
        for end in (_LIMIT, _UNCERTAINTY)
    )
    kinds, flags, oven, carrier, superseded = (
        grid.column(grid.header.index(name)) if name in grid.header else [""] * len(grid.lines)
        for name in ("kind", "flags", _OVEN, _CARRIER, "superseded")
    )
    for row, sample in zip(rows, samples, strict=True):
        sample.lab = kinds[row] == "lab"
        sample.limit_ppm, sample.uncertainty_ppm = (
            {gas: value for gas, cells in about.items() if (value := values[cells[row]]) is not None}
            for about in (limits, uncertainties)
        )
        if flags[row]:
            parts = (part.rpartition(": ") for part in from_text(flags[row]).split(BETWEEN))
            sample.flags = {gas: tuple(names.split()) for gas, _, names in parts}
        if oven[row] or carrier[row]:
            sample.health = structs.replace(
                sample.health, oven_c=values[oven[row]], carrier_kpa=values[carrier[row]]
            )
    return _current(grid.where, samples, [bool(superseded[row]) for row in rows], note)


def _current(where: str, samples: list[TableRow], superseded: list[bool], note: Notify) -> list[TableRow]:
    if any(superseded):
        note(tr(t"{where}: skipped {sum(superseded):,} results that are marked as superseded"))
    return [sample for sample, old in zip(samples, superseded, strict=True) if not old]


class _Record(Struct, gc=False):
    tank: str
    time: Annotated[datetime, Meta(tz=True)]
    quality: Quality
    ppm: dict[str, Annotated[float, Meta(le=MAX_PPM)] | None]
    reasons: tuple[str, ...] = ()
    limit_ppm: dict[str, float | None] = {}
    uncertainty_ppm: dict[str, float | None] = {}
    flags: dict[str, tuple[str, ...]] = {}
    health: Health = Health()
    superseded: bool = False
    kind: str = "sample"


def is_json(data: bytes) -> bool:
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*\[\s*[{\]]", data))


def read_json(path: Path, data: bytes, note: Notify) -> list[TableRow]:
    """A sample's `line` is its place in the list."""
    try:
        records = msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf"), type=list[_Record])
        samples = [
            TableRow(
                number,
                dict.fromkeys(FAULT_GASES) | each.ppm,
                {},
                each.tank,
                each.health,
                each.time.astimezone(UTC),
                each.quality,
                tuple(Plain.TEXT(text=text) for text in each.reasons),
                _known(each.limit_ppm),
                uncertainty_ppm=_known(each.uncertainty_ppm),
                flags=each.flags,
                lab=each.kind == "lab",
            )
            for number, each in enumerate(records, 1)
        ]
    except (ValueError, msgspec.DecodeError, RecursionError, OverflowError) as error:
        raise InputError(t"{path}: not what `dgamon export --json` writes: {error}") from error
    return _current(str(path), samples, [each.superseded for each in records], note)


def _known(values: dict[str, float | None]) -> dict[str, float]:
    return {gas: value for gas, value in values.items() if value is not None}
