"""The storage budget. SQLite reuses the pages of what is deleted, so the store stops growing."""

import shutil
from bisect import bisect, bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta

from dgamon.core.alarms.records import WORSENING
from dgamon.core.method import Table
from dgamon.core.times import DAY_MS, to_ms, to_time
from dgamon.device.store.alarms import changes_after
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.results import tank_names

MB = 1_000_000
SLACK_BYTES = 1 * MB  # kept free inside the store, for the runs that come before the next look
STEP_BYTES = 1 * MB  # deleted in one transaction, which must fit in the WAL even on a full disk
FULL_MB = 0.1
KEEP_LATEST = 30  # runs of each tank: an alarm may yet be raised on them


class StorageSettings(Table, frozen=True):
    max_mb: Annotated[float, Meta(ge=1, le=1e9)] | None = None
    min_free_mb: Annotated[float, Meta(ge=0, le=1e9)] = 100.0
    alarm_days: Annotated[float, Meta(ge=0, le=36_500)] = 7.0  # either side of an alarm, traces stay


class Space(NamedTuple):
    used_bytes: int  # of the store
    reusable_bytes: int  # inside its file
    free_bytes: int  # on the disk


def space_of(db: Database | None, folder: Path) -> Space:
    size, pages, unused = (
        db.execute(f"PRAGMA {name}").fetchone()[0] if db else 0
        for name in ("page_size", "page_count", "freelist_count")
    )
    return Space((pages - unused) * size, unused * size, shutil.disk_usage(folder).free)


def space_problem(space: Space, settings: StorageSettings) -> str | None:
    if space.free_bytes < max(settings.min_free_mb, FULL_MB) * MB:
        left = "is full" if space.free_bytes < FULL_MB * MB else f"has under {settings.min_free_mb:g} MB free"
        return f"the disk {left}"
    if settings.max_mb and space.used_bytes > settings.max_mb * MB:
        return f"the store is over its budget of {settings.max_mb:g} MB"
    return None


def keep_budget(db: Database, folder: Path, settings: StorageSettings) -> None:
    """No more is deleted than new runs need: a disk that another program fills is not freed by it."""
    slack_bytes = min(SLACK_BYTES, round((settings.max_mb or 1e9) * MB / 20))
    while (wanted_bytes := _shortfall_bytes(space_of(db, folder), settings, slack_bytes)) > 0:
        with transaction(db):
            if not _delete_oldest(db, settings, min(wanted_bytes + slack_bytes, STEP_BYTES)):
                break
    if problem := space_problem(space_of(db, folder), settings):
        effect = "no old trace is left to delete" if wanted_bytes > 0 else "old raw traces are being deleted"
        problem = f"{problem}; {effect}"
    set_fault(db, "", "storage", problem)


def _shortfall_bytes(space: Space, settings: StorageSettings, slack_bytes: int) -> float:
    on_disk = slack_bytes - space.reusable_bytes if space.free_bytes < settings.min_free_mb * MB else 0
    return max(on_disk, space.used_bytes + slack_bytes - settings.max_mb * MB if settings.max_mb else 0)


def _delete_oldest(db: Database, settings: StorageSettings, wanted_bytes: float) -> bool:
    runs, last_ms, total_bytes = [], 0, 0
    for run, time_ms, size in _ordinary_traces(db, round(settings.alarm_days * DAY_MS)):
        runs.append((run,))
        last_ms, total_bytes = time_ms, total_bytes + size
        if total_bytes >= wanted_bytes:
            break
    if runs:
        db.executemany("DELETE FROM traces WHERE run = ?", runs)
        text = f"deleted the raw traces of {len(runs)} ordinary runs up to {to_time(last_ms):%Y-%m-%d}"
        add_event(db, None, "storage", f"{text}, to make room; their results stay")
    return bool(runs)


def _ordinary_traces(db: Database, margin_ms: int) -> Iterator[tuple[int, int, int]]:
    """Run, time and size, oldest first."""
    alarms_ms: dict[str, list[int]] = {}
    for change in changes_after(db, 0, limit=-1):
        if change.kind in WORSENING:
            alarms_ms.setdefault(change.alarm.tank, []).extend(
                map(to_ms, (change.alarm.since, change.alarm.time))
            )
    for times_ms in alarms_ms.values():
        times_ms.sort()
    latest = "SELECT id FROM runs WHERE tank = ? AND kind = 'sample' ORDER BY id DESC LIMIT ?"
    recent = {run for tank in tank_names(db) for (run,) in db.execute(latest, (tank, KEEP_LATEST))}
    for run, tank, time_ms, size in db.execute(
        "SELECT run, tank, time_ms, length(frame) FROM traces CROSS JOIN runs ON id = run"
        " WHERE kind = 'sample' AND result > 0 AND NOT crashes"
        " AND run NOT IN (SELECT run FROM interventions) ORDER BY run"
    ):
        near = alarms_ms.get(tank, [])
        if run not in recent and bisect_left(near, time_ms - margin_ms) == bisect(near, time_ms + margin_ms):
            yield run, time_ms, size
