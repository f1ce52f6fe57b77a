"""The lows and highs of stretches of a long series, without numpy. NaN is a gap."""

import math
from collections.abc import Callable, Sequence
from itertools import filterfalse


def thin(pick: Callable[..., float], values: Sequence[float], starts: Sequence[int]) -> list[float]:
    """`pick` is min or max. Each stretch ends where the next starts, and is NaN only if all of it is."""
    parts = (values[start:end] for start, end in zip(starts, [*starts[1:], len(values)], strict=True))
    if values and not math.isnan(sum(values)):
        return list(map(pick, parts))
    return [pick(filterfalse(math.isnan, part), default=math.nan) for part in parts]
