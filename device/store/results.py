"""Results. Light to import, for the commands that only look."""

import os
from collections.abc import Iterator, Mapping
from datetime import datetime
from heapq import merge
from typing import Any, NamedTuple

import msgspec

from dgamon.core.errors import InputError
from dgamon.core.messages import Message
from dgamon.core.messages.json import decode, encode
from dgamon.core.readings import Reading, reading_of
from dgamon.core.results import AT_LEAST, Diagnosis, Quality, Result
from dgamon.core.runs import Health
from dgamon.core.times import END, to_ms, to_time
from dgamon.device.store.alarms import IMPORTED
from dgamon.device.store.database import Database, last_id, now_ms
from dgamon.device.store.scales import calibration_scales


class StoredReading(msgspec.Struct, frozen=True):
    """An analysed sample run, as every command shows it."""

    run: int
    monitor: str
    tank: str
    time: datetime
    quality: Quality
    reasons: tuple[Message, ...]
    ppm: dict[str, float | None]
    limit_ppm: dict[str, float | None]
    uncertainty_ppm: dict[str, float | None]
    flags: dict[str, tuple[str, ...]]
    diagnosis: Diagnosis | None
    health: Health
    versions: dict[str, str]
    received: datetime
    superseded: bool

    @property
    def lower_bounds(self) -> list[str]:
        """The gases of which there is at least so much."""
        return [gas for gas, flags in self.flags.items() if AT_LEAST.intersection(flags)]

    @property
    def usable_ppm(self) -> dict[str, float | None]:
        """An invalid reading from a file keeps its numbers as they were written, and they mean nothing."""
        return dict.fromkeys(self.ppm) if self.quality == "invalid" else self.ppm


class Origin(NamedTuple):
    monitor: str
    tank: str
    kind: str  # of run, or "lab"
    time: datetime


class Selection(NamedTuple):
    tank: str | None = None
    since: datetime | None = None
    until: datetime | None = None  # not included

    def where(self) -> tuple[str, list[Any]]:
        tests = {
            "tank = ?": self.tank,
            "time_ms >= ?": self.since and to_ms(self.since),
            "time_ms < ?": self.until and to_ms(self.until),
        }
        used = {test: value for test, value in tests.items() if value is not None}
        return " AND ".join(["1", *used]), list(used.values())


_COLUMNS = "runs.id, monitor, tank, time_ms, body, diagnosis, health, received_ms, results.id != result"
_CURRENT = "results.id = result"


def value_columns(result: Result) -> dict[str, Any]:
    values = result.values.items()
    return {
        "quality": result.quality,
        "reasons": result.reasons,
        "ppm": result.ppm,
        "limit_ppm": {gas: value.limit_ppm for gas, value in values},
        "uncertainty_ppm": {gas: value.uncertainty_ppm for gas, value in values},
        "flags": {gas: value.flags for gas, value in values if value.flags},
        "versions": result.versions,
    }


def _reading(row: tuple[Any, ...]) -> StoredReading:
    run, monitor, tank, time_ms, body, diagnosis, health, received_ms, superseded = row
    return StoredReading(
        run,
        monitor,
        tank,
        to_time(time_ms),
        **value_columns(decode(body, Result)),
        diagnosis=decode(diagnosis, Diagnosis) if diagnosis else None,
        health=decode(health, Health),
        received=to_time(received_ms),
        superseded=bool(superseded),
    )


def add_result(db: Database, run: int, result: Result, diagnosis: Diagnosis | None) -> int:
    """It becomes the run's current result. Earlier ones stay."""
    row = run, now_ms(), encode(result), encode(diagnosis) if diagnosis else None
    db.execute("INSERT INTO results VALUES (NULL, ?, ?, ?, ?)", row)
    added = db.last_insert_rowid()
    db.execute("UPDATE runs SET result = ? WHERE id = ?", (added, run))
    return added


def add_gases(db: Database, gases: list[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO gases VALUES (?)", zip(gases))


def add_untraced(db: Database, origin: Origin, health: Health) -> int | None:
    """A run for ppm that come with no trace, unless the tank has one at this time."""
    key = origin.tank, origin.kind, to_ms(origin.time)
    if db.execute("SELECT 1 FROM runs WHERE tank = ? AND kind = ? AND time_ms = ?", key).fetchone():
        return None
    db.execute(
        "INSERT INTO runs (tank, kind, time_ms, monitor, received_ms, instrument, sequence, health, digest,"
        " result) VALUES (?, ?, ?, ?, ?, '', 0, ?, ?, 0)",
        (*key, origin.monitor, now_ms(), encode(health), os.urandom(16)),  # it has no frame to digest
    )
    return db.last_insert_rowid()


def origin_of(db: Database, run: int) -> Origin:
    query = "SELECT monitor, tank, kind, time_ms FROM runs WHERE id = ?"
    monitor, tank, kind, time_ms = db.execute(query, (run,)).fetchone()
    return Origin(monitor, tank, kind, to_time(time_ms))


def health_of(db: Database, run: int) -> Health:
    return decode(db.execute("SELECT health FROM runs WHERE id = ?", (run,)).fetchone()[0], Health)


def latest_origin(db: Database, tank: str) -> Origin | None:
    (run,) = db.execute("SELECT latest FROM tanks WHERE name = ?", (tank,)).fetchone()
    return origin_of(db, run) if run else None


def current_result(db: Database, run: int) -> tuple[int, Result] | None:
    row = db.execute(
        "SELECT result, body FROM runs JOIN results ON results.id = result WHERE runs.id = ?", (run,)
    ).fetchone()
    return (row[0], decode(row[1], Result)) if row else None


def set_diagnoses(db: Database, diagnoses: Mapping[int, Diagnosis | None]) -> None:
    """By result, in place of provisional ones."""
    rows = ((encode(diagnosis) if diagnosis else None, result) for result, diagnosis in diagnoses.items())
    db.executemany("UPDATE results SET diagnosis = ? WHERE id = ?", rows)


def last_sample_time(db: Database, tank: str) -> datetime:
    """Any beyond it are a wild clock's."""
    return latest.time if (latest := latest_origin(db, tank)) else to_time(now_ms())


def history(
    db: Database, tank: str, until: datetime = END, after_ms: int = -(2**62)
) -> Iterator[tuple[int, Reading]]:
    """Each result's id and reading, in time order, as far as `last_sample_time`."""

    def of_kind(kind: str, last: datetime) -> Iterator[tuple[int, Reading]]:
        for result, time_ms, body, health in db.execute(
            "SELECT result, time_ms, body, health FROM runs INDEXED BY runs_by_tank"
            f" CROSS JOIN results ON {_CURRENT}"
            " WHERE tank = ? AND kind = ? AND time_ms > ? AND time_ms <= ? ORDER BY time_ms",
            (tank, kind, after_ms, to_ms(last)),
        ):
            found = decode(body, Result)
            scaled = scales.get(found.versions.get("calibration", ""), {})
            yield (
                result,
                reading_of(to_time(time_ms), found, decode(health, Health), scaled, lab=kind == "lab"),
            )

    scales = calibration_scales(db)
    samples = of_kind("sample", min(until, last_sample_time(db, tank)))
    return merge(samples, of_kind("lab", until), key=lambda row: row[1].time)


def last_valid(db: Database, tank: str, until: datetime | None, *, lab: bool = False) -> StoredReading | None:
    """At or before that time."""
    rows = db.execute(
        f"SELECT {_COLUMNS} FROM runs INDEXED BY runs_by_tank CROSS JOIN results ON {_CURRENT}"
        " WHERE tank = ? AND kind = ? AND time_ms <= ? ORDER BY time_ms DESC",
        (tank, "lab" if lab else "sample", to_ms(until or END)),
    )
    return next((each for each in map(_reading, rows) if each.quality != "invalid"), None)


def silent_tanks(db: Database) -> list[str]:
    """Those whose monitor has gone stale."""
    query = (
        "SELECT tanks.name FROM tanks JOIN monitors ON monitors.name = tanks.monitor JOIN runs ON id = latest"
        " WHERE tanks.configured AND runs.monitor != ? AND received_ms + stale_after_ms < ?"
    )
    return [tank for (tank,) in db.execute(query, (IMPORTED, now_ms()))]


def set_latest(db: Database, tank: str, run: int) -> None:
    db.execute("UPDATE tanks SET latest = ? WHERE name = ?", (run, tank))


def stored_count(db: Database) -> int:
    (withdrawn,) = db.execute("SELECT total(readings) FROM imports WHERE withdrawn").fetchone()
    return last_id(db, "runs") - int(withdrawn)


def tank_names(db: Database, *, configured: bool = False) -> list[str]:
    query = "SELECT name FROM tanks WHERE configured >= ? AND NOT hidden ORDER BY monitor, number"
    return [name for (name,) in db.execute(query, (configured,))]


def check_tank(db: Database, tank: str | None) -> None:
    if tank is not None and tank not in (names := tank_names(db)):
        raise InputError(t"there is no tank {tank!r}; the tanks are {names}")


def chosen_tanks(db: Database, tank: str | None) -> list[str]:
    """That tank, or else all that are in use."""
    check_tank(db, tank)
    return tank_names(db, configured=True) if tank is None else [tank]


def one_tank(db: Database, tank: str | None) -> str:
    """That tank, or else the only one."""
    if len(names := chosen_tanks(db, tank)) != 1:
        raise InputError(t"choose a tank with --tank: {names}" if names else t"there is no tank yet")
    return names[0]


def tanks_of(db: Database, monitor: str | None) -> tuple[str, list[str]]:
    """That monitor, or else the only one, and its tanks."""
    tanks: dict[str, list[str]] = {}
    for name, tank in db.execute("SELECT monitor, name FROM tanks WHERE configured ORDER BY monitor, number"):
        tanks.setdefault(name, []).append(tank)
    if monitor is not None and monitor not in tanks:
        raise InputError(t"there is no monitor {monitor!r}; the monitors are {list(tanks)}")
    if len(names := [monitor] if monitor else list(tanks)) != 1:
        raise InputError(t"choose a monitor with --monitor: {names}" if names else t"there is no monitor yet")
    return names[0], tanks[names[0]]


def readings(
    db: Database,
    selection: Selection,
    *,
    last: int | None = None,
    superseded: bool = False,
    lab: bool = False,
) -> Iterator[StoredReading]:
    """In time order. `superseded` adds results that reprocessing replaced; `lab` picks the laboratory's."""
    check_tank(db, selection.tank)
    where, values = selection.where()
    query = (
        f"SELECT {_COLUMNS} FROM runs INDEXED BY {'runs_by_tank' if selection.tank else 'runs_by_time'}"
        f" CROSS JOIN results ON {'run = runs.id' if superseded else _CURRENT}"
        f" WHERE kind = '{'lab' if lab else 'sample'}' AND {where}"
    )
    if last is None:
        return map(_reading, db.execute(f"{query} ORDER BY time_ms, runs.id", values))
    rows = db.execute(f"{query} ORDER BY time_ms DESC, runs.id DESC LIMIT ?", [*values, last]).fetchall()
    return map(_reading, reversed(rows))


def count_runs(db: Database, selection: Selection, *, lab: bool) -> int:
    where, values = selection.where()
    query = f"SELECT count(*) FROM runs WHERE kind = '{'lab' if lab else 'sample'}' AND {where}"
    return int(db.execute(query, values).fetchone()[0])


def latest_reading(db: Database, tank: str) -> StoredReading | None:
    query = f"SELECT {_COLUMNS} FROM runs JOIN results ON {_CURRENT}"
    row = db.execute(f"{query} WHERE runs.id = (SELECT latest FROM tanks WHERE name = ?)", (tank,)).fetchone()
    return _reading(row) if row else None


def measured_gases(db: Database) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM gases")]


def results_after(db: Database, last: int, limit: int) -> list[tuple[int, int, StoredReading]]:
    """Results of sample runs in the order that they were made, each with its id and the time it was made.

    They stop at the first whose diagnosis is provisional.
    """
    rows = db.execute(
        f"SELECT results.id, made_ms, {_COLUMNS} FROM results CROSS JOIN runs ON run = runs.id"
        " WHERE results.id > ? AND kind = 'sample' AND results.id <"
        " (SELECT coalesce(min(outdated_from), 1e18) FROM alarm_state) ORDER BY results.id LIMIT ?",
        (last, limit),
    )
    return [(row[0], row[1], _reading(row[2:])) for row in rows]
