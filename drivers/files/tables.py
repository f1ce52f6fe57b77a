"""Tables of gas concentrations: a row per sample, a column per gas."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES, formula_of
from dgamon.drivers.files.grid import find_grid
from dgamon.drivers.files.text import decode, read_bytes

MAX_TABLE_BYTES = 32 * 2**20
_UNIT = re.compile(r"\b(ppmv?|[uμ]l l|ul|v v|concentration|conc)\b")
_BELOW_LIMIT = re.compile(r"(<|≤|<=)\s*([\d.,]+|lod|dl)|n\.?d\.?|bdl|not detected|未检出", re.IGNORECASE)


class Sample(NamedTuple):
    line: int
    ppm: dict[str, float | None]
    other: dict[str, str]  # the remaining cells, by header in lower case


def gas_of(header: str) -> str | None:
    """`Methane (CH4), ppm` is CH4. `CO2/CO` and `H2 limit` are no gas."""
    if "%" in header:
        return None
    words = _UNIT.sub(" ", re.sub(r"[\W_]+", " ", header.lower())).split()
    halves = [
        (formula_of(" ".join(words[:i])), formula_of(" ".join(words[i:]))) for i in range(1, len(words))
    ]
    return formula_of(" ".join(words)) or next((one for one, two in halves if one and one == two), None)


def read_samples(path: Path) -> list[Sample]:
    text = decode(path, read_bytes(path, MAX_TABLE_BYTES))
    grid = find_grid(path, text, lambda cells: sum(gas_of(cell) in FAULT_GASES for cell in cells) >= 2)
    if grid is None:
        raise InputError(f"{path}: found no header with gas columns, such as H2,CH4,C2H6,C2H4,C2H2")
    gases = {index: gas for index, cell in enumerate(grid.header) if (gas := gas_of(cell))}
    if twice := [gas for gas in gases.values() if list(gases.values()).count(gas) > 1]:
        raise InputError(f"{path}: two columns hold {twice[0]}")
    cells = [["0" if _BELOW_LIMIT.fullmatch(cell) else cell for cell in grid.column(i)] for i in gases]
    if percent := [gas for index, gas in gases.items() if "%" in grid.unit(index)]:
        raise InputError(f"{path}: {percent[0]} is in percent; give it in ppm")
    columns = grid.numbers(
        [
            [cell.lower().removesuffix("ppm").rstrip() if cell[-1:] in "mM" else cell for cell in column]
            for column in cells
        ]
    )
    samples = []
    for index, (row, *values) in enumerate(zip(grid.rows, *columns, strict=True)):
        ppm: dict[str, float | None] = dict.fromkeys(FAULT_GASES)
        for gas, value in zip(gases.values(), values, strict=True):
            if value > 1e6:
                raise grid.error(index, f"{value:g} ppm of {gas} is more than all of the sample")
            ppm[gas] = None if math.isnan(value) else value
        named = enumerate(zip(grid.header, row.cells, strict=False))
        samples.append(
            Sample(row.line, ppm, {name.lower(): cell for i, (name, cell) in named if i not in gases})
        )
    return samples
