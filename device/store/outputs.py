"""What the outputs keep: each tank's slot, and marks of how far they have got."""

from collections.abc import Mapping
from typing import Any

from dgamon.core.errors import InputError
from dgamon.device.store.database import Database, last_id, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.results import tank_names

COMMAND_TEST, COMMAND_TEST_RESULT = "command test", "command test result"  # who asks, and what went wrong
COMMAND, HELD = "command", "command held "  # the last change taken, and those that wait for a mute to end


def slots_of(db: Database, pinned: Mapping[str, int] = {}) -> dict[str, int]:
    """Every tank that has a slot, or is due one, in the order of the slots."""
    stored = {tank: slot for tank, slot in _stored(db).items() if slot not in pinned.values()}
    slots = {**stored, **pinned}
    for (tank,) in db.execute("SELECT name FROM tanks WHERE configured ORDER BY rowid").fetchall():
        slots.setdefault(tank, max(slots.values(), default=0) + 1)
    return dict(sorted(slots.items(), key=lambda item: item[1]))


def save_slots(db: Database, pinned: Mapping[str, int]) -> None:
    """Writes only if there is something new."""
    known = tank_names(db)
    if strangers := [tank for tank in pinned if tank not in known]:
        raise InputError(f"outputs.slots names {strangers[0]!r}, but the tanks are {', '.join(known)}")
    if slots_of(db, pinned) == _stored(db):
        return
    with transaction(db):
        old, new = _stored(db), slots_of(db, pinned)
        db.execute("DELETE FROM slots")
        db.executemany("INSERT INTO slots (tank, slot) VALUES (?, ?)", new.items())
        for tank in old.keys() & new.keys():
            if old[tank] != new[tank]:
                add_event(db, None, "outputs", f"{tank} has moved from slot {old[tank]} to {new[tank]}")


def _stored(db: Database) -> dict[str, int]:
    return dict(db.execute("SELECT tank, slot FROM slots"))


def mark_of(db: Database, name: str) -> Any:
    row = db.execute("SELECT value FROM output_marks WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def set_mark(db: Database, name: str, value: int | str | None) -> None:
    """None removes it. Only a change writes."""
    if mark_of(db, name) == value:
        return
    if value is None:
        db.execute("DELETE FROM output_marks WHERE name = ?", (name,))
    else:
        db.execute("INSERT OR REPLACE INTO output_marks VALUES (?, ?)", (name, value))


def settle_marks(db: Database) -> None:
    """A mended store gives the ids of lost rows out again, and a mark beyond them would hide the new ones."""
    tables = {COMMAND: "alarm_changes", "mqtt alarm_changes": "alarm_changes", "mqtt results": "results"}
    for name, table in tables.items():
        if (mark := mark_of(db, name)) is not None:
            set_mark(db, name, min(mark, last_id(db, table)))
    for name, number in marks_under(db, HELD).items():
        if not db.execute("SELECT 1 FROM alarm_changes WHERE id = ?", (number,)).fetchone():
            set_mark(db, name, None)


def data_version(db: Database) -> int:
    """Changes whenever another connection has written."""
    return int(db.execute("PRAGMA data_version").fetchone()[0])


def marks_under(db: Database, prefix: str) -> dict[str, Any]:
    return dict(
        db.execute("SELECT name, value FROM output_marks WHERE name GLOB ? || '*' ORDER BY value", (prefix,))
    )
