"""One tank's readings in, changes to its alarms out. The daemon and every replay use this."""

from collections.abc import Collection
from copy import deepcopy
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec import Struct, structs

from dgamon.core.alarms import soundness
from dgamon.core.alarms.baseline import PACES, Baseline
from dgamon.core.alarms.gas import Change, GasWatch, Moment
from dgamon.core.alarms.limits import HYDROCARBONS, NO_LIMIT, THC, Limit, TankLimits
from dgamon.core.alarms.records import Alarm, Rule, Trend
from dgamon.core.alarms.trend import trend_of
from dgamon.core.gases import Ppm

DAY = timedelta(days=1)
DEGASSED_DAYS, DEGASSED_READINGS = 2, 3  # a fall that lasts this long restarts the baselines
UNLOGGED_DAYS = 30  # a fall that nobody logged clears no alarm before this
EPISODE_DAYS = 90  # falls closer together than this are one spell of trouble
FROZEN_READINGS = 6
SPARSE_DAYS = 3  # readings this far apart are a laboratory's; no second one is coming to confirm
GAP_DAYS, GAP_INTERVALS = 1.5, 4
ADDED_SIGMAS = 2.0


class Verdict(NamedTuple):
    changes: list[Change]
    suspicious: list[str]
    fault: str | None  # the instrument's, as this reading shows it
    notice: str | None  # a gap, or baselines that restarted


class Watch(Struct, omit_defaults=True):
    """All that the engine remembers of a tank: stored and read back, it carries on identically."""

    gases: dict[str, GasWatch] = {}
    time: datetime | None = None
    day: float = 0.0
    intervals_days: tuple[float, float] = (0.0, 0.0)
    opened_day: float = 0.0  # of the readings that are not yet in a daily median
    last_ppm: dict[str, float] = {}
    suspicious: list[str] = []  # gases that would raise or escalate an alarm if the next reading agrees
    repeats: int = 0
    fallen_day: float = 0.0
    fallen_readings: int = 0
    former: dict[str, Baseline] = {}  # from before a fall that nobody logged
    clears_from_day: float = 0.0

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
        gap = self._advance(time)
        known = {gas: value for gas in PACES if (value := ppm.get(gas)) is not None and value >= 0}
        if not known or (len(known) > 2 and not any(known.values())):
            return Verdict([], [], "every gas reads zero" if known else "the reading has no gas values", gap)
        if (THC in limits.gases or THC in self.gases) and any(gas in known for gas in HYDROCARBONS):
            known[THC] = sum(known.get(gas, 0.0) for gas in HYDROCARBONS)
        for gas in known:
            if gas not in self.gases:
                self.gases[gas] = GasWatch(Baseline(gas))
        self.repeats = self.repeats + 1 if known == self.last_ppm and len(known) > 2 else 1
        self.last_ppm = known
        if self.day - self.opened_day >= 1:
            self._close_day()
        notice = self._follow_falls(known) or gap
        now, suspicious = Moment(time, self.day), []
        changes: list[Change] = []
        for gas, value in known.items():
            each, limit = self.gases[gas], limits.gases.get(gas, NO_LIMIT)
            if self._is_lost(each, value):
                continue
            self._learn(each, value)
            if each.standing or limit.level_of(value) or each.baseline.rise(self.day, value):
                changes += self._judge(now, each, limit, gas in doubtful, after_gap=bool(gap))
                suspicious += [gas] * each.is_suspicious(self.day, limit)
        self.suspicious = suspicious
        return Verdict(changes, suspicious, self._fault(), notice)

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
            each.hasten("level")
            each.hasten("rise")

    def limits_changed(self, old: TankLimits, new: TankLimits) -> None:
        for gas, each in self.gases.items():
            if old.gases.get(gas) != new.gases.get(gas):
                each.hasten("level")

    def forget(self, gas: str, rule: Rule) -> None:
        """End an alarm by hand. A level that is still over its limit is raised again."""
        if (each := self.gases.get(gas)) and each.standing.pop(rule, None) and rule == "rise":
            self._settle(each.baseline)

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

    def _advance(self, time: datetime) -> str | None:
        days = max(0.0, (time - self.time) / DAY) if self.time else 0.0
        usual_days = max(self.intervals_days)
        self.time, self.day, self.intervals_days = time, self.day + days, (self.intervals_days[1], days)
        if usual_days and days > max(GAP_DAYS, GAP_INTERVALS * usual_days):
            return f"no readings for {days:.1f} days"
        return None

    def _close_day(self) -> None:
        open_ones = [baseline for baseline in self.baselines.values() if baseline.today]
        levels = {baseline.gas: baseline.today_so_far()[1] for baseline in open_ones}
        for baseline in open_ones:
            baseline.close_day(levels)
        self.opened_day = self.day

    def _settle(self, baseline: Baseline) -> None:
        if baseline.days:
            baseline.settle({gas: each.days[-1][1] for gas, each in self.baselines.items() if each.days})

    def _restart_baselines(self) -> None:
        self.fallen_readings, self.opened_day = 0, self.day
        for each in self.gases.values():
            each.baseline.restart(self.day)
            each.recent, each.vanished_day = [], None

    def _follow_falls(self, ppm: dict[str, float]) -> str | None:
        baselines = self.baselines
        if self.former and soundness.have_returned(ppm, baselines, self.former):
            for gas, baseline in self.former.items():
                self.gases[gas].baseline = baseline.resumed(self.day)
            self.fallen_readings = 0
            return "the gases are back, so their fall was the monitor's; the earlier baselines hold again"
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
        self._restart_baselines()
        return "most gases fell and stayed low, as after degassing; the baselines start again"

    def _is_lost(self, each: GasWatch, ppm: float) -> bool:
        if self.fallen_readings or not soundness.has_vanished(ppm, each.baseline):
            each.vanished_day = None
        elif each.vanished_day is None:
            each.vanished_day = self.day
        elif self.day - each.vanished_day > UNLOGGED_DAYS:
            each.baseline.restart(self.day)
            each.vanished_day = None
        return each.vanished_day is not None

    def _learn(self, each: GasWatch, ppm: float) -> None:
        recent = each.recent = [*each.recent[-2:], (self.day, ppm)]
        # Frozen values teach nothing, but are better than no baseline at all.
        if not self.fallen_readings and (self.repeats < FROZEN_READINGS or not each.baseline.is_ready):
            each.baseline.add(self.day, ppm)
            if len(recent) == 3:
                each.baseline.learn_noise(recent[0][1], recent[1][1], ppm)

    def _fault(self) -> str | None:
        if self.fallen_readings:
            return "most gases fell at once; if the oil was degassed, log it with `dgamon log degassed`"
        if self.repeats >= FROZEN_READINGS:
            return "the readings are frozen: no gas changes"
        lost = [gas for gas, each in self.gases.items() if each.vanished_day is not None]
        return f"{', '.join(lost)} vanished at once" if lost else None

    def _judge(
        self, now: Moment, each: GasWatch, limit: Limit, doubtful: bool, after_gap: bool
    ) -> list[Change]:
        before_days, last_days = self.intervals_days
        sparse = last_days > SPARSE_DAYS and (before_days > SPARSE_DAYS or last_days == self.day)
        confirmed_ppm = each.confirmed_ppm(3 if doubtful else 1 if sparse else 2)
        changes = list(each.raise_alarms(now, confirmed_ppm, limit))
        if self._fault() or soundness.is_air(self.last_ppm, self.former):
            return changes
        former = self.former.get(each.baseline.gas)
        if (
            not former or each.ppm >= soundness.FALLEN_SHARE * former.top_ppm
        ):  # else it may be the monitor again
            each.follow_down()
        if self.day < self.clears_from_day:
            return changes
        days = 0.0 if after_gap else last_days
        changes += each.calm_level(days, limit)
        for change in each.calm_rise(days):
            self._settle(each.baseline)
            changes.append(change)
        return changes
