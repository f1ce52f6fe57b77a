"""Every tree and calibration that was tried, and the ones in use."""

from datetime import datetime
from typing import Any

import msgspec

from dgamon.core.errors import InputError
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


def list_models(db: Database, kind: str) -> list[StoredModel]:
    states = db.execute("SELECT name, state FROM monitors WHERE state IS NOT NULL")
    in_use = {(name, version_of(msgspec.json.decode(state)[kind])) for name, state in states}
    listed = []
    for monitor, time_ms, version, body in db.execute(
        "SELECT monitor, time_ms, version, body FROM models ORDER BY id DESC"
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
