"""The state of a site at a glance."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from dgamon.core.alarms.limits import TankLimits
from dgamon.core.alarms.records import Trend
from dgamon.core.assessment.verdict import (
    ACTIONS,
    LAB_STALE_AFTER,
    STATES,
    Action,
    Contact,
    TankState,
    verdict_now,
)
from dgamon.core.gases import HEAT, HYDROCARBONS, THC, heating_gas, total_hydrocarbons
from dgamon.core.incidents.summary import IncidentSummary
from dgamon.core.instrument_faults import InstrumentFault
from dgamon.core.kinds import USUAL, TankKind
from dgamon.core.messages import Message, paragraph
from dgamon.core.results import Diagnosis
from dgamon.core.runs import Health
from dgamon.core.water import water_of
from dgamon.device.host import lock
from dgamon.device.store.alarm_state import Assessed, assessed
from dgamon.device.store.alarms import IMPORTED, StoredAlarm, standing_alarms
from dgamon.device.store.database import Database, reading
from dgamon.device.store.events import standing_faults
from dgamon.device.store.queue import rejected_count, waiting_count, waiting_since
from dgamon.device.store.results import StoredReading, last_valid, latest_reading, stored_count
from dgamon.device.store.tanks import StoredTank, shown_monitors, stored_tanks
from dgamon.device.views.carrier import Bottle, bottle_forecast
from dgamon.device.views.doubts import record_faults
from dgamon.device.views.incidents import lasting


class TankStatus(Struct, frozen=True, kw_only=True):
    name: str
    stale: bool  # also when there is no reading at all
    age_s: int | None
    latest: StoredReading | None  # the monitor's; a laboratory's if the tank has none
    state: TankState
    action: Action
    reasons: list[Message]
    diagnosis: Diagnosis | None
    pending: list[str]  # gases that wait for a second reading
    trusted: bool
    doubts: list[Message]  # why not
    energy_kj_kl: float
    last_good: StoredReading | None  # if the latest cannot be believed
    lab: StoredReading | None  # the last laboratory result
    alarms: list[StoredAlarm]  # the standing ones
    faults: list[InstrumentFault]  # of this tank's readings; the monitor has its own
    trends: dict[str, Trend]
    limits: TankLimits
    kind: TankKind = USUAL
    water: dict[str, float] = {}  # of the shown reading: H2O in ppm, and RS in percent of saturation
    notes: list[Message] = []  # which change neither the state nor the action

    @property
    def shown(self) -> StoredReading | None:
        return self.last_good or self.latest

    @property
    def ppm(self) -> dict[str, float | None]:
        """The values to show, with any total that the limits ask for."""
        ppm = self.shown.usable_ppm if self.shown else {}
        if self.is_partial:  # a file lists every fault gas, also those that its monitor does not measure
            ppm = {gas: value for gas, value in ppm.items() if value is not None or gas in self.trends}
        totals = (THC, total_hydrocarbons), (HEAT, heating_gas)
        return ppm | {name: total_of(ppm) for name, total_of in totals if ppm and name in self.limits.gases}

    @property
    def is_partial(self) -> bool:
        """Its monitor sees no hydrocarbon."""
        return "H2" in self.trends and self.trends.keys().isdisjoint(HYDROCARBONS)

    @property
    def values(self) -> dict[str, float | None]:
        return {**self.ppm, **self.water}

    @property
    def severity(self) -> tuple[float, ...]:
        return ACTIONS.index(self.action), STATES.index(self.state), self.energy_kj_kl


class MonitorStatus(Struct, frozen=True):
    name: str
    faults: list[InstrumentFault]
    tanks: list[TankStatus]
    bottle: Bottle | None = None


class SiteStatus(Struct, frozen=True):
    daemon_running: bool
    stored: int
    waiting: int
    rejected: int
    monitors: list[MonitorStatus]
    faults: list[InstrumentFault] = []  # of the whole site
    incidents: list[IncidentSummary] = []  # those that last, the most pressing first

    @property
    def tanks(self) -> list[TankStatus]:
        return [tank for monitor in self.monitors for tank in monitor.tanks]


def beside_text(health: Health) -> str:
    """The oil's temperature and the load, if they are known."""
    oil = None if health.oil_c is None else t"Oil temperature {health.oil_c:.4g} C."
    return paragraph(oil, None if health.load is None else t"Load {health.load:.4g}.")


def worst_first(status: SiteStatus) -> list[tuple[MonitorStatus, TankStatus]]:
    tanks = [(monitor, tank) for monitor in status.monitors for tank in monitor.tanks]
    return sorted(tanks, key=lambda pair: pair[1].severity, reverse=True)


class _Shared(NamedTuple):
    """What is the same for all of a monitor's tanks."""

    site_faults: list[InstrumentFault]
    monitor_faults: list[InstrumentFault]
    waiting_since: datetime | None


def _shared(db: Database, monitor: str) -> _Shared:
    return _Shared(standing_faults(db, ""), standing_faults(db, monitor), waiting_since(db, monitor))


def read_status(db: Database, folder: Path) -> SiteStatus:
    with reading(db):  # or each of thousands of queries would take a lock of its own
        tanks: dict[str, dict[str, StoredTank]] = {monitor: {} for monitor in shown_monitors(db)}
        for name, tank in stored_tanks(db).items():
            if tank.shown and tank.monitor in tanks:
                tanks[tank.monitor][name] = tank
        monitors = [_read_monitor(db, *each) for each in tanks.items()]
        shown = {tank.name for monitor in monitors for tank in monitor.tanks}
        incidents = [each for each in lasting(db) if shown.intersection(each.tanks)]
        counts = stored_count(db), waiting_count(db), rejected_count(db)
        return SiteStatus(lock.is_held(folder), *counts, monitors, standing_faults(db, ""), incidents)


def _read_monitor(db: Database, name: str, tanks: dict[str, StoredTank]) -> MonitorStatus:
    shared = _shared(db, name)
    found = [_read_tank(db, *each, shared) for each in tanks.items()]
    return MonitorStatus(name, shared.monitor_faults, found, bottle_forecast(db, name))


def read_tank(db: Database, name: str, tank: StoredTank) -> TankStatus:
    return _read_tank(db, name, tank, _shared(db, tank.monitor))


def _read_tank(db: Database, name: str, tank: StoredTank, shared: _Shared) -> TankStatus:
    latest = latest_reading(db, name)
    lab_only = latest is None and tank.monitor == IMPORTED
    faults = record_faults(tank, shared.site_faults, lab_only=lab_only)
    faults += standing_faults(db, tank.monitor, name)
    # An instrument whose clock is ahead must not look fresh for ever.
    read = min(latest.time, latest.received) if latest else None
    contact = Contact(
        datetime.now(UTC),
        read,
        timedelta(milliseconds=tank.stale_after_ms),
        shared.monitor_faults + faults,
        shared.waiting_since,
    )
    return tank_status(db, name, tank, assessed(db, name), standing_alarms(db, name), latest, faults, contact)


def tank_status(
    db: Database,
    name: str,
    tank: StoredTank,
    found: Assessed,
    alarms: list[StoredAlarm],
    latest: StoredReading | None,
    faults: Sequence[InstrumentFault],
    contact: Contact,
    until: datetime | None = None,
) -> TankStatus:
    lab = last_valid(db, name, until, lab=True)
    if lab and not latest and tank.monitor == IMPORTED:
        latest, contact = lab, contact._replace(read=lab.time, stale_after=LAB_STALE_AFTER)
    verdict = verdict_now(found.verdict, alarms, contact)
    believed = verdict.believed if latest and verdict.believed != latest.time else None
    last_good = last_valid(db, name, believed) if believed else None
    shown = last_good or latest
    unnamed = shown.diagnosis if shown and shown.diagnosis and not shown.diagnosis.fault else None
    return TankStatus(
        name=name,
        stale=contact.is_stale,
        age_s=round((contact.now - contact.read).total_seconds()) if contact.read else None,
        latest=latest,
        state=verdict.state,
        action=verdict.action,
        reasons=verdict.reasons,
        diagnosis=verdict.diagnosis or unnamed,
        pending=verdict.pending,
        trusted=not verdict.doubts,
        doubts=list(verdict.doubts),
        energy_kj_kl=verdict.energy_kj_kl,
        last_good=last_good,
        lab=lab,
        alarms=alarms,
        faults=list(faults),
        trends=found.trends,
        limits=found.profile.limits,
        kind=found.profile.kind,
        water=water_of(shown.health, found.profile.kind.fluid)
        if shown and shown.quality != "invalid"
        else {},
        notes=list(verdict.notes),
    )
