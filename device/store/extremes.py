"""A tank's readings as columns: one by one for a short period, or as each day's lows and highs."""

import math
from array import array
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import msgspec

from dgamon.core.gases import HEAT, SATURATION, THC, WATER, heating_gas, total_hydrocarbons
from dgamon.core.kinds import kind_of
from dgamon.core.runs import Health
from dgamon.core.thinning import thin
from dgamon.core.times import DAY_MS
from dgamon.core.water import water_of
from dgamon.device.store.alarm_state import stated_kind
from dgamon.device.store.database import Database, last_id, now_ms

LAG_RESULTS = 32  # are left for readers to work out, so that most readings cost no write
TIME, INVALID = "time_ms", "invalid"
HEALTH = ("oil_c", "water_ppm", "water_percent", "load", "carrier_kpa", "oven_c")

_SAMPLES = "tank = ? AND kind = 'sample' AND time_ms >= ? AND time_ms < ?"

type Columns = dict[str, list[float]]


class Spans(NamedTuple):
    """By name, TIME first, a value for each reading or stretch of readings in time order. NaN is a gap."""

    low: Columns
    high: Columns


class _Value(msgspec.Struct, gc=False):
    ppm: float | None


class _Result(msgspec.Struct, gc=False):
    quality: str
    values: dict[str, _Value]


_result, _health = msgspec.json.Decoder(_Result).decode, msgspec.json.Decoder(Health).decode


def has_more_readings(db: Database, tank: str, since_ms: int, until_ms: int, count: int) -> bool:
    query = f"SELECT 1 FROM runs INDEXED BY runs_by_tank WHERE {_SAMPLES} LIMIT 1 OFFSET ?"
    return bool(db.execute(query, (tank, since_ms, until_ms, count)).fetchone())


def first_and_last_ms(db: Database, tank: str) -> tuple[int, int] | None:
    """One reading dated far ahead by a wild clock must not stay the last for ever."""
    ends = (
        "SELECT min(time_ms) FROM runs WHERE {}",
        "SELECT max(time_ms) FROM runs WHERE {} AND time_ms <= :now",
    )
    queries = [end.format(f"tank = :tank AND kind = '{kind}'") for end in ends for kind in ("sample", "lab")]
    queries.append("SELECT time_ms FROM runs JOIN tanks ON id = latest WHERE name = :tank")
    query = "SELECT " + ", ".join(f"({each})" for each in queries)
    known = [ms for ms in db.execute(query, {"tank": tank, "now": now_ms()}).fetchone() if ms is not None]
    return (min(known), max(known)) if known else None


def by_reading(db: Database, tank: str, since_ms: int, until_ms: int) -> Spans:
    rows = db.execute(
        "SELECT time_ms, body, health FROM runs INDEXED BY runs_by_tank"
        f" CROSS JOIN results ON results.id = result WHERE {_SAMPLES} ORDER BY time_ms",
        (tank, since_ms, until_ms),
    )
    fixed, gases, kind = [], [], kind_of(stated_kind(db, tank))
    for time_ms, body, health in rows:
        result, h = _result(body), _health(health)
        invalid = result.quality == "invalid"
        # The carrier and the oven often tell why a run is invalid, so they stay.
        water = water_of(h, kind.fluid)
        oil = (None, None, None) if invalid else (h.oil_c, water.get(WATER), water.get(SATURATION))
        fixed.append((time_ms, invalid, *oil, h.load, h.carrier_kpa, h.oven_c))
        ppm = {} if invalid else {gas: value.ppm for gas, value in result.values.items()}
        if kind.equipment == "tap-changer":
            ppm[HEAT] = heating_gas(ppm)
        gases.append(ppm | {THC: total_hydrocarbons(ppm)})  # a day's highest is not the total of its highs
    names = list({gas: None for ppm in gases for gas in ppm})
    cells = [(*first, *map(ppm.get, names)) for first, ppm in zip(fixed, gases, strict=True)]
    columns: Columns = {
        name: [math.nan if (cell := row[i]) is None else float(cell) for row in cells]
        for i, name in enumerate([TIME, INVALID, *HEALTH, *names])
    }
    return Spans(columns, columns)


def by_day(db: Database, tank: str, since_ms: int, until_ms: int) -> Spans:
    """Whole days, so the first and last may reach outside the period."""
    first, last = since_ms // DAY_MS, (until_ms - 1) // DAY_MS
    query = "SELECT day, names, body FROM extremes WHERE tank = ? AND day BETWEEN ? AND ?"
    days = {row[0]: row for row in db.execute(query, (tank, first, last))}
    for of, day in _changed_days(db):
        if of == tank and first <= day <= last:
            days[day] = _day(db, tank, day)
    blocks = [
        (msgspec.json.decode(text, type=list[str]), array("d", b"".join(row[2] for row in rows)))
        for text, rows in groupby(sorted(days.values()), itemgetter(1))
    ]
    every = dict.fromkeys([TIME, *(name for names, _ in blocks for name in names)])
    return Spans(*({name: _column(blocks, name, side) for name in every} for side in (0, 1)))


def _column(blocks: list[tuple[list[str], array[float]]], name: str, side: int) -> list[float]:
    """Each day of a block has a low for each of its names, and then a high."""
    column: list[float] = []
    for names, values in blocks:
        if name in names:
            column += values[side * len(names) + names.index(name) :: 2 * len(names)]
        else:
            column += [math.nan] * (len(values) // (2 * len(names)))
    return column


def update_extremes(db: Database) -> None:
    """Call inside a transaction that added results. Readers get the same without it, only slower."""
    newest, (taken,) = last_id(db, "results"), db.execute("SELECT result FROM extremes_upto").fetchone()
    if newest - taken > LAG_RESULTS:
        for tank, day in _changed_days(db):
            db.execute("INSERT OR REPLACE INTO extremes VALUES (?, ?, ?, ?)", (tank, *_day(db, tank, day)))
        db.execute("UPDATE extremes_upto SET result = ?", (newest,))


def redo_extremes(db: Database, tank: str) -> None:
    """After readings were taken from the tank, or moved to it."""
    query = "SELECT DISTINCT time_ms FROM runs WHERE tank = ? AND kind = 'sample' AND result"
    days = {time_ms // DAY_MS for (time_ms,) in db.execute(query, (tank,))}
    db.execute("DELETE FROM extremes WHERE tank = ?", (tank,))
    for day in days:
        db.execute("INSERT INTO extremes VALUES (?, ?, ?, ?)", (tank, *_day(db, tank, day)))


def _changed_days(db: Database) -> set[tuple[str, int]]:
    """Results are only ever added, so the newest ones tell of live runs, imports and reprocessing alike."""
    rows = db.execute(
        "SELECT tank, time_ms FROM results CROSS JOIN runs ON runs.id = run"
        " WHERE results.id > (SELECT result FROM extremes_upto) AND kind = 'sample'"
    )
    return {(tank, time_ms // DAY_MS) for tank, time_ms in rows}


def _day(db: Database, tank: str, day: int) -> tuple[int, str, bytes]:
    columns = by_reading(db, tank, day * DAY_MS, (day + 1) * DAY_MS).low
    body = array("d", (thin(pick, column, [0])[0] for pick in (min, max) for column in columns.values()))
    return day, msgspec.json.encode(list(columns)).decode(), body.tobytes()
