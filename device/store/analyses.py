"""What the worker reads and writes."""

import msgspec
from msgspec import structs

from dgamon.core.analysis import Outcome
from dgamon.core.naming.sieve import Lesson
from dgamon.core.results import Diagnosis
from dgamon.core.runs import Run
from dgamon.core.times import to_time
from dgamon.device.store.database import Database, now_ms
from dgamon.drivers.frames import decode_run


def load_run(db: Database, run: int) -> Run:
    frame, time_ms = db.execute(
        "SELECT frame, time_ms FROM traces JOIN runs ON id = run WHERE id = ?", (run,)
    ).fetchone()
    return structs.replace(decode_run(frame), time=to_time(time_ms))


def add_result(db: Database, run: int, outcome: Outcome, diagnosis: Diagnosis | None) -> None:
    """It becomes the run's current result. Earlier ones stay."""
    encode = msgspec.json.encode
    row = run, now_ms(), encode(outcome.result), encode(diagnosis) if diagnosis else None
    result = db.execute("INSERT INTO results VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
    peaks = [
        (channel, name, *(float(f"{x:.6g}") for x in structs.astuple(peak)[:-1]), peak.flags)
        for channel, name, peak in outcome.peaks
    ]
    db.execute("INSERT INTO peaks VALUES (?, ?)", (result, encode(peaks)))
    db.execute("UPDATE runs SET result = ? WHERE id = ?", (result, run))


def load_lessons(db: Database, monitor: str) -> list[list[Lesson]]:
    rows = db.execute("SELECT body FROM lessons WHERE monitor = ? ORDER BY id", (monitor,))
    return [msgspec.json.decode(body, type=list[Lesson]) for (body,) in rows]


def add_lessons(db: Database, monitor: str, lessons: list[Lesson], keep_runs: int) -> None:
    if lessons:
        db.execute("INSERT INTO lessons VALUES (NULL, ?, ?)", (monitor, msgspec.json.encode(lessons)))
    old = "SELECT id FROM lessons WHERE monitor = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
    db.execute(f"DELETE FROM lessons WHERE id IN ({old})", (monitor, keep_runs))
