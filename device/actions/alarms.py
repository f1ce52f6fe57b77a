"""What people do to standing alarms. Each action returns them as they are afterwards."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from dgamon.core.errors import InputError
from dgamon.device.store.alarms import StoredAlarm, StoredChange, all_alarms, save_change
from dgamon.device.store.database import Database, transaction


def _standing(db: Database, numbers: Sequence[int]) -> list[StoredAlarm]:
    standing = {alarm.id: alarm for alarm in all_alarms(db) if not alarm.cleared}
    if unknown := [number for number in numbers if number not in standing]:
        raise InputError(t"no alarm no. {unknown[0]} is standing; `dgamon alarms list` shows them")
    return [standing[number] for number in sorted(set(numbers))]


def acknowledge(db: Database, numbers: Sequence[int], user: str) -> list[StoredAlarm]:
    with transaction(db):
        for alarm in (seen := [replace(each, acknowledged_by=user) for each in _standing(db, numbers)]):
            save_change(db, StoredChange("acknowledged", datetime.now(UTC), alarm, user))
    return seen


def mute(db: Database, numbers: Sequence[int], hours: float, user: str) -> list[StoredAlarm]:
    now = datetime.now(UTC).replace(microsecond=0)
    until = now + timedelta(hours=hours) if hours else None
    with transaction(db):
        for alarm in (muted := [replace(each, muted_until=until) for each in _standing(db, numbers)]):
            save_change(db, StoredChange("muted", now, alarm, user))
    return muted


def clear(db: Database, numbers: Sequence[int], user: str) -> list[StoredAlarm]:
    from dgamon.core.assessment.assessor import HandClear  # the assessment brings numpy
    from dgamon.device.actions.assessing import assessing
    from dgamon.device.actions.following import follow_tank

    now = datetime.now(UTC)
    with transaction(db):
        for alarm in (cleared := [replace(each, cleared=now) for each in _standing(db, numbers)]):
            with assessing(db, alarm.tank) as assessor:
                assessor.carry_out(HandClear(now, alarm.key))
            save_change(db, StoredChange("cleared", now, alarm, user, last_reading=assessor.time))
            follow_tank(db, alarm.tank)
    return cleared
