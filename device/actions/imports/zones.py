"""The zone of a file's times that state none, so that a history never comes in twice, hours apart."""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

from dgamon.core.errors import InputError
from dgamon.core.messages import tr
from dgamon.core.times import HOUR_MS, to_ms
from dgamon.device.actions.imports.sifting import is_among
from dgamon.device.store.alarms import IMPORTED
from dgamon.device.store.database import Database
from dgamon.device.store.imports import known_tanks, stored_between
from dgamon.drivers.files.dates import zone_of
from dgamon.drivers.files.grid import Notify
from dgamon.drivers.files.hints import DateOrder, TableHints
from dgamon.drivers.files.mingling import time_of
from dgamon.drivers.files.records import TableRow
from dgamon.drivers.files.tables import read_history

SAMPLED_ROWS = 30
AROUND_MS = 15 * HOUR_MS  # more than any zone's offset
AGREEING_PER_DIFFERING = 4


def read_as_before(
    db: Database | None,
    path: Path,
    dates: DateOrder | None,
    timezone: str | None,
    hints: TableHints,
    note: Notify,
    *,
    lab: bool = False,
) -> list[TableRow]:
    """As `read_history`. But a file that came in as UTC before the site stated a zone stays in UTC."""
    if db is None or timezone or (site_zone := hints.site_zone or "UTC") == "UTC":
        return read_history(path, dates, timezone, hints=hints, note=note)
    notes, refusal = list[str](), None
    try:
        rows = read_history(path, dates, hints=hints, note=notes.append)
    except InputError as error:  # perhaps for a time that the site's clocks skip
        refusal = error.with_traceback(None)
    else:
        if not is_stored_as_utc(db, rows, site_zone, lab=lab):
            for text in notes:
                note(text)
            return rows
        del rows
    rows = read_history(path, dates, "UTC", hints=hints, note=note)
    if refusal and not _evidence(db, rows, time_of, lab):
        raise refusal
    note(tr(t"{path}: times that state no zone were read as UTC, as when this history first came in"))
    return rows


def is_stored_as_utc(db: Database, rows: list[TableRow], zone: str, *, lab: bool) -> bool:
    """Of rows that were read in this zone."""

    def as_utc(row: TableRow) -> datetime:
        return time_of(row).astimezone(zone_of(zone)).replace(tzinfo=UTC)

    return _evidence(db, rows, as_utc, lab) > _evidence(db, rows, time_of, lab)


def _evidence(db: Database, rows: list[TableRow], time: Callable[[TableRow], datetime], lab: bool) -> int:
    """How many of some rows a tank has at these times. Values that repeat from hour to hour show nothing."""
    sampled = {id(row): row for row in (*rows[:5], *rows[:: len(rows) // SAMPLED_ROWS + 1], *rows[-5:])}
    tanks = known_tanks(db, IMPORTED).tanks
    agreeing, differing = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for row, tank in product((row for row in sampled.values() if any(row.ppm.values())), tanks):
        time_ms, is_lab = to_ms(time(row)), lab or bool(row.lab)
        if not (stored := [ppm for _, _, ppm in stored_between(db, tank, is_lab, time_ms, time_ms) if ppm]):
            continue
        if is_among(row, stored):
            around = stored_between(db, tank, is_lab, time_ms - AROUND_MS, time_ms + AROUND_MS)
            agreeing[row.tank, tank] += sum(is_among(row, [ppm]) for _, _, ppm in around) == 1
        else:
            differing[row.tank, tank] += 1
    return sum(count for pair, count in agreeing.items() if count >= AGREEING_PER_DIFFERING * differing[pair])
