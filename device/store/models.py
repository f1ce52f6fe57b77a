"""What each chromatograph is analysed with: its recipe, its state, and every tree and calibration tried."""

from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec import structs

from dgamon.core.errors import InputError
from dgamon.core.instrument import InstrumentState, Model, TreeModel
from dgamon.core.messages.analysis import Analysis
from dgamon.core.messages.json import decode, encode
from dgamon.core.naming.tree import TrainingCase
from dgamon.core.results import version_of
from dgamon.core.times import to_time
from dgamon.device.store.database import Database
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.packing import pack, padded, unpack
from dgamon.device.store.recipes import need_recipe

UNREADABLE = msgspec.MsgspecError, UnicodeError, TypeError


class StoredModel(msgspec.Struct, frozen=True):
    monitor: str
    time: datetime
    version: str
    in_use: bool
    model: Model

    @property
    def state(self) -> str:
        return "in use" if self.in_use else "adopted" if self.model.adopted else "refused"


def add_model(db: Database, monitor: str, time_ms: int, model: Model) -> None:
    version = version_of(model.body) if model.body else "-"
    db.execute("INSERT INTO models VALUES (NULL, ?, ?, ?, ?)", (monitor, time_ms, version, encode(model)))
    news = (
        Analysis.ADOPTED(version=version, reason=model.reason)
        if model.adopted
        else Analysis.REFUSED(reason=model.reason)
    )
    add_event(db, monitor, _kind_of(model), news, to_time(time_ms))


def _kind_of(model: Model) -> str:
    return "tree" if isinstance(model, TreeModel) else "calibration"


def tried_models(db: Database, only: str | None = None) -> list[StoredModel]:
    """The oldest first; of every monitor, or `only` of one. This serves recovery, so it reads no state."""
    query = (
        "SELECT monitor, time_ms, version, body FROM models WHERE monitor = coalesce(?, monitor) ORDER BY id"
    )
    listed = []
    for monitor, time_ms, version, body in db.execute(query, (only,)):
        with suppress(*UNREADABLE):
            listed.append(StoredModel(monitor, to_time(time_ms), version, False, decode(body, Model)))  # type: ignore[arg-type]
    return listed


def list_models(db: Database, kind: str, only: str | None = None) -> list[StoredModel]:
    """Of one kind, with the one in use marked."""
    listed = [each for each in tried_models(db, only) if _kind_of(each.model) == kind]
    latest = {(each.monitor, each.version): i for i, each in enumerate(listed) if each.model.adopted}
    states = all_states(db).items()
    used = {latest.get((name, version_of(s.tree if kind == "tree" else s.calibration))) for name, s in states}
    return [structs.replace(each, in_use=i in used) for i, each in enumerate(listed)]


def packed_state(db: Database, monitor: str) -> bytes | None:
    """For seeing whether another process has changed it."""
    state: bytes | None = db.execute("SELECT state FROM monitors WHERE name = ?", (monitor,)).fetchone()[0]
    return state


def instrument_state(db: Database, monitor: str) -> InstrumentState | None:
    packed = packed_state(db, monitor)
    return None if packed is None else unpack(packed, InstrumentState)


def need_state(db: Database, monitor: str) -> InstrumentState:
    need_recipe(db, monitor)
    if (state := instrument_state(db, monitor)) is None:
        raise InputError(t"{monitor} has no calibration yet; its first comes from the method file")
    return state


def save_state(db: Database, monitor: str, state: InstrumentState | None) -> None:
    db.execute("UPDATE monitors SET state = ? WHERE name = ?", (state and padded(pack(state)), monitor))
    refused = state and state.refused_standard
    set_fault(db, monitor, "calibration", Analysis.STANDARD_REFUSED(reason=refused) if refused else None)


def all_states(db: Database) -> dict[str, InstrumentState]:
    rows = db.execute("SELECT name, state FROM monitors WHERE state IS NOT NULL")
    return {name: unpack(state, InstrumentState) for name, state in rows}


def training_cases(db: Database, monitor: str) -> list[list[TrainingCase]]:
    """Run by run."""
    rows = db.execute("SELECT body FROM training_cases WHERE monitor = ? ORDER BY id", (monitor,))
    return [decode(body, list[TrainingCase]) for (body,) in rows]


def add_training_cases(db: Database, monitor: str, cases: list[TrainingCase], keep_runs: int) -> None:
    if cases:
        db.execute("INSERT INTO training_cases VALUES (NULL, ?, ?)", (monitor, encode(cases)))
    old = "SELECT id FROM training_cases WHERE monitor = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
    db.execute(f"DELETE FROM training_cases WHERE id IN ({old})", (monitor, keep_runs))


def chromatographs(db: Database, *, configured: bool = False) -> list[str]:
    query = "SELECT name FROM monitors WHERE method IS NOT NULL AND configured >= ? ORDER BY name"
    return [name for (name,) in db.execute(query, (configured,))]
