"""A tank's diagnosis over a period: the model, the rule methods, and Duval's figures."""

from msgspec import Struct

from dgamon.core.diagnosis.faults import NAMES
from dgamon.core.diagnosis.opinions import TITLES, disagreeing, opinions
from dgamon.core.diagnosis.other_tanks import is_hydrogen_only, suits_model
from dgamon.core.diagnosis.ratios import notes
from dgamon.core.diagnosis.words import diagnosis_text
from dgamon.core.gases import Ppm
from dgamon.core.kinds import TankKind
from dgamon.core.messages import term, tr
from dgamon.core.times import to_time
from dgamon.device.store.alarm_state import assessed
from dgamon.device.store.browsing import runs_across
from dgamon.device.store.database import Database
from dgamon.device.store.results import Selection, StoredReading, latest_origin, readings
from dgamon.device.views.query import Query, period_ms, tank_of
from dgamon.drivers.duval_svg import figures_svg

PATH_POINTS = 60


class Opinion(Struct, frozen=True):
    method: str
    answer: str
    disagrees: bool  # it rules out the model's fault


def duval_path(
    db: Database, tank: str, since_ms: int, until_ms: int
) -> tuple[StoredReading | None, list[Ppm]]:
    """The period's last reading, and a spread of those with gas enough to name a fault; the rest is noise.

    Each point is the gas that its diagnosis judged. A tank that no monitor has read has its laboratory's.
    """
    lab = latest_origin(db, tank) is None
    last = next(readings(db, Selection(tank, to_time(since_ms), to_time(until_ms)), last=1, lab=lab), None)
    path: list[Ppm] = [
        run.diagnosis.added_ppm or run.result.ppm
        for run in runs_across(db, tank, since_ms, until_ms, PATH_POINTS, lab=lab)
        if run.result and run.diagnosis and run.diagnosis.named
    ]
    # An empty sample keeps an earlier one from being marked as the latest.
    return last, path if last and last.diagnosis and last.diagnosis.named else [*path, {}]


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
    kind = assessed(db, tank_of(query)).profile.kind
    figures = [] if last and is_hydrogen_only(last.ppm) else figures_svg(path, kind)
    triangle, pentagon, *_ = *figures, None, None
    return {
        "since": to_time(since_ms),
        "until": to_time(until_ms),
        "reading": last,
        "text": diagnosis_text(last.diagnosis) if last else None,
        "names": {code: term(name, "fault") for code, name in NAMES.items()},
        "methods": methods_of(last, kind),
        "notes": notes(last.ppm) if last and last.diagnosis and kind.equipment == "transformer" else [],
        "path": list(filter(None, path)),
        "triangle_svg": triangle,
        "pentagon_svg": pentagon,
    }
