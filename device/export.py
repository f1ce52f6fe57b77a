"""Writing readings out, a row at a time, so that years of them need no more memory than days."""

import csv
from collections.abc import Iterable, Sequence
from typing import IO

import msgspec

from dgamon.device.store.results import Reading


def write_json(readings: Iterable[Reading], file: IO[str]) -> None:
    file.write("[")
    for index, reading in enumerate(readings):
        file.write("," * bool(index) + msgspec.json.encode(reading).decode())
    file.write("]\n")


def write_csv(readings: Iterable[Reading], gases: Sequence[str], file: IO[str]) -> None:
    """An unknown value is an empty cell."""
    writer = csv.writer(file)
    concentrations = [_text(f"{gas} (ppm)") for gas in [*gases, "H2O"]]
    writer.writerow(
        ["tank", "time", "quality", *concentrations, "oil (C)", "fault", "reasons", "run", "superseded"]
    )
    writer.writerows(
        [
            _text(reading.tank),
            reading.time.isoformat().replace("+00:00", "Z"),
            reading.quality,
            *map(reading.ppm.get, gases),
            reading.health.water_ppm,
            reading.health.oil_c,
            reading.diagnosis and reading.diagnosis.fault,
            _text("; ".join(reading.reasons)),
            reading.run,
            "yes" * reading.superseded,
        ]
        for reading in readings
    )


def _text(cell: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
