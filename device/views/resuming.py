"""A replay of a tank's assessment that starts at a stored point, and gives the answers of a full one.

Each point has a digest of all that went into it, so whatever changes the past need not know of the points.
"""

import math
from collections.abc import Iterator
from contextlib import suppress

from msgspec import DecodeError, Struct

from dgamon.core.alarms.records import WORSENING, Alarm
from dgamon.core.alarms.sensor import SensorState
from dgamon.core.assessment.assessor import MAX_SISTERS, TOGETHER, Assessment, Assessor
from dgamon.core.assessment.memory import Memory
from dgamon.core.messages.json import encode
from dgamon.core.results import version_of
from dgamon.core.times import END, HOUR_MS, to_ms, to_time
from dgamon.device.host.progress import Progress, no_progress
from dgamon.device.store import alarm_state, replay_points
from dgamon.device.store.database import Database
from dgamon.device.store.packing import pack
from dgamon.device.store.replay_points import BEGINNING_MS, ReplayPoint
from dgamon.device.store.results import history, last_sample_time
from dgamon.device.store.tanks import sisters_of
from dgamon.device.views.fault_model import model_in_use
from dgamon.device.views.history import TankReplay, acts_on

POINT_READINGS = 200  # between two points


def stored_memory(db: Database, tank: str) -> Memory | None:
    with suppress(DecodeError):
        return alarm_state.read_memory(db, tank, Memory)
    return None


def sisters_memories(db: Database, tank: str, memories: dict[str, Memory]) -> dict[str, Memory]:
    """`memories` holds those that are loaded already, and gains the others."""
    names = sisters_of(db, tank)
    for name in (names := names if len(names) < MAX_SISTERS else []):
        if name not in memories and (memory := stored_memory(db, name)):
            memories[name] = memory
    return {name: memories[name] for name in names if name in memories}


def basis_of(db: Database, tank: str) -> str:
    return version_of((encode(alarm_state.assessed(db, tank).profile), model_in_use(db)[0]))


class _Remembered(Struct, frozen=True):
    memory: Memory
    told: list[Alarm]
    level_alarms: int


class ResumedReplay(TankReplay):
    """It starts before `first_result` and every later one. Use it inside one `reading`."""

    def __init__(self, db: Database, tank: str, first_result: float = math.inf) -> None:
        super().__init__(db, tank)
        self.basis, self.new_points = basis_of(db, tank), list[ReplayPoint]()
        self.level_alarms = 0  # raised or escalated, from the first reading on
        self._db, self._acts, sisters = db, acts_on(db, tank), sisters_memories(db, tank, {})
        self._falls = sorted(filter(None, (each.monitor.fell for each in sisters.values())))
        self.start_ms = BEGINNING_MS
        for time_ms in reversed(list(self._valid_points_ms(first_result))):
            if found := replay_points.point_at(db, tank, time_ms, _Remembered):
                self._restore(time_ms, found)
                break
        self.assessor.sisters = sisters
        if self.start_ms != BEGINNING_MS:
            self.assessor.advise_again()

    def play_on(self, progress: Progress = no_progress) -> Iterator[tuple[int, Assessment]]:
        """Yields each result's id with its assessment, and makes `new_points` on the way."""
        db, assessor, point_ms, since_point = self._db, self.assessor, self.start_ms, 0
        total, last = replay_points.count_between(db, self.tank, self.start_ms, to_ms(END)), None
        for done, (result, reading) in enumerate(history(db, self.tank, after_ms=self.start_ms)):
            # After a sound reading the advice owes nothing to earlier ones, so it can be made again.
            is_sound = assessor.memory.monitor.instrument.state is SensorState.SOUND
            if (
                since_point >= POINT_READINGS
                and is_sound
                and last
                and not last.lab
                and last.time < reading.time
            ):
                self._add_point(point_ms, point_ms := to_ms(last.time))
                since_point = 0
            found, last, since_point = assessor.assess(reading), reading, since_point + 1
            if found.changes:
                self.take(found.changes)
                self.level_alarms += sum(k in WORSENING and a.rule == "level" for k, a in found.changes)
            if done % POINT_READINGS == 0:
                progress(done, total)
            yield result, found
        assessor.carry_out_acts(END)

    def _add_point(self, after_ms: int, time_ms: int) -> None:
        body = pack(_Remembered(self.assessor.memory, list(self._told.values()), self.level_alarms))
        self.new_points.append(ReplayPoint(time_ms, self._digest(after_ms, time_ms)[0], body))

    def _restore(self, time_ms: int, found: _Remembered) -> None:
        acts = [act for act in self._acts if act.time > to_time(time_ms)]
        self.assessor = Assessor(self.assessor.profile, model_in_use(self._db)[1], found.memory, acts)
        self._told = {alarm.key: alarm for alarm in found.told}
        self.start_ms, self.level_alarms = time_ms, found.level_alarms

    def _valid_points_ms(self, first_result: float) -> Iterator[int]:
        after_ms, last_ms = BEGINNING_MS, to_ms(last_sample_time(self._db, self.tank))
        for time_ms, stored in replay_points.points_of(self._db, self.tank, self.basis):
            digest, newest = self._digest(after_ms, time_ms)
            if digest != stored or newest >= first_result or time_ms > last_ms:
                return
            yield (after_ms := time_ms)

    def _digest(self, after_ms: int, time_ms: int) -> tuple[str, int]:
        """Also the newest result in that time."""
        (readings, newest), time = (
            replay_points.digest_between(self._db, self.tank, after_ms, time_ms),
            to_time(time_ms),
        )
        acts = [act for act in self._acts if act.time <= time]
        fall_hours = [to_ms(fell) // HOUR_MS for fell in self._falls if fell <= time + TOGETHER]
        return version_of((after_ms, readings, acts, fall_hours)), newest
