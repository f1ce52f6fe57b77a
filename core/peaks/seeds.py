"""A seed is a place where the trace bends like a peak. A table has a row for each, in order of time."""

import numpy as np

from dgamon.core.peaks.jit import inline
from dgamon.core.runs import Floats

# LEFT and RIGHT are the inflection points, or the ends of a clipped top. SIGMA is half their distance, or the
# scale of a clipped peak's flanks. HEIGHT is that of a Gaussian which bends as much, so it does not depend on
# any baseline. SNR is that of the level which saw the seed best.
APEX, LEFT, RIGHT, SIGMA, SIGN, HEIGHT, SNR, CLIPPED = range(8)
SEED_COLUMNS = 8
MAX_SEEDS = 20_000  # no chromatogram has so many, and a board has no memory for many more

FAINT_SNR = 30.0  # below this, a peak is looked at through more smoothing


@inline
def put_row(table: Floats, count: int, row: Floats) -> int:
    for column in range(len(row)):
        table[count, column] = row[column]
    return count + 1


@inline
def put_seed(table: Floats, count: int, seed: Floats) -> int:
    """Quicker than `put_row`, since the compiler knows the length."""
    for column in range(SEED_COLUMNS):
        table[np.uintp(count), column] = seed[column]
    return count + 1
