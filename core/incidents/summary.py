"""An incident as every screen and protocol shows it."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from dgamon.core.alarms.records import LEVELS, AlarmLevel
from dgamon.core.gases import in_danger_order
from dgamon.core.incidents.causes import CAUSES, ORIGINS, IncidentOrigin
from dgamon.core.incidents.records import Entry, Explanation, Incident, Subject
from dgamon.core.messages import Message
from dgamon.core.messages.incidents import Incidents

_SUBJECTS: tuple[Subject, ...] = "gas", "readings", "contact"  # the most pressing first


class IncidentMessage(Struct, frozen=True):
    tanks: list[str]
    since: datetime
    until: datetime | None
    count: int
    text: Message
    gas: str | None  # of an alarm
    level: AlarmLevel | None


class IncidentSummary(Struct, frozen=True, kw_only=True):
    id: int
    tanks: list[str]
    since: datetime
    until: datetime | None
    origin: IncidentOrigin | None
    cause: str | None
    probability: float | None
    headline: Message
    subject: Subject
    level: AlarmLevel | None  # the worst that stands; once it has ended, that it reached
    gases: list[str]  # the most dangerous first
    acknowledged_by: str | None
    recorded_by: str | None
    model: str | None
    messages: list[IncidentMessage]  # those that stand first, and among them the worst gas


def summary_of(incident: Incident, acknowledged_by: str | None = None) -> IncidentSummary:
    tanks, said = incident.tanks, incident.explanation
    alarms = [entry.sign for entry in incident.standing or incident.entries if entry.sign.level]
    level = max((sign.level for sign in alarms if sign.level), key=LEVELS.index, default=None)
    gases = in_danger_order(sign.gas for sign in alarms)
    if level:
        subject = Incidents.GAS(level=level, gases=gases, tanks=tanks)
    elif incident.subject == "contact":
        subject = Incidents.CONTACT(tanks=tanks)
    else:
        subject = (Incidents.READINGS if incident.of_kind("fault", "upset") else Incidents.WORK)(tanks=tanks)
    return IncidentSummary(
        id=incident.id,
        tanks=tanks,
        since=incident.since,
        until=incident.until,
        origin=said.origin,
        cause=said.cause,
        probability=said.probability,
        headline=Incidents.HEADLINE(subject=subject, answer=_answer(said)),
        subject=incident.subject,
        level=level,
        gases=gases,
        acknowledged_by=acknowledged_by,
        recorded_by=said.recorded_by,
        model=said.model,
        messages=_messages(incident),
    )


def pressing_first(summaries: Iterable[IncidentSummary]) -> list[IncidentSummary]:
    summaries = list(summaries)
    danger = in_danger_order(gas for each in summaries for gas in each.gases)
    return sorted(
        summaries,
        key=lambda each: (
            _SUBJECTS.index(each.subject),
            each.level != "alarm",
            danger.index(each.gases[0]) if each.gases else 0,
            -each.id,
        ),
    )


def _answer(said: Explanation) -> Message:
    if said.origin is None:
        return Incidents.NOT_SURE()
    origin = ORIGINS[said.origin]()
    if said.cause is None:
        return Incidents.ORIGIN_ONLY(origin=origin, probability=said.probability)
    cause = CAUSES[said.cause].says()
    if said.recorded_by:
        return Incidents.RECORDED(origin=origin, cause=cause, user=said.recorded_by)
    if said.look_alike:
        return Incidents.LOOKS_ALIKE(origin=origin, cause=cause, other=CAUSES[said.look_alike].says())
    if said.model is None:
        return Incidents.KNOWN(origin=origin, cause=cause)
    return Incidents.NAMED(origin=origin, cause=cause, probability=said.probability)


def _messages(incident: Incident) -> list[IncidentMessage]:
    """What several tanks showed is said once."""
    alike: dict[object, list[Entry]] = {}
    for entry in incident.entries:
        alike.setdefault((entry.sign.words, entry.until is None), []).append(entry)
    messages = [
        IncidentMessage(
            [entry.tank for entry in entries],
            min(entry.since for entry in entries),
            max(filter(None, (entry.until for entry in entries)), default=None),
            max(entry.count for entry in entries),
            (sign := entries[0].sign).message,
            sign.gas or None,
            sign.level,
        )
        for entries in alike.values()
    ]
    danger: list[str | None] = [*in_danger_order(each.gas for each in messages if each.gas), None]
    return sorted(messages, key=lambda each: (each.until is not None, danger.index(each.gas), each.since))
