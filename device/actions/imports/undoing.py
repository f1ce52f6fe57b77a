"""Withdrawing an import. Its runs stay in the store, out of sight, because readers keep their place by id."""

from msgspec import Struct

from dgamon.core.errors import InputError
from dgamon.core.messages.keeping import Keeping
from dgamon.device.actions.assessing import reassess, reassess_outdated
from dgamon.device.host.progress import Progress, no_progress
from dgamon.device.store import imports
from dgamon.device.store.alarm_state import mark_outdated
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.extremes import redo_extremes
from dgamon.device.store.imports import StoredImport
from dgamon.device.store.incidents import forget_incidents
from dgamon.device.store.tanks import choose_latest


class Undone(Struct, frozen=True):
    number: int
    files: str
    withdrawn: int  # readings
    tanks: list[str]
    removed_tanks: list[str]  # those that have no reading left


def undo_import(db: Database, number: int | None, user: str, progress: Progress = no_progress) -> Undone:
    """With no number, the latest that stands."""
    reassess_outdated(db)  # or a lost memory would let this import's alarms stand
    with transaction(db):
        chosen = _chosen(imports.all_imports(db), number)
        tanks = imports.withdraw_import(db, chosen.number)
        for tank in tanks:
            choose_latest(db, tank)
            redo_extremes(db, tank)
            mark_outdated(db, tank)
        for tank in (empty := imports.empty_among(db, tanks)):
            reassess(db, tank)
            imports.hide_tank(db, tank)
            forget_incidents(db, tank)
        said = Keeping.IMPORT_WITHDRAWN(
            user=user, number=chosen.number, count=chosen.readings, files=chosen.files
        )
        add_event(db, None, "import", said)
    reassess_outdated(db, progress=progress)
    return Undone(chosen.number, chosen.files, chosen.readings, tanks, empty)


def _chosen(imports: list[StoredImport], number: int | None) -> StoredImport:
    if number is None:
        if not (standing := [each for each in imports if not each.withdrawn]):
            raise InputError(t"there is no import to withdraw")
        return standing[-1]
    if not (found := next((each for each in imports if each.number == number), None)):
        raise InputError(t"there is no import {number}; `dgamon import --list` shows them")
    if found.withdrawn:
        raise InputError(t"import {number} is withdrawn already")
    return found
