"""Telling the alarm command what still stands after a reboot, which has switched its relays off."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from dgamon.core.incidents.news import worst_of
from dgamon.core.times import to_ms
from dgamon.device.actions.announcing import Announcer
from dgamon.device.host.clock import boot_id
from dgamon.device.store.alarms import standing_alarms
from dgamon.device.store.database import READ_ERRORS, Database
from dgamon.device.store.outputs import COMMAND_BOOT, Notification
from dgamon.device.store.results import tank_names
from dgamon.device.views.incidents import incident_of_alarm


def remind_after_reboot(db: Database, announcer: Announcer) -> None:
    """Not when the daemon alone starts again: the command may wake people."""
    with suppress(*READ_ERRORS):
        if COMMAND_BOOT.read(db) not in (None, boot := boot_id()):
            announcer.waiting += _reminders(db)
            announcer.save()
        COMMAND_BOOT.write(db, boot)


def _reminders(db: Database) -> Iterator[Notification]:
    """Of each tank's worst alarm."""
    now = datetime.now(UTC)
    for number, tank in enumerate(tank_names(db, configured=True)):
        if alarms := {alarm.id: alarm for alarm in standing_alarms(db, tank)}:
            alarm = alarms[worst_of({key: (each.gas, each.level) for key, each in alarms.items()})]
            about = alarm.reason, alarm.gas, alarm.rule, alarm.level, alarm.lab
            incident = incident_of_alarm(db, alarm, now)
            yield Notification(-to_ms(now) - number, "standing", tank, now, *about, incident)
