"""Signs in the gases themselves that one history holds several transformers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import combinations, pairwise

from dgamon.core.gases import FAULT_GASES
from dgamon.core.messages import tr
from dgamon.drivers.files.cells import name_key
from dgamon.drivers.files.grid import Notify
from dgamon.drivers.files.records import TableRow
from dgamon.drivers.files.words import COMPARTMENT, PART_NAME, PHASE

MAX_ROWS = 3000  # of a tank, which is plenty to judge by
_FLOOR_PPM = 5  # changes of less are noise
_JUMP = 0.2  # the mean change of a gas's logarithm between readings
_CALMER = 2  # so many times


def time_of(row: TableRow) -> datetime:
    assert row.time
    return row.time


def are_separate(groups: Iterable[Sequence[TableRow]]) -> bool:
    """Each group is a calm history, but together they jump to and fro."""
    each = [sorted(filter(_has_gas, rows), key=time_of) for rows in groups]
    within = [step for rows in each for step in _steps(rows)]
    together = _steps(sorted((row for rows in each for row in rows), key=time_of))
    if len(within) < max(2, len(together) / 2) or sum(step > _JUMP for step in together) < 3:
        return False
    return sum(together) / len(together) > max(_JUMP, _CALMER * sum(within) / len(within))


def runs_in_time(rows: Sequence[TableRow]) -> list[list[TableRow]]:
    """The rows, parted wherever their times turn back."""
    steps = [(time_of(b) > time_of(a)) - (time_of(b) < time_of(a)) for a, b in pairwise(rows)]
    backwards, runs = -1 if sum(steps) >= 0 else 1, [list(rows[:1])]
    for step, row in zip(steps, rows[1:], strict=True):
        if step == backwards:
            runs.append([])
        runs[-1].append(row)
    return runs


def part_by_source(sources: Mapping[str, list[TableRow]], note: Notify) -> None:
    """Files or sheets that name only phases. If two disagree about one, each is of its own transformer."""
    tanks = {label: by_tank(rows) for label, rows in sources.items()} if len(sources) > 1 else {}
    phased = {label: each for label, each in tanks.items() if each and all(map(_is_part, each))}
    shared = [(a[name], b[name]) for a, b in combinations(phased.values(), 2) for name in a if name in b]
    labels = list(map(repr, list(phased)[:12]))
    if any(_disagree(*pair) for pair in shared):
        for label in phased:
            put_before_names(label, sources[label])
        note(tr(t"{labels} are of different transformers, so their names go before those of their tanks"))
    elif shared:
        names = list(dict.fromkeys(rows[0].tank for rows, _ in shared))
        note(tr(t"{labels} were taken as one transformer, with one history for each of {names}"))


def put_before_names(label: str, rows: Iterable[TableRow]) -> None:
    for row in rows:
        row.tank = f"{label} {row.tank}"


def by_tank(rows: Sequence[TableRow]) -> dict[str, list[TableRow]]:
    keys = {name: name_key(name) for name in {row.tank for row in rows}}
    tanks: dict[str, list[TableRow]] = {}
    for row in rows:
        tanks.setdefault(keys[row.tank], []).append(row)
    return tanks


def _is_part(name: str) -> bool:
    return bool(name) and all(map(PART_NAME.are, COMPARTMENT.remove(PHASE.remove(name)).split()))


def _disagree(one: list[TableRow], other: list[TableRow]) -> bool:
    """They cover the same period, and most of their readings in it differ."""
    start, end = (
        max(min(map(time_of, rows)) for rows in (one, other)),
        min(max(map(time_of, rows)) for rows in (one, other)),
    )
    ours, theirs = ({row.time: row for row in rows if start <= time_of(row) <= end} for rows in (one, other))
    agreeing = sum(not ours[time].differing_gas(theirs[time].ppm) for time in ours.keys() & theirs)
    return start <= end and 2 * agreeing < max(1, min(len(ours), len(theirs)))


def _has_gas(row: TableRow) -> bool:
    return row.quality != "invalid" and any(row.ppm.values())


def _steps(rows: Sequence[TableRow]) -> list[float]:
    steps = []
    for one, other in pairwise(rows):
        pairs = ((one.ppm[gas], other.ppm[gas]) for gas in FAULT_GASES)
        changes = [
            abs(math.log((a + _FLOOR_PPM) / (b + _FLOOR_PPM)))
            for a, b in pairs
            if a is not None and b is not None and min(a, b) >= 0
        ]
        steps += [sum(changes) / len(changes)] if changes else []
    return steps
