"""The log a page at a time, the newest first."""

from collections.abc import Collection
from typing import NamedTuple

from dgamon.core.messages import Message
from dgamon.core.messages.json import decode, encode
from dgamon.core.times import to_time
from dgamon.device.store.alarms import StoredAlarm, StoredChange
from dgamon.device.store.database import Database
from dgamon.device.store.events import Event

# An event names its tanks in values called `tank` or `tanks`. One that names none concerns every tank
# of its monitor. `instr` spares most rows the walk through their values.
_CONCERNS_TANK = """iif(
    instr(message, '"tank":') OR instr(message, '"tanks":'),
    instr(message, :quoted) AND EXISTS (
        SELECT 1 FROM json_tree(message) WHERE atom = :tank AND (key = 'tank' OR path LIKE '%.tanks')
    ),
    monitor ISNULL OR monitor = (SELECT monitor FROM tanks WHERE name = :tank)
)"""


class Window(NamedTuple):
    count_rows: int
    skip_rows: int


def newest_events(db: Database, window: Window, kind: str | None, tank: str | None) -> list[Event]:
    rows = db.execute(
        "SELECT time_ms, monitor, kind, message FROM events WHERE kind = coalesce(:kind, kind)"
        f" AND (:tank ISNULL OR {_CONCERNS_TANK}) ORDER BY id DESC LIMIT :count_rows OFFSET :skip_rows",
        {"kind": kind, "tank": tank, "quoted": encode(tank).decode(), **window._asdict()},
    )
    return [Event(to_time(ms), monitor, of, decode(body, Message)) for ms, monitor, of, body in rows]


def newest_alarms(db: Database, window: Window, tank: str | None) -> list[StoredAlarm]:
    query = "SELECT body FROM alarms WHERE tank = coalesce(?, tank) ORDER BY id DESC LIMIT ? OFFSET ?"
    return [decode(body, StoredAlarm) for (body,) in db.execute(query, (tank, *window))]


def changes_of(db: Database, alarms: Collection[int]) -> list[StoredChange]:
    """The oldest first."""
    query = "SELECT body FROM alarm_changes WHERE CAST(body AS TEXT) ->> '$.alarm.id'"
    query += " IN (SELECT value FROM json_each(?)) ORDER BY id"
    rows = db.execute(query, (encode(list(alarms)).decode(),)) if alarms else ()
    return [decode(body, StoredChange) for (body,) in rows]
