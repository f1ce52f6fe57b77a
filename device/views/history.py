"""A stored tank's past, as its assessment takes it."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from heapq import merge
from itertools import repeat

from dgamon.core.alarms.records import Alarm, AlarmChange, AlarmKey
from dgamon.core.assessment.assessor import Assessment, Assessor, HandClear, OilWork
from dgamon.core.assessment.verdict import TankProfile
from dgamon.device.store.alarm_state import assessed
from dgamon.device.store.alarms import changes_after
from dgamon.device.store.database import Database
from dgamon.device.store.results import history
from dgamon.device.store.tanks import sisters_of
from dgamon.device.store.work import oil_work_on
from dgamon.device.views.fault_model import model_in_use


def acts_on(db: Database, tank: str) -> list[OilWork | HandClear]:
    cleared = [
        HandClear((each.last_reading or each.time) + timedelta(milliseconds=1), each.alarm.key)
        for each in changes_after(db, 0, limit=-1)
        if each.kind == "cleared" and each.user and each.alarm.tank == tank
    ]
    return [*map(OilWork, oil_work_on(db, tank)), *cleared]


def fresh_assessor(db: Database, tank: str, profile: TankProfile) -> Assessor:
    """One that remembers nothing, and repeats what people did when the readings reach it."""
    return Assessor(profile, model_in_use(db)[1], acts=acts_on(db, tank))


class TankReplay:
    """A tank's stored readings through a fresh assessment."""

    def __init__(self, db: Database, tank: str) -> None:
        self.tank, self.assessor = tank, fresh_assessor(db, tank, assessed(db, tank).profile)
        self._told: dict[AlarmKey, Alarm] = {}

    @property
    def alarms(self) -> list[Alarm]:
        """The standing ones, as they were last told."""
        return [self._told.get(alarm.key, alarm) for alarm in self.assessor.alarms]

    def play(
        self, db: Database, until: datetime, sisters: Sequence[TankReplay] = ()
    ) -> Iterator[tuple[int, Assessment]]:
        """Yields each result's id with its assessment. The `sisters` are played beside it."""
        for each in (family := [self, *sisters]) if sisters else ():
            each.assessor.sisters = {s.tank: s.assessor.memory for s in family if s is not each}
        rows = (zip(history(db, each.tank, until), repeat(each)) for each in [self, *sisters])
        for (result, reading), each in merge(*rows, key=lambda row: row[0][1].time):
            assessment = each.assessor.assess(reading)
            each.take(assessment.changes)
            if each is self:
                yield result, assessment
        self.assessor.carry_out_acts(until)

    def take(self, changes: list[AlarmChange]) -> None:
        self._told |= {alarm.key: alarm for _, alarm in changes}


def replayed_until(db: Database, tank: str, until: datetime) -> TankReplay:
    replay, sisters = TankReplay(db, tank), [TankReplay(db, name) for name in sisters_of(db, tank)]
    for _ in replay.play(db, until, sisters):
        pass
    return replay
