"""Finding damage, saving what is left, and putting one database in the place of another."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

import apsw

from dgamon.core.errors import InputError
from dgamon.core.messages import Message, Plain
from dgamon.core.messages.device import Device
from dgamon.core.messages.faults import with_step
from dgamon.core.messages.keeping import Keeping
from dgamon.core.messages.readings import Readings
from dgamon.core.messages.tanks import Tanks
from dgamon.device.host.files import hand_over, make_folder, move_into_place, sync
from dgamon.device.store.database import (
    DAMAGE,
    FILE_NAME,
    PAGE_BYTES,
    READ_ERRORS,
    SCHEMA,
    Database,
    is_lost,
    migrate,
    transaction,
)
from dgamon.device.store.events import add_event, set_fault

DAMAGED = "damaged"  # the start of the name of each folder that holds a damaged database
REPLACED = "replaced"  # likewise, for what a restore has replaced
LOST = "lost"  # likewise, for what is left of a lost one; also the kind of its fault
INCOMING = "incoming.db"  # in such a folder: checked and whole, it waits for whoever holds the daemon's lock

# SQLite cannot tell a spoilt value from a sound one. What becomes of one that is no longer JSON: None drops
# its row. The analyser's state, its cases and the alarm engine's state have their own ways back.
_JSON = {
    ("results", "body"): None,
    ("results", "diagnosis"): "NULL",
    ("runs", "health"): "CAST('{}' AS BLOB)",
    ("peaks", "body"): None,
    ("models", "body"): None,
    ("interventions", "body"): None,
    ("alarms", "body"): None,
    ("alarm_changes", "body"): None,
    ("alarm_state", "limits"): "NULL",
    ("alarm_state", "kind"): "NULL",
    ("alarm_state", "listed_kind"): "NULL",
    ("alarm_state", "trends"): "NULL",
    ("alarm_state", "verdict"): "NULL",
    ("watches", "limits"): "NULL",  # as format 2 named it
    ("watches", "trends"): "NULL",
    ("marks", "body"): None,
    ("forced", "body"): None,
    ("extremes", "names"): None,
    ("incidents", "body"): None,
    ("incident_entries", "body"): None,
    ("incident_labels", "body"): None,
    ("events", "message"): None,
    ("faults", "message"): None,
}


def _has(db: Database, table: str, column: str) -> bool:
    """The store may be of an earlier format."""
    return bool(db.execute("SELECT 1 FROM pragma_table_info(?) WHERE name = ?", (table, column)).fetchone())


def _spoilt(db: Database) -> Iterator[tuple[str, str, str]]:
    """The table and column of values that cannot be read, and the condition that finds them."""
    for table, column in _JSON:
        where = f"{column} IS NOT NULL AND NOT json_valid(CAST({column} AS TEXT))"
        if _has(db, table, column) and db.execute(f"SELECT 1 FROM {table} WHERE {where} LIMIT 1").fetchall():
            yield table, column, where


def damage_in(db: Database) -> Message | None:
    """The first thing that is wrong. Reads every page."""
    try:
        (finding,) = db.execute("PRAGMA integrity_check(1)").fetchone()
        if finding == "ok" and (spoilt := next(_spoilt(db), None)):
            return Readings.SPOILT_ROW(table=spoilt[0])
    except (*DAMAGE, UnicodeDecodeError) as error:
        finding = str(error)
    return None if finding == "ok" else Plain.TEXT(text=str(finding).splitlines()[-1])


def new_aside(folder: Path, label: str) -> Path:
    stem = f"{label}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
    paths = (folder / (f"{stem}-{n}" if n > 1 else stem) for n in count(1))
    return make_folder(next(path for path in paths if not path.exists()), 0o750)


def swap_in(folder: Path, finished: Path, aside: Path) -> None:
    """The present database goes to `aside`. Hold the daemon's lock. A crash leaves one or the other whole."""
    path, wal, index = (folder / f"{FILE_NAME}{end}" for end in ("", "-wal", "-shm"))
    if path.exists():
        if not is_lost(folder):  # SQLite would delete the WAL of an empty file
            with suppress(*READ_ERRORS), Database(path) as db:
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finished.chmod(path.stat().st_mode)
    for old in path, wal:
        if old.exists():
            (aside / old.name).unlink(missing_ok=True)  # from an attempt that was cut short
            os.link(old, aside / old.name)
    sync(aside)
    wal.unlink(missing_ok=True)
    index.unlink(missing_ok=True)
    hand_over(finished)
    move_into_place(finished, path)


def waiting_restores(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{REPLACED}-*/{INCOMING}"))


def note_loss(db: Database) -> None:
    set_fault(db, "", LOST, with_step(Keeping.STORE_LOST(), Keeping.RESTORE_OR_CONFIRM()))


def repair(folder: Path) -> None:
    """If the store is damaged, carry on with every row that can be read. Hold the daemon's lock."""
    path, part = folder / FILE_NAME, folder / "salvage.part"
    if not path.is_file():
        return
    with Database(path) as old:
        if (damage := damage_in(old)) is None:
            return
        part.unlink(missing_ok=True)
        try:
            with Database(part) as new:
                _salvage(old, new, damage)
        except READ_ERRORS as error:
            part.unlink(missing_ok=True)
            # An empty store would forget standing alarms, and learn a gassing tank as normal.
            raise InputError(
                t"{path} is damaged and cannot be repaired ({error}); use `dgamon restore`, "
                t"or move it away to start with an empty store"
            ) from error
    swap_in(folder, part, new_aside(folder, DAMAGED))


def _salvage(old: Database, new: Database, damage: Message) -> None:
    old.execute("PRAGMA writable_schema = ON")  # or a file that was cut short is not read at all
    schema = old.execute("SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite%'").fetchall()
    new.execute(f"PRAGMA page_size = {PAGE_BYTES}")
    new.execute("PRAGMA journal_mode = OFF")
    with transaction(new):
        for name in "application_id", "user_version":
            new.pragma(name, old.pragma(name))
        for kind, _, statement in schema:
            if kind != "trigger":
                new.execute(statement)
        torn = [name for kind, name, _ in schema if kind == "table" and not _copy(old, new, name)]
        for table, column, where in list(_spoilt(new)):
            value = _JSON[table, column]
            change = f"UPDATE {table} SET {column} = {value}" if value else f"DELETE FROM {table}"
            new.execute(f"{change} WHERE {where}")
            torn += [] if table in torn else [table]
        if "alarms" in torn and _has(
            new, "alarm_state", "memory"
        ):  # the engine then reads the history again, and raises what should stand
            new.execute("UPDATE alarm_state SET memory = NULL")
        if torn and _has(new, "replay_points", "body"):  # the ids of lost results are given out again
            new.execute("DELETE FROM replay_points")
        if torn and _has(new, "extremes", "names"):  # these are worked out again
            new.execute("DELETE FROM extremes")
            new.execute("REPLACE INTO extremes_upto (rowid, result) VALUES (1, 0)")
        for kind, _, statement in schema:
            if kind == "trigger":
                new.execute(statement)
        _drop_orphans(new)
        _restore_owners(new)
    if new.pragma("user_version") < SCHEMA:  # or it could not hold the event
        migrate(new)
    (runs,) = new.execute("SELECT count(*) FROM runs").fetchone()
    news = Device.REBUILT_IN_PART if torn else Device.REBUILT_WHOLE
    add_event(new, None, "store", news(runs=runs, damage=damage, tables=torn))
    if not {"alarm_state", "watches"}.isdisjoint(torn):
        _note_lost_settings(new)
    if "alarms" in torn and not {"runs", "results"}.isdisjoint(torn):  # so an alarm may be gone for good
        note_loss(new)
    new.execute("PRAGMA journal_mode = WAL")


def _note_lost_settings(db: Database) -> None:
    """The defaults must not silently stand in for what the log shows that people had set."""
    for column, event, lost in ("limits", "limits", Tanks.LIMITS_LOST), ("kind", "tanks", Tanks.KIND_LOST):
        rows = db.execute(
            f"SELECT monitor, name FROM tanks LEFT JOIN alarm_state ON tank = name WHERE {column} ISNULL"
            " AND EXISTS (SELECT 1 FROM events WHERE events.kind = ? AND (message ->> '$.code' GLOB '*.SET'"
            " AND message ->> '$.tank' = name OR instr(message, ' set those of ' || name || ' (')))",
            (event,),
        )
        for monitor, tank in rows.fetchall():
            set_fault(db, monitor, column, lost(), tank)


def _copy(old: Database, new: Database, table: str) -> bool:
    """False if any row was lost."""
    columns = [name for (name,) in new.execute("SELECT name FROM pragma_table_info(?)", (table,))]
    names, whole = ", ".join(f'"{name}"' for name in columns), True
    (keyed,) = new.execute("SELECT wr FROM pragma_table_list WHERE name = ?", (table,)).fetchone()
    names = names if keyed else f"rowid, {names}"
    select = f'SELECT {names} FROM "{table}" NOT INDEXED'
    for row in _rows_by_key(old, select) if keyed else _rows_by_id(old, select):
        insert = f'INSERT OR IGNORE INTO "{table}" ({names}) VALUES ({", ".join("?" * len(row))})'
        try:
            whole &= bool(row and new.execute(f"{insert} RETURNING 1", row).fetchall())
        except apsw.ConstraintError:
            whole = False
    return whole


def _rows_by_key(db: Database, select: str) -> Iterator[tuple[Any, ...]]:
    """An empty row stands for those that are lost."""
    try:
        yield from db.execute(select)
    except READ_ERRORS:
        yield ()


def _rows_by_id(db: Database, select: str) -> Iterator[tuple[Any, ...]]:
    """Each row is sought afresh, so that a bad page hides only its own. An empty row is a lost one."""
    next_id, stride = 0, 1.0
    while next_id < 2**63:
        try:
            row = db.execute(f"{select} WHERE rowid >= ? ORDER BY rowid LIMIT 1", (next_id,)).fetchone()
        except READ_ERRORS:
            row = ()
        if row is None:
            return
        if row and row[0] >= next_id:
            yield row
            next_id, stride = row[0] + 1, 1.0
        else:
            yield ()
            next_id, stride = next_id + int(stride), stride * 1.005  # a lost root must not take for ever


def _restore_owners(db: Database) -> None:
    """A tank whose own row, or its monitor's, is lost would vanish with its alarms. It shows as stale."""
    db.execute(
        "INSERT OR IGNORE INTO monitors (name, configured, basis, stale_after_ms)"
        " SELECT monitor, 1, '', 0 FROM (SELECT monitor FROM tanks UNION SELECT monitor FROM runs)"
    )
    db.execute(
        "INSERT OR IGNORE INTO tanks (name, monitor, number, configured)"
        " SELECT tank, max(monitor), 1, 1 FROM runs WHERE kind IN ('sample', 'lab') GROUP BY tank"
    )


def _drop_orphans(db: Database) -> None:
    """The ids of lost rows will be given out again, and must not bring another run's data with them."""
    for parent in "runs", "results":
        query = 'SELECT name, "from" FROM sqlite_master, pragma_foreign_key_list(name) WHERE "table" = ?'
        for table, column in db.execute(query, (parent,)).fetchall():
            db.execute(f'DELETE FROM "{table}" WHERE "{column}" NOT IN (SELECT id FROM {parent})')
    if _has(db, "tanks", "latest"):
        db.execute("UPDATE tanks SET latest = NULL WHERE latest NOT IN (SELECT id FROM runs)")
    # Not NULL: the worker would take an old run for the latest. `dgamon reprocess` derives these again.
    db.execute("UPDATE runs SET result = 0 WHERE result NOT IN (SELECT id FROM results)")
