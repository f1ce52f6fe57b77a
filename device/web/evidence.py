"""What the report has to say about a tank."""

from pathlib import Path

from msgspec import Struct

from dgamon.core.alarms.records import Trend
from dgamon.core.diagnosis.faults import GASES, NAMES
from dgamon.core.diagnosis.opinions import ALLOWS
from dgamon.core.errors import InputError
from dgamon.core.gases import Ppm
from dgamon.core.times import to_ms
from dgamon.device.cli.output import in_gas_order, ppm_text, time_text
from dgamon.device.status import MonitorStatus, TankStatus, read_status
from dgamon.device.store.alarms import StoredAlarm
from dgamon.device.store.database import Database
from dgamon.device.store.events import standing_faults
from dgamon.device.store.results import Selection, check_tank, readings
from dgamon.device.store.work import work_on
from dgamon.device.web.instrument import models_of
from dgamon.device.web.query import Query
from dgamon.device.web.site import Opinion, duval_path, methods_of, worst_first
from dgamon.device.web.trends import Trends, trends

CHART_POINTS = 160
RECENT_READINGS = 100


class Outlook(Struct, frozen=True):
    headline: str
    grounds: str


class Evidence(Struct, frozen=True):
    tank: TankStatus
    outlook: Outlook
    alarms: list[StoredAlarm]  # the standing ones, worst first
    trends: Trends
    path: list[Ppm]
    methods: list[Opinion]
    trust: list[str]
    history: list[str]


def gather(db: Database, folder: Path, tank: str | None, days: int) -> list[Evidence]:
    """Of one tank, or of all, worst first."""
    check_tank(db, tank)
    tanks = [pair for pair in worst_first(read_status(db, folder)) if tank in (None, pair[1].name)]
    if not tanks:
        raise InputError(
            f"{tank} is no longer in the settings" if tank else "there are no tanks to report on yet"
        )
    return [_evidence(db, *pair, days) for pair in tanks]


def _evidence(db: Database, monitor: MonitorStatus, tank: TankStatus, days: int) -> Evidence:
    history = trends(db, Query(tank.name, days=days, points=CHART_POINTS))
    return Evidence(
        tank,
        outlook(tank),
        sorted(tank.alarms, key=lambda alarm: (alarm.level != "alarm", alarm.gas != "C2H2", alarm.time)),
        history,
        duval_path(db, tank.name, to_ms(history.since), to_ms(history.until))[1],
        methods_of(tank.latest),
        _trust(db, monitor, tank),
        _history(db, tank.name),
    )


def is_clear(trend: Trend) -> bool:
    """Whether the rate stands clear of its own uncertainty."""
    rate, doubt = trend.rate_ppm_day, trend.rate_uncertainty_ppm_day
    return rate is not None and doubt is not None and abs(rate) > doubt


def outlook(tank: TankStatus) -> Outlook:
    """Which way the gas points. docs/web.md lists these rules; unknown never reads as healthy."""
    latest, alarmed = tank.latest, in_gas_order(alarm.gas for alarm in tank.alarms)
    standing = (
        f"{tank.state.capitalize()} stands on {', '.join(alarmed)}." if alarmed else "No gas alarm stands."
    )
    if latest is None or tank.stale or latest.quality == "invalid" or tank.state == "unknown":
        cause = "There is no current, sound reading, so the gas may have changed since."
        headline = "Treat the alarm as real: nothing newer is known" if alarmed else "The monitor cannot tell"
        return Outlook(headline, f"{standing} {cause} Take a laboratory sample, and restore the monitor.")
    rates = {gas: tank.trends[gas] for gas in {*alarmed, *GASES} if gas in tank.trends}
    rising = in_gas_order(
        gas for gas, trend in rates.items() if is_clear(trend) and (trend.rate_ppm_day or 0) > 0
    )
    if not alarmed:
        if unknown := [gas for gas, ppm in latest.ppm.items() if ppm is None and gas in GASES]:
            grounds = f"{standing} But the last reading has no value for {', '.join(unknown)}."
            return Outlook(
                "The monitor cannot tell", f"{grounds} Measure again, or take a laboratory sample."
            )
        growth = f" Rising, though not enough for one: {', '.join(rising)}." if rising else ""
        return Outlook("Nothing in the gas argues against keeping it running", standing + growth)
    # A rise alarm is growth, even while the rate is still too young to stand clear.
    rising = in_gas_order([*rising, *(alarm.gas for alarm in tank.alarms if alarm.rule == "rise")])
    if not set(rising) & set(alarmed):
        if any(gas not in rates or rates[gas].rate_ppm_day is None for gas in alarmed):
            grounds = f"{standing} There are too few readings for a rate."
            return Outlook("Gas is high; whether it grows is not known yet", f"{grounds} Sample again soon.")
        grounds = f"{standing} No rise stands clear of the noise, so the gas may be from a past fault."
        return Outlook("Gas is high but not growing: keep it under close watch", grounds)
    fault = latest.diagnosis and latest.diagnosis.fault
    kinds = ALLOWS.get(fault or "", set())
    grounds = f"{standing} Rising: {', '.join(rising)}."
    grounds += (
        f" The gas points to {NAMES.get(fault, fault)}." if fault else " No kind of fault can be named yet."
    )
    if kinds & {"D1", "D2"} or ("C2H2" in rising and "C2H2" in alarmed):
        advice = "Acetylene comes from arcs or very hot metal, and less load may not stop either."
        return Outlook(
            "The gas argues for preparing to switch out", f"{grounds} {advice} Confirm by laboratory."
        )
    if kinds and kinds <= {"T1", "T2", "T3"}:
        advice = (
            "Hot spots often follow load: if the rate falls with it, derating helps. If not, plan an outage."
        )
        return Outlook("The gas argues for a trial derating", f"{grounds} {advice}")
    return Outlook("Gas is growing: investigate", f"{grounds} Confirm by laboratory, and sample more often.")


def _trust(db: Database, monitor: MonitorStatus, tank: TankStatus) -> list[str]:
    faults = [*monitor.faults, *tank.faults, *standing_faults(db, "")]
    lines = [f"Fault since {time_text(fault.time)}: {fault.text}" for fault in faults]
    lines = lines or ["No instrument fault stands."]
    if tank.latest and tank.latest.reasons:
        lines.append(f"The last reading is {tank.latest.quality}: {'; '.join(tank.latest.reasons)}.")
    if recent := [reading.quality for reading in readings(db, Selection(tank.name), last=RECENT_READINGS)]:
        counts = (f"{recent.count(q)} {q}" for q in ("good", "suspect", "invalid") if q in recent)
        lines.append(f"Of the last {len(recent)} readings: {', '.join(counts)}.")
    for model in models_of(db, monitor.name, "calibration")[:1]:
        lines.append(f"Calibration of {time_text(model.time)[:10]}, {model.state}: {model.reason}.")
    return lines


def _history(db: Database, tank: str) -> list[str]:
    lines = []
    for lab in readings(db, Selection(tank), last=1, lab=True):
        ppm = (f"{gas} {ppm_text(lab.ppm[gas])}" for gas in in_gas_order(lab.ppm))
        lines.append(f"Laboratory, {time_text(lab.time)[:10]}: {', '.join(ppm)} ppm.")
    lines = lines or ["No laboratory result is stored."]
    for work in reversed(work_on(db, tank)):
        note = f": {work.note}" if work.note else ""
        lines.append(f"{time_text(work.time)[:10]} {work.kind.replace('-', ' ')}, by {work.user}{note}")
    return lines
