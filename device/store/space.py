"""The room that the store takes, and the raw traces that may make way."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from dgamon.device.store.database import Database


class Space(NamedTuple):
    used_bytes: int  # of the store
    reusable_bytes: int  # inside its file
    free_bytes: int  # on the disk


def space_of(db: Database | None, folder: Path) -> Space:
    size, pages, unused = map(db.pragma, ("page_size", "page_count", "freelist_count")) if db else (0, 0, 0)
    return Space((pages - unused) * size, unused * size, shutil.disk_usage(folder).free)


def limit_cache(db: Database, size_kb: int = 128) -> None:
    """For a connection that stays open for years. The system's own cache still holds the pages."""
    db.pragma("cache_size", -size_kb)


def rewind_log(db: Database) -> None:
    """On a full disk, the WAL can be written only from its start again."""
    db.pragma("wal_checkpoint", "PASSIVE")


def ordinary_traces(db: Database, keep_latest: int) -> Iterable[tuple[int, str, int, int]]:
    """Run, tank, time and size, oldest first. Each tank's latest so many are left out."""
    return db.execute(
        "SELECT run, tank, time_ms, length(frame) FROM traces CROSS JOIN runs ON id = run"
        " WHERE kind = 'sample' AND result > 0 AND NOT crashes AND run NOT IN (SELECT run FROM interventions)"
        " AND run NOT IN (SELECT id FROM tanks CROSS JOIN runs ON id IN"
        " (SELECT id FROM runs WHERE tank = name AND kind = 'sample' ORDER BY id DESC LIMIT ?)) ORDER BY run",
        (keep_latest,),
    )


def delete_traces(db: Database, runs: Iterable[int]) -> None:
    db.executemany("DELETE FROM traces WHERE run = ?", zip(runs))
