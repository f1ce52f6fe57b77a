"""Logging work on a transformer or its monitor, and what follows from it."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from dgamon.core.assessment.assessor import OilWork
from dgamon.core.errors import InputError
from dgamon.core.messages import Message
from dgamon.core.messages.readings import Readings
from dgamon.device.actions.analysis.servicing import restart_analysis
from dgamon.device.actions.assessing import assessing, reassess_outdated
from dgamon.device.actions.following import follow_site
from dgamon.device.host.progress import Progress, no_progress
from dgamon.device.store.alarm_state import mark_outdated
from dgamon.device.store.database import open_database, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.models import chromatographs
from dgamon.device.store.results import one_tank, tanks_of
from dgamon.device.store.tanks import tanks_in_use
from dgamon.device.store.work import Work, WorkKind, add_work

FIRST_YEAR = 1950


class LoggedWork(NamedTuple):
    work: list[Work]  # one for each tank
    summary: Message
    effect: Message | None
    outdated: tuple[str, int] | None  # a monitor, and its first run that must be reprocessed


def log_work(
    folder: Path,
    kind: WorkKind,
    place: str | None,
    time: datetime | None,
    user: str,
    note: str,
    retention_s: Mapping[str, float] = {},
    progress: Progress = no_progress,
) -> LoggedWork:
    """`place` names the monitor for work on it, and otherwise the tank."""
    now = datetime.now(UTC).replace(microsecond=0)
    when, effect, outdated = time or now, None, None
    if when > now + timedelta(minutes=5):
        raise InputError(t"{when:time} is in the future; log the work once it is done")
    if when.year < FIRST_YEAR:
        raise InputError(t"the year {when.year} is before {FIRST_YEAR}; correct --time")
    with open_database(folder) as db:
        with transaction(db):
            match kind:
                case "degassed" | "oil-changed":
                    tanks, effect = [one_tank(db, place)], Readings.BASELINES_RESTART()
                    with assessing(db, tanks[0]) as assessor:
                        if assessor.time and when < assessor.time:
                            mark_outdated(db, tanks[0])
                        else:
                            assessor.carry_out(OilWork(when))
                case "bottle-changed":
                    monitor, tanks = tanks_of(db, place)
                    effect = Readings.CHECK_INSTRUMENT() if monitor in chromatographs(db) else None
                case "column-replaced":
                    monitor, tanks = tanks_of(db, place)
                    run = restart_analysis(db, monitor, dict(retention_s), time)
                    effect, outdated = Readings.NEW_COLUMN(), (monitor, run) if run else None
                case "note":
                    tanks = tanks_in_use(db, place)
            logged = [Work(when, tank, kind, user, note) for tank in tanks]
            for work in logged:
                add_work(db, work)
            summary = (Readings.NOTED_WORK if note else Readings.WORK)(
                kind=kind, tanks=tanks, time=when, note=note
            )
            add_event(db, None, "work", Readings.LOGGED(user=user, work=summary))
        reassess_outdated(db, progress=progress)
        follow_site(db)
    return LoggedWork(logged, summary, effect, outdated)
