"""Keeping a stored tank's assessment, and its stored alarms, in step with its readings."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from msgspec import structs

from dgamon.core.alarms.records import AlarmChange, Turn
from dgamon.core.assessment.assessor import Assessor
from dgamon.core.assessment.memory import Memory
from dgamon.core.results import Diagnosis
from dgamon.core.times import to_ms
from dgamon.device.actions.following import follow_tank
from dgamon.device.host.progress import Progress, no_progress
from dgamon.device.store import alarm_state, replay_points, results
from dgamon.device.store.alarms import StoredAlarm, StoredChange, new_alarm, save_change, standing_alarms
from dgamon.device.store.database import Database, last_id, reading, transaction
from dgamon.device.store.events import set_fault
from dgamon.device.store.replay_points import ReplayPoint
from dgamon.device.store.tanks import stored_tanks
from dgamon.device.views.fault_model import model_in_use
from dgamon.device.views.resuming import (
    POINT_READINGS,
    ResumedReplay,
    basis_of,
    sisters_memories,
    stored_memory,
)

NEWS_WITHIN = timedelta(days=90)
POINTS_AT_ONCE = 10  # a few seconds on a small board
ABANDONED_MS = 300_000  # a command that changes readings reassesses them itself, unless it is cut short


@contextmanager
def assessing(db: Database, tank: str, memories: dict[str, Memory] | None = None) -> Iterator[Assessor]:
    """The tank's assessor, which is saved afterwards. Tanks that are assessed together share `memories`."""
    alone, memories = memories is None, {} if memories is None else memories
    with transaction(db):
        if tank not in memories:
            if (memory := stored_memory(db, tank)) is None:  # a new tank, an upgraded store, or damage
                reassess(db, tank)
                memory = stored_memory(db, tank) or Memory()
            memories[tank] = memory
        assessor = Assessor(alarm_state.assessed(db, tank).profile, model_in_use(db)[1], memories[tank])
        assessor.sisters = sisters_memories(db, tank, memories)
        yield assessor
        _save(db, tank, assessor)
        if alone:  # readings are followed one by one, each at its own time
            follow_tank(db, tank)


def _save(db: Database, tank: str, assessor: Assessor) -> None:
    alarm_state.write_assessed(db, tank, assessor.memory, assessor.trends, assessor.noted_verdict)


def store_changes(
    db: Database, tank: str, time: datetime, changes: Iterable[AlarmChange], *, imported: bool = False
) -> None:
    for kind, alarm in changes:
        old = next((each for each in standing_alarms(db, tank) if each.key == alarm.key), None)
        if kind == "cleared":
            new = old and structs.replace(old, cleared=time)
        elif old is None:
            new = new_alarm(db, tank, alarm)
        elif kind == "eased":
            new = structs.replace(old, level=alarm.level, reason=alarm.reason)
        else:  # which takes back an acknowledgement and ends a mute
            new = StoredAlarm(**structs.asdict(alarm), id=old.id, tank=tank, raised=old.raised)
        if new:
            save_change(db, StoredChange(kind, time, new, imported=imported))


def reassess(db: Database, tank: str, progress: Progress = no_progress) -> None:
    """Work the tank's alarms out again from all its readings. Past alarms stay as they were told."""
    with reading(db):  # years take seconds, and the daemon must go on writing
        seen, replayed = _newest_ids(db), _replay(db, tank, progress)
    with transaction(db):
        replay, diagnoses = replayed if seen == _newest_ids(db) else _replay(db, tank, progress)
        assessor, stored, now = replay.assessor, standing_alarms(db, tank), datetime.now(UTC)
        if stored_memory(db, tank) is None:  # losing the memory is no evidence against an alarm
            assessor.adopt(stored)
        told, standing = {alarm.key: alarm for alarm in stored}, {alarm.key: alarm for alarm in replay.alarms}
        store_changes(db, tank, now, [AlarmChange("cleared", a) for a in stored if a.key not in standing])
        for key, alarm in standing.items():
            if key not in told or alarm.level != told[key].level:
                kind: Turn = (
                    "raised" if key not in told else "escalated" if alarm.level == "alarm" else "eased"
                )
                store_changes(
                    db, tank, alarm.time, [AlarmChange(kind, alarm)], imported=is_old(assessor.time)
                )
        results.set_diagnoses(db, diagnoses)
        replay_points.replace_points(db, tank, replay.basis, replay.start_ms, replay.new_points)
        set_fault(
            db,
            stored_tanks(db)[tank].monitor,
            "reading",
            assessor.instrument_fault,
            tank,
            assessor.memory.monitor.doubted_since,
        )
        alarm_state.mark_current(db, tank)
        _save(db, tank, assessor)
        follow_tank(db, tank)


def is_old(time: datetime | None) -> bool:
    """An alarm from a result this old is nothing to wake anyone for."""
    return time is not None and datetime.now(UTC) - time > NEWS_WITHIN


def _newest_ids(db: Database) -> list[int]:
    return [last_id(db, table) for table in ("results", "events")]


def _replay(db: Database, tank: str, progress: Progress) -> tuple[ResumedReplay, dict[int, Diagnosis | None]]:
    """Also the diagnoses that replace provisional ones, by result."""
    replay = ResumedReplay(db, tank, provisional := alarm_state.first_provisional(db, tank) or math.inf)
    diagnoses = {
        result: found.diagnosis for result, found in replay.play_on(progress) if result >= provisional
    }
    if tank in results.silent_tanks(db):
        replay.take(replay.assessor.give_up_waiting())
    return replay, diagnoses


def reassess_outdated(db: Database, rested_ms: int = 0, progress: Progress = no_progress) -> None:
    """Call it after changing stored readings, outside any transaction."""
    for tank in alarm_state.outdated_tanks(db, rested_ms):
        reassess(db, tank, progress)


def add_replay_points(db: Database, tank: str) -> None:
    """A few at a time, as readings come. A later change to the past then needs no replay of years."""
    with reading(db):
        last_ms, basis = to_ms(results.last_sample_time(db, tank)), basis_of(db, tank)
        if (
            replay_points.count_between(db, tank, replay_points.last_point_ms(db, tank, basis), last_ms)
            < POINT_READINGS
        ):
            return
        replay = ResumedReplay(db, tank)
        if not any(len(replay.new_points) >= POINTS_AT_ONCE for _ in replay.play_on()):
            replay.new_points.append(ReplayPoint(last_ms, "", None))
    with transaction(db):
        replay_points.replace_points(db, tank, basis, replay.start_ms, replay.new_points)


def raise_for_silent_monitors(db: Database) -> None:
    """One that fell silent after a suspicious reading will never confirm it."""
    for tank in results.silent_tanks(db):
        if any(trend.unconfirmed for trend in alarm_state.assessed(db, tank).trends.values()):
            with assessing(db, tank) as assessor:
                store_changes(db, tank, assessor.time or datetime.now(UTC), assessor.give_up_waiting())
