"""The diagnosis and incident models that were installed, and which of each is in use."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from dgamon.core.errors import InputError
from dgamon.core.times import to_time
from dgamon.device.store.database import Database, now_ms

SHIPPED = "shipped"
type ModelTable = Literal["fault_models", "incident_models"]
_IN_USE = "(SELECT max(id) FROM {} WHERE NOT withdrawn)"


class Installed(Struct, frozen=True):
    version: str
    time: datetime
    user: str
    in_use: bool


def version_in_use(db: Database, table: ModelTable = "fault_models") -> str:
    row = db.execute(f"SELECT version FROM {table} WHERE id = {_IN_USE.format(table)}").fetchone()
    return str(row[0]) if row else SHIPPED


def body_of(db: Database, version: str, table: ModelTable = "fault_models") -> bytes | None:
    """None for the shipped model."""
    row = db.execute(f"SELECT body FROM {table} WHERE version = ? ORDER BY id DESC", (version,)).fetchone()
    if row is None and version != SHIPPED:
        listing = "dgamon model list" if table == "fault_models" else "dgamon incidents models"
        raise InputError(t"no model {version!r} was installed here; `{listing}` shows them")
    return row[0] if row else None


def installed(db: Database, table: ModelTable = "fault_models") -> list[Installed]:
    rows = db.execute(
        f"SELECT version, time_ms, user, id IS {_IN_USE.format(table)} FROM {table} ORDER BY id"
    )
    return [Installed(version, to_time(ms), user, bool(in_use)) for version, ms, user, in_use in rows]


def add_model(
    db: Database, version: str, body: bytes | None, user: str, table: ModelTable = "fault_models"
) -> None:
    db.execute(f"INSERT INTO {table} VALUES (NULL, ?, ?, ?, ?, 0)", (now_ms(), user, version, body))


def withdraw_model(db: Database, table: ModelTable = "fault_models") -> bool:
    """The one in use. False if none is left to withdraw."""
    db.execute(f"UPDATE {table} SET withdrawn = 1 WHERE id = {_IN_USE.format(table)}")
    return bool(db.changes())
