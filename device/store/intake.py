"""Storing what an instrument delivers."""

import hashlib

import msgspec

from dgamon.core.runs import Run
from dgamon.core.times import to_ms
from dgamon.device.store.database import Database, now_ms, transaction
from dgamon.device.store.events import add_event, set_fault
from dgamon.drivers.frames import encode_run


def digest_of(frame: bytes) -> bytes:
    return hashlib.sha256(frame).digest()[:16]


def last_run(db: Database, monitor: str) -> tuple[str, int] | None:
    """The instrument and sequence number of the monitor's latest run."""
    query = "SELECT instrument, sequence FROM runs WHERE monitor = ? ORDER BY id DESC LIMIT 1"
    last: tuple[str, int] | None = db.execute(query, (monitor,)).fetchone()
    return last


def store_run(db: Database, monitor: str, tank: str, run: Run, frame: bytes) -> bool:
    """Durable on return. False if this very frame is already stored."""
    digest, packed, received_ms = digest_of(frame), encode_run(run), now_ms()
    with transaction(db):
        if db.execute("SELECT 1 FROM runs WHERE digest = ? AND monitor = ?", (digest, monitor)).fetchone():
            return False
        last = last_run(db, monitor)
        if last and run.sequence > last[1] + 1:
            add_event(
                db, monitor, "sequence", f"{run.sequence - last[1] - 1} runs after {last[1]} never arrived"
            )
        elif last and run.sequence <= last[1]:
            add_event(
                db, monitor, "sequence", f"the instrument went back from run {last[1]} to {run.sequence}"
            )
        db.execute("INSERT OR IGNORE INTO tanks VALUES (?, ?, ?, 1, NULL)", (tank, monitor, run.tank))
        db.execute("UPDATE tanks SET configured = 1 WHERE name = ? AND NOT configured", (tank,))
        time_ms, health = to_ms(run.time) if run.time else received_ms, msgspec.json.encode(run.health)
        row = db.execute(
            "INSERT INTO runs (monitor, tank, kind, time_ms, received_ms, instrument, sequence,"
            " health, digest) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (monitor, tank, run.kind, time_ms, received_ms, run.instrument, run.sequence, health, digest),
        )
        db.execute("INSERT INTO traces VALUES (?, ?)", (row.lastrowid, packed))
        set_fault(db, monitor, "frame", None)
    return True


def store_rejected(db: Database, monitor: str, frame: bytes, reason: str) -> None:
    with transaction(db):
        row = digest_of(frame), monitor, now_ms(), reason, frame
        db.execute("INSERT OR IGNORE INTO rejected VALUES (?, ?, ?, ?, ?)", row)
        set_fault(db, monitor, "frame", reason)
