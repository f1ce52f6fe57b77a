"""A reading, the tank's profile and its memory in; alarms, diagnosis, state and advice out."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct, structs

from dgamon.core.alarms.engine import APART, Step
from dgamon.core.alarms.records import Alarm, AlarmChange, AlarmKey, Trend
from dgamon.core.alarms.sensor import FALLS, SensorState
from dgamon.core.assessment import condition, findings
from dgamon.core.assessment.diagnosing import diagnose_lab, diagnose_monitor
from dgamon.core.assessment.load import LoadLog
from dgamon.core.assessment.memory import Memory
from dgamon.core.assessment.verdict import TankProfile, Verdict, rank
from dgamon.core.diagnosis.words import finding
from dgamon.core.gases import CONDITION
from dgamon.core.messages import Message
from dgamon.core.messages.alarms import Alarms, Sensor
from dgamon.core.messages.assessment import Reasons
from dgamon.core.readings import Reading
from dgamon.core.results import Diagnosis
from dgamon.core.water import water_of

if TYPE_CHECKING:
    from dgamon.core.diagnosis.model import FaultModel

MAX_SISTERS = 16  # more tanks than this in one file are a fleet's, and not one monitor's
TOGETHER = timedelta(days=3)  # tanks whose gases fall within this time fell together


class OilWork(NamedTuple):
    """The oil was degassed or changed."""

    time: datetime


class HandClear(NamedTuple):
    """A person ended an alarm."""

    time: datetime
    alarm: AlarmKey


class Assessment(Struct, frozen=True):
    changes: list[AlarmChange]
    diagnosis: Diagnosis | None  # of this reading
    verdict: Verdict
    notice: Message | None = None  # a gap, or baselines that restarted


class Assessor:
    """One tank's. Live readings, imports, replays and reprocessing all come through `assess`."""

    def __init__(
        self,
        profile: TankProfile,
        model: FaultModel,
        memory: Memory | None = None,
        acts: Iterable[OilWork | HandClear] = (),
    ) -> None:
        """Each of the `acts` is carried out when the readings reach its time."""
        self.profile, self.memory, self._model = profile, memory or Memory(), model
        self._acts = sorted(acts, key=lambda act: act.time, reverse=True)
        self.sisters: Mapping[str, Memory] = {}  # the other tanks of its monitor

    def assess(self, reading: Reading) -> Assessment:
        if self._acts:
            self.carry_out_acts(reading.time)
        return self._assess_lab(reading) if reading.lab else self._assess_monitor(reading)

    def alarms_of(self, reading: Reading) -> list[AlarmChange]:
        """In place of `assess`, for a replay that needs no diagnosis and no advice."""
        self.carry_out_acts(reading.time)
        if reading.lab:
            return self._assess_lab(reading).changes
        return self._step(reading).changes + self._set_beside_lab(reading)

    def _assess_lab(self, reading: Reading) -> Assessment:
        if reading.quality == "invalid":
            return Assessment([], None, self.verdict)
        memory, water = self.memory, water_of(reading.health, self.profile.kind.fluid)
        changes = memory.lab.step(reading, self.profile.limits, self.profile.rules.pacings, water)
        memory.lab_diagnosis = diagnose_lab(reading, memory.lab, self.profile, self._model)
        if memory.monitor.time and not memory.monitor.dead_readings:
            self._check_monitor(memory.monitor.time)
        return Assessment(_explained(changes, memory.lab_diagnosis), memory.lab_diagnosis, self.verdict)

    def _assess_monitor(self, reading: Reading) -> Assessment:
        memory, monitor = self.memory, self.memory.monitor
        is_new, step = reading.time != monitor.cadence.time, self._step(reading)
        instrument, diagnosis, changes, notice = monitor.instrument, None, step.changes, step.notice
        is_sound = instrument.state is SensorState.SOUND
        # Most readings of most tanks: there is nothing to name and nothing to advise.
        is_quiet = is_new and is_sound and monitor.is_quiet
        if reading.quality != "invalid":
            diagnosis = diagnose_monitor(reading, monitor, self.profile, self._model, is_quiet=is_quiet)
        is_news = (is_quiet and not memory.advice) or self._advise(may_ease=is_sound)
        if instrument.trust.names_fault:
            memory.diagnosis, memory.believed = diagnosis if is_news else memory.diagnosis, reading.time
            if reading.health.load is not None:
                day = monitor.day + monitor.cadence.days_until(reading.time)
                memory.load.take(day, reading.health.load, monitor.last_ppm)
        if changes:
            changes = _explained(changes, memory.diagnosis if monitor.dead_readings else diagnosis)
        if memory.lab.samples or memory.lab.alarms:
            changes += self._set_beside_lab(reading)
        elif is_quiet and self.profile.rules.judged:
            return Assessment(changes, diagnosis, Verdict("normal", believed=memory.believed), notice)
        return Assessment(changes, diagnosis, self.verdict, notice)

    def _step(self, reading: Reading) -> Step:
        monitor, profile = self.memory.monitor, self.profile
        sisters_fell = bool(monitor.instrument.fall.readings and self._fallen_sisters())
        water = water_of(reading.health, profile.kind.fluid)
        return monitor.step(reading, profile.limits, profile.rules.pacings, water, sisters_fell)

    def _set_beside_lab(self, reading: Reading) -> list[AlarmChange]:
        lab, monitor = self.memory.lab, self.memory.monitor
        if lab.samples and not monitor.dead_readings:
            self._check_monitor(reading.time)
        if not (lab.alarms and monitor.instrument.state is SensorState.SOUND):
            return []
        present = monitor.last_ppm | {gas: x for gas, x in monitor.values.items() if gas in APART}
        return list(lab.give_way(reading.time, present, self.profile.limits))

    def carry_out_acts(self, until: datetime) -> None:
        while self._acts and self._acts[-1].time <= until:
            self.carry_out(self._acts.pop())

    def carry_out(self, act: OilWork | HandClear) -> None:
        if isinstance(act, OilWork):
            self.memory.monitor.restart()
            self.memory.lab.restart()
            self.memory.load = LoadLog()
        else:
            gas, rule, lab = act.alarm
            (self.memory.lab if lab else self.memory.monitor).forget(gas, rule)
            self.memory.monitor.suspect_levels(self.profile.limits)
            self._advise(may_ease=True)

    def change_profile(self, new: TankProfile) -> list[AlarmChange]:
        """A monitor's next reading is judged anew. A laboratory's may be a year away, so its last one is."""
        self.memory.monitor.limits_changed(self.profile.limits, new.limits)
        self.memory.monitor.suspect_levels(new.limits)
        self.profile = new
        changes = self.memory.lab.judge(new.limits, new.rules.pacings)
        return _explained(changes, self.memory.lab_diagnosis)

    def give_up_waiting(self) -> list[AlarmChange]:
        """The monitor has fallen silent, so no reading will confirm the last one."""
        return _explained(self.memory.monitor.raise_unconfirmed(self.profile.limits), self.memory.diagnosis)

    def adopt(self, alarms: Iterable[Alarm]) -> None:
        """Let alarms stand that the readings did not raise here. They clear like any other."""
        for alarm in alarms:
            if not alarm.lab:
                self.memory.monitor.adopt(alarm, self.profile.rules.pacings)
            elif alarm.key not in [each.key for each in self.memory.lab.alarms]:
                self.memory.lab.alarms.append(alarm)
        self._advise(may_ease=False)

    def advise_again(self) -> None:
        """After a sound reading, if the sisters have changed since."""
        self._advise(may_ease=True)

    @property
    def time(self) -> datetime | None:
        """Of the last reading or sample."""
        return max(filter(None, [self.memory.monitor.time, *dict(self.memory.lab.samples)]), default=None)

    @property
    def alarms(self) -> list[Alarm]:
        return self.memory.lab.alarms + self.memory.monitor.alarms

    @property
    def trends(self) -> dict[str, Trend]:
        return self.memory.monitor.trends(self.profile.limits)

    @property
    def instrument_fault(self) -> Message | None:
        """As the last reading shows it."""
        if not (instrument := self.memory.monitor.instrument).doubt:
            return None
        if instrument.state in FALLS and (sisters := self._fallen_sisters()):
            return Sensor.WITH_SISTERS(fault=instrument.doubt, tanks=sisters)
        return instrument.doubt if instrument.trust.is_fault else None

    @property
    def verdict(self) -> Verdict:
        return findings.verdict_of(self.memory, self.profile, self.instrument_fault)

    @property
    def noted_verdict(self) -> Verdict:
        """With its notes, which are too slow to make at each reading of a replay."""
        return structs.replace(self.verdict, notes=tuple(condition.notes(self.memory, self.profile)))

    def _advise(self, *, may_ease: bool) -> bool:
        """Readings that are in doubt may make the advice more pressing, and never less. False if it stays."""
        advice = findings.monitor_advice(self.memory, self.profile, self.sisters)
        if not (believed := self.memory.monitor.instrument.trust.names_fault):
            advice = [each for each in advice if each.reason.code is not Reasons.FALLEN_BACK]
        if is_news := may_ease or rank(advice) + believed > rank(self.memory.advice):
            self.memory.advice = advice
        return is_news

    def _fallen_sisters(self) -> list[str]:
        if not (own := self.memory.monitor.fell):
            return []
        falls = {tank: sister.monitor.fell for tank, sister in self.sisters.items()}
        return [tank for tank, fell in falls.items() if fell and abs(fell - own) <= TOGETHER]

    def _check_monitor(self, time: datetime) -> None:
        monitor = self.memory.monitor
        if self.memory.lab.check_monitor(time, monitor.last_ppm) and monitor.instrument.fall.taken_for:
            monitor.accept_fall()  # the gas really is that low


def _explained(changes: list[AlarmChange], diagnosis: Diagnosis | None) -> list[AlarmChange]:
    if not (changes and diagnosis):
        return changes
    return [
        AlarmChange(
            kind,
            structs.replace(alarm, reason=Alarms.EXPLAINED(alarm=alarm.reason, finding=finding(diagnosis))),
        )
        if alarm.gas not in CONDITION
        else AlarmChange(kind, alarm)
        for kind, alarm in changes
    ]
