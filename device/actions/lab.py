"""Typing in, correcting and withdrawing a laboratory result. Each earlier version stays in the store."""

from datetime import datetime

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES, Ppm
from dgamon.core.messages.readings import Readings
from dgamon.core.results import Result, Value
from dgamon.core.times import to_ms
from dgamon.device.actions.assessing import reassess_outdated
from dgamon.device.actions.imports.judging import check_not_ahead, result_of
from dgamon.device.actions.recording import Recorder
from dgamon.device.host.progress import Progress, no_progress
from dgamon.device.store.alarms import IMPORTED
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.imports import add_tanks, set_health, stored_between
from dgamon.drivers.files.records import TableRow


def add_result(
    db: Database, tank: str, sample: TableRow, user: str, *, replace: bool, progress: Progress = no_progress
) -> bool:
    """False if this very result is stored already."""
    assert sample.time
    check_not_ahead(sample.time, "--time")
    result = result_of(sample, lab=True)
    with transaction(db), Recorder(db) as recorder:
        stored = _stored(db, tank, sample.time)
        if stored is None:
            add_tanks(db, IMPORTED, [])
            recorder.add_reading(IMPORTED, tank, sample.time, result, sample.health, lab=True)
        elif replace:
            recorder.add_result(stored[1], result, again=True)
            set_health(db, stored[1], sample.health)
        elif stored[2] == result.ppm:
            return False
        else:
            raise InputError(
                t"the laboratory result of {tank} for {sample.time:time} is stored with other values; "
                t"add --replace to correct it"
            )
        news = Readings.LAB_REPLACED if stored else Readings.LAB_ADDED
        add_event(db, None, "lab", news(user=user, tank=tank, time=sample.time))
    reassess_outdated(db, progress=progress)
    return True


def withdraw_result(
    db: Database, tank: str, time: datetime, user: str, progress: Progress = no_progress
) -> None:
    with transaction(db), Recorder(db) as recorder:
        if not (stored := _stored(db, tank, time)):
            raise InputError(
                t"cannot find the laboratory result of {tank} for {time:time}; "
                t"`dgamon lab list` shows their times"
            )
        unknown = dict.fromkeys(FAULT_GASES, Value(None))
        recorder.add_result(
            stored[1], Result("invalid", (Readings.WITHDRAWN(user=user),), unknown), again=True
        )
        add_event(db, None, "lab", Readings.LAB_WITHDRAWN(user=user, tank=tank, time=time))
    reassess_outdated(db, progress=progress)


def _stored(db: Database, tank: str, time: datetime) -> tuple[int, int, Ppm | None] | None:
    """Within that minute, which is all that `lab list` shows."""
    start_ms = to_ms(time) // 60_000 * 60_000
    return next(iter(stored_between(db, tank, True, start_ms, start_ms + 59_999)), None)
