"""A table's diagnoses with all that stands behind them: every method, the IEEE status, similar cases."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import batched
from typing import Protocol

import numpy as np
from msgspec import Struct, structs

from dgamon.core.diagnosis import ieee, ratios
from dgamon.core.diagnosis.answer import diagnose, is_unusual
from dgamon.core.diagnosis.faults import GASES, complete_ppm, known_ppm
from dgamon.core.diagnosis.ieee import Status
from dgamon.core.diagnosis.model import BLOCK_SAMPLES, FaultModel
from dgamon.core.diagnosis.opinions import TITLES, disagreeing, opinions
from dgamon.core.diagnosis.similar import Similar, nearest_cases
from dgamon.core.gases import Ppm
from dgamon.core.messages.diagnosis import Diagnoses
from dgamon.core.results import Diagnosis

INVALID = Diagnoses.INVALID()


class Analysed(Protocol):
    @property
    def ppm(self) -> Ppm: ...
    @property
    def tank(self) -> str: ...
    @property
    def time(self) -> datetime | None: ...
    @property
    def quality(self) -> str: ...
    @property
    def lower_bounds(self) -> list[str]: ...


class Evidence(Struct, frozen=True, gc=False):
    diagnosis: Diagnosis
    methods: dict[str, str | None]
    disagree: list[str]
    dlt_722_code: str | None
    ieee: Status
    notes: list[str]
    nearest: list[Similar]


def weigh(
    readings: Sequence[Analysed],
    model: FaultModel,
    *,
    assume_fault: bool = False,
    oxygen: ieee.Oxygen | None = None,
    age_years: float | None = None,
) -> Iterator[Evidence]:
    """A block at a time, so that a long table needs little memory."""
    statuses = _statuses(readings, oxygen, age_years)
    for block in batched(readings, BLOCK_SAMPLES, strict=False):
        samples = [each.ppm for each in block]
        answers = diagnose(samples, model, assume_fault=assume_fault)
        for reading, answer, nearest in zip(block, answers, _nearest(samples, answers, model), strict=True):
            yield _evidence(reading, answer, next(statuses), nearest, assume_fault)


def _evidence(
    reading: Analysed, answer: Diagnosis, status: Status, nearest: list[Similar], assume_fault: bool
) -> Evidence:
    ppm, known, invalid = reading.ppm, known_ppm(reading.ppm), reading.quality == "invalid"
    if assume_fault:
        ppm = {**ppm, **{gas: value or 0.0 for gas, value in zip(GASES, known, strict=True)}}
    methods, code = dict.fromkeys(TITLES), None
    if assume_fault or (is_unusual(known) and not invalid):
        methods, five = opinions(ppm), complete_ppm(ppm)
        code = ratios.dlt_code(ratios.three_ratios(five)) if five else None
    if invalid and assume_fault:
        answer = structs.replace(answer, reason=INVALID)
    elif invalid:
        answer, nearest = Diagnosis(None, INVALID), []
    elif reading.lower_bounds:
        answer = structs.replace(answer, reason=Diagnoses.OVER_RANGE(gases=reading.lower_bounds))
    notes = [] if invalid else ratios.notes(reading.ppm)
    return Evidence(answer, methods, disagreeing(answer.named, methods), code, status, notes, nearest)


def _statuses(
    readings: Sequence[Analysed], oxygen: ieee.Oxygen | None, age: float | None
) -> Iterator[Status]:
    """A dated reading is judged with its tank's earlier ones; any other by its levels alone."""
    days = [each.time.timestamp() / 86400 if each.time else 0.0 for each in readings]
    previous, latest = [-1] * len(readings), dict[str, int]()
    for index in sorted(range(len(readings)), key=days.__getitem__):
        if (reading := readings[index]).time and reading.quality != "invalid":
            last = latest.get(reading.tank, -1)
            is_repeat = last >= 0 and days[last] == days[index]  # which is no rise
            previous[index], latest[reading.tank] = previous[last] if is_repeat else last, index
    for index, reading in enumerate(readings):
        history, at = list[tuple[float, Ppm]](), index
        while at >= 0 and len(history) < ieee.RECENT_SAMPLES:
            history.append((days[at], readings[at].ppm))
            at = previous[at]
        yield (
            Status(None, [INVALID])
            if reading.quality == "invalid"
            else ieee.status(history[::-1], oxygen, age)
        )


def _nearest(samples: Sequence[Ppm], answers: list[Diagnosis], model: FaultModel) -> list[list[Similar]]:
    voted = [index for index, each in enumerate(answers) if each.probabilities and each.named]
    ppm = np.array([[value or 0.0 for value in known_ppm(samples[i], model.gases)] for i in voted])
    found = dict(zip(voted, nearest_cases(model, ppm), strict=True))
    return [found.get(index, []) for index in range(len(samples))]
