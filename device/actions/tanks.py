"""Renaming a tank, and joining the two records that a rename in the settings leaves."""

from datetime import UTC, datetime

from msgspec import Struct, structs

from dgamon.core.alarms.records import LEVELS
from dgamon.core.errors import InputError
from dgamon.core.messages.keeping import Keeping
from dgamon.device.actions.assessing import reassess_outdated
from dgamon.device.actions.imports.tank_names import MAX_NAME, MINGLED_PLACES, is_tank_name
from dgamon.device.host.progress import Progress, no_progress
from dgamon.device.store import renaming
from dgamon.device.store.alarm_state import mark_outdated
from dgamon.device.store.alarms import StoredChange, save_change, standing_alarms
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.extremes import redo_extremes
from dgamon.device.store.results import check_tank
from dgamon.device.store.tanks import StoredTank, forget_assessment, name_in_store, stored_tanks


class Renamed(Struct, frozen=True):
    old: str
    new: str
    joined: bool  # the new name had a record of its own
    alarms: int  # that stand under the new name
    edit_settings: bool  # the daemon last started with another name for it
    left: list[str]  # the tanks that are stored, and not in the settings


def rename(db: Database, old: str, new: str, user: str, progress: Progress = no_progress) -> Renamed:
    if not is_tank_name(new):
        raise InputError(t"{new[:80]!r} cannot name a tank; use 1 to {MAX_NAME} printable characters")
    with transaction(db):
        check_tank(db, old)
        if old == new:
            raise InputError(t"the tank is called {new!r} already")
        if joined := new in (tanks := stored_tanks(db)):
            _join(db, old, new, tanks)
        else:
            renaming.rename_tank(db, old, new)
        add_event(db, None, "tanks", Keeping.RENAMED(user=user, old=old, new=new))
    reassess_outdated(db, progress=progress)
    left = [name for name, tank in stored_tanks(db).items() if not tank.configured and name != new]
    return Renamed(old, new, joined, len(standing_alarms(db, new)), name_in_store(db, old) == new, left)


def _join(db: Database, old: str, new: str, tanks: dict[str, StoredTank]) -> None:
    if tanks[old].is_read and tanks[new].is_read:
        raise InputError(
            t"{old!r} and {new!r} are both in the settings; to exchange their names, go through a third name"
        )
    if renaming.alternations(db, old, new) > MINGLED_PLACES:
        raise InputError(
            t"{old!r} and {new!r} both have readings throughout one period, so they are not one transformer"
        )
    if tanks[old].configured and not tanks[new].configured:
        renaming.join_tanks(db, new, old, slot_of=old)
        renaming.rename_tank(db, old, new)
    else:
        renaming.join_tanks(db, old, new, slot_of=old)
    redo_extremes(db, new)
    keep_alarms(db, new)


def keep_alarms(db: Database, tank: str) -> None:
    """After two records became one. Of two alarms for one gas and rule the worse stays, or else the first."""
    alarms = sorted(standing_alarms(db, tank), key=lambda each: (LEVELS.index(each.level), -each.id))
    staying, now = {alarm.key: alarm for alarm in alarms}, datetime.now(UTC)
    for alarm in alarms:
        if alarm is not staying[alarm.key]:  # nobody is to be told that it has ended, since its twin stands
            save_change(db, StoredChange("cleared", now, structs.replace(alarm, cleared=now), imported=True))
    forget_assessment(db, tank)
    mark_outdated(db, tank)
