"""What the daemon looks after by itself: its start, space, the clock, and monitors that fall silent."""

from bisect import bisect, bisect_left
from pathlib import Path

from dgamon.core.alarms.records import WORSENING
from dgamon.core.messages.device import Device
from dgamon.core.times import DAY_MS, to_ms
from dgamon.device.actions.assessing import (
    ABANDONED_MS,
    add_replay_points,
    raise_for_silent_monitors,
    reassess_outdated,
)
from dgamon.device.actions.following import follow_site
from dgamon.device.settings.file import StorageSettings
from dgamon.device.store.alarms import changes_after
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import add_event, last_among, set_fault
from dgamon.device.store.extremes import update_extremes
from dgamon.device.store.models import chromatographs
from dgamon.device.store.places import end_old_moves
from dgamon.device.store.space import Space, delete_traces, ordinary_traces, space_of
from dgamon.device.store.tanks import stored_tanks
from dgamon.device.views.board import MB, clock_command, clock_problem, space_problem, store_problem

SLACK_BYTES = 1 * MB  # kept free inside the store, for the runs that come before the next look
STEP_BYTES = 1 * MB  # deleted in one transaction, which must fit in the WAL even on a full disk
KEEP_LATEST = 30  # runs of each tank: an alarm may yet be raised on them


def note_start(db: Database) -> None:
    starts = Device.STARTED(), Device.STARTED_AFTER_CRASH()
    with transaction(db):
        crashed = last_among(db, *starts, Device.STOPPED()) in starts
        set_fault(db, "", "daemon", None)
        add_event(db, None, "daemon", starts[crashed])


def catch_up(db: Database) -> None:
    """What an upgraded, repaired or restored store may lack. Once after each start is enough."""
    with transaction(db):
        update_extremes(db)


def make_round(db: Database, folder: Path, storage: StorageSettings) -> None:
    keep_budget(db, folder, storage)
    with transaction(db):
        problem = clock_problem(db)
        set_fault(db, "", "clock", problem and Device.SET_CLOCK(problem=problem, command=clock_command()))
        set_fault(db, "", "store", store_problem(folder))
        raise_for_silent_monitors(db)
        end_old_moves(db)
        follow_site(db)
    reassess_outdated(db, ABANDONED_MS)
    keep_replay_points(db, in_worker=False)


def keep_replay_points(db: Database, *, in_worker: bool) -> None:
    """The process that assesses a tank's readings does it. It has the diagnosis, and so numpy, loaded."""
    analysed = chromatographs(db)
    for name, tank in stored_tanks(db).items():
        if tank.is_read and (tank.monitor in analysed) == in_worker:
            add_replay_points(db, name)


def keep_budget(db: Database, folder: Path, settings: StorageSettings) -> None:
    """SQLite reuses the pages of what is deleted, so the store stops growing.

    No more is deleted than new runs need: a disk that another program fills is not freed by it.
    """
    slack_bytes = min(SLACK_BYTES, round((settings.max_mb or 1e9) * MB / 20))
    while (wanted_bytes := _shortfall_bytes(space_of(db, folder), settings, slack_bytes)) > 0:
        with transaction(db):
            if not _delete_oldest(db, settings, min(wanted_bytes + slack_bytes, STEP_BYTES)):
                break
    problem = space_problem(space_of(db, folder), settings)
    effect = Device.NOTHING_TO_DELETE if wanted_bytes > 0 else Device.DELETING
    set_fault(db, "", "storage", problem and effect(problem=problem))


def _shortfall_bytes(space: Space, settings: StorageSettings, slack_bytes: int) -> float:
    on_disk = slack_bytes - space.reusable_bytes if space.free_bytes < settings.min_free_mb * MB else 0
    return max(on_disk, space.used_bytes + slack_bytes - settings.max_mb * MB if settings.max_mb else 0)


def _delete_oldest(db: Database, settings: StorageSettings, wanted_bytes: float) -> bool:
    alarms_ms, margin_ms = _alarm_times_ms(db), round(settings.alarm_days * DAY_MS)
    runs, last_ms = [], 0
    for run, tank, time_ms, size in ordinary_traces(db, KEEP_LATEST):
        near = alarms_ms.get(tank, [])
        if bisect_left(near, time_ms - margin_ms) == bisect(near, time_ms + margin_ms):
            runs.append(run)
            last_ms, wanted_bytes = time_ms, wanted_bytes - size
            if wanted_bytes <= 0:
                break
    if runs:
        delete_traces(db, runs)
        add_event(db, None, "storage", Device.DELETED(count=len(runs), time=last_ms))
    return bool(runs)


def _alarm_times_ms(db: Database) -> dict[str, list[int]]:
    times_ms: dict[str, list[int]] = {}
    for change in changes_after(db, 0, limit=-1):
        if change.kind in WORSENING:
            alarm = change.alarm
            times_ms.setdefault(alarm.tank, []).extend(map(to_ms, (alarm.since, alarm.time)))
    return {tank: sorted(each) for tank, each in times_ms.items()}
