"""What the report has to say about a tank."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import get_args

from msgspec import Struct, structs

from dgamon.core.assessment.verdict import HEADLINES
from dgamon.core.errors import InputError
from dgamon.core.gases import Ppm, in_gas_order
from dgamon.core.incidents.summary import IncidentSummary
from dgamon.core.messages import Message, Plain, Words, term
from dgamon.core.results import Quality
from dgamon.core.text import ppm_text
from dgamon.core.times import END, to_ms
from dgamon.device.store.alarms import StoredAlarm
from dgamon.device.store.database import Database
from dgamon.device.store.events import standing_faults
from dgamon.device.store.results import Selection, check_tank, readings
from dgamon.device.store.work import work_on
from dgamon.device.views.amounts import days_left_text
from dgamon.device.views.diagnosis import Opinion, duval_path, methods_of
from dgamon.device.views.incidents import lasting, of_tank
from dgamon.device.views.instrument import models_of
from dgamon.device.views.lab import compare_results
from dgamon.device.views.query import Query
from dgamon.device.views.report.past import tank_as_of
from dgamon.device.views.site import other_tanks
from dgamon.device.views.status import MonitorStatus, TankStatus, read_status, worst_first
from dgamon.device.views.trends import Trends, trends

CHART_POINTS = 320
RECENT_READINGS = 100


class Outlook(Struct, frozen=True):
    headline: Message
    grounds: Message


class ReportSheet(Struct, frozen=True):
    tank: TankStatus
    as_of: datetime | None
    outlook: Outlook
    alarms: list[StoredAlarm]  # the standing ones, worst first
    trends: Trends
    path: list[Ppm]
    methods: list[Opinion]
    trust: list[Words]
    lab: list[Words]  # the last result, beside the monitor
    work: list[Words]  # the latest first
    incidents: list[IncidentSummary]  # those that last; none in a report as of an earlier time


def gather(
    db: Database, folder: Path, tank: str | None, days: int, as_of: datetime | None = None
) -> list[ReportSheet]:
    """Of one tank, or of all, worst first."""
    check_tank(db, tank)
    tanks = worst_first(read_status(db, folder))
    if tank is not None:
        tanks = [pair for pair in tanks + other_tanks(db) if pair[1].name == tank]
    if not tanks:
        raise InputError(t"no tank is in the settings; name a stored one, or start the daemon once")
    if as_of:
        tanks = [
            (MonitorStatus(monitor.name, [], []), tank_as_of(db, each.name, as_of)) for monitor, each in tanks
        ]
        tanks.sort(key=lambda pair: pair[1].severity, reverse=True)
    return [_sheet(db, *pair, days, as_of) for pair in tanks]


def _sheet(
    db: Database, monitor: MonitorStatus, tank: TankStatus, days: int, as_of: datetime | None
) -> ReportSheet:
    until = as_of + timedelta(milliseconds=1) if as_of else None
    period = Selection(tank.name, until=until)
    history = trends(
        db, Query(tank.name, until=until.isoformat() if until else None, days=days, points=CHART_POINTS)
    )
    judged = tank.lab if tank.lab and tank.lab.diagnosis == tank.diagnosis else tank.shown
    path = duval_path(db, tank.name, to_ms(history.since), to_ms(history.until))[1]
    return ReportSheet(
        tank,
        as_of,
        Outlook(HEADLINES[tank.action](), Plain.ALL(messages=tank.reasons)),
        sorted(tank.alarms, key=lambda a: (not a.lab, a.level != "alarm", a.gas != "C2H2", a.time)),
        history,
        [*path, judged.diagnosis.added_ppm or judged.ppm]
        if judged and judged is tank.lab and judged.diagnosis and judged.diagnosis.named
        else path,
        methods_of(judged and structs.replace(judged, diagnosis=tank.diagnosis), tank.kind),
        _trust(db, monitor, tank, period),
        _lab(db, period),
        _work(db, period),
        [] if as_of else of_tank(lasting(db), tank.name),
    )


def _trust(db: Database, monitor: MonitorStatus, tank: TankStatus, period: Selection) -> list[Words]:
    lines: list[Words] = [t"No: {doubt}." for doubt in tank.doubts]
    lines = lines or [t"Yes: the data is fresh and complete, with no doubt."]
    if tank.latest and tank.latest.reasons:
        lines.append(t"The last reading is {tank.latest.quality:@quality}: {tank.latest.reasons:; }.")
    faults = [*monitor.faults, *tank.faults, *([] if period.until else standing_faults(db, ""))]
    lines += [t"Fault ({fault.kind:@event}) since {fault.time:time}: {fault.text}" for fault in faults]
    models = [m for m in models_of(db, monitor.name, "calibration") if m.time < (period.until or END)]
    lines += [t"Calibration of {m.time:date}, {m.state:@model}: {m.reason}." for m in models[:1]]
    if recent := [reading.quality for reading in readings(db, period, last=RECENT_READINGS)]:
        counts = [t"{recent.count(each)} {each:@quality}" for each in get_args(Quality) if each in recent]
        lines.append(t"The last {len(recent)} readings were marked: {counts:clauses}.")
    if monitor.bottle and monitor.bottle.days_left is not None:
        lines.append(t"Carrier gas: {days_left_text(monitor.bottle.days_left)}.")
    return lines


def _lab(db: Database, period: Selection) -> list[Words]:
    lines: list[Words] = []
    for lab in compare_results(db, period, last=1):
        ppm = [f"{gas} {ppm_text(lab.gases[gas].lab_ppm)}" for gas in in_gas_order(lab.gases)]
        odd = [t"{gas}: {each.verdict:@agreement}" for gas, each in lab.gases.items() if each.differs]
        verdict = {"agrees": t"The monitor agrees.", "differs": t"The monitor differs ({odd})."}
        lines.append(t"Laboratory, {lab.time:date}: {ppm} ppm.")
        lines += [verdict.get(lab.verdict, t"It cannot be compared with the monitor."), *lab.advice]
    return lines or [t"No laboratory result is stored."]


def _work(db: Database, period: Selection) -> list[Words]:
    lines: list[Words] = []
    for work in reversed([w for w in work_on(db, period.tank or "") if w.time < (period.until or END)]):
        done = t"{work.time:date} {term(work.kind, 'work').replace('-', ' ')}, by {work.user}"
        lines.append(t"{done}: {work.note}" if work.note else done)
    return lines
