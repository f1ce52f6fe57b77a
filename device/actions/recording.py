"""From ppm onwards: the assessment and the store. Traces, registers and files all come through here."""

from contextlib import ExitStack
from datetime import datetime
from functools import cache, partial
from typing import Self

from msgspec import structs

from dgamon.core.alarms.records import WORSENING
from dgamon.core.assessment.assessor import Assessment, Assessor
from dgamon.core.assessment.memory import Memory
from dgamon.core.diagnosis.answer import diagnose
from dgamon.core.incidents.watching import NewsFilter, depth_of_fall
from dgamon.core.messages import Plain
from dgamon.core.messages.alarms import Alarms
from dgamon.core.messages.faults import Faults
from dgamon.core.messages.json import encode
from dgamon.core.readings import Reading, reading_of
from dgamon.core.results import Result
from dgamon.core.runs import Health
from dgamon.core.times import HOUR_MS, to_ms, to_time
from dgamon.device.actions.assessing import assessing, is_old, store_changes
from dgamon.device.actions.following import follow_tank
from dgamon.device.store import alarm_state, requests, results
from dgamon.device.store.alarms import IMPORTED
from dgamon.device.store.database import Database
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.extremes import update_extremes
from dgamon.device.store.results import Origin
from dgamon.device.store.scales import calibration_scales
from dgamon.device.store.tanks import stored_tanks
from dgamon.device.store.work import oil_work_on
from dgamon.device.views.fault_model import model_in_use

SUSPICION_CYCLE_MS, ALARM_CYCLE_MS = 6 * HOUR_MS, 72 * HOUR_MS  # on the fast cycle


class Recorder(ExitStack):
    """Make one inside each transaction; it may take any number of readings.

    A reading that is not the tank's newest leaves the tank outdated, until `reassess_outdated`.
    """

    def __init__(self, db: Database) -> None:
        super().__init__()
        self._db, self._assessors = db, dict[str, Assessor]()
        self._memories: dict[str, Memory] = {}
        self._version, self._model = model_in_use(db)
        self._news = NewsFilter()
        # An import would ask the store for these at each reading.
        self._latest, self._gases, self._oil_work = (
            dict[str, Origin](),
            set[str](),
            cache(partial(oil_work_on, db)),
        )

    def __enter__(self) -> Self:
        self.push(lambda error, *_: None if error else update_extremes(self._db))
        return self

    def add_reading(
        self,
        monitor: str,
        tank: str,
        time: datetime,
        result: Result,
        health: Health = Health(),  # noqa: B008
        *,
        lab: bool = False,
    ) -> int | None:
        """Store ppm that come with no trace. The monitor and the tank must be in the store.

        Returns the run's id, or None if the tank already has one at this time.
        """
        # Assessed at the time that the store keeps, or it would not be known again as the same reading.
        origin = Origin(monitor, tank, "lab" if lab else "sample", to_time(to_ms(time)))
        if run := results.add_untraced(self._db, origin, health):
            self._record(run, origin, result, health, again=False)
        return run

    def add_result(self, run: int, result: Result, *, again: bool = False) -> int:
        """Make this the run's current result, and return its id. `again` adds none that changes nothing."""
        db = self._db
        if again and (old := results.current_result(db, run)) and _is_same(old[1], result):
            return old[0]
        return self._record(run, results.origin_of(db, run), result, results.health_of(db, run), again=again)

    def _record(self, run: int, origin: Origin, result: Result, health: Health, *, again: bool) -> int:
        db, diagnosis, is_tanks = self._db, None, origin.kind in ("sample", "lab")
        in_turn = is_tanks and not again and self._is_in_turn(origin)
        calibration = result.versions.get("calibration") if in_turn else None
        scales = calibration_scales(db).get(calibration, {}) if calibration else {}
        reading = reading_of(origin.time, result, health, scales, lab=origin.kind == "lab")
        if found := self._assess(origin, reading) if in_turn else None:
            diagnosis = found.diagnosis
        elif is_tanks and result.quality != "invalid":
            (diagnosis,) = diagnose([result.ppm], self._model)
        if origin.kind == "sample" and not again and self._is_newest(origin):
            results.set_latest(db, origin.tank, run)
            self._latest[origin.tank] = origin
        if diagnosis:
            result = structs.replace(result, versions={**result.versions, "diagnosis": self._version})
        added = results.add_result(db, run, result, diagnosis)
        if not self._gases.issuperset(result.values):
            results.add_gases(db, list(result.values))
            self._gases.update(result.values)
        if is_tanks and not in_turn:
            alarm_state.mark_outdated(db, origin.tank, added)
        if found and self._news.is_news(
            origin.tank, reading, result.reasons, self._assessor(origin.tank), found
        ):
            fall = depth_of_fall(self._assessor(origin.tank), reading)
            follow_tank(db, origin.tank, origin.time, found.verdict, fall)
        return added

    def _is_newest(self, origin: Origin) -> bool:
        """A monitor's runs count by arrival, or one with a wild clock would stay the latest for ever."""
        if origin.monitor != IMPORTED:
            return True
        latest = self._latest.get(origin.tank) or results.latest_origin(self._db, origin.tank)
        return latest is None or origin.time > latest.time

    def _is_in_turn(self, origin: Origin) -> bool:
        """Nothing that the assessment has taken in already came after it."""
        if origin.monitor != IMPORTED:
            return True
        last = self._assessor(origin.tank).time
        return all(origin.time >= time for time in filter(None, [last, *self._oil_work(origin.tank)]))

    def _assessor(self, tank: str) -> Assessor:
        if tank not in self._assessors:
            self._assessors[tank] = self.enter_context(assessing(self._db, tank, self._memories))
            for name, each in self._assessors.items():  # a new tank had no memory for its sisters to see
                if name in self._assessors[tank].sisters:
                    each.sisters = {**each.sisters, tank: self._memories[tank]}
        return self._assessors[tank]

    def _assess(self, origin: Origin, reading: Reading) -> Assessment:
        db, (monitor, tank, kind, time), assessor = self._db, origin, self._assessor(origin.tank)
        fault = assessor.instrument_fault
        found = assessor.assess(reading)
        quiet = is_old(time) if kind == "lab" else monitor == IMPORTED
        store_changes(db, tank, time, found.changes, imported=quiet)
        # A monitor's invalid reading has raised a fault of its own, with the cause.
        if (fault or assessor.instrument_fault) if monitor == IMPORTED else reading.quality != "invalid":
            set_fault(db, stored_tanks(db)[tank].monitor, "reading", assessor.instrument_fault, tank, time)
        if found.notice:
            add_event(db, monitor, "reading", Faults.OF_TANK(tank=tank, news=found.notice), time)
        if monitor == IMPORTED:
            return found
        if suspicious := assessor.memory.monitor.suspicious:
            add_event(db, monitor, "suspicion", Alarms.SUSPICION(tank=tank, gases=suspicious), time)
            requests.add_request(db, tank, automatic=True)
            requests.extend_fast_cycle(db, tank, SUSPICION_CYCLE_MS, ALARM_CYCLE_MS)
        if any(kind in WORSENING for kind, _ in found.changes):
            requests.extend_fast_cycle(db, tank, ALARM_CYCLE_MS, ALARM_CYCLE_MS)
        return found


def _is_same(old: Result, new: Result) -> bool:
    """An earlier release stored reasons as sentences, which cannot be compared."""
    reworded = len(old.reasons) == len(new.reasons) and all(each.code is Plain.TEXT for each in old.reasons)
    reasons, versions = old.reasons if reworded else new.reasons, {**old.versions, **new.versions}
    return encode(old) == encode(structs.replace(new, reasons=reasons, versions=versions))
