"""Gas alarms as stored: each one, every change to it, and each tank's limits and trends."""

from datetime import UTC, datetime
from typing import Literal

import msgspec
from msgspec import structs

from dgamon.core.alarms.limits import DEFAULT, TankLimits
from dgamon.core.alarms.records import WORSENING, Alarm, Trend
from dgamon.device.store.database import Database, last_id, now_ms
from dgamon.device.store.events import add_event

IMPORTED = "(files)"  # the monitor of readings that came from a file, and of laboratory results
ChangeKind = Literal["raised", "escalated", "eased", "cleared", "acknowledged", "muted"]


class StoredAlarm(Alarm, frozen=True):
    id: int
    tank: str
    raised: datetime  # `time` moves with each escalation; this stays
    cleared: datetime | None = None
    acknowledged_by: str | None = None  # an escalation takes this back, and ends a mute
    muted_until: datetime | None = None

    @property
    def muted(self) -> bool:
        return self.muted_until is not None and self.muted_until > datetime.now(UTC)


class Change(msgspec.Struct, frozen=True):
    id: int
    kind: ChangeKind
    time: datetime
    alarm: StoredAlarm  # as it was just after
    user: str | None = None
    imported: bool = False  # it came from a file of past readings, so it is nothing to wake anyone for


_alarm = msgspec.json.Decoder(StoredAlarm).decode


def standing_alarms(db: Database, tank: str) -> list[StoredAlarm]:
    rows = db.execute("SELECT body FROM alarms WHERE standing AND tank = ? ORDER BY id", (tank,))
    return [_alarm(body) for (body,) in rows]


def all_alarms(db: Database, tank: str | None = None) -> list[StoredAlarm]:
    rows = db.execute("SELECT body FROM alarms WHERE tank = coalesce(?, tank) ORDER BY id", (tank,))
    return [_alarm(body) for (body,) in rows]


def changes_after(db: Database, after_id: int, limit: int = 100) -> list[Change]:
    rows = db.execute("SELECT body FROM alarm_changes WHERE id > ? ORDER BY id LIMIT ?", (after_id, limit))
    return [msgspec.json.decode(body, type=Change) for (body,) in rows]


def new_alarm(db: Database, tank: str, alarm: Alarm) -> StoredAlarm:
    return StoredAlarm(**structs.asdict(alarm), id=last_id(db, "alarms") + 1, tank=tank, raised=alarm.time)


def save_change(
    db: Database,
    kind: ChangeKind,
    time: datetime,
    alarm: StoredAlarm,
    user: str | None = None,
    *,
    imported: bool = False,
) -> None:
    change = Change(last_id(db, "alarm_changes") + 1, kind, time, alarm, user, imported)
    row = alarm.id, alarm.tank, alarm.cleared is None, msgspec.json.encode(alarm)
    db.execute("INSERT OR REPLACE INTO alarms VALUES (?, ?, ?, ?)", row)
    db.execute("INSERT INTO alarm_changes VALUES (?, ?)", (change.id, msgspec.json.encode(change)))
    detail = f": {alarm.reason}" if kind in WORSENING else f" by {user}" if user else ""
    add_event(db, None, "alarm", f"{alarm.tank} {alarm.gas} {alarm.level} (no. {alarm.id}) {kind}{detail}")


def limits_of(db: Database, tank: str) -> TankLimits:
    row = db.execute("SELECT limits FROM watches WHERE tank = ? AND limits IS NOT NULL", (tank,)).fetchone()
    return msgspec.json.decode(row[0], type=TankLimits) if row else DEFAULT


def trends_of(db: Database, tank: str) -> dict[str, Trend]:
    row = db.execute("SELECT trends FROM watches WHERE tank = ? AND trends IS NOT NULL", (tank,)).fetchone()
    return msgspec.json.decode(row[0], type=dict[str, Trend]) if row else {}


def silent_and_unconfirmed(db: Database) -> list[str]:
    """The tanks whose monitor has gone stale on a suspicious reading."""
    query = (
        "SELECT tanks.name FROM tanks JOIN monitors ON monitors.name = tanks.monitor"
        " JOIN runs ON runs.id = latest WHERE tanks.configured AND runs.monitor != ?"
        " AND received_ms + stale_after_ms < ?"
    )
    silent = db.execute(query, (IMPORTED, now_ms())).fetchall()
    return [tank for (tank,) in silent if any(trend.unconfirmed for trend in trends_of(db, tank).values())]


def unjudged_tanks(db: Database) -> list[str]:
    query = (
        "SELECT name FROM tanks LEFT JOIN watches ON tank = name WHERE"
        " configured AND latest AND state IS NULL"
    )
    return [name for (name,) in db.execute(query)]


def read_watch(db: Database, tank: str) -> bytes | None:
    row = db.execute("SELECT state FROM watches WHERE tank = ?", (tank,)).fetchone()
    return row[0] if row else None


def write_watch(db: Database, tank: str, state: object, trends: dict[str, Trend]) -> None:
    db.execute(
        "INSERT INTO watches VALUES (?1, NULL, ?2, ?3) ON CONFLICT DO UPDATE SET state = ?2, trends = ?3",
        (tank, msgspec.json.encode(state), msgspec.json.encode(trends)),
    )


def write_limits(db: Database, tank: str, limits: TankLimits) -> None:
    db.execute(
        "INSERT INTO watches VALUES (?1, ?2, NULL, NULL) ON CONFLICT DO UPDATE SET limits = ?2",
        (tank, msgspec.json.encode(limits)),
    )
