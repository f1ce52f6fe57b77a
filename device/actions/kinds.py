"""Saying what a tank is: by command, in the settings, or in a file's columns."""

from collections.abc import Sequence

from msgspec import structs

from dgamon.core.kinds import Stated, kind_of
from dgamon.core.messages.tanks import Tanks
from dgamon.device.actions.assessing import reassess_outdated
from dgamon.device.host.progress import Progress, no_progress
from dgamon.device.settings.file import MonitorSettings
from dgamon.device.store import alarm_state
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.extremes import redo_extremes
from dgamon.device.store.results import last_valid
from dgamon.device.store.tanks import stored_tanks


def state_kind(db: Database, tank: str, stated: Stated, user: str | None) -> None:
    """Call it inside a transaction, and `reassess_outdated` afterwards. With no user, the settings speak."""
    old = alarm_state.stated_kind(db, tank)
    if (new := old | stated) != old:
        alarm_state.write_kind(db, tank, new)
    if kind_of(new) != kind_of(old):
        said = Tanks.KIND if kind_of(new).breathing else Tanks.KIND_WITHOUT_BREATHING
        kind = said(**structs.asdict(kind_of(new)))
        news = (
            Tanks.SET(user=user, tank=tank, kind=kind)
            if user
            else Tanks.SET_IN_SETTINGS(tank=tank, kind=kind)
        )
        add_event(db, None, "tanks", news)
        if last_valid(db, tank, None) or last_valid(db, tank, None, lab=True):
            redo_extremes(db, tank)
            alarm_state.mark_outdated(db, tank, alarm_state.first_result(db, tank))


def set_kind(
    db: Database, tanks: Sequence[str], stated: Stated, user: str, progress: Progress = no_progress
) -> None:
    reassess_outdated(db)  # or a lost memory would let the old kind's alarms stand
    with transaction(db):
        for tank in tanks:
            state_kind(db, tank, stated, user)
            set_fault(db, stored_tanks(db)[tank].monitor, "kind", None, tank)
    reassess_outdated(db, progress=progress)


def take_listed_kinds(db: Database, monitors: Sequence[MonitorSettings]) -> None:
    """Only what has changed in the settings, so that a restart does not undo `tanks set`."""
    listed, changed = {monitor.name: monitor.stated_kind for monitor in monitors}, False
    with transaction(db):
        for name, tank in stored_tanks(db).items():
            old = alarm_state.listed_kind(db, name)
            if tank.configured and (new := listed.get(tank.monitor, old)) != old:
                state_kind(db, name, dict(new.items() - old.items()), None)
                alarm_state.write_listed_kind(db, name, new)
                changed = True
    if changed:
        reassess_outdated(db)
