"""Putting each tank in the place that the settings give it: a monitor, and a number on that monitor."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from dgamon.core.messages.faults import with_step
from dgamon.core.messages.keeping import Keeping
from dgamon.core.messages.tanks import Tanks
from dgamon.core.times import DAY_MS
from dgamon.device.settings.file import MonitorSettings
from dgamon.device.store.alarms import IMPORTED, standing_alarms
from dgamon.device.store.database import Database, last_id, now_ms
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.intake import add_tank
from dgamon.device.store.renaming import MOVED, follow_to_monitor, rename_tank
from dgamon.device.store.results import latest_origin
from dgamon.device.store.tanks import stored_tanks

MOVED_MS = 7 * DAY_MS


class TankPlace(NamedTuple):
    monitor: str
    number: int


def place_tanks(db: Database, monitors: Sequence[MonitorSettings]) -> None:
    """The monitors must be in the store."""
    query = "SELECT name, monitor, number FROM tanks WHERE configured AND monitor != ?"
    before = {name: TankPlace(*place) for name, *place in db.execute(query, (IMPORTED,))}
    wanted, names = _wanted(db, monitors), {monitor.name for monitor in monitors}
    moved = [
        name
        for name, (place, _) in wanted.items()
        if (old := before.get(name, place)) != place and (old.number != place.number or old.monitor in names)
    ]
    tanks, pasts = stored_tanks(db), {}
    db.execute("UPDATE tanks SET configured = 0, settings_name = NULL")
    if any(standing_alarms(db, name) or tanks[name].may_be for name in moved):
        for name in moved:
            add_event(db, None, "tanks", Keeping.SET_ASIDE(tank=name, name=_set_aside(db, name, wanted)))
    elif any(wanted[name][0] in before.values() for name in moved):  # one has taken another's place
        pasts = {name: _set_aside(db, name, wanted) for name in moved if latest_origin(db, name)}
    last_run = last_id(db, "runs")
    for name, (place, settings_name) in wanted.items():
        add_tank(db, place.monitor, name, place.number)
        db.execute(
            "UPDATE tanks SET monitor = ?, number = ?, hidden = 0, settings_name = nullif(?, name)"
            " WHERE name = ?",
            (*place, settings_name, name),
        )
        if name in moved or name not in before:
            db.execute("UPDATE tanks SET placed_after = ? WHERE name = ?", (last_run, name))
        if before.get(name, place) != place:  # its old monitor's faults no longer speak for it
            db.execute("UPDATE tanks SET trusted_after = ? WHERE name = ?", (last_run, name))
            follow_to_monitor(db, name, place.monitor)
        if name in pasts:
            _keep_settings(db, pasts[name], name)
            doubt = with_step(Tanks.MOVED(name=pasts[name]), Tanks.GIVE_BACK())
            set_fault(db, place.monitor, MOVED, doubt, name)


def end_old_moves(db: Database) -> None:
    """Nobody has given these tanks a past, and by now they have baselines of their own."""
    query = "SELECT monitor, tank FROM faults WHERE kind = ? AND abs(? - since_ms) > ?"
    for monitor, tank in db.execute(query, (MOVED, now_ms(), MOVED_MS)).fetchall():
        set_fault(db, monitor, MOVED, None, tank)


def _wanted(db: Database, monitors: Sequence[MonitorSettings]) -> dict[str, tuple[TankPlace, str]]:
    """By its name in the store, each tank's place and its name in the settings."""
    rows = db.execute("SELECT monitor, number, coalesce(settings_name, name), name FROM tanks")
    stored = {(TankPlace(monitor, number), listed): name for monitor, number, listed, name in rows}
    entries = [
        entry
        for each in monitors
        for number in range(1, 256)
        # Tanks that the instrument brought by itself must still go stale after a restart.
        if (entry := (TankPlace(each.name, number), each.tank_name(number))) in stored
        or number <= len(each.tank_names)
    ]
    renamed = {stored.get(entry, entry[1]): entry for entry in entries}
    return renamed if len(renamed) == len(entries) else {entry[1]: entry for entry in entries}


def _set_aside(db: Database, tank: str, wanted: dict[str, tuple[TankPlace, str]]) -> str:
    """Its name may now stand for another transformer, which must not be judged by this one's past."""
    taken = {*wanted, *stored_tanks(db)}
    names = (f"{tank[:54]} (old{f' {n}' * (n > 1)})" for n in count(1))
    rename_tank(db, tank, name := next(each for each in names if each not in taken))
    return name


def _keep_settings(db: Database, past: str, tank: str) -> None:
    """What people gave the name stays with it: its SCADA addresses, its limits and its kind."""
    db.execute("UPDATE slots SET tank = ? WHERE tank = ?", (tank, past))
    db.execute(
        "INSERT OR IGNORE INTO alarm_state (tank, limits, kind, listed_kind)"
        " SELECT ?, limits, kind, listed_kind FROM alarm_state WHERE tank = ?",
        (tank, past),
    )
