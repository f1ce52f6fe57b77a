"""What technicians have told the analysis."""

from datetime import datetime
from typing import NamedTuple

import msgspec

from dgamon.core.interventions import Certificate, Correction, Intervention, Void
from dgamon.core.times import to_ms, to_time
from dgamon.device.store.checkpoints import drop_checkpoints
from dgamon.device.store.database import Database, last_id
from dgamon.device.store.queue import next_waiting
from dgamon.device.store.recipes import need_recipe

UNCONFIRMED = "certificate"  # the kind of fault of a monitor whose bottle may not match its certificate

_decode = msgspec.json.Decoder(Intervention).decode


class StoredIntervention(NamedTuple):
    id: int
    run: int
    intervention: Intervention


def add_intervention(
    db: Database, monitor: str, intervention: Intervention, run: int | None = None, *, pending: bool = False
) -> None:
    """Without a `run`, it holds from the next run that arrives, and is `pending` for the worker."""
    row = run or last_id(db, "runs") + 1, pending or run is None, msgspec.json.encode(intervention), monitor
    db.execute(
        "INSERT INTO interventions SELECT NULL, name, basis, ?, ?, ? FROM monitors WHERE name = ?", row
    )
    drop_checkpoints(db, monitor, row[0])


def first_unanalysed(db: Database, monitor: str) -> int:
    """The run that the worker takes next, be it stored or still to come."""
    return waiting[0] if (waiting := next_waiting(db, monitor)) else last_id(db, "runs") + 1


def interventions_on(
    db: Database, monitor: str, *, pending_by_run: int | None = None, basis: str | None = None
) -> list[StoredIntervention]:
    """By default those under the present method."""
    query = (
        "SELECT id, run, body FROM interventions JOIN monitors ON name = monitor"
        " WHERE monitor = ?1 AND interventions.basis = coalesce(?3, monitors.basis)"
        " AND (?2 IS NULL OR (pending AND run <= ?2)) ORDER BY run, id"
    )
    rows = db.execute(query, (monitor, pending_by_run, basis))
    return [StoredIntervention(number, run, _decode(body)) for number, run, body in rows]


def due_at(run: int, told: list[StoredIntervention]) -> list[Intervention]:
    """Leaves out those that are about another run."""
    return [x.intervention for x in told if x.run == run or not isinstance(x.intervention, Correction | Void)]


def certificate_of(db: Database, monitor: str) -> dict[str, float]:
    ppm = need_recipe(db, monitor).standard_ppm
    for stored in interventions_on(db, monitor):
        ppm |= stored.intervention.ppm if isinstance(stored.intervention, Certificate) else {}
    return ppm


def mark_taken(db: Database, taken: list[StoredIntervention]) -> None:
    db.executemany("UPDATE interventions SET pending = 0 WHERE id = ?", [(each.id,) for each in taken])


def remove_interventions(db: Database, undone: list[StoredIntervention]) -> None:
    db.executemany("DELETE FROM interventions WHERE id = ?", [(each.id,) for each in undone])


def begin_backlog(db: Database, monitor: str, work: datetime) -> None:
    """The instrument may still hold runs from before this work. No standard run is asked for meanwhile."""
    db.execute("INSERT OR REPLACE INTO backlogs VALUES (?, ?)", (monitor, to_ms(work)))


def backlog_until(db: Database, monitor: str) -> datetime | None:
    row = db.execute("SELECT work_ms FROM backlogs WHERE monitor = ?", (monitor,)).fetchone()
    return to_time(row[0]) if row else None


def is_certificate_unconfirmed(db: Database, monitor: str) -> bool:
    return any(db.execute("SELECT 1 FROM faults WHERE monitor = ? AND kind = ?", (monitor, UNCONFIRMED)))


def end_backlog(db: Database, monitor: str) -> None:
    if backlog_until(db, monitor):  # every poll comes here, and must not wait for the write lock
        db.execute("DELETE FROM backlogs WHERE monitor = ?", (monitor,))
