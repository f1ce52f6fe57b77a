"""Sixteen samples at a time, for the loops that pass over a whole trace.

The compiler cannot vectorise a search, and makes slow code of a filter. These functions say what is meant,
in plain numpy. In a kernel each is a few vector instructions (lowering.py), and so are `+`, `-`, `*`, `abs`,
`<`, `<=`, `>` and `&` on their results. No index is checked there: the caller keeps within the array.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dgamon.core.runs import Floats

type Singles = NDArray[np.float32]
type Lanes = NDArray[Any]  # of single precision, which numpy's annotations lose in arithmetic
type Mask = NDArray[np.bool_]

LANES = 16


def load(values: Singles, first: int) -> Lanes:
    return values[first : first + LANES].copy()


def load_rises(signal: Floats, first: int, origin: float) -> Lanes:
    """Over `origin`. It also asks the memory for what follows, which then comes while the caller works."""
    return (signal[first : first + LANES] - origin).astype(np.float32)


def between(one: Lanes, two: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """`two` is `one` four samples later. These are one, two and three later, for less than a load costs."""
    both = np.append(one, two[-4:])
    return both[1:-3], both[2:-2], both[3:-1]


def pair_sums(one: Lanes, two: Lanes) -> Lanes:
    sums: Lanes = np.append(one, two).reshape(LANES, 2).sum(axis=1)
    return sums


def store(values: Singles, first: int, lanes: Lanes) -> None:
    values[first : first + LANES] = lanes


def ramp() -> Lanes:
    return np.arange(LANES, dtype=np.float32)


def zeros() -> Lanes:
    return np.zeros(LANES, np.float32)


def flipped(lanes: Lanes) -> Lanes:
    return lanes[::-1]


def only(mask: Mask, lanes: Lanes) -> Lanes:
    """The others are 0."""
    return np.where(mask, lanes, np.float32(0))


def larger(one: Lanes, two: Lanes) -> Lanes:
    return np.where(one > two, one, two)


def smaller(one: Lanes, two: Lanes) -> Lanes:
    return np.where(one < two, one, two)


def smallest(lanes: Lanes) -> float:
    """None may be NaN."""
    return float(lanes.min())


def largest(lanes: Lanes) -> float:
    """None may be NaN."""
    return float(lanes.max())


def summed(lanes: Lanes) -> float:
    return float(lanes.sum())


def first_true(mask: Mask) -> int:
    """LANES if there is none."""
    return int(np.append(mask, True).argmax())


def first_false(mask: Mask) -> int:
    return first_true(~mask)
