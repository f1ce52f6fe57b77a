"""What the models see of a sample. Model files name these inputs, so none may change its meaning."""

from collections.abc import Sequence
from functools import cache
from math import log
from typing import Literal

import numpy as np

from dgamon.core.diagnosis.faults import GASES
from dgamon.core.runs import Floats

CARBON_OXIDES = ("CO", "CO2")
ALL_GASES = (*GASES, *CARBON_OXIDES)

# Added to each gas, so that a trace which one laboratory reports and another rounds to 0 does not matter.
FLOOR_SHARE, FLOOR_PPM = 0.001, 0.05
# In the steps C2H2 has so much of that floor, or else no C2H2 over no C2H4 would read as a discharge.
C2H2_FLOOR = 0.05
STEEPNESS = 3.0  # a step goes from -0.5 to 0.5 as its ratio goes from 0.83 to 1.2 times its limit

_H2, _CH4, _C2H6, _C2H4, _C2H2 = range(5)
_Step = tuple[int, int, float]  # numerator, denominator, limit


def _steps(top: int, bottom: int, *limits: float) -> list[_Step]:
    return [(top, bottom, limit) for limit in limits]


# Soft steps at the limits where the standards change their verdict. Fleets differ far less in which side
# of these limits a fault lies on than in how far from them.
_DUVAL = _steps(_C2H4, _CH4, 0.25, 1) + _steps(_C2H2, _CH4, 0.1)
_DLT = _steps(_C2H2, _C2H4, 0.1, 1, 3) + _steps(_CH4, _H2, 0.1, 1) + _steps(_C2H4, _C2H6, 1, 3)
_IEC = _steps(_C2H2, _C2H4, 0.1, 0.2, 0.6, 1, 2.5) + _steps(_CH4, _H2, 0.1, 0.5, 1)
_IEC += _steps(_C2H4, _C2H6, 0.2, 1, 2, 4)
_STEPS = list(dict.fromkeys(_DUVAL + _DLT + _IEC))
# Roots of each gas's share among all five, among Duval's three, and among the hydrocarbons.
_GROUPS = ((0, 1, 2, 3, 4), (_CH4, _C2H4, _C2H2), (1, 2, 3, 4))
_SHARES = [(gas, index) for index, group in enumerate(_GROUPS) for gas in group]

_ROOTS = slice(len(_STEPS), len(_STEPS) + len(_SHARES))
FIVE_ROOTS = slice(_ROOTS.start, _ROOTS.start + 5)
_TOTAL = _ROOTS.stop

InputSet = Literal["dlt", "iec", "blend", "shares"]
_COLUMNS: dict[InputSet, list[int]] = {
    "dlt": [_STEPS.index(step) for step in _DLT + _DUVAL],
    "iec": [_STEPS.index(step) for step in _IEC + _DUVAL],
    "blend": [*(_STEPS.index(step) for step in _DLT + _DUVAL), *range(FIVE_ROOTS.start, FIVE_ROOTS.stop)],
    "shares": list(range(_ROOTS.start, _TOTAL + 1)),
}


def width(gas_count: int) -> int:
    """How many features so many gases give."""
    return _TOTAL + 1 + 3 * (gas_count > 5)


def columns(name: InputSet, feature_count: int) -> list[int]:
    """Each set takes the features of CO and CO2 too, where there are any."""
    return _COLUMNS[name] + list(range(_TOTAL + 1, feature_count))


@cache
def _matrices(gas_count: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Every feature is a function of a sum of logs of sums of gases, so two products give them all."""
    gas = np.eye(gas_count)
    sums = np.column_stack([gas, *(gas[list(group)].sum(axis=0) for group in _GROUPS)])
    floored = gas.copy()
    floored[:5, :5] += FLOOR_SHARE
    floor_ppm = np.where(np.arange(gas_count) < 5, FLOOR_PPM, 1.0)
    floors = np.append(floor_ppm @ sums, C2H2_FLOOR * FLOOR_PPM)
    sums = np.column_stack([floored @ sums, gas[_C2H2] + C2H2_FLOOR * (floored - gas)[:, _C2H2]])
    logs = np.eye(sums.shape[1])
    total = logs[gas_count]
    terms: Sequence[Floats] = [
        *(STEEPNESS * (logs[-1 if top == _C2H2 else top] - logs[bottom]) for top, bottom, _ in _STEPS),
        *((logs[member] - logs[gas_count + group]) / 2 for member, group in _SHARES),
        total,
        *((logs[6] - logs[5], logs[5] - total, logs[5]) if gas_count > 5 else ()),
    ]
    offsets = np.zeros((1, len(terms)))
    offsets[0, : len(_STEPS)] = [-STEEPNESS * log(limit) for _, _, limit in _STEPS]
    return sums, floors[None], np.column_stack(terms), offsets


def features(ppm: Floats) -> Floats:
    """Rows are samples. The columns of `ppm` are GASES or ALL_GASES."""
    sums, floors, terms, offsets = _matrices(ppm.shape[1])
    x: Floats = np.log(ppm.dot(sums) + floors).dot(terms)
    x += offsets
    steps, roots = x[:, : _ROOTS.start], x[:, _ROOTS]
    np.tanh(steps, steps)
    np.exp(roots, roots)
    return x


def with_hydrocarbons(ppm: Floats) -> Floats:
    """The paper's quantities: each gas, and the total of the hydrocarbons."""
    return np.column_stack([ppm, ppm[:, 1:5].sum(axis=1)])
