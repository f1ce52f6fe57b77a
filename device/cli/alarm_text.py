"""Alarms, for people."""

from collections.abc import Iterable

from dgamon.core.alarms.records import Alarm
from dgamon.core.messages import Words, term, tr
from dgamon.core.times import zoned_text
from dgamon.device.cli.output import print_wrapped
from dgamon.device.store.alarms import StoredAlarm

COLOURS = {"caution": "yellow", "alarm": "red"}


def print_alarm(alarm: Alarm, subject: Words = "", indent: int = 0) -> None:
    head = f"{zoned_text(alarm.time)} {term(alarm.level, 'level').upper()} {tr(subject)}"
    print_wrapped(head, indent, colour=COLOURS[alarm.level])
    print_wrapped(alarm.reason, indent + 4)


def acknowledged_text(user: str | None) -> Words:
    return t"acknowledged by {user}" if user else t"not acknowledged"


def print_stored(alarms: Iterable[StoredAlarm], indent: int = 0) -> None:
    for alarm in alarms:
        states: list[Words] = [t"no. {alarm.id} on {alarm.tank}"]
        states += [t"cleared {alarm.cleared:time}"] if alarm.cleared else []
        states += [acknowledged_text(alarm.acknowledged_by)]
        states += [t"muted until {alarm.muted_until:time}"] if alarm.muted and not alarm.cleared else []
        print_alarm(alarm, t"{states:clauses}", indent)
