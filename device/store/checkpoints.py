"""What the analyser remembered after certain runs, so that a replay can start there and miss nothing."""

from contextlib import suppress

from msgspec import Struct

from dgamon.core.instrument import InstrumentState
from dgamon.core.naming.tree import TrainingCase
from dgamon.device.store.database import READ_ERRORS, Database
from dgamon.device.store.packing import pack, unpack


class Checkpoint(Struct, frozen=True):
    run: int
    state: InstrumentState
    cases: list[list[TrainingCase]] | None  # kept once a week


def save_checkpoint(db: Database, monitor: str, basis: str, checkpoint: Checkpoint) -> None:
    row = monitor, basis, checkpoint.run, checkpoint.cases is not None, pack(checkpoint)
    query = "INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?)"
    db.execute(f"{query} ON CONFLICT DO UPDATE SET whole = ?4, body = ?5 WHERE body != ?5", row)


def checkpoint_at(db: Database, monitor: str, basis: str, run: int) -> Checkpoint | None:
    return _latest(db, "run = ?", monitor, basis, run)


def whole_checkpoint_before(db: Database, monitor: str, basis: str, run: int) -> Checkpoint | None:
    return _latest(db, "whole AND run < ?", monitor, basis, run)


def _latest(db: Database, test: str, *values: str | int) -> Checkpoint | None:
    """A damaged one is passed over: the traces can make it again."""
    query = f"SELECT body FROM checkpoints WHERE monitor = ? AND basis = ? AND {test} ORDER BY run DESC"
    for (body,) in db.execute(query, values):
        with suppress(*READ_ERRORS):
            return unpack(body, Checkpoint)
    return None


def drop_checkpoints(db: Database, monitor: str, first_run: int) -> None:
    """Of the present method, when its history changes from that run on."""
    query = "DELETE FROM checkpoints WHERE monitor = ?1 AND run >= ?2"
    db.execute(f"{query} AND basis = (SELECT basis FROM monitors WHERE name = ?1)", (monitor, first_run))
