"""Keeping the stored incidents in step with alarms, faults and events.

Incidents follow what stands now, not how it came about. So they come right by themselves after a restart,
a rename, a restore, a repair or an upgrade.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from dgamon.core.assessment.assessor import MAX_SISTERS
from dgamon.core.assessment.verdict import LINK_PATIENCE, Verdict
from dgamon.core.errors import InputError
from dgamon.core.incidents import signs
from dgamon.core.incidents.explaining import explain_incident, shipped_model
from dgamon.core.incidents.grouping import RETURN, Grouping, Look
from dgamon.core.incidents.records import Explanation, Incident, Sign
from dgamon.core.messages.incidents import Incidents
from dgamon.device.host import lock
from dgamon.device.store import incidents as store
from dgamon.device.store import installed_models
from dgamon.device.store.alarm_state import assessed
from dgamon.device.store.alarms import standing_alarms
from dgamon.device.store.database import DAMAGE, Database, damage_seen, now_ms, transaction
from dgamon.device.store.events import set_fault, standing_faults
from dgamon.device.store.results import silent_tanks
from dgamon.device.store.tanks import sisters_of

if TYPE_CHECKING:
    from dgamon.core.bursts.model import BurstModel

FAULT_KIND = "incidents"

log = logging.getLogger("dgamon")


def follow_tank(
    db: Database,
    tank: str,
    time: datetime | None = None,
    verdict: Verdict | None = None,  # if it is not stored yet
    passing: Sequence[Sign] = (),
) -> None:
    """`time` is that of the reading that changed something; by default now."""
    with _harmless(db):
        _look(db, tank, time or datetime.now(UTC), silent_tanks(db), verdict, passing)
        _take_events(db)


def follow_site(db: Database, time: datetime | None = None) -> None:
    with _harmless(db):
        silent = silent_tanks(db)
        for tank in dict.fromkeys([*store.troubled_tanks(db), *silent]):
            _look(db, tank, time or datetime.now(UTC), silent)
        _take_events(db)
        set_fault(db, "", FAULT_KIND, None)


def explain_again(db: Database) -> None:
    """Those that last, with the model now in use."""
    with _harmless(db):
        for incident in store.lasting_incidents(db):
            _save(db, incident)


@contextmanager
def _harmless(db: Database) -> Iterator[None]:
    """No failure here may cost a reading or an alarm."""
    with transaction(db):
        try:
            with store.all_or_nothing(db):
                yield
        except Exception as error:
            if not db.in_transaction:  # SQLite has undone the caller's work too
                raise
            if isinstance(error, DAMAGE):
                damage_seen.set()
            if all(fault.kind != FAULT_KIND for fault in standing_faults(db, "")):
                log.exception("incidents")
            set_fault(db, "", FAULT_KIND, Incidents.FAILED(error=type(error).__name__))


def _look(
    db: Database,
    tank: str,
    time: datetime,
    silent: Sequence[str],
    verdict: Verdict | None = None,
    passing: Sequence[Sign] = (),
) -> None:
    alarms = standing_alarms(db, tank)
    standing = list(signs.gas_signs(alarms, verdict or assessed(db, tank).verdict)) if alarms else []
    if monitor := store.monitor_of(db, tank):
        faults = standing_faults(db, monitor) + standing_faults(db, monitor, tank)
        now = datetime.now(UTC)
        standing += signs.fault_signs(
            f for f in faults if f.kind != "link" or abs(now - f.time) >= LINK_PATIENCE
        )
        standing += signs.doubt_signs(*store.latest_doubts(db, tank))
        if tank in silent:
            standing.append(signs.SILENT if _has_listened(db, tank) else signs.STOPPED)
    _group(db, tank, time, standing, passing)


def _has_listened(db: Database, tank: str) -> bool:
    """Whether the daemon has waited long for the next reading, so that the silence is the monitor's."""
    since_ms, stale_after_ms = store.waited_since(db, tank)
    if not (turns := store.daemon_turns(db)):
        return True
    listened_ms = 0
    for time_ms, was_running in [*turns, (now_ms(), lock.is_held(Path(db.filename).parent))]:
        listened_ms += max(0, time_ms - since_ms) * was_running  # nobody knows when a crash came
        since_ms = max(since_ms, time_ms)
    return listened_ms >= stale_after_ms / 2


def _take_events(db: Database) -> None:
    for event in store.take_events(db, signs.EVENT_KINDS):
        for tanks, sign in signs.event_signs(event.text, event.time):
            for tank in tanks or store.tanks_read_by(db, event.monitor):
                _group(db, tank, sign.time or event.time, None, [sign])


def _group(
    db: Database, tank: str, time: datetime, standing: Sequence[Sign] | None, passing: Sequence[Sign]
) -> None:
    sisters = sisters_of(db, tank)
    sisters = sisters if len(sisters) < MAX_SISTERS else []
    near = store.incidents_of(db, [tank, *sisters], time - max(RETURN.values()))
    grouping = Grouping(near, count(store.next_number(db)).__next__)
    grouping.take(Look(tank, sisters, time, standing, passing))
    for incident in grouping.changed.values():
        _save(db, incident)


def _save(db: Database, incident: Incident) -> None:
    try:
        incident.explanation = explain_incident(incident, _model_in_use(db))
    except Exception:  # an incident with no cause is still an incident
        log.exception("the incident model")
        incident.explanation = Explanation()
    store.save_incident(db, incident)


def _model_in_use(db: Database) -> BurstModel:
    version = installed_models.version_in_use(db, "incident_models")
    body = installed_models.body_of(db, version, "incident_models")
    return shipped_model() if body is None else _opened(version, body)


@lru_cache(maxsize=1)
def _opened(version: str, body: bytes) -> BurstModel:
    from dgamon.core.bursts.model import decode  # numpy, which the daemon does without

    try:
        return decode(body, f"the stored incident model {version}")
    except InputError as error:
        log.error("%s. The shipped model stands in.", error)
        return shipped_model()
