"""Alarms, for people."""

from collections.abc import Iterable

from dgamon.core.alarms.records import Alarm
from dgamon.core.times import time_text
from dgamon.device.cli.output import print_wrapped
from dgamon.device.store.alarms import StoredAlarm

COLOURS = {"caution": "yellow", "alarm": "red"}


def print_alarm(alarm: Alarm, subject: str, indent: int = 0) -> None:
    head = f"{time_text(alarm.time)} {alarm.level.upper()} {subject}".rstrip()
    print_wrapped(head, indent, colour=COLOURS[alarm.level])
    print_wrapped(alarm.reason, indent + 4)


def print_stored(alarms: Iterable[StoredAlarm], indent: int = 0) -> None:
    for alarm in alarms:
        states = [f"no. {alarm.id} on {alarm.tank}"]
        states += [f"cleared {time_text(alarm.cleared)}"] * bool(alarm.cleared)
        states += [
            f"acknowledged by {alarm.acknowledged_by}" if alarm.acknowledged_by else "not acknowledged"
        ]
        states += [f"muted until {time_text(alarm.muted_until)}"] * (alarm.muted and not alarm.cleared)
        print_alarm(alarm, ", ".join(states), indent)
