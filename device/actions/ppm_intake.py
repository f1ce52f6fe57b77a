"""Taking each reading of a monitor that gives only ppm: whole, and once."""

from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec import structs

from dgamon.core.messages import Message
from dgamon.core.messages.faults import with_step
from dgamon.core.messages.links import Links
from dgamon.core.times import to_time
from dgamon.device.actions.intake import note_sequence, time_run
from dgamon.device.actions.recording import Recorder
from dgamon.device.settings.file import MonitorSettings
from dgamon.device.store import intake, sources
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import set_fault
from dgamon.device.store.sources import PpmMark
from dgamon.device.store.tanks import name_in_store
from dgamon.drivers.links.ppm import Extras, Snapshot, result_of
from dgamon.drivers.links.profiles import MAX_TANKS, PpmProfile


class Taken(NamedTuple):
    fresh: bool  # a reading was stored
    waiting: bool  # new values under the old stamp: a reading in the making, or a stamp that is none


class PpmIntake:
    def __init__(self, settings: MonitorSettings, profile: PpmProfile) -> None:
        self._monitor, self._tank_name, self._profile = settings.name, settings.tank_name, profile

    def take(self, db: Database, new: Snapshot, extras: Extras, *, overdue: bool) -> Taken | None:
        """None if the values are not this tank's. `overdue` if it has been waiting for too long."""
        monitor, tank = self._monitor, self._tank_name(max(1, new.tank))
        if not 1 <= new.tank <= MAX_TANKS:
            fault = with_step(Links.IMPOSSIBLE_TANK(tank=new.tank), Links.COMPARE_PROFILE())
            set_fault(db, monitor, "registers", fault)
            return None
        with transaction(db):
            tank, marks = name_in_store(db, tank), sources.marks_of(db, monitor)
            old, shown = marks.pop(tank, None), (new.stamp, new.ppm)
            # A monitor may name the next tank while it still shows the last one's gases.
            if self._profile.tank and any(
                (each.last.stamp, each.last.ppm) == shown for each in marks.values()
            ):
                return None
            if new.unmeasured and old is None:  # no reading, not even an invalid one
                failure = new.failure if new.failure != Links.NOT_MEASURED() else None
                set_fault(db, monitor, "registers", failure, tank)
                return None
            mark, fresh = self._judge(old, new)
            time = self._store(db, tank, old, new, extras) if fresh else None
            if mark != old:
                sources.save_mark(db, monitor, tank, mark)
            waiting = new.ppm != mark.last.ppm and not new.failure
            set_fault(db, monitor, "registers", None, time=time)
            set_fault(
                db, monitor, "registers", new.failure or self._fault(mark, waiting and overdue), tank, time
            )
        return Taken(fresh, waiting)

    def _judge(self, old: PpmMark | None, new: Snapshot) -> tuple[PpmMark, bool]:
        """The mark after this snapshot, and whether it is a reading to store."""
        valid = not new.failure
        if old is None:
            return PpmMark(new, new if valid else None, alive=new.time_ms is not None), True
        changed = new.ppm != old.last.ppm
        if self._profile.stamped and new.stamp == old.last.stamp:
            if not (changed and valid and old.last.failure):  # some blank their values while they measure
                return old, False
        elif not (self._profile.stamped or changed):
            return old, False
        if not valid:
            return structs.replace(old, last=new), True
        if old.sound is None or new.ppm != old.sound.ppm:
            return PpmMark(
                new, new, alive=old.alive or old.sound is not None or new.stamp != old.last.stamp
            ), True
        if new.stamp <= old.sound.stamp:  # after a reboot, it shows its last reading again
            return structs.replace(old, last=new, sound=new), False
        return PpmMark(new, new, old.repeats + 1, old.alive), True

    def _store(self, db: Database, tank: str, old: PpmMark | None, new: Snapshot, extras: Extras) -> datetime:
        monitor, same = self._monitor, old and new.stamp == old.last.stamp
        intake.add_tank(db, monitor, tank, new.tank)
        if same and self._profile.time and (last := sources.last_clock(db, monitor, tank)):
            sources.save_clock(db, monitor, tank, last._replace(time_ms=last.time_ms + 1))
            time = to_time(last.time_ms + 1)  # it takes the place of the last reading
        else:
            time = time_run(db, monitor, tank, new.time_ms)
        # Where one counter serves all tanks, it skips as a rule.
        if old and not same and self._profile.counter and not self._profile.tank:
            note_sequence(db, monitor, old.last.stamp, new.stamp, time)
        with Recorder(db) as recorder:
            while recorder.add_reading(monitor, tank, time, *result_of(new, extras)) is None:
                time += timedelta(milliseconds=1)  # an imported reading has this very time
        return time

    def _fault(self, mark: PpmMark, overdue: bool) -> Message | None:
        if overdue:
            stuck = Links.COUNTER_STUCK if self._profile.counter else Links.TIME_STUCK
            return with_step(stuck(), Links.COMPARE_PROFILE())
        # One gas may well stay the same. The assessment weighs that against the sensor's noise.
        if mark.repeats >= self._profile.frozen_after and len(mark.last.ppm) > 1:
            return Links.FROZEN(count=self._profile.frozen_after)
        return None if mark.alive else Links.UNKNOWN_AGE()
