"""What the assessment would have said of a file, or of a stored tank under other limits."""

from collections.abc import Callable, Iterable
from datetime import datetime
from operator import itemgetter
from pathlib import Path

from msgspec import Struct, structs

from dgamon.core.alarms.gas import GasState
from dgamon.core.alarms.limits import TankLimits
from dgamon.core.alarms.records import WORSENING, Alarm, AlarmChange, Trend
from dgamon.core.assessment.assessor import MAX_SISTERS, Assessor
from dgamon.core.assessment.verdict import Action, TankProfile, TankState
from dgamon.core.diagnosis.model import default_model
from dgamon.core.gases import SATURATION
from dgamon.core.incidents.explaining import shipped_model
from dgamon.core.incidents.summary import IncidentSummary
from dgamon.core.incidents.watching import ReplayedIncidents
from dgamon.core.kinds import Stated
from dgamon.core.messages import Message
from dgamon.core.messages.alarms import Alarms
from dgamon.core.readings import Reading
from dgamon.core.times import END, to_ms
from dgamon.device.host.progress import Progress, no_progress
from dgamon.device.store.database import Database, reading
from dgamon.device.store.replay_points import BEGINNING_MS, count_between
from dgamon.device.store.results import history
from dgamon.device.views.history import fresh_assessor
from dgamon.device.views.resuming import ResumedReplay
from dgamon.drivers.files.hints import NO_HINTS, DateOrder, TableHints
from dgamon.drivers.files.records import stated_kinds
from dgamon.drivers.files.tables import read_history

PROGRESS_READINGS = 1000


class Raised(Alarm, frozen=True, kw_only=True):
    tank: str


class Remark(Struct, frozen=True):
    tank: str
    time: datetime
    text: Message


class VerdictChange(Struct, frozen=True):
    tank: str
    time: datetime
    state: TankState
    action: Action
    fault: str | None
    reasons: list[Message]


class FileReplay(Struct):
    file: str
    readings: int
    raised: list[Raised] = []  # new and escalated, in time order
    assessments: list[VerdictChange] = []
    incidents: list[IncidentSummary] = []
    unconfirmed: list[Remark] = []  # a last reading that no later one could confirm
    notes: list[Remark] = []  # instrument faults as they begin, gaps and restarts
    trends: dict[str, dict[str, Trend]] = {}  # by tank and gas, at the end


def _raised(tank: str, changes: Iterable[AlarmChange]) -> list[Raised]:
    return [Raised(**structs.asdict(alarm), tank=tank) for kind, alarm in changes if kind in WORSENING]


def _unconfirmed(gas: str, state: GasState) -> Message:
    return (Alarms.UNCONFIRMED_AT_LEAST if state.at_least else Alarms.UNCONFIRMED)(gas=gas, ppm=state.ppm)


def replay_file(
    file: str,
    profile_of: Callable[[Stated], TankProfile],
    dates: DateOrder | None,
    timezone: str | None,
    *,
    hints: TableHints = NO_HINTS,
    lab: bool = False,
    progress: Progress = no_progress,
) -> FileReplay:
    """A file's tanks share one monitor, unless the rows are a laboratory's.

    `profile_of` takes what the file says that a tank is.
    """
    rows = read_history(Path(file), dates, timezone, hints=hints)
    done, said, faults = FileReplay(file, len(rows)), dict[str, object](), dict[str, Message | None]()
    assessors = {
        tank: Assessor(profile_of(stated), default_model()) for tank, stated in stated_kinds(rows).items()
    }
    for tank, assessor in assessors.items() if not lab and len(assessors) <= MAX_SISTERS else ():
        assessor.sisters = {name: other.memory for name, other in assessors.items() if name != tank}
    timed = sorted([(row.time, row) for row in rows if row.time], key=itemgetter(0))
    incidents, unnamed = ReplayedIncidents(), Path(file).stem
    for number, (time, row) in enumerate(timed):
        if number % PROGRESS_READINGS == 0:
            progress(number, len(timed))
        tank, each = (
            row.tank,
            Reading(time, row.ppm, row.quality, row.flags or {}, lab or bool(row.lab), row.health),
        )
        found = (assessor := assessors[tank]).assess(each)
        verdict = found.verdict
        if incidents.take(tank or unnamed, each, row.reasons, assessor, found):
            done.raised += _raised(tank, found.changes)
            fault = assessor.instrument_fault
            texts = found.notice, not faults.get(tank) and fault
            done.notes += [Remark(tank, time, text) for text in texts if text]
            faults[tank] = fault
        if said.get(tank) != (now := (verdict.state, verdict.action, verdict.fault)):
            said[tank] = now
            done.assessments.append(VerdictChange(tank, time, *now, verdict.reasons))
    done.incidents = incidents.summaries(shipped_model())
    for tank, assessor in assessors.items():
        done.trends[tank], monitor = assessor.trends, assessor.memory.monitor
        done.unconfirmed += [
            Remark(tank, assessor.time, _unconfirmed(gas, monitor.gases[gas]))
            for gas in monitor.suspicious
            if assessor.time and gas != SATURATION
        ]
    return done


class Preview(Struct, frozen=True):
    readings: int
    raised_at_present: int
    raised: list[Raised]


def preview_limits(db: Database, tank: str, limits: TankLimits, progress: Progress = no_progress) -> Preview:
    """The level alarms that the stored readings would have raised."""
    with reading(db):
        present, raised, count = ResumedReplay(db, tank), [], 0
        for _ in present.play_on(progress):
            pass
        assessor = fresh_assessor(db, tank, present.assessor.profile.with_limits(limits))
        assessor.sisters, total = present.assessor.sisters, count_between(db, tank, BEGINNING_MS, to_ms(END))
        for count, (_, each) in enumerate(history(db, tank), 1):
            if changes := assessor.alarms_of(each):
                raised += _raised(tank, (change for change in changes if change.alarm.rule == "level"))
            if count % PROGRESS_READINGS == 0:
                progress(count, total)
    return Preview(count, present.level_alarms, raised)
