"""The event log, and the instrument faults that stand now."""

import logging
from datetime import datetime

from msgspec import Struct

from dgamon.core.times import to_time
from dgamon.device.store.database import Database, now_ms, transaction

log = logging.getLogger("dgamon")


class Event(Struct, frozen=True):
    time: datetime
    monitor: str | None
    kind: str
    text: str


def add_event(db: Database, monitor: str | None, kind: str, text: str) -> None:
    db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", (now_ms(), monitor, kind, text))
    log.info("%s%s: %s", f"{monitor} " if monitor else "", kind, text)


def set_fault(db: Database, monitor: str, kind: str, text: str | None, tank: str = "") -> None:
    """Raise, reword or (with None) clear a fault of a monitor or of one tank. Only a change writes.

    Outside a transaction it makes its own.
    """
    key, where = (monitor, tank, kind), "WHERE monitor = ? AND tank = ? AND kind = ?"
    (old,) = db.execute(f"SELECT text FROM faults {where}", key).fetchone() or (None,)
    subject = f"{tank}: fault" if tank else "fault"
    if old == text:
        return
    if not db.in_transaction:
        with transaction(db):
            set_fault(db, monitor, kind, text, tank)
    elif old is None:
        db.execute("INSERT INTO faults VALUES (?, ?, ?, ?, ?)", (*key, now_ms(), text))
        add_event(db, monitor, kind, f"{subject}: {text}")
    elif text is None:
        db.execute(f"DELETE FROM faults {where}", key)
        add_event(db, monitor, kind, f"{subject} cleared")
    else:
        db.execute(f"UPDATE faults SET text = ? {where}", (text, *key))


def standing_faults(db: Database, monitor: str, tank: str = "") -> list[Event]:
    query = "SELECT since_ms, monitor, kind, text FROM faults WHERE monitor = ? AND tank = ?"
    return [Event(to_time(since_ms), *rest) for since_ms, *rest in db.execute(query, (monitor, tank))]


def latest_events(db: Database, limit: int, kind: str | None = None) -> list[Event]:
    query = "SELECT time_ms, monitor, kind, text FROM events WHERE kind = coalesce(?, kind)"
    rows = db.execute(f"{query} ORDER BY id DESC LIMIT ?", (kind, limit))
    return [Event(to_time(time_ms), *rest) for time_ms, *rest in rows][::-1]
