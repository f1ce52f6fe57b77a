"""What the outputs keep: marks of how far they have got, each tank's slot, and forced test values."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

import msgspec

from dgamon.core.incidents.news import Told
from dgamon.core.messages import Message
from dgamon.core.messages.json import decode, encode
from dgamon.device.store.database import Database, last_id


class Mark[T](NamedTuple):
    name: str
    kind: type[T]

    def read(self, db: Database) -> T | None:
        row = db.execute("SELECT value FROM output_marks WHERE name = ?", (self.name,)).fetchone()
        return decode(row[0], self.kind) if row else None

    def write(self, db: Database, value: T | None) -> None:
        """None removes it. Only a change writes."""
        if self.read(db) == value:
            return
        if value is None:
            db.execute("DELETE FROM output_marks WHERE name = ?", (self.name,))
        else:
            db.execute(
                "INSERT OR REPLACE INTO output_marks VALUES (?, ?)", (self.name, encode(value).decode())
            )


class Notification(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the alarm command is to hear: a change of an alarm, or of whether a tank is unknown."""

    id: int  # an alarm change's; below 0 for the others
    change: str
    tank: str
    time: datetime
    reason: Message
    gas: str = ""
    rule: str = ""
    level: str = ""
    lab: bool = False
    incident: int | None = None

    @property
    def subject(self) -> tuple[object, ...]:
        return (
            (self.tank, self.incident)
            if self.incident and self.gas
            else (self.tank, self.gas, self.rule, self.lab)
        )


ENABLED, IED = Mark("enabled", list[str]), Mark("ied", str)  # from the daemon's settings
MQTT_RESULT, MQTT_CHANGE = Mark("mqtt results", int), Mark("mqtt alarm_changes", int)  # the last ones sent
MQTT_RETAINED = Mark("mqtt retained", list[str])  # the tanks whose state the broker keeps
MQTT_ROOTS = Mark("mqtt roots", list[str])  # each prefix and site under which it may keep them
COMMAND_BOOT = Mark("command boot", str)  # the start of the board that it last ran after
COMMAND_CHANGE = Mark("command", int)  # the last one taken
COMMAND_HELD = Mark("command held", dict[str, int])  # by alarm, the change that waits for a mute to end
COMMAND_WAITING = Mark("command waiting", list[Notification])  # taken, and not delivered yet
COMMAND_TOLD = Mark("command told", dict[int, Told])  # by incident
# The tanks that it has been told are unknown, each with the tank whose notification stood for it.
COMMAND_UNKNOWN = Mark("command unknown", dict[str, str])
TEST_USER, TEST_OUTCOME = Mark("command test", str), Mark("command test result", Message)


def settle_mark(db: Database, mark: Mark[int], *, history: bool = False) -> None:
    """A new one starts at the newest row, or with `history` before the first.

    A repaired store gives the ids of lost rows out again, and a mark beyond them would hide the new ones.
    """
    newest, at = last_id(db, "results" if mark is MQTT_RESULT else "alarm_changes"), mark.read(db)
    mark.write(db, (0 if history else newest) if at is None else min(at, newest))


def slots_of(db: Database, pinned: Mapping[str, int] = {}) -> dict[str, int]:
    """Every tank that has a slot, or is due one, in the order of the slots."""
    stored = {tank: slot for tank, slot in stored_slots(db).items() if slot not in pinned.values()}
    slots = {**stored, **pinned}
    query = "SELECT name FROM tanks WHERE configured OR name IN (SELECT tank FROM alarms WHERE standing)"
    for (tank,) in db.execute(f"{query} ORDER BY rowid").fetchall():
        slots.setdefault(tank, max(slots.values(), default=0) + 1)
    return dict(sorted(slots.items(), key=lambda item: item[1]))


def stored_slots(db: Database) -> dict[str, int]:
    return dict(db.execute("SELECT tank, slot FROM slots"))


def write_slots(db: Database, slots: Mapping[str, int]) -> None:
    db.execute("DELETE FROM slots")
    db.executemany("INSERT INTO slots (tank, slot) VALUES (?, ?)", list(slots.items()))


class Forced(msgspec.Struct, frozen=True):
    tank: str
    point: str
    value: float | None  # None tests the bad quality
    user: str
    # On the monotonic clock, which all processes share and nobody can set. A daemon that starts releases all.
    since_s: float
    until_s: float
    last_change: int  # of the alarms, when it was forced


def all_forced(db: Database) -> list[Forced]:
    return [decode(body, Forced) for (body,) in db.execute("SELECT body FROM forced")]


def add_forced(db: Database, forced: Forced) -> None:
    db.execute("INSERT OR REPLACE INTO forced VALUES (?, ?, ?)", (forced.tank, forced.point, encode(forced)))


def remove_forced(db: Database, forced: Forced) -> None:
    db.execute("DELETE FROM forced WHERE tank = ? AND point = ?", (forced.tank, forced.point))


def data_version(db: Database) -> int:
    """Changes whenever another connection has written."""
    return int(db.execute("PRAGMA data_version").fetchone()[0])
