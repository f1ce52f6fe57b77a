"""Cutting an alarm log into bursts. Free of numpy."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import pairwise
from string.templatelib import Template
from typing import NamedTuple

from msgspec import Struct

from dgamon.core.bursts.records import Burst, BurstLine
from dgamon.core.errors import InputError
from dgamon.core.messages import tr

GAP_S = 60
_NO_TEXT = t"Bursts skipped because they have no text"
_NO_LABEL = t"Bursts skipped because they have no label"
_SEVERAL_LABELS = t"Bursts skipped because they have several labels"


class LogEntry(Struct, frozen=True):
    """A row of a log. Text that the log lacks is empty."""

    incident: str
    group: str
    time: datetime
    text: str
    count: int
    label: str


class LoggedBurst(Struct, frozen=True):
    incident: str
    group: str
    since: datetime
    until: datetime
    lines: list[BurstLine]  # without blank messages, so it may be empty
    labels: list[str]  # the different ones that its rows have


class LabelledBursts(NamedTuple):
    bursts: list[Burst]
    labels: list[str]
    groups: list[str]


def cut_into_bursts(entries: Iterable[LogEntry], gap_s: float = GAP_S) -> list[LoggedBurst]:
    """By incident. In a log with none, a burst ends when its group is silent for more than `gap_s`."""
    entries = list(entries)
    if entries and entries[0].time > entries[-1].time and _newest_first(entries):
        entries.reverse()  # messages of the same second then keep their order
    numbered = any(entry.incident for entry in entries)
    by_key: dict[str, list[LogEntry]] = {}
    for entry in entries:
        by_key.setdefault(entry.incident if numbered else entry.group, []).append(entry)
    parts = [sorted(part, key=lambda entry: entry.time) for part in by_key.values()]
    if numbered:
        return [_burst(part[0].incident, part) for part in parts]
    runs = sorted((run for part in parts for run in _runs(part, gap_s)), key=lambda run: run[0].time)
    return [_burst(str(number), run) for number, run in enumerate(runs, 1)]


def labelled_bursts(bursts: list[LoggedBurst], note: Callable[[str], None]) -> LabelledBursts:
    """Those that have messages and one label."""
    known, unfit = LabelledBursts([], [], []), dict[Template, list[str]]()
    for burst in bursts:
        if burst.lines and len(burst.labels) == 1:
            known.bursts.append(burst.lines)
            known.labels.append(burst.labels[0])
            known.groups.append(burst.group)
        else:
            why = _NO_TEXT if not burst.lines else _SEVERAL_LABELS if burst.labels else _NO_LABEL
            unfit.setdefault(why, []).append(burst.incident)
    for why, incidents in unfit.items():
        note(tr(t"{why}: {len(incidents):,}. The first is incident {incidents[0]}."))
    if not known.bursts:
        raise InputError(t"no burst has both text and one label; the log needs a filled `label` column")
    return known


def _newest_first(entries: list[LogEntry]) -> bool:
    return all(earlier.time >= later.time for earlier, later in pairwise(entries))


def _runs(entries: list[LogEntry], gap_s: float) -> Iterator[list[LogEntry]]:
    start = 0
    for index, (earlier, later) in enumerate(pairwise(entries), 1):
        if (later.time - earlier.time).total_seconds() > gap_s:
            yield entries[start:index]
            start = index
    yield entries[start:]


def _burst(incident: str, entries: list[LogEntry]) -> LoggedBurst:
    said = [entry for entry in entries if entry.text]
    lines = [BurstLine(each.text, (said[-1].time - each.time).total_seconds(), each.count) for each in said]
    labels = list(dict.fromkeys(entry.label for entry in entries if entry.label))
    group, *others = sorted({entry.group for entry in entries} - {""}) or [""]
    if others:
        raise InputError(
            t"incident {incident} is in two groups, {group!r} and {others[0]!r};"
            t" give each incident one group, and a number that no other has"
        )
    return LoggedBurst(incident, group, entries[0].time, entries[-1].time, lines, labels)
