"""Following the store, as snapshots of every point."""

import math
import sqlite3
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from dgamon.device.outputs.values import UNKNOWN, Values, values_of, with_alarms
from dgamon.device.status import read_status
from dgamon.device.store.alarms import changes_after
from dgamon.device.store.database import Database
from dgamon.device.store.events import standing_faults
from dgamon.device.store.forced import FAULT_KIND, Forced, forced_now
from dgamon.device.store.outputs import data_version, last_id, slots_of
from dgamon.drivers.outputs.points import MAX_SLOT, POINTS, Sample, Snapshot, Tank

POLL_S = 0.25
REFRESH_S = 5.0  # data ages and turns stale with no write


class Feed:
    def __init__(self, db: Database, folder: Path) -> None:
        self._db, self._folder = db, folder
        self._version, self._due_s = 0, -math.inf
        self._last_change = last_id(db, "alarm_changes")
        self._runs: dict[int, int] = {}  # the reading behind each slot's samples
        self.snapshot: Snapshot = {}

    def poll(self) -> list[Snapshot]:
        """The snapshots to publish, in order; mostly none. With the store unreadable, all is invalid."""
        try:
            version = data_version(self._db)
            if version == self._version and time.monotonic() < self._due_s:
                return []
            self._version, self._due_s = version, time.monotonic() + REFRESH_S
            self._db.execute("BEGIN")  # so that the values and the alarms are of one moment
            with self._db:
                return self._read()
        except sqlite3.Error:
            if not self.snapshot:
                raise
            values: Values = UNKNOWN | {"site_fault": (1.0, "good"), "data_ok": (0.0, "good")}
            self.snapshot = {
                slot: self._stamp(slot, tank.name, values) for slot, tank in self.snapshot.items()
            }
            self._runs.clear()
            return [self.snapshot]

    def _read(self) -> list[Snapshot]:
        db = self._db
        site_fault = any(fault.kind != FAULT_KIND for fault in standing_faults(db, ""))
        monitors = read_status(db, self._folder).monitors
        states = {tank.name: (tank, bool(monitor.faults)) for monitor in monitors for tank in monitor.tanks}
        forced = forced_now(db)
        self._due_s = min([self._due_s, *(each.until_s for each in forced)])
        changes = changes_after(db, self._last_change, limit=-1)
        self._last_change = changes[-1].id if changes else self._last_change
        raised = [c.alarm for c in changes if c.kind in ("raised", "escalated") and not c.imported]
        names = {slot: name for name, slot in slots_of(db).items() if slot <= MAX_SLOT}
        passing: Snapshot = {}
        snapshot: Snapshot = {}
        for slot in range(1, max(names, default=0) + 1):
            if (name := names.get(slot, "")) not in states:  # a gap, or a tank that has left the settings
                snapshot[slot] = self._stamp(slot, name, UNKNOWN)
                continue
            tank, monitor_fault = states[name]
            values = values_of(tank, monitor_fault=monitor_fault, site_fault=site_fault)
            # An alarm that came and went since the last look, as in a backlog, is still an event.
            standing = {alarm.id for alarm in tank.alarms}
            if gone := [alarm for alarm in raised if alarm.tank == name and alarm.id not in standing]:
                before = {
                    point: sample[:2]
                    for point, sample in self.snapshot.get(slot, Tank("", {})).samples.items()
                }
                passing[slot] = self._stamp(slot, name, with_alarms(before or values, gone), gone[0].time)
                self.snapshot = self.snapshot | {slot: passing[slot]}
            latest = tank.latest
            read_at = latest.time if latest and self._runs.get(slot) != latest.run else None
            snapshot[slot] = self._stamp(
                slot, name, values, read_at, [f for f in forced if f.tank == name], True
            )
            self._runs[slot] = latest.run if latest else 0
        snapshots = [self.snapshot, snapshot] if passing else [snapshot]
        self.snapshot = snapshot
        return snapshots

    def _stamp(
        self,
        slot: int,
        name: str,
        values: Values,
        moment: datetime | None = None,
        forced: Iterable[Forced] = (),
        is_reading: bool = False,
    ) -> Tank:
        """A changed point takes the moment, or else the present. A reading renews all that it measures."""
        now, tests = datetime.now(UTC), {each.point: each.value for each in forced}
        old = self.snapshot[slot].samples if slot in self.snapshot else {}
        samples = {}
        for point in POINTS:
            sample, before = Sample(*values[point.name], False, moment or now), old.get(point.name)
            if point.name in tests:
                sample = Sample(
                    tests[point.name], "invalid" if tests[point.name] is None else "good", True, now
                )
            elif point.name == "test" and tests:
                sample = Sample(1.0, "good", False, now)
            renewed = is_reading and moment and point.unit and sample.value is not None and not sample.forced
            samples[point.name] = before if before and before[:3] == sample[:3] and not renewed else sample
        return Tank(name, samples)
