"""The overview, a tank's diagnosis, and the log."""

from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from msgspec import Struct, structs

from dgamon.core.assessment.verdict import HEADLINES
from dgamon.core.diagnosis.faults import NAMES
from dgamon.core.diagnosis.opinions import TITLES, disagreeing, opinions
from dgamon.core.diagnosis.other_tanks import is_hydrogen_only, suits_model
from dgamon.core.diagnosis.ratios import notes
from dgamon.core.diagnosis.words import diagnosis_text
from dgamon.core.gases import HYDROCARBONS, THC, Ppm
from dgamon.core.kinds import USUAL, TankKind
from dgamon.core.messages import tr
from dgamon.core.times import to_time
from dgamon.device.store.alarm_state import assessed
from dgamon.device.store.alarms import all_alarms
from dgamon.device.store.browsing import runs_across
from dgamon.device.store.database import Database
from dgamon.device.store.events import latest_events
from dgamon.device.store.results import Selection, StoredReading, readings
from dgamon.device.store.tanks import stored_tanks
from dgamon.device.store.work import work_on
from dgamon.device.views.incidents import listed
from dgamon.device.views.query import Query, period_ms, tank_of
from dgamon.device.views.status import (
    MonitorStatus,
    TankStatus,
    read_status,
    read_tank,
    worst_first,
)
from dgamon.drivers.duval_svg import figures_svg

PATH_POINTS = 60
LOG_ROWS = 200
PAGE_READINGS = 500


class Opinion(Struct, frozen=True):
    method: str
    answer: str
    disagrees: bool  # it rules out the model's fault


def other_tanks(db: Database) -> list[tuple[MonitorStatus, TankStatus]]:
    """Those that are stored but not in the settings: retired, or known only from files."""
    return [
        (MonitorStatus(tank.monitor, [], []), read_tank(db, name, tank))
        for name, tank in stored_tanks(db).items()
        if not tank.shown
    ]


def overview(db: Database, folder: Path) -> dict[str, object]:
    status = read_status(db, folder)
    others = sorted(other_tanks(db), key=lambda pair: pair[1].severity, reverse=True)
    return {
        "time": datetime.now(UTC),
        "waiting": status.waiting,
        "faults": status.faults,
        "incidents": status.incidents,
        "tanks": [_entry(*pair) for pair in worst_first(status)],
        "others": [_entry(*pair) for pair in others],
    }


def _shown(tank: TankStatus) -> dict[str, object] | None:
    """Where the tank's `ppm` come from, and which are lower bounds."""
    if (reading := tank.shown) is None or reading.quality == "invalid":
        return None
    at_least = reading.lower_bounds
    at_least += [THC] * (THC in tank.ppm and any(gas in HYDROCARBONS for gas in at_least))
    source = "laboratory" if reading == tank.lab else "last good" if tank.last_good else "latest"
    return {"source": source, "time": reading.time, "ppm": tank.ppm, "at_least": at_least}


def _entry(monitor: MonitorStatus, tank: TankStatus) -> dict[str, object]:
    return structs.asdict(tank) | {
        "monitor": monitor.name,
        "kind_text": "" if tank.kind == USUAL else str(tank.kind),
        "headline": HEADLINES[tank.action](),
        "ppm": tank.ppm,
        "shown": _shown(tank),
        "faults": monitor.faults + tank.faults,
        "diagnosis_text": diagnosis_text(tank.diagnosis) if tank.latest else None,
    }


def duval_path(
    db: Database, tank: str, since_ms: int, until_ms: int
) -> tuple[StoredReading | None, list[Ppm]]:
    """The period's last reading, and a spread of those with gas enough to name a fault; the rest is noise."""
    last = next(readings(db, Selection(tank, to_time(since_ms), to_time(until_ms)), last=1), None)
    runs = [run for run in runs_across(db, tank, since_ms, until_ms, PATH_POINTS) if run.result and run.fault]
    path: list[Ppm] = [run.result.ppm for run in runs if run.result]
    # An empty sample keeps an earlier one from being marked as the latest.
    return last, path if last and last.diagnosis and last.diagnosis.fault else [*path, {}]


def methods_of(reading: StoredReading | None, kind: TankKind) -> list[Opinion]:
    """The rule methods name a fault even in a healthy tank, so they are heard only if the model names one."""
    if not (reading and reading.diagnosis and reading.diagnosis.named and suits_model(kind)):
        return []
    found = opinions(reading.ppm, reading.diagnosis)
    against = disagreeing(reading.diagnosis.named, found)
    return [Opinion(tr(TITLES[key]), answer, key in against) for key, answer in found.items() if answer]


def diagnosis(db: Database, query: Query) -> dict[str, object]:
    since_ms, until_ms = period_ms(db, query)
    last, path = duval_path(db, tank_of(query), since_ms, until_ms)
    profile = assessed(db, tank_of(query)).profile
    figures = [] if last and is_hydrogen_only(last.ppm) else figures_svg(path, profile.kind)
    triangle, pentagon, *_ = *figures, None, None
    return {
        "since": to_time(since_ms),
        "until": to_time(until_ms),
        "reading": last,
        "text": diagnosis_text(last.diagnosis) if last else None,
        "names": NAMES,
        "methods": methods_of(last, profile.kind),
        "notes": notes(last.ppm)
        if last and last.diagnosis and profile.kind.equipment == "transformer"
        else [],
        "path": list(filter(None, path)),
        "triangle_svg": triangle,
        "pentagon_svg": pentagon,
    }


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


def log(db: Database, query: Query) -> dict[str, object]:
    """The newest first."""
    return {
        "incidents": listed(db, query.tank, ended_too=True)[::-1][:LOG_ROWS],
        "alarms": all_alarms(db, query.tank)[::-1][:LOG_ROWS],
        "work": work_on(db, query.tank)[::-1][:LOG_ROWS] if query.tank else [],
        "events": latest_events(db, LOG_ROWS)[::-1],
    }
