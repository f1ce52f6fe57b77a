"""The site and its tanks, as the page shows them."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from msgspec import structs

from dgamon.core.alarms.records import Trend
from dgamon.core.assessment.verdict import HEADLINES
from dgamon.core.diagnosis.words import diagnosis_text
from dgamon.core.gases import CONDITION, HYDROCARBONS, THC
from dgamon.core.kinds import USUAL
from dgamon.core.messages import Field, Message
from dgamon.core.messages.alarms import Alarms
from dgamon.device.host import lock
from dgamon.device.store.alarms import StoredAlarm
from dgamon.device.store.browsing import revision
from dgamon.device.store.database import Database
from dgamon.device.store.events import standing_faults
from dgamon.device.store.models import chromatographs
from dgamon.device.store.tanks import stored_tanks
from dgamon.device.views.amounts import age_text, days_left_text, days_to_limit_text, rate_text
from dgamon.device.views.carrier import bottle_forecast
from dgamon.device.views.incidents import lasting
from dgamon.device.views.query import Query, tank_of
from dgamon.device.views.status import MonitorStatus, TankStatus, read_status, read_tank, worst_first


def other_tanks(db: Database) -> list[tuple[MonitorStatus, TankStatus]]:
    """Those that are stored but not in the settings: retired, or known only from files."""
    return [
        (MonitorStatus(tank.monitor, [], []), read_tank(db, name, tank))
        for name, tank in stored_tanks(db).items()
        if not tank.shown
    ]


def overview(db: Database, folder: Path, query: Query) -> dict[str, object]:
    """With `rows`, only so many of the worst tanks come whole, and with their incidents."""
    status = read_status(db, folder)
    tanks, others = worst_first(status), sorted(other_tanks(db), key=lambda p: p[1].severity, reverse=True)
    whole, traced = tanks[: query.rows], chromatographs(db)
    named = {tank.name for _, tank in whole}
    return {
        "time": datetime.now(UTC),
        "daemon_running": status.daemon_running,
        "waiting": status.waiting,
        "faults": status.faults,
        "low_bottles": _low_bottles(status.monitors),
        "incidents": [each for each in status.incidents if named.intersection(each.tanks)],
        "tanks": [_entry(*pair, traced) for pair in whole] + [_line(tank) for _, tank in tanks[len(whole) :]],
        "others": [_entry(*pair, traced) if query.rows is None else _line(pair[1]) for pair in others],
    }


def one_tank(db: Database, folder: Path, query: Query) -> dict[str, object]:
    """As in the overview, at the cost of one tank however many there are."""
    name = tank_of(query)
    stored = stored_tanks(db)[name]
    monitor = MonitorStatus(stored.monitor, [], [])
    if stored.shown:
        monitor = MonitorStatus(
            monitor.name, standing_faults(db, monitor.name), [], bottle_forecast(db, monitor.name)
        )
    return {
        "time": datetime.now(UTC),
        "daemon_running": lock.is_held(folder),
        "faults": standing_faults(db, ""),
        "low_bottles": _low_bottles([monitor]),
        "incidents": lasting(db, name),
        "tank": _entry(monitor, read_tank(db, name, stored), chromatographs(db)),
        "revision": revision(db),
    }


def _low_bottles(monitors: Iterable[MonitorStatus]) -> dict[str, str]:
    return {
        each.name: days_left_text(each.bottle.days_left)
        for each in monitors
        if each.bottle and each.bottle.low
    }


def _line(tank: TankStatus) -> dict[str, object]:
    return {
        "name": tank.name,
        "state": tank.state,
        "headline": HEADLINES[tank.action](),
        "reasons": tank.reasons[:1],
    }


def _entry(monitor: MonitorStatus, tank: TankStatus, traced: list[str]) -> dict[str, object]:
    return structs.asdict(tank) | {
        "monitor": monitor.name,
        "has_traces": monitor.name in traced,
        "kind_text": "" if tank.kind == USUAL else str(tank.kind),
        "headline": HEADLINES[tank.action](),
        "age_text": None if tank.age_s is None else age_text(tank.age_s),
        "ppm": tank.ppm,
        "shown": _shown(tank),
        "alarms": [structs.asdict(alarm) | {"brief": _brief(alarm)} for alarm in tank.alarms],
        "faults": monitor.faults + tank.faults,
        "trend_texts": {gas: _trend_texts(gas, trend) for gas, trend in tank.trends.items()},
        "diagnosis_text": diagnosis_text(tank.diagnosis) if tank.latest else None,
    }


def _shown(tank: TankStatus) -> dict[str, object] | None:
    """Where the tank's `ppm` come from, and which are lower bounds."""
    if (reading := tank.shown) is None or reading.quality == "invalid":
        return None
    at_least = reading.lower_bounds
    at_least += [THC] * (THC in tank.ppm and any(gas in HYDROCARBONS for gas in at_least))
    source = "laboratory" if reading == tank.lab else "last good" if tank.last_good else "latest"
    return {"source": source, "time": reading.time, "ppm": tank.ppm, "at_least": at_least}


def _brief(alarm: StoredAlarm) -> Field:
    """Its reason without the diagnosis, which the tank gives once, and without its sample's date."""
    reason: Field = alarm.reason
    while isinstance(reason, Message) and reason.code in (Alarms.EXPLAINED, Alarms.IN_LAB):
        reason = reason.values["alarm"]
    return reason


def _trend_texts(gas: str, trend: Trend) -> dict[str, object]:
    """What is not known is left out."""
    texts = {
        "ppm_day": trend.rate_ppm_day is not None
        and rate_text(trend.rate_ppm_day, trend.rate_uncertainty_ppm_day),
        "ml_day": trend.rate_ml_day is not None
        and gas not in CONDITION
        and rate_text(trend.rate_ml_day, trend.rate_uncertainty_ml_day),
        "to_limit": days_to_limit_text(trend.days_to_limit),
        **{str(period): rate_text(r.ppm_day, r.uncertainty_ppm_day) for period, r in trend.rates.items()},
    }
    return {name: text for name, text in texts.items() if text}
