"""A tank's history, thinned to what can be drawn. Each point keeps its low and high, so no spike is lost."""

import math
from datetime import datetime
from itertools import islice
from operator import sub
from statistics import median_low

from msgspec import Struct

from dgamon.core.gases import THC, in_gas_order
from dgamon.core.thinning import thin
from dgamon.core.times import DAY_MS, to_time
from dgamon.device.store import extremes
from dgamon.device.store.alarm_state import assessed
from dgamon.device.store.alarms import StoredAlarm, all_alarms
from dgamon.device.store.database import Database
from dgamon.device.store.extremes import HEALTH, INVALID, TIME, Spans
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
    spans = (extremes.by_day if daily else extremes.by_reading)(db, tank, since_ms, until_ms)
    # A thinned point has two values, so there are half as many.
    count, step_ms = len(spans.low[TIME]), 2 * (until_ms - since_ms) / query.points
    thinned = daily or count > query.points
    if thinned and 2 * count > query.points:
        spans = _in_steps(spans, since_ms, step_ms)
    low, high = _break_at_silences(spans, max(stored_tanks(db)[tank].stale_after_ms, step_ms))
    time_s = [round((first + last) / 2) / 1000 for first, last in zip(low[TIME], high[TIME], strict=True)]
    hidden = (TIME, INVALID) if THC in assessed(db, tank).profile.limits.gases else (TIME, INVALID, THC)
    found = {
        name: Series(highs, low[name] if thinned else None)
        for name, highs in high.items()
        if name not in hidden and not all(map(math.isnan, highs))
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
        time_s,
        {gas: found[gas] for gas in in_gas_order(found) if gas not in HEALTH},
        {name: found[name] for name in HEALTH if name in found},
        [when_s for when_s, invalid in zip(time_s, high.get(INVALID, ()), strict=False) if invalid > 0],
        [
            LabResult(reading.time, reading.ppm, reading.lower_bounds)
            for reading in lab
            if reading.quality != "invalid"
        ],
        alarms[-MAX_MARKS:],
        [each for each in work if since <= each.time < until][-MAX_MARKS:],
        sum(each.time >= until for each in work),
    )


def _in_steps(spans: Spans, since_ms: int, step_ms: float) -> Spans:
    steps = [max(time_ms - since_ms, 0) // step_ms for time_ms in spans.low[TIME]]
    starts = [i for i, step in enumerate(steps) if not i or step != steps[i - 1]]
    return Spans(
        {name: thin(min, column, starts) for name, column in spans.low.items()},
        {name: thin(max, column, starts) for name, column in spans.high.items()},
    )


def _break_at_silences(spans: Spans, least_ms: float) -> Spans:
    ends_ms = spans.high[TIME]
    pauses_ms = list(map(sub, spans.low[TIME][1:], ends_ms[:-1], strict=True))
    longest_ms = max(least_ms, GAP_INTERVALS * median_low(pauses_ms or [0]))
    middles_ms = {i: ends_ms[i] + pause / 2 for i, pause in enumerate(pauses_ms) if pause > longest_ms}

    def broken(name: str, column: list[float]) -> list[float]:
        values = list(column)
        for i in reversed(middles_ms):
            values.insert(i + 1, middles_ms[i] if name == TIME else math.nan)
        return values

    return Spans(*({name: broken(name, column) for name, column in side.items()} for side in spans))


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
