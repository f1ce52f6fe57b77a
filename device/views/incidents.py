"""Incidents as they are shown, and recorded causes as a labelled log. Free of numpy."""

import csv
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import IO

from dgamon.core.errors import InputError
from dgamon.core.incidents.records import Incident
from dgamon.core.incidents.summary import IncidentSummary, pressing_first, summary_of
from dgamon.core.times import END
from dgamon.device.store import incidents as store
from dgamon.device.store.alarms import StoredAlarm, standing_alarms
from dgamon.device.store.database import READ_ERRORS, Database

_BEFORE_ALL = datetime(1, 1, 1, tzinfo=UTC)


def numbered(db: Database, number: int) -> Incident:
    if incident := store.incident_by_id(db, number):
        return incident
    raise InputError(t"there is no incident {number}; `dgamon incidents list --all` shows them")


def alarms_of(db: Database, incident: Incident) -> list[StoredAlarm]:
    """Those that stand."""
    gases = {(entry.tank, entry.sign.gas) for entry in incident.standing if entry.sign.level}
    tanks = dict.fromkeys(tank for tank, _ in gases)
    return [alarm for tank in tanks for alarm in standing_alarms(db, tank) if (tank, alarm.gas) in gases]


def shown(db: Database, incident: Incident) -> IncidentSummary:
    """One with alarms is acknowledged while all of them are."""
    users = [alarm.acknowledged_by for alarm in alarms_of(db, incident)] or [incident.acknowledged_by]
    return summary_of(incident, users[-1] if all(users) else None)


def lasting(db: Database, tank: str | None = None) -> list[IncidentSummary]:
    """Damage here must hide no alarm from whoever shows them together."""
    with suppress(*READ_ERRORS):
        found = store.lasting_incidents(db) if tank is None else store.incidents_of(db, [tank], END)
        return pressing_first(shown(db, each) for each in found)
    return []


def listed(db: Database, tank: str | None, *, ended_too: bool) -> list[IncidentSummary]:
    """The most pressing first; with those that have ended, the oldest first."""
    if not ended_too:
        return lasting(db, tank)
    found = store.all_incidents(db) if tank is None else store.incidents_of(db, [tank], _BEFORE_ALL)
    return sorted((shown(db, each) for each in found), key=lambda each: each.since)


def of_tank(incidents: Iterable[IncidentSummary], tank: str) -> list[IncidentSummary]:
    return [each for each in incidents if tank in each.tanks]


def incident_of_alarm(db: Database, alarm: StoredAlarm, time: datetime) -> int | None:
    """The one that held it at that time."""
    holding = [
        each.id
        for each in store.incidents_of(db, [alarm.tank], min(time, alarm.time))
        if any(entry.sign.gas == alarm.gas and entry.since <= max(time, alarm.time) for entry in each.entries)
    ]
    return holding[-1] if holding else None


def write_labelled_log(db: Database, file: IO[str]) -> int:
    """As `incidents train` reads it. Of several causes recorded for one incident, the last counts."""
    from dgamon.drivers.files.cells import as_text  # 11 ms, which `status` need not spend

    labels = {label.incident: label for label in store.all_labels(db)}.values()
    writer = csv.writer(file)
    writer.writerow(["incident", "time", "text", "count", "group", "label"])
    writer.writerows(
        [
            as_text(
                f"{label.monitor} {label.since:%Y-%m-%d} {label.incident}"
            ),  # so that sites' logs can be joined
            (label.last - timedelta(seconds=line.age_s)).isoformat(timespec="seconds"),
            as_text(line.text),
            line.count,
            as_text(label.monitor),
            label.cause,
        ]
        for label in labels
        for line in label.lines
    )
    return len(labels)
