"""Setting the page's password, and recording whether the page can be seen."""

import os
from contextlib import suppress
from pathlib import Path

from dgamon.core.errors import InputError
from dgamon.core.messages import Message
from dgamon.core.messages.outputs import Outputs
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.password import Hash, copied_hash, copy_hash, store_hash, stored_hash

MIN_LENGTH, MAX_LENGTH = 8, 256
NO_PASSWORD = "web-password"


def set_password(db: Database, password: str | None, user: str) -> None:
    """None removes it."""
    if password is not None and not MIN_LENGTH <= len(password) <= MAX_LENGTH:
        raise InputError(t"the password must have {MIN_LENGTH} to {MAX_LENGTH} characters")
    salt = os.urandom(16)
    new = Hash(salt, Hash(salt).derive(password)) if password else None
    with transaction(db):
        store_hash(db, new)
        copy_hash(db)
        if new:
            set_fault(db, "", NO_PASSWORD, None)
        add_event(db, None, "web", (Outputs.PASSWORD_SET if new else Outputs.PASSWORD_REMOVED)(user=user))


def keep_password(db: Database, folder: Path) -> None:
    """At each start: a repair may have lost the hash, and a restored or upgraded site has no copy of it."""
    with transaction(db):
        if not stored_hash(db) and (copied := copied_hash(folder)):
            store_hash(db, copied)
    with suppress(OSError):  # a full disk must not stop the daemon
        copy_hash(db)


def report_page(db: Database, trouble: Message | None, *, needs_password: bool) -> None:
    set_fault(db, "", "web", trouble)
    set_fault(db, "", NO_PASSWORD, Outputs.NO_PASSWORD() if needs_password and not stored_hash(db) else None)
