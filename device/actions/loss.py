"""Going on after the database of a site has been deleted or emptied."""

from pathlib import Path

from dgamon.core.errors import InputError
from dgamon.core.messages.keeping import Keeping
from dgamon.device.host import lock
from dgamon.device.store.database import MADE_NAME, Database, is_lost, migrate, open_database, transaction
from dgamon.device.store.events import add_event, set_fault, standing_faults
from dgamon.device.store.password import UNMATCHED, copied_hash, store_hash
from dgamon.device.store.repair import LOST, new_aside, note_loss, swap_in


def replace_lost(folder: Path) -> None:
    """With an empty store that says what happened. Hold the daemon's lock."""
    if not is_lost(folder):
        return
    (part := folder / "empty.part").unlink(missing_ok=True)
    with Database(part) as db:
        migrate(db)
        note_loss(db)
        store_hash(db, copied_hash(folder))
        if not (folder / MADE_NAME).exists():  # 0.2.0 kept no copy, so the page may have had a password
            store_hash(db, UNMATCHED)
            add_event(db, None, "web", Keeping.PAGE_LOCKED())
    swap_in(folder, part, new_aside(folder, LOST))


def start_empty(folder: Path, user: str) -> None:
    """A person accepts that the past is gone."""
    if is_lost(folder):
        with lock.hold(folder):
            replace_lost(folder)
    with open_database(folder) as db, transaction(db):
        if all(fault.kind != LOST for fault in standing_faults(db, "")):
            raise InputError(t"{folder} has not lost its database; nothing was changed")
        set_fault(db, "", LOST, None)
        add_event(db, None, "restore", Keeping.STARTED_EMPTY(user=user))
