"""One gas of one tank: raising, escalating and clearing its two alarms."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from dgamon.core.alarms import words
from dgamon.core.alarms.baseline import Baseline
from dgamon.core.alarms.limits import Limit
from dgamon.core.alarms.records import Alarm, Level, Rule

ALARM_MARGINS = 3.0  # a rise of so many margins is an alarm; one is a caution
CLEAR_SHARE, CLEAR_DAYS, CLEAR_READINGS = 0.75, 7, 3  # under this share of a limit, for this long
PLATEAU_DAYS = 30  # without a new high, a rise is over
PAUSE_DAYS, SURGE_DAYS = 5, 4  # a rise that pauses so long, then gains a margin so fast, is news again


class Change(NamedTuple):
    kind: Literal["raised", "escalated", "eased", "cleared"]
    alarm: Alarm


class Moment(NamedTuple):
    time: datetime
    day: float

    def time_of(self, day: float) -> datetime:
        return self.time - timedelta(seconds=round((self.day - day) * 86_400))


class Standing(Struct):
    alarm: Alarm
    high: tuple[float, float]  # of a rise: the day and ppm of its latest new high
    origin_ppm: dict[str, float]  # of a rise: every gas when it began
    paused: tuple[float, float] | None = None  # the last day of its latest pause, and the ppm then
    calm_days: float = 0.0  # of believable readings that gave it no support
    calm_readings: int = 0

    def calm_for(self, calm: bool, days: float) -> float:
        self.calm_days, self.calm_readings = (
            (self.calm_days + days, self.calm_readings + 1) if calm else (0.0, 0)
        )
        return self.calm_days if self.calm_readings >= CLEAR_READINGS else 0.0


class GasWatch(Struct, omit_defaults=True):
    baseline: Baseline
    recent: list[tuple[float, float]] = []  # day and ppm of the last three readings
    standing: dict[Rule, Standing] = {}
    vanished_day: float | None = None

    @property
    def ppm(self) -> float:
        return self.recent[-1][1]

    def confirmed_ppm(self, readings: int) -> float:
        return min(ppm for _, ppm in self.recent[-readings:]) if len(self.recent) >= readings else 0.0

    def is_suspicious(self, day: float, limit: Limit) -> bool:
        """The latest reading would raise or escalate an alarm, if another agreed."""
        return self._is_news("level", limit.level_of(self.ppm)) or self._rising(day, self.ppm) is not None

    def raise_alarms(self, now: Moment, confirmed_ppm: float, limit: Limit) -> Iterator[Change]:
        gas = self.baseline.gas
        if (level := limit.level_of(confirmed_ppm)) and self._is_news("level", level):
            since = now.time_of(
                next(day for day, ppm in self.recent if limit.level_of(ppm) in (level, "alarm"))
            )
            reason = words.over_limit(gas, self.ppm, limit, level, since)
            yield self._announce(Alarm(gas, "level", level, since, now.time, reason), {})
        old = self.standing.get("rise")
        if old and now.day - old.high[0] >= PAUSE_DAYS:
            old.paused = now.day, old.high[1]
        if rising := self._rising(now.day, confirmed_ppm):
            level, origin, since_day = rising
            since = old.alarm.since if old and since_day is None else now.time_of(since_day or 0.0)
            reason = words.risen(gas, self.ppm, origin[gas], since)
            yield self._announce(Alarm(gas, "rise", level, since, now.time, reason), origin)
        elif old and confirmed_ppm > old.high[1] + self.baseline.step_ppm:
            old.high = now.day, confirmed_ppm

    def _rising(self, day: float, ppm: float) -> tuple[Level, dict[str, float], float | None] | None:
        """The level of a rise that is news, every gas when it began, and that day if it is a new one."""
        old, rise = self.standing.get("rise"), self.baseline.rise(day, ppm)
        if rise is None:
            return None
        paused = old.paused if old and old.paused and day - old.paused[0] < SURGE_DAYS else None
        surge = paused is not None and self.baseline.is_surge(paused[1], ppm)
        level: Level = "alarm" if surge or rise.margins > ALARM_MARGINS else "caution"
        if not surge and not self._is_news("rise", level):
            return None
        # After degassing, the old origin is above the gas.
        if old and old.origin_ppm[self.baseline.gas] < rise.line.ppm + self.baseline.least_ppm:
            return level, old.origin_ppm, None
        return level, rise.line.left_ppm, rise.line.left_day

    def follow_down(self) -> None:
        """A rise that has fallen back must not mask the next one while it waits to clear."""
        standing, ppm = self.standing.get("rise"), max(ppm for _, ppm in self.recent)
        if standing and self.baseline.is_surge(ppm, standing.high[1]):
            standing.high = self.recent[-1][0] - PAUSE_DAYS, ppm

    def calm_level(self, days: float, limit: Limit) -> Iterator[Change]:
        """`days` is the time that this reading vouches for."""
        if not (standing := self.standing.get("level")):
            return
        alarm = standing.alarm
        calm = limit.level_of(self.ppm / CLEAR_SHARE) not in (alarm.level, "alarm")
        if standing.calm_for(calm, days) < CLEAR_DAYS:
            return
        if limit.level_of(self.ppm):
            reason = words.over_limit(alarm.gas, self.ppm, limit, "caution", alarm.since)
            self.standing["level"] = Standing(
                structs.replace(alarm, level="caution", reason=reason), self.recent[-1], {}
            )
            yield Change("eased", self.standing["level"].alarm)
        else:
            yield Change("cleared", self.standing.pop("level").alarm)

    def calm_rise(self, days: float) -> Iterator[Change]:
        if not (standing := self.standing.get("rise")):
            return
        baseline = self.baseline
        higher = standing.high[0] == self.recent[-1][0]
        gone = max(baseline.top_ppm, self.ppm) < standing.origin_ppm[baseline.gas] + baseline.least_ppm / 2
        if standing.calm_for(not higher, days) >= (CLEAR_DAYS if gone else PLATEAU_DAYS):
            yield Change("cleared", self.standing.pop("rise").alarm)

    def hasten(self, rule: Rule) -> None:
        """Let the next reading clear this alarm, if it gives it no support."""
        if standing := self.standing.get(rule):
            standing.calm_days, standing.calm_readings = PLATEAU_DAYS, CLEAR_READINGS

    def _is_news(self, rule: Rule, level: Level | None) -> bool:
        standing = self.standing.get(rule)
        return level is not None and (
            standing is None or (standing.alarm.level, level) == ("caution", "alarm")
        )

    def _announce(self, alarm: Alarm, origin_ppm: dict[str, float]) -> Change:
        change = Change("escalated" if alarm.rule in self.standing else "raised", alarm)
        self.standing[alarm.rule] = Standing(alarm, self.recent[-1], origin_ppm)
        return change
