"""A tank's whole history through the engine, from a fresh state."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from dgamon.core.alarms.engine import Watch
from dgamon.core.alarms.gas import Change
from dgamon.core.alarms.limits import TankLimits
from dgamon.core.alarms.words import with_diagnosis
from dgamon.core.diagnosis.answer import diagnose
from dgamon.core.diagnosis.model import FaultModel
from dgamon.core.gases import Ppm


class Past(NamedTuple):
    time: datetime
    ppm: Ppm  # empty for an invalid reading
    doubtful: Collection[str] = ()


class Replay(NamedTuple):
    watch: Watch
    changes: list[tuple[datetime, Change]]
    notes: list[tuple[datetime, str]]  # instrument faults as they begin, gaps and restarts


def replay(
    history: Iterable[Past], limits: TankLimits, model: FaultModel, oil_work: Iterable[datetime] = ()
) -> Replay:
    """`history` is in time order. `oil_work` is when the oil was degassed or changed."""
    done, fault, restarts = Replay(Watch(), [], []), None, sorted(oil_work, reverse=True)
    for time, ppm, doubtful in history:
        while restarts and restarts[-1] <= time:
            restarts.pop()
            done.watch.restart()
        verdict = done.watch.step(time, ppm, limits, doubtful)
        if verdict.notice:
            done.notes.append((time, verdict.notice))
        if verdict.fault and verdict.fault != fault:
            done.notes.append((time, verdict.fault))
        fault = verdict.fault
        if verdict.changes:
            (diagnosis,) = diagnose([done.watch.last_ppm], model, added=[done.watch.added_ppm()])
            for kind, alarm in verdict.changes:
                done.changes.append(
                    (time, Change(kind, alarm if kind == "cleared" else with_diagnosis(alarm, diagnosis)))
                )
    return done
