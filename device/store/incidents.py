"""Incidents, the causes that people recorded, and what incidents are made from."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

from msgspec import DecodeError, Struct, structs

from dgamon.core.bursts.records import BurstLine
from dgamon.core.incidents.records import Entry, Incident
from dgamon.core.messages import Message
from dgamon.core.messages.device import Device
from dgamon.core.messages.json import decode, encode
from dgamon.core.results import Quality, Result
from dgamon.core.times import to_ms, to_time
from dgamon.device.store.alarms import IMPORTED
from dgamon.device.store.database import Database, last_id
from dgamon.device.store.events import Event


class IncidentLabel(Struct, frozen=True):
    incident: int
    since: datetime  # the incident's
    last: datetime  # of its last line
    monitor: str
    cause: str
    user: str
    note: str
    lines: list[BurstLine]


def _incidents(db: Database, where: str, *values: Any) -> list[Incident]:
    """A damaged one is left out, and so is one whose tanks were withdrawn. What stands of it opens anew."""
    query = "SELECT tank, body FROM incident_entries JOIN tanks ON name = tank"
    query += " WHERE incident = ? AND NOT hidden ORDER BY place"
    found = []
    for number, body in db.execute(f"SELECT id, body FROM incidents WHERE {where}", values).fetchall():
        with suppress(DecodeError, UnicodeDecodeError):
            rows = db.execute(query, (number,)).fetchall()
            if entries := [structs.replace(decode(entry, Entry), tank=tank) for tank, entry in rows]:
                found.append(structs.replace(decode(body, Incident), id=number, entries=entries))
    return sorted(found, key=lambda each: each.id)


def all_incidents(db: Database) -> list[Incident]:
    return _incidents(db, "1")


def lasting_incidents(db: Database) -> list[Incident]:
    return _incidents(db, "until_ms ISNULL")


def incident_by_id(db: Database, number: int) -> Incident | None:
    return next(iter(_incidents(db, "id = ?", number)), None) if 0 < number < 2**63 else None


def incidents_of(db: Database, tanks: Collection[str], ended_after: datetime) -> list[Incident]:
    of_tanks = f"SELECT incident FROM incident_entries WHERE tank IN ({', '.join('?' * len(tanks))})"
    return _incidents(db, f"coalesce(until_ms >= ?, 1) AND id IN ({of_tanks})", to_ms(ended_after), *tanks)


def next_number(db: Database) -> int:
    """A repair may have lost rows of either table."""
    (entered,) = db.execute("SELECT coalesce(max(incident), 0) FROM incident_entries").fetchone()
    return max(last_id(db, "incidents"), int(entered)) + 1


def save_incident(db: Database, incident: Incident) -> None:
    number, until = incident.id, incident.until
    row = number, until and to_ms(until), encode(structs.replace(incident, entries=[]))
    db.execute("INSERT OR REPLACE INTO incidents VALUES (?, ?, ?)", row)
    db.execute("DELETE FROM incident_entries WHERE incident = ?", (number,))
    db.executemany(
        "INSERT INTO incident_entries VALUES (?, ?, ?, ?)",
        [(number, place, entry.tank, encode(entry)) for place, entry in enumerate(incident.entries)],
    )


def forget_incidents(db: Database, tank: str) -> None:
    """All its readings were withdrawn, and the name may be used again."""
    db.execute("DELETE FROM incident_entries WHERE tank = ?", (tank,))


def add_label(db: Database, label: IncidentLabel) -> None:
    db.execute("INSERT INTO incident_labels VALUES (NULL, ?)", (encode(label),))


def all_labels(db: Database) -> list[IncidentLabel]:
    return [
        decode(body, IncidentLabel) for (body,) in db.execute("SELECT body FROM incident_labels ORDER BY id")
    ]


def carry_incidents(old: Database, new: Database) -> None:
    """Into a restored backup. An incident keeps its number, unless the backup gives that to another."""

    def identity(incident: Incident) -> object:
        return incident.entries[0].since, incident.entries[0].sign.words, incident.id

    stored, numbers = {each.id: each for each in all_incidents(new)}, {}
    carried, labels = all_incidents(old), all_labels(new)
    spare = max(next_number(new), next_number(old))
    for each in carried:
        taken = each.id in stored and identity(stored[each.id]) != identity(each)
        numbers[each.id], spare = (spare, spare + 1) if taken else (each.id, spare)
        save_incident(new, structs.replace(each, id=numbers[each.id]))
    for label in all_labels(old):
        if (
            label := structs.replace(label, incident=numbers.get(label.incident, label.incident))
        ) not in labels:
            add_label(new, label)


def take_events(db: Database, kinds: Collection[str]) -> list[Event]:
    """Those logged since the last call. A repaired store gives the ids of lost rows out again."""
    newest = last_id(db, "events")
    (done,) = db.execute("SELECT event FROM incident_progress").fetchone() or (-1,)
    if done == newest:
        return []
    db.execute("INSERT OR REPLACE INTO incident_progress VALUES (1, ?)", (newest,))
    query = "SELECT time_ms, monitor, kind, message FROM events WHERE id > ?"
    query += f" AND kind IN ({', '.join('?' * len(kinds))})"
    events = []
    for ms, monitor, kind, body in db.execute(query, (newest if done < 0 else done, *kinds)).fetchall():
        with suppress(DecodeError):
            events.append(Event(to_time(ms), monitor, kind, decode(body, Message)))
    return events


def troubled_tanks(db: Database) -> list[str]:
    """Those with an alarm, a fault of their own or of their monitor, or an incident that lasts."""
    rows = db.execute(
        "SELECT name FROM tanks WHERE NOT hidden AND (name IN (SELECT tank FROM alarms WHERE standing)"
        " OR name IN (SELECT tank FROM faults) OR monitor IN (SELECT monitor FROM faults WHERE tank = '')"
        " OR name IN (SELECT tank FROM incidents JOIN incident_entries ON incident = id"
        " WHERE until_ms ISNULL)) ORDER BY monitor, number"
    )
    return [name for (name,) in rows]


def monitor_of(db: Database, tank: str) -> str | None:
    """None once the tank has left the settings."""
    row = db.execute(
        "SELECT monitor FROM tanks WHERE name = ? AND (configured OR monitor = ?)", (tank, IMPORTED)
    ).fetchone()
    return row[0] if row else None


def tanks_read_by(db: Database, monitor: str | None) -> list[str]:
    """With None, by any."""
    query = "SELECT tanks.name FROM tanks JOIN monitors ON monitors.name = monitor WHERE tanks.configured"
    query += " AND monitor = coalesce(?, monitor) AND monitor != ? ORDER BY monitor, number"
    return [name for (name,) in db.execute(query, (monitor, IMPORTED))]


def waited_since(db: Database, tank: str) -> tuple[int, int]:
    """When the tank's latest reading arrived, and how long after that it is stale, both in ms."""
    received_ms, stale_after_ms = db.execute(
        "SELECT received_ms, stale_after_ms FROM tanks JOIN monitors ON monitors.name = tanks.monitor"
        " JOIN runs ON id = latest WHERE tanks.name = ?",
        (tank,),
    ).fetchone()
    return received_ms, stale_after_ms


def daemon_turns(db: Database) -> list[tuple[int, bool]]:
    """The time of each start and stop, and whether it is a stop."""
    turns = [encode(each()).decode() for each in (Device.STOPPED, Device.STARTED, Device.STARTED_AFTER_CRASH)]
    query = "SELECT time_ms, message = ?1 FROM events WHERE message IN (?1, ?2, ?3) ORDER BY id"
    return db.execute(query, turns).fetchall()


def latest_doubts(db: Database, tank: str) -> tuple[Quality, tuple[Message, ...], Quality]:
    """The quality and reasons of the tank's latest reading, and the quality of the one before."""
    query = "SELECT body, time_ms FROM runs {} CROSS JOIN results ON results.id = result WHERE {}"
    row = db.execute(
        query.format("", "runs.id = (SELECT latest FROM tanks WHERE name = ?)"), (tank,)
    ).fetchone()
    if not row or (latest := decode(row[0], Result)).quality == "good":
        return "good", (), "good"
    where = "tank = ? AND kind = 'sample' AND time_ms < ? ORDER BY time_ms DESC LIMIT 1"
    row = db.execute(query.format("INDEXED BY runs_by_tank", where), (tank, row[1])).fetchone()
    return latest.quality, latest.reasons, decode(row[0], Result).quality if row else "good"


@contextmanager
def all_or_nothing(db: Database) -> Iterator[None]:
    """Inside a transaction. If this part fails, it alone is undone."""
    db.execute("SAVEPOINT incidents")
    try:
        yield
    except Exception:
        if db.in_transaction:
            db.execute("ROLLBACK TO incidents")
        raise
    finally:
        if db.in_transaction:
            db.execute("RELEASE incidents")
