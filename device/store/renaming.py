"""Giving all that is stored of a tank another name. Call each inside a transaction."""

from dgamon.device.store.alarms import IMPORTED
from dgamon.device.store.database import Database
from dgamon.device.store.tanks import choose_latest

MOVED = "place"  # the kind of fault of a tank that waits to be given its past
_BY_MONITOR = "clocks", "marks", "faults"  # keyed by the monitor as well as the tank


def _columns(db: Database, table: str) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))]


def _move_rows(db: Database, old: str, new: str) -> None:
    """Those of every table with a `tank` column. Where only one tank's row can stay, it is `new`'s."""
    query = "SELECT t.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c WHERE c.name = 'tank'"
    for (table,) in db.execute(f"{query} AND t.type = 'table'").fetchall():
        db.execute(f"UPDATE OR IGNORE {table} SET tank = ? WHERE tank = ?", (new, old))
        db.execute(f"DELETE FROM {table} WHERE tank = ?", (old,))
    for table, path in ("alarms", "$.tank"), ("forced", "$.tank"), ("alarm_changes", "$.alarm.tank"):
        db.execute(
            f"UPDATE {table} SET body = CAST(json_set(CAST(body AS TEXT), ?3, ?2) AS BLOB)"
            " WHERE CAST(body AS TEXT) ->> ?3 = ?1",
            (old, new, path),
        )


def rename_tank(db: Database, old: str, new: str) -> None:
    """To a name that no tank in sight has. If a monitor reads it, the settings may still use the old one."""
    db.pragma("defer_foreign_keys", "ON")
    if db.execute("DELETE FROM tanks WHERE name = ? AND hidden RETURNING 1", (new,)).fetchall():
        for table in "alarm_state", "slots":
            db.execute(f"DELETE FROM {table} WHERE tank = ?", (new,))
    db.execute(
        "UPDATE tanks SET name = ?2, settings_name ="
        " iif(configured AND monitor != ?3, nullif(coalesce(settings_name, ?1), ?2), NULL) WHERE name = ?1",
        (old, new, IMPORTED),
    )
    _move_rows(db, old, new)


def follow_to_monitor(db: Database, tank: str, monitor: str) -> None:
    for table in _BY_MONITOR:
        db.execute(f"UPDATE OR IGNORE {table} SET monitor = ? WHERE tank = ?", (monitor, tank))


def alternations(db: Database, one: str, other: str) -> int:
    """How often the two tanks' readings take turns in time."""
    query = (
        "SELECT count(*) FROM (SELECT tank != lag(tank) OVER (ORDER BY time_ms) AS turn"
        " FROM runs WHERE tank IN (?, ?) AND kind = 'sample') WHERE turn"
    )
    return int(db.execute(query, (one, other)).fetchone()[0])


def join_tanks(db: Database, past: str, present: str, *, slot_of: str) -> None:
    """`present` keeps its name, its place, and whatever people have set for it. The rest it takes over."""
    names = past, present
    monitor, latest = db.execute("SELECT monitor, latest FROM tanks WHERE name = ?", (present,)).fetchone()
    if latest:
        db.execute("DELETE FROM faults WHERE tank = ?", (past,))
    db.execute("DELETE FROM faults WHERE tank IN (?, ?) AND kind = ?", (*names, MOVED))
    follow_to_monitor(db, past, monitor)
    db.execute(
        "DELETE FROM slots WHERE tank IN (?, ?) AND tank != ?3 AND ?3 IN (SELECT tank FROM slots)",
        (*names, slot_of),
    )
    inherited = ", ".join(
        f"{name} = coalesce(own.{name}, old.{name})" for name in _columns(db, "alarm_state") if name != "tank"
    )
    db.execute(
        f"UPDATE alarm_state AS own SET {inherited} FROM alarm_state AS old"
        " WHERE old.tank = ? AND own.tank = ?",
        names,
    )
    db.execute(  # a monitor of ppm still showed its last reading when the new name first looked
        "UPDATE runs AS own SET kind = 'withdrawn' WHERE tank = ?2 AND kind = 'sample' AND monitor != ?3"
        " AND EXISTS (SELECT 1 FROM runs WHERE tank = ?1 AND kind = 'sample' AND time_ms = own.time_ms"
        " AND monitor != ?3) AND id NOT IN (SELECT run FROM traces)",
        (*names, IMPORTED),
    )
    _move_rows(db, past, present)
    db.execute(
        "UPDATE tanks AS own SET placed_after = min(own.placed_after, old.placed_after),"
        " trusted_after = max(coalesce(own.trusted_after, 0), coalesce(old.trusted_after, 0))"
        " FROM tanks AS old WHERE old.name = ? AND own.name = ?",
        names,
    )
    db.execute("DELETE FROM tanks WHERE name = ?", (past,))
    choose_latest(db, present)
