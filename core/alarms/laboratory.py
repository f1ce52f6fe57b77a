"""A tank's laboratory samples. Each stands alone: no second one is coming, and no monitor's fault applies."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from msgspec import Struct

from dgamon.core.alarms.cadence import DAY
from dgamon.core.alarms.limits import NO_LIMIT, TankLimits
from dgamon.core.alarms.paces import Pacing, Pacings
from dgamon.core.alarms.reasons import over_limit, risen
from dgamon.core.alarms.records import LEVELS, Alarm, AlarmChange, AlarmLevel, Rule
from dgamon.core.gases import CONDITION, HEAT, KEY_GASES, THC, heating_gas, total_hydrocarbons
from dgamon.core.lab import REACH, reads_low
from dgamon.core.messages import Message
from dgamon.core.messages.alarms import Alarms
from dgamon.core.readings import Reading, missing_gases

RISE_SHARE = 0.3  # two results of one oil may differ by this much
ALARM_RISES = 3
RISE_STANDS = timedelta(days=90)  # a sample that repeats the last one must not end its rise
DISPUTE_STANDS = timedelta(days=90)
OUTLIVED = timedelta(days=365)  # after this, a sound monitor's word is worth more
KEPT_SAMPLES = 12

type Sample = tuple[datetime, dict[str, float]]


class LabState(Struct, omit_defaults=True):
    samples: list[Sample] = []  # of the present oil, the oldest first
    alarms: list[Alarm] = []
    suspect: bool = False  # the last one is
    lower_bounds: list[str] = []  # its gases that are over the measuring range
    unchecked: bool = False  # the last sample has not been set beside the monitor yet
    disputed: list[str] = []  # gases of which the monitor shows clearly less

    @property
    def missing(self) -> list[str]:
        return missing_gases(self.samples[-1][1], KEY_GASES) if self.samples else list(KEY_GASES)

    def step(
        self, reading: Reading, limits: TankLimits, pacings: Pacings, water: Mapping[str, float]
    ) -> list[AlarmChange]:
        ppm = {gas: value for gas in pacings if (value := reading.ppm.get(gas)) is not None and value >= 0}
        ppm |= water
        if ppm.get("O2") == 0:  # no oil is free of it, so it was not measured
            del ppm["O2"]
        if HEAT in pacings and (heat_ppm := heating_gas(ppm)) is not None:
            ppm[HEAT] = heat_ppm
        if THC in limits.gases and (total := total_hydrocarbons(ppm)) is not None:
            ppm[THC] = total
        self.samples, self.unchecked = [*self.samples[1 - KEPT_SAMPLES :], (reading.time, ppm)], True
        self.suspect, self.lower_bounds = reading.quality != "good", reading.lower_bounds
        return self.judge(limits, pacings)

    def judge(self, limits: TankLimits, pacings: Pacings) -> list[AlarmChange]:
        changes: list[AlarmChange] = []
        for time, ppm in self.samples[-1:]:
            for gas, value in ppm.items():
                limit = limits.gases.get(gas, NO_LIMIT)
                level, at_least = limit.level_of(value), gas in self.lower_bounds
                clearing = not (self.suspect or at_least)
                found = (
                    (level, time, over_limit(gas, value, limit, level, time, at_least=at_least))
                    if level
                    else None
                )
                changes += self._set(gas, "level", found, clearing)
                changes += self._set(gas, "rise", self._rise(gas, value, pacings.get(gas)), clearing)
        return changes

    def origin(self, gas: str) -> tuple[datetime, float] | None:
        """The sample that a rise is measured from: the lowest of the recent ones and the one before them."""
        earlier = [(time, ppm[gas]) for time, ppm in self.samples[:-1] if gas in ppm]
        old = sum(self.samples[-1][0] - time > RISE_STANDS for time, _ in earlier)
        return min(earlier[max(old - 1, 0) :], key=lambda each: each[1], default=None)

    def added_ppm(self) -> dict[str, float] | None:
        rises = [
            alarm.since for alarm in self.alarms if alarm.rule == "rise" and alarm.gas in (*KEY_GASES, HEAT)
        ]
        if not (rises and (origin := dict(self.samples).get(min(rises)))):
            return None
        pairs = (
            (gas, ppm, origin[gas])
            for gas, ppm in self.samples[-1][1].items()
            if gas in origin and gas not in (*CONDITION, HEAT)
        )
        return {gas: round(ppm - then, 3) * (ppm > then * (1 + RISE_SHARE)) for gas, ppm, then in pairs}

    def restart(self) -> None:
        """The oil was degassed or changed."""
        self.samples, self.unchecked, self.disputed = [], False, []

    def check_monitor(self, time: datetime, ppm: Mapping[str, float]) -> bool:
        """Set the last sample beside a monitor's reading. True if it has just borne the monitor out."""
        sampled, lab_ppm = self.samples[-1]
        first, self.unchecked = (
            self.unchecked and abs(time - sampled) <= REACH,
            self.unchecked and time < sampled - REACH,
        )
        gases = KEY_GASES if first else self.disputed if time - sampled < DISPUTE_STANDS else ()
        self.disputed = [g for g in gases if g in lab_ppm and g in ppm and reads_low(g, lab_ppm[g], ppm[g])]
        return first and not self.disputed and any(gas in lab_ppm and gas in ppm for gas in KEY_GASES)

    def give_way(self, time: datetime, ppm: Mapping[str, float], limits: TankLimits) -> Iterator[AlarmChange]:
        """To a sound monitor, once the sample is of other oil or long ago."""
        if not self.samples or time - self.samples[-1][0] > OUTLIVED:
            for alarm in list(self.alarms):
                if alarm.gas in ppm and not limits.gases.get(alarm.gas, NO_LIMIT).level_of(ppm[alarm.gas]):
                    yield from self._set(alarm.gas, alarm.rule, None, clearing=True)

    def forget(self, gas: str, rule: Rule) -> None:
        self.alarms = [alarm for alarm in self.alarms if (alarm.gas, alarm.rule) != (gas, rule)]
        self.disputed = [each for each in self.disputed if each != gas]

    def _rise(
        self, gas: str, ppm: float, pacing: Pacing | None
    ) -> tuple[AlarmLevel, datetime, Message] | None:
        if not (pacing and pacing.alarms and (origin := self.origin(gas))):
            return None
        since, then_ppm = origin
        healthy_ppm = pacing.paces[-1].climb_ppm_day * (self.samples[-1][0] - since) / DAY
        if pacing.own_times:
            highest_ppm = max(each.get(gas, 0.0) for time, each in self.samples if time <= since)
            healthy_ppm = pacing.own_times * highest_ppm - then_ppm
        rises = (ppm - then_ppm) / max(pacing.sample_ppm, RISE_SHARE * then_ppm, healthy_ppm)
        level: AlarmLevel = "alarm" if rises > ALARM_RISES else "caution"
        reason = risen(gas, ppm, then_ppm, since, at_least=gas in self.lower_bounds)
        return (level, since, reason) if rises > 1 else None

    def _set(
        self, gas: str, rule: Rule, found: tuple[AlarmLevel, datetime, Message] | None, clearing: bool
    ) -> list[AlarmChange]:
        old = next((alarm for alarm in self.alarms if (alarm.gas, alarm.rule) == (gas, rule)), None)
        others = [alarm for alarm in self.alarms if alarm is not old]
        if found is None:
            self.alarms = others if clearing else self.alarms
            return [AlarmChange("cleared", old)] if old and clearing else []
        (level, since, reason), time = found, self.samples[-1][0]
        new = Alarm(gas, rule, level, since, time, Alarms.IN_LAB(alarm=reason, time=time), lab=True)
        step = LEVELS.index(level) - LEVELS.index(old.level) if old else 1
        is_further = old and rule == "rise" and old.time <= since  # it has risen again since it was told
        if not (step > 0 or is_further or (step < 0 and clearing)):
            return []
        self.alarms = [*others, new]
        return [AlarmChange("raised" if old is None else "eased" if step < 0 else "escalated", new)]
