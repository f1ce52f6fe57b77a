"""What each chromatograph is analysed with: its recipe, its state, and every tree and calibration tried."""

from datetime import datetime
from typing import Any

import msgspec

from dgamon.core.errors import InputError
from dgamon.core.method import Recipe
from dgamon.core.results import Model, version_of
from dgamon.core.times import to_time
from dgamon.device.store.database import Database, now_ms
from dgamon.device.store.events import add_event


class StoredModel(msgspec.Struct, frozen=True):
    monitor: str
    time: datetime
    version: str
    in_use: bool
    model: Model

    @property
    def state(self) -> str:
        return "in use" if self.in_use else "adopted" if self.model.adopted else "refused"


class _Method(msgspec.Struct):
    recipe: Recipe


def add_model(db: Database, monitor: str, time_ms: int, model: Model) -> None:
    version = version_of(model.body) if model.body else "-"
    db.execute(
        "INSERT INTO models VALUES (NULL, ?, ?, ?, ?)",
        (monitor, time_ms, version, msgspec.json.encode(model)),
    )
    add_event(
        db, monitor, model.kind, f"{f'adopted {version}' if model.adopted else 'refused'}: {model.reason}"
    )


def read_state(db: Database, monitor: str) -> bytes | None:
    state: bytes | None = db.execute("SELECT state FROM monitors WHERE name = ?", (monitor,)).fetchone()[0]
    return state


def write_state(db: Database, monitor: str, state: bytes | None) -> None:
    db.execute("UPDATE monitors SET state = ? WHERE name = ?", (state, monitor))


def drop_lessons(db: Database, monitor: str) -> None:
    db.execute("DELETE FROM lessons WHERE monitor = ?", (monitor,))


def all_states(db: Database) -> dict[str, Any]:
    """As plain data, because the record that they stand for brings numba with it."""
    rows = db.execute("SELECT name, state FROM monitors WHERE state IS NOT NULL")
    return {name: msgspec.json.decode(state) for name, state in rows}


def chromatographs(db: Database, *, configured: bool = False) -> list[str]:
    query = "SELECT name FROM monitors WHERE method IS NOT NULL AND configured >= ? ORDER BY name"
    return [name for (name,) in db.execute(query, (configured,))]


def stored_recipe(db: Database, monitor: str) -> Recipe | None:
    """None for a monitor that gives only ppm."""
    query = "SELECT body FROM methods JOIN monitors ON method = version WHERE name = ?"
    row = db.execute(query, (monitor,)).fetchone()
    return msgspec.json.decode(row[0], type=_Method).recipe if row else None


def list_models(db: Database, kind: str, only: str | None = None) -> list[StoredModel]:
    """The oldest first; of every monitor, or `only` of one."""
    in_use = {(name, version_of(state[kind])) for name, state in all_states(db).items()}
    listed = []
    for monitor, time_ms, version, body in db.execute(
        "SELECT monitor, time_ms, version, body FROM models WHERE monitor = coalesce(?, monitor)"
        " ORDER BY id DESC",
        (only,),
    ):
        model = msgspec.json.decode(body, type=Model)
        if model.kind == kind:
            current = model.adopted and (monitor, version) in in_use
            listed.append(StoredModel(monitor, to_time(time_ms), version, current, model))
            in_use -= {(monitor, version)} if current else set()
    return listed[::-1]


def restore_tree(db: Database, stored: StoredModel, user: str) -> None:
    """Put an earlier tree back in use, until retraining finds a better one."""
    packed = read_state(db, stored.monitor)
    if packed is None:
        raise InputError(f"{stored.monitor} has a new method and has not analysed a run with it yet")
    state: dict[str, Any] = msgspec.json.decode(packed) | {"tree": stored.model.body}
    write_state(db, stored.monitor, msgspec.json.encode(state))
    add_model(db, stored.monitor, now_ms(), Model("tree", True, f"rolled back by {user}", stored.model.body))
