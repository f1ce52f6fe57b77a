"""The tanks that the store knows, and which monitor reads each."""

from typing import NamedTuple

from dgamon.core.errors import InputError
from dgamon.device.store.alarms import IMPORTED
from dgamon.device.store.database import Database
from dgamon.device.store.results import chosen_tanks


class StoredTank(NamedTuple):
    monitor: str
    stale_after_ms: int
    configured: bool  # it and its monitor are in the settings
    shown: bool  # also one that has left them, while its alarms stand
    may_be: list[str]  # tanks with standing alarms that had left the settings when this one came
    awaits_reading: bool  # its latest one is from before a restore, or from another monitor
    since_ms: int  # about when either doubt began

    @property
    def is_read(self) -> bool:
        """By a monitor, so that the settings hold its name."""
        return self.configured and self.monitor != IMPORTED


def stored_tanks(db: Database) -> dict[str, StoredTank]:
    left = db.execute(
        "SELECT name, coalesce(latest, (SELECT max(id) FROM runs WHERE tank = name), 0) FROM tanks"
        " WHERE NOT configured AND name IN (SELECT tank FROM alarms WHERE standing) ORDER BY monitor, number"
    ).fetchall()
    rows = db.execute(
        "SELECT tanks.name, tanks.monitor, stale_after_ms, tanks.configured AND monitors.configured,"
        " placed_after, latest <= trusted_after, coalesce(received_ms, 0)"
        " FROM tanks JOIN monitors ON monitors.name = tanks.monitor LEFT JOIN runs ON runs.id ="
        " coalesce(nullif(max(coalesce(placed_after, 0), coalesce(trusted_after, 0)), 0), latest)"
        " WHERE NOT hidden ORDER BY tanks.monitor, number"
    )
    tanks, alarmed = {}, dict(left)
    for name, monitor, stale_ms, configured, placed_after, awaits, since_ms in rows:
        may_be = [old for old, last in left if last <= placed_after] if configured and placed_after else []
        shown = bool(configured) or name in alarmed
        tanks[name] = StoredTank(monitor, stale_ms, bool(configured), shown, may_be, bool(awaits), since_ms)
    return tanks


def tanks_in_use(db: Database, tank: str | None) -> list[str]:
    if not (tanks := chosen_tanks(db, tank)):
        raise InputError(t"there is no tank yet; start the daemon once, or use `dgamon import`")
    return tanks


def shown_monitors(db: Database) -> list[str]:
    query = (
        "SELECT name FROM monitors WHERE configured OR name IN"
        " (SELECT monitor FROM alarms JOIN tanks ON tanks.name = tank WHERE standing) ORDER BY name"
    )
    return [name for (name,) in db.execute(query)]


def name_in_store(db: Database, settings_name: str) -> str:
    """It differs after `tanks rename`, until the daemon starts with the new name in its settings."""
    row = db.execute("SELECT name FROM tanks WHERE settings_name = ?", (settings_name,)).fetchone()
    return row[0] if row else settings_name


def choose_latest(db: Database, tank: str) -> None:
    """After readings were moved or withdrawn: a monitor's last to arrive, or else the newest from a file."""
    db.execute(
        "UPDATE tanks SET latest = (SELECT id FROM runs WHERE tank = ?1 AND kind = 'sample'"
        " AND result NOTNULL ORDER BY monitor = ?2, iif(monitor = ?2, time_ms, id) DESC LIMIT 1)"
        " WHERE name = ?1",
        (tank, IMPORTED),
    )


def forget_assessment(db: Database, tank: str) -> None:
    """It is worked out again from the readings, and the tank's stored alarms stand whatever those say."""
    db.execute("UPDATE alarm_state SET memory = NULL WHERE tank = ?", (tank,))


def sisters_of(db: Database, tank: str) -> list[str]:
    """The other tanks of its monitor. For a tank known only from files, those that came in a file with it."""
    rows = db.execute(
        "SELECT other.name FROM tanks AS own JOIN tanks AS other ON other.name != own.name"
        " WHERE own.name = ?1 AND iif(own.monitor != ?2,"
        " other.monitor = own.monitor AND other.configured AND own.configured,"
        " other.name IN (SELECT b.tank FROM file_tanks AS a JOIN file_tanks AS b USING (import, file)"
        " WHERE a.tank = ?1)) ORDER BY other.monitor, other.number",
        (tank, IMPORTED),
    )
    return [name for (name,) in rows]
