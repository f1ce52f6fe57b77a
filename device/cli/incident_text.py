"""Incidents, for people."""

from collections.abc import Iterable

from dgamon.core.incidents.summary import IncidentMessage, IncidentSummary
from dgamon.core.messages import Words, term
from dgamon.core.times import zoned_text
from dgamon.device.cli.alarm_text import COLOURS, acknowledged_text
from dgamon.device.cli.output import print_wrapped, shortened

MOST_MESSAGES = 3


def print_headline(incident: IncidentSummary, indent: int = 0) -> None:
    colour = None if incident.until else COLOURS.get(incident.level or "", "magenta")
    print_wrapped(t"Incident {incident.id}: {incident.headline}", indent, colour)
    if incident.until:
        when = t"{incident.since:time} to {incident.until:time}"
    else:
        when = t"since {incident.since:time}; {acknowledged_text(incident.acknowledged_by)}"
    print_wrapped(when, indent + 2)


def print_incidents(incidents: Iterable[IncidentSummary]) -> None:
    """Each with its first messages, cut to a line each. A gas has one."""
    for incident in incidents:
        print_headline(incident)
        firsts = {each.gas or n: n for n, each in reversed(list(enumerate(incident.messages)))}
        messages = [incident.messages[n] for n in sorted(firsts.values())[:MOST_MESSAGES]]
        for message in messages:
            print_wrapped(shortened(f"{zoned_text(message.since)} {message.text}", 4), 4)
        if more := len(incident.messages) - len(messages):
            print_wrapped(t"and {more} more: `dgamon incidents show {incident.id}`", 4)


def print_whole(incident: IncidentSummary) -> None:
    print_headline(incident)
    for message in incident.messages:
        print_wrapped(_head(message), 2, None if message.until else COLOURS.get(message.level or ""))
        print_wrapped(message.text, 6)


def _head(message: IncidentMessage) -> Words:
    level = term(message.level or "", "level").upper()
    parts: list[Words] = [f"{zoned_text(message.since)} {level}".strip(), *filter(None, message.tanks)]
    parts += [t"{message.count} times"] if message.count > 1 else []
    if message.until != message.since:
        parts.append(t"until {message.until:time}" if message.until else t"not ended")
    return t"{parts:clauses}"
