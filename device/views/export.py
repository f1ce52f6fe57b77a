"""Writing readings out, a row at a time, so that years of them need no more memory than days."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from io import StringIO
from itertools import batched
from typing import IO

from msgspec.structs import asdict, astuple

from dgamon.core.gases import SATURATION
from dgamon.core.kinds import TankKind
from dgamon.core.locale import in_utc
from dgamon.core.messages.json import encode_words
from dgamon.core.water import water_of
from dgamon.device.store.results import StoredReading
from dgamon.drivers.files import exports
from dgamon.drivers.files.cells import as_text

BLOCK_ROWS = 256


def write_json(
    readings: Iterable[StoredReading],
    file: IO[str],
    kinds: Mapping[str, TankKind] | None = None,
    *,
    lab: bool = False,
) -> None:
    marks = {"kind": "lab"} if lab else {}  # so that they never import as a monitor's

    def document(reading: StoredReading) -> dict[str, object]:
        return {**marks, **asdict(reading), **({"tank_kind": kinds[reading.tank]} if kinds else {})}

    file.write("[")
    for index, block in enumerate(batched(readings, BLOCK_ROWS, strict=False)):
        file.write("," * bool(index) + encode_words(list(map(document, block))).decode()[1:-1])
    file.write("]\n")


def write_csv(
    readings: Iterable[StoredReading],
    gases: Sequence[str],
    kinds: Mapping[str, TankKind],
    file: IO[str],
    *,
    lab: bool = False,
) -> None:
    """An unknown value is an empty cell."""
    csv.writer(file).writerow(exports.header(gases))
    names, kind_cells = cache(as_text), {tank: astuple(kind) for tank, kind in kinds.items()}
    rows = (
        [
            names(reading.tank),
            reading.time.isoformat().replace("+00:00", "Z"),
            reading.quality,
            *map(reading.ppm.get, gases),
            reading.health.water_ppm,
            reading.health.oil_c,
            reading.diagnosis and reading.diagnosis.fault,
            as_text(exports.BETWEEN.join(map(str, reading.reasons))) if reading.reasons else "",
            reading.run,
            "yes" * reading.superseded,
            "lab" if lab else "sample",
            as_text(exports.flags_text(reading.flags)) if reading.flags else "",
            reading.health.oven_c,
            reading.health.carrier_kpa,
            *map(reading.limit_ppm.get, gases),
            *map(reading.uncertainty_ppm.get, gases),
            reading.health.water_percent,
            reading.health.load,
            water_of(reading.health, kinds[reading.tank].fluid).get(SATURATION),
            *kind_cells[reading.tank],
        ]
        for reading in readings
    )
    with in_utc():  # also the times inside a reason
        for block in batched(rows, BLOCK_ROWS, strict=False):  # a write for each row is slow
            csv.writer(text := StringIO()).writerows(block)
            file.write(text.getvalue())
