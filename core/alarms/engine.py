"""One tank's readings in, changes to its alarms out. The daemon and every replay use this."""

from collections.abc import Collection
from copy import deepcopy
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct, field, structs

from dgamon.core.alarms import soundness, words
from dgamon.core.alarms.baseline import ACETYLENE, PACES, Baseline
from dgamon.core.alarms.cadence import GAP_DAYS, Cadence
from dgamon.core.alarms.gas import Change, GasWatch
from dgamon.core.alarms.limits import HYDROCARBONS, NO_LIMIT, THC, Limit, TankLimits
from dgamon.core.alarms.records import Alarm, Rule, Trend
from dgamon.core.alarms.trend import trend_of
from dgamon.core.gases import Ppm

DEGASSED_DAYS, DEGASSED_READINGS = 2, 3  # a fall that lasts this long restarts the baselines
UNLOGGED_DAYS = 30  # a fall that nobody logged clears no alarm before this
EPISODE_DAYS = 90  # falls closer together than this are one spell of trouble
DEAD_READINGS = 2  # after so many, a suspicious reading has to stand alone
ADDED_SIGMAS = 2.0


class Verdict(NamedTuple):
    changes: list[Change]
    suspicious: list[str]
    fault: str | None  # the instrument's, as this reading shows it
    notice: str | None  # a gap, or baselines that restarted


class Watch(Struct, omit_defaults=True):
    """All that the engine remembers of a tank: stored and read back, it carries on identically."""

    gases: dict[str, GasWatch] = {}
    cadence: Cadence = field(default_factory=Cadence)
    repeats: soundness.Repeats = field(default_factory=soundness.Repeats)
    trouble: soundness.Trouble = field(default_factory=soundness.Trouble)
    opened_day: float = 0.0  # of the readings that are not yet in a daily median
    suspicious: list[str] = []  # gases that would raise or escalate an alarm if the next reading agrees
    dead_readings: int = 0
    fallen_day: float = 0.0
    fallen_readings: int = 0
    former: dict[str, Baseline] = {}  # from before a fall that nobody logged
    spared: bool = False  # that fall left a gas as it was
    clears_from_day: float = 0.0

    @property
    def time(self) -> datetime | None:
        return self.cadence.time

    @property
    def day(self) -> float:
        return self.cadence.day

    @property
    def last_ppm(self) -> dict[str, float]:
        return self.repeats.ppm

    @property
    def baselines(self) -> dict[str, Baseline]:
        return {gas: each.baseline for gas, each in self.gases.items()}

    @property
    def alarms(self) -> list[Alarm]:
        return [standing.alarm for each in self.gases.values() for standing in each.standing.values()]

    def step(self, time: datetime, ppm: Ppm, limits: TankLimits, doubtful: Collection[str] = ()) -> Verdict:
        """A `doubtful` gas takes three readings to confirm, not two."""
        if time == self.time:  # a reading cannot confirm itself
            return Verdict([], [], None, None)
        self.cadence.advance(time)
        gap = f"no readings for {self.cadence.last_days:.1f} days" if self.cadence.is_after_gap else None
        known = {gas: value for gas in PACES if (value := ppm.get(gas)) is not None and value >= 0}
        if not any(known.values()) and soundness.is_dead(known, self.baselines):
            self.dead_readings += 1
            changes = self.raise_unconfirmed(limits) if self.dead_readings >= DEAD_READINGS else []
            fault = "every gas reads zero" if known else "the reading has no gas values"
            return Verdict(changes, self.suspicious, self.trouble.take(self.day, fault), gap)
        if (THC in limits.gases or THC in self.gases) and any(gas in known for gas in HYDROCARBONS):
            known[THC] = sum(known.get(gas, self._last_known_ppm(gas)) for gas in HYDROCARBONS)
        notice = self._learn(known) or gap
        self.dead_readings, self.suspicious, changes, day = 0, [], [], self.day
        for gas, value in known.items():
            each, limit = self.gases[gas], limits.gases.get(gas, NO_LIMIT)
            if each.standing or limit.level_of(value) or each.baseline.rise(day, value):
                wary = gas in doubtful or (gas != ACETYLENE and self.spared and self._is_down())
                readings = 3 if wary else 1 if self.cadence.is_sparse else 2
                changes += each.raise_alarms(self.cadence, each.confirmed_ppm(readings), limit)
                changes += self._calm(each, limit)
                self.suspicious += [gas] * each.is_suspicious(day, limit)
        return Verdict(changes, self.suspicious, self.trouble.take(day, self._fault()), notice)

    def raise_unconfirmed(self, limits: TankLimits) -> list[Change]:
        """The monitor failed before it could measure again. What harmed it may be what it last saw."""
        suspicious, self.suspicious = {gas: self.gases[gas] for gas in self.suspicious}, []
        return [
            Change(kind, words.unconfirmed(alarm))
            for gas, each in suspicious.items()
            for kind, alarm in each.raise_alarms(self.cadence, each.ppm, limits.gases.get(gas, NO_LIMIT))
        ]

    def trends(self, limits: TankLimits) -> dict[str, Trend]:
        trends = {}
        for gas, each in self.gases.items():
            trend = trend_of(each.baseline, limits.gases.get(gas, NO_LIMIT), limits.oil_t)
            baseline_ppm = (
                each.standing["rise"].origin_ppm[gas] if "rise" in each.standing else trend.baseline_ppm
            )
            trends[gas] = structs.replace(
                trend, baseline_ppm=baseline_ppm, unconfirmed=gas in self.suspicious
            )
        return trends

    def restart(self) -> None:
        """The oil was degassed or changed. The next believable reading clears what it does not support."""
        self._restart_baselines()
        self.former, self.clears_from_day = {}, 0.0
        for each in self.gases.values():
            each.recent = []
            each.hasten("level")
            each.hasten("rise")

    def limits_changed(self, old: TankLimits, new: TankLimits) -> None:
        for gas, each in self.gases.items():
            if old.gases.get(gas) != new.gases.get(gas):
                each.hasten("level")

    def forget(self, gas: str, rule: Rule) -> None:
        """End an alarm by hand. A level that is still over its limit is raised again."""
        each = self.gases.get(gas)
        if each and each.standing.pop(rule, None) and each.recent:
            if rule == "rise" or each.vanished_day is not None:
                each.baseline.accept(self.day, each.ppm, self.last_ppm | {gas: each.ppm})
            each.recent, each.vanished_day = each.recent[-1:], None

    def added_ppm(self) -> dict[str, float] | None:
        """The gas made since the oldest standing rise began. A change within the noise is 0."""
        rises = [each.standing["rise"] for each in self.gases.values() if "rise" in each.standing]
        if not rises or self.fallen_readings:
            return None
        origin, added = min(rises, key=lambda standing: standing.alarm.since).origin_ppm, {}
        for gas in (gas for gas in origin if gas in self.last_ppm and gas != THC):
            change_ppm = self.last_ppm[gas] - origin[gas]
            clear = change_ppm > ADDED_SIGMAS * self.gases[gas].baseline.noise_ppm
            added[gas] = round(change_ppm, 3) if clear else 0.0
        return added if any(added.values()) else None

    def _last_known_ppm(self, gas: str) -> float:
        return each.ppm if (each := self.gases.get(gas)) and each.recent else 0.0

    def _learn(self, ppm: dict[str, float]) -> str | None:
        day = self.day
        for gas in ppm:
            if gas not in self.gases:
                self.gases[gas] = GasWatch(Baseline(gas, started_day=day, moved_day=day))
        self.repeats.take(day, ppm)
        if day - self.opened_day >= 1:
            self._close_day()
        notice = self._follow_falls(ppm)
        for gas, value in ppm.items():
            self.gases[gas].take(day, value, ppm, bool(self.fallen_readings), self.repeats.frozen)
        return notice

    def _close_day(self) -> None:
        medians = {gas: each.today_so_far() for gas, each in self.baselines.items() if each.today}
        levels = {gas: ppm for gas, (_, ppm) in medians.items()}
        for gas, (day, ppm) in medians.items():
            self.gases[gas].baseline.close_day(day, ppm, levels)
        self.opened_day = self.day

    def _restart_baselines(self) -> None:
        self.fallen_readings, self.opened_day, self.suspicious = 0, self.day, []
        for each in self.gases.values():
            each.baseline.restart(self.day)
            each.vanished_day = None

    def _follow_falls(self, ppm: dict[str, float]) -> str | None:
        baselines = self.baselines
        if self.former and soundness.have_returned(ppm, baselines, self.former):
            for gas, baseline in self.former.items():
                self.gases[gas].baseline = baseline.resumed(self.day)
            self.fallen_readings = 0
            return (
                None if self.spared else "the gases are back; the baselines from before their fall hold again"
            )
        if not soundness.have_fallen(ppm, baselines):
            self.fallen_readings = 0
            return None
        if not self.fallen_readings:
            if not self.former or self.day - self.fallen_day > EPISODE_DAYS:
                self.former = deepcopy(baselines)
            self.fallen_day, self.clears_from_day = self.day, self.day + UNLOGGED_DAYS
        self.fallen_readings += 1
        if self.fallen_readings < DEGASSED_READINGS or self.day - self.fallen_day < DEGASSED_DAYS:
            return None
        self.spared = soundness.is_any_spared(ppm, baselines)
        self._restart_baselines()
        return (
            None
            if self.spared
            else "most gases fell and stayed low, as after degassing; the baselines start again"
        )

    def _is_down(self) -> bool:
        """Most gases are too low to believe."""
        if self.fallen_readings or not self.former:
            return bool(self.fallen_readings)
        ppm, former = self.last_ppm, self.former
        return soundness.have_fallen(ppm, former) if self.spared else soundness.is_air(ppm, former)

    def _fault(self) -> str | None:
        if self._is_down():
            return "most gases fell at once; if the oil was degassed, log it with `dgamon log degassed`"
        if self.repeats.frozen:
            return "the readings are frozen: no gas changes"
        if lost := self._lost():
            return f"{', '.join(lost)} vanished at once"
        blank = [
            gas for gas, each in self.gases.items() if gas not in self.repeats.ppm and self._is_missed(each)
        ]
        return f"no value for {', '.join(blank)}" if blank else None

    def _lost(self) -> list[str]:
        return [
            gas
            for gas, each in self.gases.items()
            if each.vanished_day is not None and gas in self.repeats.ppm
        ]

    def _is_missed(self, each: GasWatch) -> bool:
        days = self.day - each.recent[-1][0] if each.recent else 0.0
        return days > GAP_DAYS and (days < UNLOGGED_DAYS or bool(each.standing))

    def _calm(self, each: GasWatch, limit: Limit) -> list[Change]:
        """Only believable readings ease or clear an alarm."""
        if self.repeats.frozen or self._is_down():
            return []
        baseline, former = each.baseline, self.former.get(each.baseline.gas)
        # Under half of what is normal, the fall may be the monitor's, and its end no new rise.
        normal_ppm = former.top_ppm if former else baseline.lines[-1].ppm if baseline.lines else 0.0
        if each.ppm >= soundness.FALLEN_SHARE * normal_ppm or normal_ppm < baseline.least_ppm:
            each.follow_down()
        if self.day < self.clears_from_day or self._lost():
            return []
        days = 0.0 if self.cadence.is_after_gap else self.cadence.last_days
        changes = list(each.calm_level(days, limit))
        for change in each.calm_rise(days):
            baseline.settle(self.day, max(baseline.top_ppm, each.ppm), self.last_ppm)
            changes.append(change)
        return changes
