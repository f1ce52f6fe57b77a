"""The state of a site at a glance."""

from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from dgamon.device import lock
from dgamon.device.store.database import Database
from dgamon.device.store.events import Event, standing_faults
from dgamon.device.store.queue import waiting_count
from dgamon.device.store.results import Reading, latest_reading, stored_count


class TankStatus(Struct, frozen=True):
    name: str
    stale: bool  # also when there is no reading at all
    age_s: int | None
    latest: Reading | None


class MonitorStatus(Struct, frozen=True):
    name: str
    faults: list[Event]
    tanks: list[TankStatus]


class Status(Struct, frozen=True):
    daemon_running: bool
    stored: int
    waiting: int
    rejected: int
    monitors: list[MonitorStatus]


def read_status(db: Database, folder: Path) -> Status:
    monitors = []
    for name, stale_after_ms in db.execute(
        "SELECT name, stale_after_ms FROM monitors WHERE configured ORDER BY name"
    ):
        tanks = db.execute("SELECT name FROM tanks WHERE configured AND monitor = ? ORDER BY number", (name,))
        states = [_tank(db, tank, stale_after_ms / 1000) for (tank,) in tanks]
        monitors.append(MonitorStatus(name, standing_faults(db, name), states))
    (rejected,) = db.execute("SELECT count(*) FROM rejected").fetchone()
    return Status(lock.is_held(folder), stored_count(db), waiting_count(db), rejected, monitors)


def _tank(db: Database, name: str, stale_after_s: float) -> TankStatus:
    latest = latest_reading(db, name)
    if latest is None:
        return TankStatus(name, True, None, None)
    # An instrument whose clock is ahead must not look fresh for ever.
    age_s = round((datetime.now(UTC) - min(latest.time, latest.received)).total_seconds())
    return TankStatus(name, abs(age_s) > stale_after_s, age_s, latest)
