"""Each tank's profile, what its assessment remembers, and what that last said."""

from typing import NamedTuple

from dgamon.core.alarms.limits import DEFAULT, TankLimits
from dgamon.core.alarms.records import Trend
from dgamon.core.assessment.verdict import TankProfile, Verdict
from dgamon.core.kinds import USUAL, Stated, TankKind
from dgamon.core.messages.json import decode, encode
from dgamon.device.store.database import Database, now_ms
from dgamon.device.store.packing import pack, padded, unpack


class Assessed(NamedTuple):
    profile: TankProfile
    trends: dict[str, Trend]
    verdict: Verdict | None  # None while the stored readings are not assessed


def _write(db: Database, tank: str, **columns: bytes | int | None) -> None:
    db.execute("INSERT OR IGNORE INTO alarm_state (tank) VALUES (?)", (tank,))
    changes = ", ".join(f"{name} = ?" for name in columns)
    db.execute(f"UPDATE alarm_state SET {changes} WHERE tank = ?", (*columns.values(), tank))


def assessed(db: Database, tank: str) -> Assessed:
    query = "SELECT limits, kind, trends, iif(outdated_ms ISNULL AND memory NOTNULL, verdict, NULL)"
    query += " FROM alarm_state WHERE tank = ?"
    limits, kind, trends, verdict = db.execute(query, (tank,)).fetchone() or (None,) * 4
    return Assessed(
        TankProfile(
            decode(limits, TankLimits) if limits else DEFAULT, decode(kind, TankKind) if kind else USUAL
        ),
        decode(trends, dict[str, Trend]) if trends else {},
        decode(verdict, Verdict) if verdict else None,
    )


def read_memory[T](db: Database, tank: str, kind: type[T]) -> T | None:
    """The caller names the type, so that commands which only look need not load the engine."""
    row = db.execute("SELECT memory FROM alarm_state WHERE tank = ? AND memory NOTNULL", (tank,)).fetchone()
    return unpack(row[0], kind) if row else None


def write_assessed(
    db: Database, tank: str, memory: object, trends: dict[str, Trend], verdict: Verdict
) -> None:
    shown = {"trends": encode(trends), "verdict": encode(verdict)}
    _write(db, tank, memory=padded(pack(memory), sum(map(len, shown.values()))), **shown)


def write_limits(db: Database, tank: str, profile: TankProfile) -> None:
    _write(db, tank, limits=encode(profile.own_limits))


def _stated(db: Database, tank: str, column: str) -> Stated:
    row = db.execute(
        f"SELECT {column} FROM alarm_state WHERE tank = ? AND {column} NOTNULL", (tank,)
    ).fetchone()
    return decode(row[0], dict[str, str]) if row else {}


def stated_kind(db: Database, tank: str) -> Stated:
    return _stated(db, tank, "kind")


def all_kinds(db: Database) -> dict[str, TankKind]:
    rows = db.execute("SELECT name, kind FROM tanks LEFT JOIN alarm_state ON tank = name")
    return {name: decode(kind, TankKind) if kind else USUAL for name, kind in rows}


def listed_kind(db: Database, tank: str) -> Stated:
    return _stated(db, tank, "listed_kind")


def write_kind(db: Database, tank: str, stated: Stated) -> None:
    _write(db, tank, kind=encode(stated))


def write_listed_kind(db: Database, tank: str, stated: Stated) -> None:
    _write(db, tank, listed_kind=encode(stated))


def first_result(db: Database, tank: str) -> int | None:
    (result,) = db.execute("SELECT min(result) FROM runs WHERE tank = ? AND result", (tank,)).fetchone()
    return int(result) if result else None


def mark_outdated(db: Database, tank: str, result: int | None = None) -> None:
    """From this `result` on, the tank's diagnoses are provisional."""
    _write(db, tank, outdated_ms=now_ms(), outdated_from=first_provisional(db, tank) or result)


def mark_current(db: Database, tank: str) -> None:
    _write(db, tank, outdated_ms=None, outdated_from=None)


def first_provisional(db: Database, tank: str) -> int | None:
    row = db.execute("SELECT outdated_from FROM alarm_state WHERE tank = ?", (tank,)).fetchone()
    return row[0] if row else None


def outdated_tanks(db: Database, rested_ms: int) -> list[str]:
    query = (
        "SELECT name FROM tanks LEFT JOIN alarm_state ON tank = name"
        " WHERE NOT hidden AND (abs(? - outdated_ms) >= ? OR (memory ISNULL OR verdict ISNULL)"
        " AND EXISTS (SELECT 1 FROM runs WHERE runs.tank = name AND kind IN ('sample', 'lab') AND result))"
    )
    return [tank for (tank,) in db.execute(query, (now_ms(), rested_ms))]
