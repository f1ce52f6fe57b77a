"""What a replay of a tank's assessment remembered at certain times."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from dgamon.device.store.database import READ_ERRORS, Database
from dgamon.device.store.packing import unpack

BEGINNING_MS = -(2**62)
_READINGS = "runs INDEXED BY runs_by_tank WHERE tank = ? AND kind IN ('sample', 'lab') AND result"


class ReplayPoint(NamedTuple):
    time_ms: int
    digest: str
    body: bytes | None


def points_of(db: Database, tank: str, basis: str) -> list[tuple[int, str]]:
    """The time and digest of each, the oldest first."""
    query = "SELECT time_ms, digest FROM replay_points WHERE tank = ? AND basis = ? AND body NOTNULL"
    return db.execute(f"{query} ORDER BY time_ms", (tank, basis)).fetchall()


def point_at[T](db: Database, tank: str, time_ms: int, kind: type[T]) -> T | None:
    """None if it is damaged."""
    with suppress(*READ_ERRORS):
        query = "SELECT body FROM replay_points WHERE tank = ? AND time_ms = ?"
        return unpack(db.execute(query, (tank, time_ms)).fetchone()[0], kind)
    return None


def replace_points(db: Database, tank: str, basis: str, after_ms: int, points: Iterable[ReplayPoint]) -> None:
    query = "DELETE FROM replay_points WHERE tank = ? AND (time_ms > ? OR basis != ?)"
    db.execute(query, (tank, after_ms, basis))
    rows = [(tank, time_ms, basis, digest, body) for time_ms, digest, body in points]
    db.executemany("INSERT OR IGNORE INTO replay_points VALUES (?, ?, ?, ?, ?)", rows)


def last_point_ms(db: Database, tank: str, basis: str) -> int:
    query = "SELECT coalesce(max(time_ms), ?) FROM replay_points WHERE tank = ? AND basis = ?"
    return int(db.execute(query, (BEGINNING_MS, tank, basis)).fetchone()[0])


def digest_between(db: Database, tank: str, after_ms: int, until_ms: int) -> tuple[str, int]:
    """Of the readings in that time, and the newest of their results. A result's values never change."""
    listed, newest = db.execute(
        "SELECT CAST(group_concat(result || kind || time_ms || health) AS BLOB), max(result)"
        f" FROM {_READINGS} AND time_ms > ? AND time_ms <= ?",
        (tank, after_ms, until_ms),
    ).fetchone()
    return hashlib.sha256(listed or b"").hexdigest(), newest or 0


def count_between(db: Database, tank: str, after_ms: int, until_ms: int) -> int:
    query = f"SELECT count(*) FROM {_READINGS} AND time_ms > ? AND time_ms <= ?"
    return int(db.execute(query, (tank, after_ms, until_ms)).fetchone()[0])
