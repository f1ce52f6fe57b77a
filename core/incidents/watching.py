"""What each assessed reading means for incidents, in the store and in a replay alike."""

from collections.abc import Sequence
from itertools import count

from dgamon.core.assessment.assessor import Assessment, Assessor
from dgamon.core.bursts.model import BurstModel
from dgamon.core.incidents import signs
from dgamon.core.incidents.explaining import explain_incident
from dgamon.core.incidents.grouping import Grouping, Look
from dgamon.core.incidents.records import Incident, Sign
from dgamon.core.incidents.summary import IncidentSummary, summary_of
from dgamon.core.instrument_faults import InstrumentFault
from dgamon.core.messages import Message
from dgamon.core.readings import Reading
from dgamon.core.results import Quality


def depth_of_fall(assessor: Assessor, reading: Reading) -> list[Sign]:
    """At the first reading of a fall."""
    monitor = assessor.memory.monitor
    fall = monitor.instrument.fall
    if reading.lab or monitor.dead_readings or not fall.readings or fall.day != monitor.day:
        return []
    return list(signs.fall_signs(reading.ppm, {gas: then.top_ppm for gas, then in fall.former.items()}))


class NewsFilter:
    """Most of a history's readings change nothing, and grouping each would slow its import."""

    def __init__(self) -> None:
        self._seen: dict[str, object] = {}
        self.qualities: dict[str, tuple[Quality, Quality]] = {}  # of each tank's last two readings

    def is_news(
        self, tank: str, reading: Reading, reasons: Sequence[Message], assessor: Assessor, found: Assessment
    ) -> bool:
        qualities, old = self.qualities.get(tank), self._seen.get(tank)
        if not reading.lab:
            self.qualities[tank] = qualities = qualities[1] if qualities else "good", reading.quality
        family = found.verdict.diagnosis and signs.family_in(found.verdict)
        falling = assessor.memory.monitor.instrument.fall.day
        self._seen[tank] = new = qualities, reasons, assessor.instrument_fault, family, falling
        return bool(old != new or found.changes or found.notice)


class ReplayedIncidents:
    """Those of readings that are not stored."""

    def __init__(self) -> None:
        self._ids, self._filter = count(1), NewsFilter()
        self._monitors: dict[frozenset[str], list[Incident]] = {}
        self._doubts: dict[str, list[Sign]] = {}

    def take(
        self, tank: str, reading: Reading, reasons: Sequence[Message], assessor: Assessor, found: Assessment
    ) -> bool:
        """False if the reading changed no alarm and no fault, and gave no notice."""
        if not self._filter.is_news(tank, reading, reasons, assessor, found):
            return False
        time, fault = reading.time, assessor.instrument_fault
        if not reading.lab:
            self._doubts[tank] = list(
                signs.doubt_signs(reading.quality, reasons, self._filter.qualities[tank][0])
            )
        standing = [
            *signs.gas_signs(assessor.alarms, found.verdict),
            *signs.fault_signs([InstrumentFault(time, "", "reading", fault)] if fault else []),
            *self._doubts.get(tank, ()),
        ]
        passing = depth_of_fall(assessor, reading) + (
            [signs.notice_sign(found.notice, time)] if found.notice else []
        )
        incidents = self._monitors.setdefault(frozenset([tank, *assessor.sisters]), [])
        Grouping(incidents, self._ids.__next__).take(Look(tank, assessor.sisters, time, standing, passing))
        return True

    def summaries(self, model: BurstModel) -> list[IncidentSummary]:
        incidents = sorted(
            (each for some in self._monitors.values() for each in some), key=lambda each: each.id
        )
        for each in incidents:
            each.explanation = explain_incident(each, model)
        return list(map(summary_of, incidents))
