"""The event log, and the instrument faults that stand now."""

from datetime import datetime

from msgspec import Struct

from dgamon.core.instrument_faults import InstrumentFault
from dgamon.core.messages import Message
from dgamon.core.messages.faults import Faults
from dgamon.core.messages.json import decode, encode
from dgamon.core.messages.outputs import without_quotes
from dgamon.core.times import to_ms, to_time
from dgamon.device.store.database import Database, now_ms, transaction


class Event(Struct, frozen=True):
    time: datetime
    monitor: str | None
    kind: str
    text: Message


def add_event(
    db: Database, monitor: str | None, kind: str, message: Message, time: datetime | None = None
) -> None:
    """`time` is that of the reading that caused it; by default now."""
    import logging  # 9 ms, which commands that only look need not spend

    row = to_ms(time) if time else now_ms(), monitor, kind, encode(message).decode()
    db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", row)
    logging.getLogger("dgamon").info(
        "%s%s: %s",
        f"{monitor} " if monitor else "",
        kind,
        without_quotes(message) if isinstance(message, Message) else message,
    )


def set_fault(
    db: Database,
    monitor: str,
    kind: str,
    message: Message | None,
    tank: str = "",
    time: datetime | None = None,
    *,
    since: datetime | None = None,  # if it began before this news of it
) -> None:
    """Raise, reword or (with None) clear a fault of a monitor or of one tank. Only a change writes."""
    key, where = (monitor, tank, kind), "WHERE monitor = ? AND tank = ? AND kind = ?"
    (old,) = db.execute(f"SELECT message FROM faults {where}", key).fetchone() or (None,)
    if old == (new := message and encode(message).decode()):
        return
    with transaction(db):
        (old,) = db.execute(f"SELECT message FROM faults {where}", key).fetchone() or (None,)
        if new is None:
            db.execute(f"DELETE FROM faults {where}", key)
        else:
            query = "INSERT INTO faults VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET message = ?5"
            db.execute(query, (*key, to_ms(began) if (began := since or time) else now_ms(), new))
        if (old is None) != (new is None):
            news = Faults.BEGAN(fault=message) if message else Faults.ENDED()
            add_event(db, monitor, kind, Faults.OF_TANK(tank=tank, news=news) if tank else news, time)


def standing_faults(db: Database, monitor: str, tank: str = "") -> list[InstrumentFault]:
    query = "SELECT since_ms, kind, message FROM faults WHERE monitor = ? AND tank = ?"
    return [
        InstrumentFault(to_time(since_ms), monitor, kind, decode(message, Message))
        for since_ms, kind, message in db.execute(query, (monitor, tank))
    ]


def last_among(db: Database, *messages: Message) -> Message | None:
    """Whichever of these was logged last."""
    query = f"SELECT message FROM events WHERE message IN ({', '.join('?' * len(messages))})"
    row = db.execute(f"{query} ORDER BY id DESC LIMIT 1", [encode(m).decode() for m in messages]).fetchone()
    return decode(row[0], Message) if row else None


def latest_events(db: Database, limit: int, kind: str | None = None) -> list[Event]:
    """In the order that they were logged."""
    query = "SELECT time_ms, monitor, kind, message FROM events WHERE kind = coalesce(?, kind)"
    rows = db.execute(f"{query} ORDER BY id DESC LIMIT ?", (kind, limit))
    return [Event(to_time(ms), monitor, of, decode(body, Message)) for ms, monitor, of, body in rows][::-1]


def event_kinds(db: Database) -> list[str]:
    return [kind for (kind,) in db.execute("SELECT DISTINCT kind FROM events ORDER BY 1")]
