"""Finding one's way among a tank's runs. Every query is a few index probes, however long the history."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from dgamon.core.errors import InputError
from dgamon.core.messages.json import decode
from dgamon.core.peaks import Peak
from dgamon.core.results import Diagnosis, NamedPeak, Result
from dgamon.core.runs import Health
from dgamon.core.times import to_ms, to_time
from dgamon.device.store.database import Database, last_id

KINDS = ("sample", "standard", "blank")
GOOD_WITHIN_RUNS = 2000

_RUNS = (
    "SELECT runs.id, tank, kind, time_ms, health, body, diagnosis"
    " FROM runs LEFT JOIN results ON results.id = result"
)


class StoredRun(Struct, frozen=True):
    id: int
    tank: str
    kind: str
    time: datetime
    health: Health
    result: Result | None  # None while it waits for analysis
    diagnosis: Diagnosis | None


def _run(row: tuple[Any, ...]) -> StoredRun:
    run, tank, kind, time_ms, health, body, diagnosis = row
    result = decode(body, Result) if body else None
    found = decode(diagnosis, Diagnosis) if diagnosis else None
    return StoredRun(
        run, tank, kind, to_time(time_ms), msgspec.json.decode(health, type=Health), result, found
    )


def run_by_id(db: Database, run: int) -> StoredRun | None:
    row = db.execute(f"{_RUNS} WHERE runs.id = ?", (run,)).fetchone()
    return _run(row) if row else None


def find_run(db: Database, run: int) -> StoredRun:
    if (found := run_by_id(db, run)) is None:
        raise InputError(t"there is no run {run}; `dgamon history` lists them")
    return found


def runs_beside(
    db: Database, tank: str, time_ms: int, count: int, *, later: bool, kinds: tuple[str, ...] = KINDS
) -> list[StoredRun]:
    """The nearest ones up to this time, or after it; the nearest first."""
    test = "> ? ORDER BY time_ms, runs.id" if later else "<= ? ORDER BY time_ms DESC, runs.id DESC"
    query = f"{_RUNS} WHERE tank = ? AND kind = ? AND time_ms {test} LIMIT ?"
    rows = [row for kind in kinds for row in db.execute(query, (tank, kind, time_ms, count))]
    return [_run(row) for row in sorted(rows, key=lambda row: (row[3], row[0]), reverse=not later)[:count]]


def runs_across(
    db: Database, tank: str, since_ms: int, until_ms: int, count: int, *, lab: bool = False
) -> list[StoredRun]:
    """Up to so many samples, evenly spread in time, ending with the period's last."""
    query = "SELECT id FROM runs WHERE tank = ? AND kind = ? AND time_ms >= ? AND time_ms < ?"
    query += " AND result IS NOT NULL ORDER BY time_ms DESC LIMIT 1"
    ends_ms = (since_ms + (until_ms - since_ms) * (i + 1) // count for i in range(count))
    rows = (
        db.execute(query, (tank, "lab" if lab else "sample", since_ms, end_ms)).fetchone()
        for end_ms in ends_ms
    )
    return [run for row in dict.fromkeys(rows) if row and (run := run_by_id(db, row[0]))]


def last_good_before(db: Database, tank: str, time_ms: int) -> int | None:
    """The latest earlier sample of good quality that still has its trace."""
    rows = db.execute(
        "SELECT id, EXISTS (SELECT 1 FROM traces WHERE run = id) FROM runs"
        " WHERE tank = ? AND kind = 'sample' AND time_ms < ? ORDER BY time_ms DESC LIMIT ?",
        (tank, time_ms, GOOD_WITHIN_RUNS),
    )
    runs = (run_by_id(db, run) for run, has_trace in rows if has_trace)
    return next((run.id for run in runs if run and run.result and run.result.quality == "good"), None)


def frame_of(db: Database, run: int) -> bytes | None:
    row = db.execute("SELECT frame FROM traces WHERE run = ?", (run,)).fetchone()
    return row[0] if row else None


def need_frame(db: Database, run: int) -> bytes:
    if (frame := frame_of(db, run)) is None:
        raise InputError(t"run {run} has no trace: it came as ppm alone, or the trace was deleted for space")
    return frame


def peaks_of(db: Database, run: int) -> list[NamedPeak]:
    row = db.execute("SELECT body FROM runs JOIN peaks USING (result) WHERE id = ?", (run,)).fetchone()
    rows = msgspec.json.decode(row[0]) if row else []
    return [NamedPeak(each[0], each[1], Peak(*each[2:-1], flags=tuple(each[-1]))) for each in rows]  # type: ignore[misc]


def monitor_of(db: Database, run: int) -> str:
    return str(db.execute("SELECT monitor FROM runs WHERE id = ?", (run,)).fetchone()[0])


def standard_runs(db: Database, monitor: str, after_run: int = 0) -> list[StoredRun]:
    query = f"{_RUNS} WHERE runs.id > ? AND +monitor = ? AND kind = 'standard' ORDER BY runs.id"
    return [_run(row) for row in db.execute(query, (after_run, monitor))]


def first_run_since(db: Database, monitor: str, time: datetime) -> int | None:
    query = "SELECT min(id) FROM runs WHERE monitor = ? AND time_ms >= ?"
    run: int | None = db.execute(query, (monitor, to_ms(time))).fetchone()[0]
    return run


def last_run_at(db: Database, monitor: str, time: datetime) -> int:
    """0 if none bears exactly this time."""
    query = "SELECT coalesce(max(id), 0) FROM runs WHERE monitor = ? AND time_ms = ?"
    return int(db.execute(query, (monitor, to_ms(time))).fetchone()[0])


def revision(db: Database) -> list[int]:
    """It changes with each run, result and event. Work and laboratory results make events."""
    return [last_id(db, table) for table in ("runs", "results", "events")]


def last_time_ms(db: Database, monitor: str) -> int:
    query = "SELECT time_ms FROM runs WHERE monitor = ? ORDER BY id DESC LIMIT 1"
    return int((db.execute(query, (monitor,)).fetchone() or (0,))[0])
