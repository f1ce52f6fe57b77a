"""What technicians have told the analysis."""

from typing import NamedTuple

import msgspec

from dgamon.core.interventions import Intervention
from dgamon.device.store.database import Database

_decode = msgspec.json.Decoder(Intervention).decode


class Stored(NamedTuple):
    id: int
    run: int
    intervention: Intervention


def add_intervention(
    db: Database, monitor: str, intervention: Intervention, run: int | None = None, *, pending: bool = False
) -> None:
    """Without a `run`, it holds from the next run that arrives, and is `pending` for the worker."""
    db.execute(
        "INSERT INTO interventions SELECT NULL, name, basis, coalesce(?1,"
        " (SELECT coalesce(max(id), 0) + 1 FROM runs)),"
        " ?4, ?2 FROM monitors WHERE name = ?3",
        (run, msgspec.json.encode(intervention), monitor, pending or run is None),
    )


def interventions_on(db: Database, monitor: str, *, pending_by_run: int | None = None) -> list[Stored]:
    query = (
        "SELECT id, run, body FROM interventions JOIN monitors ON name = monitor"
        " WHERE monitor = ?1 AND interventions.basis = monitors.basis"
        " AND (?2 IS NULL OR (pending AND run <= ?2)) ORDER BY run, id"
    )
    return [
        Stored(number, run, _decode(body))
        for number, run, body in db.execute(query, (monitor, pending_by_run))
    ]


def mark_taken(db: Database, taken: list[Stored]) -> None:
    db.executemany("UPDATE interventions SET pending = 0 WHERE id = ?", [(each.id,) for each in taken])


def remove_interventions(db: Database, undone: list[Stored]) -> None:
    db.executemany("DELETE FROM interventions WHERE id = ?", [(each.id,) for each in undone])
