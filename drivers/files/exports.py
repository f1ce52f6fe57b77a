"""The layout of our own exports, and reading back what only they hold."""

import re
import sys
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES, MAX_PPM, SATURATION, WATER
from dgamon.core.kinds import Stated, TankKind
from dgamon.core.messages import Plain, tr
from dgamon.core.results import Quality
from dgamon.core.runs import Health
from dgamon.drivers.files.cells import as_text, from_text
from dgamon.drivers.files.grid import Grid, Notify
from dgamon.drivers.files.headers import LOAD, OIL
from dgamon.drivers.files.limits import check_readings
from dgamon.drivers.files.numbers import read_numbers
from dgamon.drivers.files.records import TableRow, shared_by_gas

BETWEEN = "; "  # reasons, and the flags of different gases
_NO_CELLS: dict[str, str] = {}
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


def restore(grid: Grid, rows: Sequence[int], samples: list[TableRow], note: Notify) -> list[TableRow]:
    """Gives the samples of these rows the rest of their columns."""
    numeric = [
        i for i, cell in enumerate(grid.header) if cell.endswith((_LIMIT, _UNCERTAINTY, _OVEN, _CARRIER))
    ]
    for index in numeric:
        grid.columns[index] = grid.column(index)
    values = read_numbers(grid, numeric).values
    values[""] = None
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
    known = [(shared_by_gas(list(about)), list(about.values())) for about in (limits, uncertainties)]
    for row, sample in zip(rows, samples, strict=True):
        sample.lab = kinds[row] == "lab"
        sample.limit_ppm, sample.uncertainty_ppm = (
            shared(tuple([values[cells[row]] for cells in columns])) for shared, columns in known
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
    tank_kind: TankKind | None = None


def is_json(data: bytes) -> bool:
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*\[\s*[{\]]", data))


def read_json(path: Path, data: bytes, note: Notify) -> list[TableRow]:
    """A sample's `line` is its place in the list."""
    samples, superseded, decode = [], [], msgspec.json.Decoder(_Record).decode
    try:
        records = msgspec.json.decode(
            memoryview(data)[3 * data.startswith(BOM_UTF8) :], type=list[msgspec.Raw]
        )
        check_readings(path, len(records))
        for number, record in enumerate(map(decode, records), 1):
            samples.append(_row(number, record))
            superseded.append(record.superseded)
    except (ValueError, msgspec.DecodeError, RecursionError, OverflowError) as error:
        place = f"{path} [{len(samples)}]" if samples else path
        raise InputError(t"{place}: not what `dgamon export --json` writes: {error}") from error
    return _current(str(path), samples, superseded, note)


def _row(number: int, record: _Record) -> TableRow:
    return TableRow(
        number,
        dict.fromkeys(FAULT_GASES) | {sys.intern(gas): _shared(ppm) for gas, ppm in record.ppm.items()},
        _NO_CELLS,
        sys.intern(record.tank),
        _shared(record.health),
        record.time.astimezone(UTC),
        record.quality,
        tuple(Plain.TEXT(text=text) for text in record.reasons),
        _known(record.limit_ppm),
        flags=record.flags or None,
        kind=_stated(record.tank_kind) if record.tank_kind else None,
        uncertainty_ppm=_known(record.uncertainty_ppm),
        lab=record.kind == "lab",
    )


@cache
def _stated(kind: TankKind) -> Stated:
    return {field: value for field, value in structs.asdict(kind).items() if value}


def _known(values: dict[str, float | None]) -> dict[str, float] | None:
    return {sys.intern(gas): _shared(value) for gas, value in values.items() if value is not None} or None


@lru_cache(maxsize=2**15)
def _shared(value: object) -> Any:
    """Equal values become one object."""
    return value
