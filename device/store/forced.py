"""Forced test values. Only the outputs read them, so they reach neither the history nor the alarms."""

import time
from collections.abc import Callable, Mapping

import msgspec

from dgamon.core.alarms.records import WORSENING
from dgamon.device.store.alarms import Change, changes_after
from dgamon.device.store.database import Database, last_id, transaction
from dgamon.device.store.events import add_event, set_fault

FAULT_KIND = "forced"


class Forced(msgspec.Struct, frozen=True):
    tank: str
    point: str
    value: float | None  # None tests the bad quality
    user: str
    # On the monotonic clock, which all processes share and nobody can set. A daemon that starts releases all.
    since_s: float
    until_s: float
    last_change: int  # of the alarms, when it was forced


def force(db: Database, tank: str, values: Mapping[str, float | None], duration_s: float, user: str) -> None:
    now_s = time.monotonic()
    with transaction(db):
        for point, value in values.items():
            forced = Forced(tank, point, value, user, now_s, now_s + duration_s, last_id(db, "alarm_changes"))
            db.execute(
                "INSERT OR REPLACE INTO forced VALUES (?, ?, ?)", (tank, point, msgspec.json.encode(forced))
            )
        listed = ", ".join(f"{point}={'unknown' if v is None else f'{v:g}'}" for point, v in values.items())
        add_event(db, None, FAULT_KIND, f"{user} forced {listed} of {tank} for {duration_s / 60:g} min")
        _show(db)


def forced_now(db: Database) -> list[Forced]:
    return [forced for forced in _all(db) if not why_over(db, forced)]


def why_over(db: Database, forced: Forced) -> str | None:
    if not forced.since_s <= time.monotonic() < forced.until_s:
        return "timed out"
    changes = changes_after(db, forced.last_change, limit=-1)
    if any(change.alarm.tank == forced.tank and is_new_danger(change) for change in changes):
        return "released by a real alarm"  # which a test must not hide
    return None


def is_new_danger(change: Change) -> bool:
    return change.kind in WORSENING and not change.imported


def release(db: Database, why: Callable[[Forced], str | None]) -> list[Forced]:
    """Release those for which `why` gives a reason."""
    if not any(map(why, _all(db))):
        return []
    with transaction(db):
        released = [(forced, reason) for forced in _all(db) if (reason := why(forced))]
        for forced, reason in released:
            db.execute("DELETE FROM forced WHERE tank = ? AND point = ?", (forced.tank, forced.point))
            add_event(db, None, FAULT_KIND, f"{forced.point} of {forced.tank} {reason}")
        _show(db)
    return [forced for forced, _ in released]


def _all(db: Database) -> list[Forced]:
    return [msgspec.json.decode(body, type=Forced) for (body,) in db.execute("SELECT body FROM forced")]


def _show(db: Database) -> None:
    tanks = ", ".join(dict.fromkeys(forced.tank for forced in _all(db)))
    text = f"the outputs show TEST values for {tanks}; `dgamon points release` ends the test"
    set_fault(db, "", FAULT_KIND, text if tanks else None)
