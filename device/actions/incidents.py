"""What people do to incidents. Each action returns them as they are afterwards."""

from collections.abc import Sequence

from dgamon.core.errors import InputError
from dgamon.core.incidents.causes import CAUSES
from dgamon.core.incidents.lines import burst_of
from dgamon.core.incidents.records import Explanation
from dgamon.core.incidents.summary import IncidentSummary
from dgamon.core.messages.incidents import Incidents
from dgamon.device.actions import alarms
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.incidents import IncidentLabel, add_label, save_incident
from dgamon.device.store.tanks import stored_tanks
from dgamon.device.views.incidents import alarms_of, numbered, shown

MAX_NOTE = 1000


def acknowledge(db: Database, numbers: Sequence[int], user: str) -> list[IncidentSummary]:
    """With all their standing alarms."""
    with transaction(db):
        for incident in (incidents := [numbered(db, number) for number in sorted(set(numbers))]):
            unseen = [alarm.id for alarm in alarms_of(db, incident) if not alarm.acknowledged_by]
            alarms.acknowledge(db, unseen, user)
            incident.acknowledged_by = user
            save_incident(db, incident)
            add_event(db, None, "incident", Incidents.ACKNOWLEDGED(user=user, number=incident.id))
        return [shown(db, incident) for incident in incidents]


def record_cause(db: Database, number: int, cause: str, note: str, user: str) -> IncidentSummary:
    """It clears no alarm."""
    if len(note) > MAX_NOTE:
        raise InputError(t"the note has {len(note):,} characters; the limit is {MAX_NOTE:,}")
    with transaction(db):
        incident = numbered(db, number)
        incident.explanation = Explanation(CAUSES[cause].origin, cause, 1.0, recorded_by=user)
        save_incident(db, incident)
        monitor, last = stored_tanks(db)[incident.tanks[0]].monitor, max(e.began for e in incident.entries)
        add_label(
            db, IncidentLabel(number, incident.since, last, monitor, cause, user, note, burst_of(incident))
        )
        news = Incidents.CAUSE_RECORDED(user=user, number=number, cause=CAUSES[cause].says())
        add_event(db, None, "incident", Incidents.NOTED(news=news, note=note) if note else news)
        return shown(db, incident)
