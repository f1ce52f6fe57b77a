"""A tank's history, thinned to what can be drawn. Each point keeps its low and high, so no spike is lost."""

from datetime import datetime
from itertools import islice

import numpy as np
from msgspec import Struct

from dgamon.core.gases import THC, in_gas_order
from dgamon.core.runs import Floats
from dgamon.core.times import DAY_MS, to_time
from dgamon.device.store import extremes
from dgamon.device.store.alarm_state import assessed
from dgamon.device.store.alarms import StoredAlarm, all_alarms
from dgamon.device.store.database import Database
from dgamon.device.store.extremes import HEALTH, INVALID, TIME
from dgamon.device.store.results import Selection, readings
from dgamon.device.store.tanks import stored_tanks
from dgamon.device.store.work import Work, work_on
from dgamon.device.views.query import Query, period_ms, tank_of

MAX_READINGS = 2400  # a period with more is read by the day
MAX_MARKS = 500  # of each sort: the latest alarms, laboratory results and work
PAGE_READINGS = 500
GAP_INTERVALS = 4  # a silence of so many usual intervals breaks the line, if it also made the tank stale


class Series(Struct, frozen=True, omit_defaults=True):
    """NaN, which is null in JSON, is a gap."""

    high: list[float]
    low: list[float] | None = None  # only when thinned


class LabResult(Struct, frozen=True):
    time: datetime
    ppm: dict[str, float | None]
    at_least: list[str]  # the gases whose ppm is a lower bound


class Trends(Struct, frozen=True):
    tank: str
    since: datetime
    until: datetime
    thinned: bool
    time_s: list[float]  # since 1970; of a thinned point, midway between its first and last reading
    gases: dict[str, Series]
    health: dict[str, Series]
    invalid_s: list[float]  # the points that hold an invalid reading
    lab: list[LabResult]
    alarms: list[StoredAlarm]
    work: list[Work]
    later_work: int  # entries after the period


def trends(db: Database, query: Query) -> Trends:
    tank, (since_ms, until_ms) = tank_of(query), period_ms(db, query)
    since, until = to_time(since_ms), to_time(until_ms)
    daily = until_ms - since_ms > 2 * DAY_MS and extremes.has_more_readings(
        db, tank, since_ms, until_ms, MAX_READINGS
    )
    names, low, high = (extremes.by_day if daily else extremes.by_reading)(db, tank, since_ms, until_ms)
    # A thinned point has two values, so there are half as many.
    thinned, step_ms = daily or len(low) > query.points, 2 * (until_ms - since_ms) / query.points
    if thinned and 2 * len(low) > query.points:
        starts = np.flatnonzero(np.diff(np.maximum(low[:, 0] - since_ms, 0) // step_ms, prepend=-1))
        low, high = np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)
    low, high = _break_at_silences(low, high, max(stored_tanks(db)[tank].stale_after_ms, step_ms))
    time_s = ((low[:, 0] + high[:, 0]) / 2).round() / 1000
    hidden = (TIME, INVALID) if THC in assessed(db, tank).profile.limits.gases else (TIME, INVALID, THC)
    found = {
        name: Series(high[:, i].tolist(), low[:, i].tolist() if thinned else None)
        for i, name in enumerate(names)
        if name not in hidden and not np.isnan(high[:, i]).all()
    }
    lab = readings(db, Selection(tank, since, until), last=MAX_MARKS, lab=True)
    alarms = [
        alarm
        for alarm in all_alarms(db, tank)
        if alarm.since < until and (alarm.cleared is None or alarm.cleared >= since)
    ]
    work = work_on(db, tank)
    return Trends(
        tank,
        since,
        until,
        thinned,
        time_s.tolist(),
        {gas: found[gas] for gas in in_gas_order(found) if gas not in HEALTH},
        {name: found[name] for name in HEALTH if name in found},
        time_s[high[:, names.index(INVALID)] > 0].tolist() if INVALID in names else [],
        [
            LabResult(reading.time, reading.ppm, reading.lower_bounds)
            for reading in lab
            if reading.quality != "invalid"
        ],
        alarms[-MAX_MARKS:],
        [each for each in work if since <= each.time < until][-MAX_MARKS:],
        sum(each.time >= until for each in work),
    )


def _break_at_silences(low: Floats, high: Floats, least_ms: float) -> tuple[Floats, Floats]:
    pauses_ms = low[1:, 0] - high[:-1, 0]
    if not len(pauses_ms):
        return low, high
    usual_ms = np.sort(pauses_ms)[(len(pauses_ms) - 1) // 2]
    before = np.flatnonzero(pauses_ms > max(least_ms, GAP_INTERVALS * usual_ms))
    blanks = np.full((len(before), low.shape[1]), np.nan)
    blanks[:, 0] = high[before, 0] + pauses_ms[before] / 2
    return np.insert(low, before + 1, blanks, axis=0), np.insert(high, before + 1, blanks, axis=0)


def readings_page(db: Database, query: Query) -> dict[str, object]:
    """Whole readings, the oldest first. `next` is the `since` that gives the rest."""
    since_ms, until_ms = period_ms(db, query)
    found = readings(db, Selection(query.tank, to_time(since_ms), to_time(until_ms)))
    page = list(islice(found, PAGE_READINGS))
    for reading in islice(found, PAGE_READINGS):  # those of one moment stay together
        if reading.time > page[-1].time:
            return {"readings": page, "next": reading.time}
        page.append(reading)
    return {"readings": page, "next": None}
