"""One monitor's readings of a tank in, changes to its alarms out."""

import math
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property

from msgspec import Struct, field, structs

from dgamon.core.alarms import soundness
from dgamon.core.alarms.baseline import ACETYLENE, Baseline
from dgamon.core.alarms.cadence import GAP_DAYS, Cadence
from dgamon.core.alarms.gas import GasState
from dgamon.core.alarms.limits import NO_LIMIT, Limit, TankLimits
from dgamon.core.alarms.paces import MAIN_TANK, Pacings
from dgamon.core.alarms.records import Alarm, AlarmChange, Rule, Trend
from dgamon.core.alarms.sensor import FALLS, TRUST, Fall, SensorHistory, SensorState, Signs
from dgamon.core.alarms.trend import trend_of
from dgamon.core.gases import (
    CONDITION,
    FAULT_GASES,
    HEAT,
    HYDROCARBONS,
    KEY_GASES,
    SATURATION,
    THC,
    WATER,
    heating_gas,
    total_hydrocarbons,
)
from dgamon.core.messages import Message
from dgamon.core.messages.alarms import Alarms
from dgamon.core.readings import Reading, missing_gases
from dgamon.core.results import NAMING_DOUBTS

DEAD_READINGS = 2  # after so many, a suspicious reading has to stand alone
ADDED_SIGMAS, ADDED_SHARE = 2.0, 0.1  # a smaller change is noise, or the monitor's gain wandering
FAR_TIMES = 3  # its limit: a gas this high does not wait for a second reading
STILL_WATER_DAYS = 7  # water follows the oil's temperature, so it does not stand still this long
APART = frozenset({*CONDITION, HEAT})  # they may rise or fall alone, so they tell nothing of the monitor
NO_WATER: Mapping[str, float] = {}


class Step(Struct, frozen=True):
    changes: list[AlarmChange]
    notice: Message | None = None  # a gap, or baselines that restarted


class AlarmState(Struct, omit_defaults=True, dict=True):
    """All that the engine remembers of a tank: stored and read back, it carries on identically."""

    gases: dict[str, GasState] = {}
    cadence: Cadence = field(default_factory=Cadence)
    instrument: SensorHistory = field(default_factory=SensorHistory)
    opened_day: float = 0.0  # of the readings that are not yet in a daily median
    suspicious: list[str] = []  # gases that would raise or escalate an alarm if the next reading agrees
    dead_readings: int = 0
    scales: Mapping[str, float] = {}  # of the last reading

    @property
    def time(self) -> datetime | None:
        return self.cadence.time

    @property
    def day(self) -> float:
        return self.cadence.day

    @property
    def last_ppm(self) -> dict[str, float]:
        return self.instrument.repeats.ppm

    @property
    def values(self) -> dict[str, float]:
        """The last that is known of each quantity."""
        return {gas: each.ppm for gas, each in self.gases.items() if each.recent}

    @cached_property
    def baselines(self) -> dict[str, Baseline]:
        """Of the gases that show whether the monitor is sound."""
        return {gas: each.baseline for gas, each in self.gases.items() if gas not in APART}

    @property
    def alarms(self) -> list[Alarm]:
        return [
            standing.alarm
            for each in self.gases.values()
            if each.standing
            for standing in each.standing.values()
        ]

    @property
    def is_quiet(self) -> bool:
        """No alarm stands or waits for a reading, and no acetylene creeps."""
        for each in self.gases.values():
            if each.standing:
                return False
        acetylene = self.gases.get(ACETYLENE)
        return not (self.suspicious or (acetylene and acetylene.baseline.creeps))

    @property
    def fell(self) -> datetime | None:
        """When most gases last fell, unless that was only a dropout."""
        fall = self.instrument.fall
        return self.cadence.time_of(fall.day) if fall.readings or fall.taken_for else None

    @property
    def doubted_since(self) -> datetime | None:
        return self.cadence.time_of(self.instrument.doubt_day) if self.instrument.doubt else None

    def step(
        self,
        reading: Reading,
        limits: TankLimits,
        pacings: Pacings = MAIN_TANK,
        water: Mapping[str, float] = NO_WATER,
        sisters_fell: bool = False,
    ) -> Step:
        cadence, instrument, time, quality = self.cadence, self.instrument, reading.time, reading.quality
        if time == cadence.time:  # a reading cannot confirm itself
            return Step([])
        ppm, days = reading.ppm if quality != "invalid" else {}, cadence.days_until(time)
        known = {gas: value for gas in FAULT_GASES if (value := ppm.get(gas)) is not None and value >= 0.0}
        dead, day = not any(known.values()) and soundness.is_dead(known, self.baselines), cadence.day + days
        if not dead:
            if (THC in limits.gases or THC in self.gases) and total_hydrocarbons(known) is not None:
                known[THC] = total_hydrocarbons(self.values | known) or 0.0
            instrument.repeats.take(day, known)
            if instrument.repeats.is_held(day - cadence.day) and quality == "good" and not instrument.doubt:
                return Step([])
        cadence.advance(time, days)
        gap = Alarms.GAP(days=days) if days > GAP_DAYS and cadence.is_after_gap else None
        self.dead_readings = self.dead_readings + 1 if dead else 0
        if dead:
            instrument.enter(day, {SensorState.ALL_ZERO if known else SensorState.NO_VALUES: None})
            return Step(self.raise_unconfirmed(limits) if self.dead_readings >= DEAD_READINGS else [], gap)
        notice = self._learn(reading, known, pacings, sisters_fell)
        if water or HEAT in pacings or "O2" in pacings:
            known = known | self._learn_apart(reading, known, water, pacings)
        return Step(self._judge(reading, known, limits), notice or gap)

    def raise_unconfirmed(self, limits: TankLimits) -> list[AlarmChange]:
        """The monitor failed before it could measure again. What harmed it may be what it last saw."""
        suspicious, self.suspicious = self.suspicious, []
        return [
            change
            for gas in suspicious
            for change in self.gases[gas].raise_on_one(
                self.cadence, limits.gases.get(gas, NO_LIMIT), last=True
            )
        ]

    def trends(self, limits: TankLimits) -> dict[str, Trend]:
        trends = {}
        for gas, each in self.gases.items():
            # Water swings with the temperature, so it gets no forecast; nor is it a volume of gas.
            limit, oil_t = limits.gases.get(gas, NO_LIMIT), limits.oil_t
            trend = trend_of(each.baseline, *((NO_LIMIT, None) if gas in CONDITION else (limit, oil_t)))
            rise = each.rise
            baseline_ppm = rise.origin_ppm[gas] if rise else trend.baseline_ppm
            trends[gas] = structs.replace(
                trend, baseline_ppm=baseline_ppm, unconfirmed=gas in self.suspicious
            )
        return trends

    def restart(self) -> None:
        """The oil was degassed or changed. The next believable reading clears what it does not support."""
        self._restart_baselines()
        self.accept_fall()
        self.instrument.await_reading(self.day)
        for each in self.gases.values():
            each.recent = []
            each.hasten("level")
            each.hasten("rise")

    def accept_fall(self) -> None:
        self.instrument.fall, self.instrument.fault_day = Fall(), None

    def limits_changed(self, old: TankLimits, new: TankLimits) -> None:
        for gas, each in self.gases.items():
            if old.gases.get(gas) != new.gases.get(gas):
                each.hasten("level")

    def suspect_levels(self, limits: TankLimits) -> None:
        """A gas whose last value is over its limit, with no alarm standing, waits for the next reading."""
        for gas in limits.gases_over(self.values):
            if "level" not in self.gases[gas].standing and gas not in self.suspicious:
                self.suspicious.append(gas)

    def adopt(self, alarm: Alarm, pacings: Pacings) -> None:
        if alarm.gas in pacings:
            self._state_of(alarm.gas, pacings).adopt(alarm, self.day)

    def forget(self, gas: str, rule: Rule) -> None:
        """End an alarm by hand. A level that is still over its limit is raised again."""
        each = self.gases.get(gas)
        if each and each.standing.pop(rule, None) and each.recent:
            if rule == "rise" or each.vanished_day is not None:
                each.baseline.accept(self.day, each.ppm, self.values | self.last_ppm | {gas: each.ppm})
            each.recent, each.vanished_day = each.recent[-1:], None

    def added_ppm(self) -> dict[str, float] | None:
        """The gas made since the oldest standing rise of a key gas began. A change within the noise is 0."""
        rises = [
            each.rise for gas, each in self.gases.items() if each.rise and gas in (*KEY_GASES, THC, HEAT)
        ]
        if not rises:
            return None
        origin, added = min(rises, key=lambda standing: standing.alarm.since).origin_ppm, {}
        for gas in (gas for gas in origin if gas in self.last_ppm and gas != THC):
            change_ppm, each = self.last_ppm[gas] - origin[gas], self.gases[gas]
            clear = change_ppm > max(ADDED_SIGMAS * each.baseline.noise_ppm, ADDED_SHARE * origin[gas])
            added[gas] = round(change_ppm, 3) if clear else 0.0
        return added if any(added.values()) else None

    def _state_of(self, gas: str, pacings: Pacings) -> GasState:
        if gas not in self.gases:
            self.gases[gas] = GasState(Baseline(gas, pacings[gas], started_day=self.day, moved_day=self.day))
            vars(self).pop("baselines", None)
        return self.gases[gas]

    def _learn(
        self, reading: Reading, ppm: dict[str, float], pacings: Pacings, sisters_fell: bool
    ) -> Message | None:
        day, instrument, gases = self.cadence.day, self.instrument, self.gases
        if not (is_as_usual := tuple(ppm) == tuple(self.baselines)):
            for gas in ppm:
                self._state_of(gas, pacings)
        if day - self.opened_day >= 1.0:
            self._close_day()
        notice = self._follow_falls(ppm, sisters_fell)
        fall, frozen = instrument.fall.state(day, ppm), instrument.repeats.is_frozen(day)
        frozen = frozen and (len(ppm) > 1 or self._is_lone_gas_frozen(gases[next(iter(ppm))].baseline))
        if reading.scales != self.scales:
            self._follow_calibration(reading.scales, ppm)
        teaches, bounds, vanished = not fall or TRUST[fall].teaches, reading.lower_bounds, []
        for gas, value in ppm.items():
            (each := gases[gas]).take(day, value, ppm, teaches and gas not in bounds, frozen)
            if each.vanished_day is not None:
                vanished.append(gas)
        signs: Signs = {} if is_as_usual and ACETYLENE in ppm else self._signs_of_absence(reading, ppm)
        if fall:
            signs[fall] = None
        if frozen:
            signs[SensorState.FROZEN] = None
        if vanished:
            signs[SensorState.VANISHED] = vanished
        if reading.quality == "suspect":
            signs[SensorState.SUSPECT] = None
        instrument.enter(day, signs)
        return notice

    def _signs_of_absence(self, reading: Reading, ppm: dict[str, float]) -> Signs:
        day, absent = self.day, {gas: self.gases[gas] for gas in self.baselines if gas not in ppm}
        awaited = [gas for gas, each in absent.items() if gas in reading.ppm or each.is_awaited(day)]
        signs = {
            SensorState.BLANK: [gas for gas, each in absent.items() if each.is_missed(day)],
            SensorState.INCOMPLETE: missing_gases(ppm, awaited),
        }
        return {state: gases for state, gases in signs.items() if gases}

    def _is_lone_gas_frozen(self, baseline: Baseline) -> bool:
        """A sound sensor whose steps are coarser than its noise may give one value for months."""
        repeats = self.instrument.repeats
        waters = [each for unit in (WATER, SATURATION) if (each := self.gases.get(unit))]
        if any(len({ppm for _, ppm in (*each.recent, *each.baseline.days[-3:])}) > 1 for each in waters):
            return False
        was_lively = 0 < repeats.step_ppm < baseline.noise_ppm
        return was_lively or (bool(waters) and self.day - repeats.first_day >= STILL_WATER_DAYS)

    def _follow_calibration(self, scales: Mapping[str, float], ppm: dict[str, float]) -> None:
        lifts = {gas: scales[gas] / old for gas, old in self.scales.items() if gas in scales and gas in ppm}
        if THC in ppm and (
            total_ppm := sum(ppm[gas] / lifts.get(gas, 1.0) for gas in HYDROCARBONS if gas in ppm)
        ):
            lifts[THC] = ppm[THC] / total_ppm
        for gas, times in lifts.items():
            if times > 1:
                self.gases[gas].recalibrate(times, ppm[gas])
        self.scales = scales

    def _learn_apart(
        self, reading: Reading, ppm: dict[str, float], water: Mapping[str, float], pacings: Pacings
    ) -> dict[str, float]:
        found = dict(water)
        if HEAT in pacings and (heat_ppm := heating_gas(ppm)) is not None:
            found[HEAT] = heat_ppm
        # A monitor that draws air shows oxygen too.
        if "O2" in pacings and not self.instrument.fall.readings and (reading.ppm.get("O2") or 0.0) > 0:
            found["O2"] = reading.ppm["O2"] or 0.0
        for gas, value in found.items():
            self._state_of(gas, pacings).follow(self.day, value, teaches=self.instrument.trust.teaches)
        return found

    def _judge(self, reading: Reading, ppm: dict[str, float], limits: TankLimits) -> list[AlarmChange]:
        cadence, gases, lowest_ppm, self.suspicious = self.cadence, self.gases, limits.lowest_ppm, []
        day, changes, plain = cadence.day, [], []
        high = [
            gas
            for gas, value in ppm.items()
            if (each := gases[gas]).standing
            or value > lowest_ppm.get(gas, math.inf)
            or each.baseline.rise(day, value)
        ]
        if not high:
            return []
        is_sound, bounds = self.instrument.state is SensorState.SOUND, reading.lower_bounds
        vouched_days, is_sparse = 0.0 if cadence.is_after_gap else cadence.last_days, cadence.is_sparse
        for gas in high:
            each, limit = gases[gas], limits.gases.get(gas, NO_LIMIT)
            each.at_least = gas in bounds
            misnamed = not each.at_least and not NAMING_DOUBTS.isdisjoint(reading.flags.get(gas, ()))
            # A monitor with a failed column flickers, but acetylene cannot wait on that.
            readings = (
                3 if misnamed else 2 if is_sound or gas == ACETYLENE else self.instrument.trust.confirming
            )
            changes += each.raise_alarms(cadence, 1 if readings == 2 and is_sparse else readings, limit)
            if "rise" in each.standing:
                self._follow_down(each)
            if is_sound and each.standing and not each.at_least:
                changes += self._calm(each, limit, vouched_days)
            if each.is_suspicious(day, limit):
                self.suspicious.append(gas)
                plain += [] if misnamed else [gas]
        return changes + self._raise_plain(plain, limits) if plain else changes

    def _raise_plain(self, plain: list[str], limits: TankLimits) -> list[AlarmChange]:
        """On one reading, for those of the suspicious gases that leave little doubt."""
        changes: list[AlarmChange] = []
        # A failing monitor throws several gases about too.
        borne_out = sum(gas in KEY_GASES for gas in plain) > 1 and not self.instrument.trust.is_fault
        for gas in plain:
            each, limit = self.gases[gas], limits.gases.get(gas, NO_LIMIT)
            if borne_out or each.at_least or limit.level_of(each.ppm / FAR_TIMES):
                changes += each.raise_on_one(self.cadence, limit)
        return changes

    def _close_day(self) -> None:
        medians = {
            gas: each.today_so_far() for gas, state in self.gases.items() if (each := state.baseline).today
        }
        levels = {gas: ppm for gas, (_, ppm) in medians.items()}
        for gas, (day, ppm) in medians.items():
            self.gases[gas].baseline.close_day(day, ppm, levels)
        self.opened_day = self.day

    def _restart_baselines(self) -> None:
        self.opened_day, self.suspicious = self.day, []
        for each in self.gases.values():
            each.baseline.restart(self.day)
            each.vanished_day = None

    def _follow_falls(self, ppm: dict[str, float], with_sisters: bool) -> Message | None:
        fall = self.instrument.fall
        match fall.take(self.cadence.day, ppm, self.baselines, with_sisters):
            case "undone":
                for gas, baseline in fall.former.items():
                    self.gases[gas].baseline = baseline.resumed(self.day)
                del self.baselines
                return None if fall.is_monitors else Alarms.GASES_BACK()
            case "lasted":
                self._restart_baselines()
                return Alarms.STAYED_LOW()
        return None

    def _follow_down(self, each: GasState) -> None:
        baseline, former = each.baseline, self.instrument.fall.former.get(each.baseline.gas)
        # Under half of what is normal, the fall may be the monitor's, and its end no new rise.
        normal_ppm = former.top_ppm if former else baseline.lines[-1].ppm if baseline.lines else 0.0
        plausible = each.ppm >= soundness.FALLEN_SHARE * normal_ppm or normal_ppm < baseline.least_ppm
        if plausible and self.instrument.state not in (*FALLS, SensorState.FROZEN):
            each.follow_down()

    def _calm(self, each: GasState, limit: Limit, days: float) -> list[AlarmChange]:
        changes = each.take_back(self.cadence.day, limit)
        if change := each.calm_level(days, limit):
            changes.append(change)
        if change := each.calm_rise(days):
            each.baseline.settle(self.day, max(each.baseline.top_ppm, each.ppm), self.values | self.last_ppm)
            changes.append(change)
        return changes
