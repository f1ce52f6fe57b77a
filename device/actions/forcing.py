"""Forced test values. Only the outputs read them, so they reach neither the history nor the alarms."""

import time
from collections.abc import Callable, Collection, Mapping

from dgamon.core.alarms.records import WORSENING
from dgamon.core.errors import InputError
from dgamon.core.messages.outputs import Outputs
from dgamon.device.store.alarms import StoredChange, changes_after
from dgamon.device.store.database import Database, last_id, transaction
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.outputs import ENABLED, Forced, add_forced, all_forced, remove_forced, slots_of
from dgamon.device.store.results import one_tank, tank_names

FAULT_KIND = "forced"


def check_published(tank: str | None, names: Collection[str]) -> None:
    if tank is not None and tank not in names:
        raise InputError(t"no tank {tank!r} is published; the tanks are {list(filter(None, names))}")


def force(
    db: Database, tank: str | None, values: Mapping[str, float | None], minutes: float, user: str
) -> str:
    """Returns the tank's name, which need not be given if there is only one."""
    if not set(ENABLED.read(db) or ()) - {"command"}:
        raise InputError(t"no output shows points; add one to the settings, such as [outputs.modbus]")
    check_published(tank := one_tank(db, tank), tank_names(db, configured=True))
    with transaction(db):
        now_s, last_change = time.monotonic(), last_id(db, "alarm_changes")
        for point, value in values.items():
            add_forced(db, Forced(tank, point, value, user, now_s, now_s + 60 * minutes, last_change))
        typed = [f"{point}={'unknown' if v is None else f'{v:g}'}" for point, v in values.items()]
        add_event(db, None, FAULT_KIND, Outputs.FORCED(user=user, values=typed, tank=tank, minutes=minutes))
        _show(db)
    return tank


def why_over(db: Database, forced: Forced) -> Outputs | None:
    if not forced.since_s <= time.monotonic() < forced.until_s:
        return Outputs.TIMED_OUT
    changes = changes_after(db, forced.last_change, limit=-1)
    if any(change.alarm.tank == forced.tank and is_new_danger(change) for change in changes):
        return Outputs.RELEASED_BY_ALARM  # which a test must not hide
    return None


def is_new_danger(change: StoredChange) -> bool:
    return change.kind in WORSENING and not change.imported


def release_chosen(db: Database, tank: str | None, points: Collection[str], user: str) -> list[Forced]:
    """With no tank or no points, all of them."""
    check_published(tank, slots_of(db))
    chosen = [f for f in all_forced(db) if tank in (None, f.tank) and f.point in (points or [f.point])]
    return release(db, lambda forced: Outputs.RELEASED if forced in chosen else None, user=user)


def release(db: Database, why: Callable[[Forced], Outputs | None], **values: str) -> list[Forced]:
    """Release those for which `why` gives a reason."""
    if not any(map(why, all_forced(db))):
        return []
    with transaction(db):
        released = [(forced, reason) for forced in all_forced(db) if (reason := why(forced))]
        for forced, reason in released:
            remove_forced(db, forced)
            add_event(db, None, FAULT_KIND, reason(point=forced.point, tank=forced.tank, **values))
        _show(db)
    return [forced for forced, _ in released]


def _show(db: Database) -> None:
    tanks = dict.fromkeys(forced.tank for forced in all_forced(db))
    set_fault(db, "", FAULT_KIND, Outputs.TESTING(tanks=tanks) if tanks else None)
