"""One gas of one tank: raising, escalating and clearing its two alarms."""

from collections.abc import Iterator
from copy import deepcopy

from msgspec import Struct, structs

from dgamon.core.alarms import soundness
from dgamon.core.alarms.baseline import Baseline, Line
from dgamon.core.alarms.cadence import DAY, GAP_DAYS, Cadence
from dgamon.core.alarms.limits import Limit
from dgamon.core.alarms.reasons import over_limit, risen
from dgamon.core.alarms.records import Alarm, AlarmChange, AlarmLevel, Rule
from dgamon.core.messages.alarms import Alarms

ALARM_MARGINS = 3.0  # a rise of so many margins is an alarm; one is a caution
CLEAR_SHARE, CLEAR_DAYS, CLEAR_READINGS = 0.75, 7, 3  # under this share of a limit, for this long
PLATEAU_DAYS, MOST_PLATEAU_DAYS = 30, 180  # without a new high, a rise is over
PAUSE_DAYS, SURGE_DAYS = 5, 4  # a rise that pauses so long, then gains a margin so fast, is news again
WORSE_TIMES = 4  # and so is one that has grown this much since it was last told
VANISHED_DAYS = 30  # a gas that stays away this long is believed
DEGASSED_SHARE = 0.5  # of its peak; under it, logged degassing has ended a rise


class Standing(Struct):
    alarm: Alarm
    high: tuple[float, float]  # of a rise: the day and ppm of its latest new high
    origin_ppm: dict[str, float]  # of a rise: every gas when it began
    told_ppm: float  # when it was raised or last escalated
    peak_ppm: float
    origin_day: float
    paused: tuple[float, float] | None = None  # the last day of its latest pause, and the ppm then
    low_day: float | None = None  # since when it has been well under its high
    calm_days: float = 0.0  # of believable readings that gave it no support
    calm_readings: int = 0
    hastened: bool = False  # its oil or its limit was changed, so one reading may clear it
    unconfirmed: bool = False  # it was raised on one reading, and no other has agreed yet

    @property
    def plateau_days(self) -> float:
        """A slow rise goes long between new highs."""
        return min(max(PLATEAU_DAYS, (self.high[0] - self.origin_day) / 2), MOST_PLATEAU_DAYS)

    def calm_for(self, calm: bool, days: float) -> float:
        if calm:
            self.calm_days, self.calm_readings = self.calm_days + days, self.calm_readings + 1
        elif self.calm_readings:
            self.calm_days, self.calm_readings = 0.0, 0
        return self.calm_days if self.calm_readings >= CLEAR_READINGS else 0.0


class GasState(Struct, omit_defaults=True):
    baseline: Baseline
    recent: list[tuple[float, float]] = []  # day and ppm of the last three readings
    standing: dict[Rule, Standing] = {}
    vanished_day: float | None = None
    agreed_ppm: float = 0.0  # the level that the last readings agree on
    at_least: bool = False  # the last one that was judged is over the measuring range

    @property
    def rise(self) -> Standing | None:
        return self.standing.get("rise")

    @property
    def ppm(self) -> float:
        return self.recent[-1][1]

    def take(self, day: float, ppm: float, levels: dict[str, float], teaches: bool, frozen: bool) -> None:
        """Every reading is judged, but only a believable one teaches the baseline."""
        baseline, recent = self.baseline, self.recent
        recent.append(point := (day, ppm))
        if (count := len(recent)) > 3:
            del recent[0]
        if count >= 3:
            first, last = recent[0][1], recent[1][1]
            low, high = (first, last) if first < last else (last, first)
            self.agreed_ppm = low if ppm < low else high if ppm > high else ppm  # their median
        else:
            self.agreed_ppm = min(recent[0][1], ppm)
        if self.vanished_day is not None or ppm < soundness.VANISHED_SHARE * baseline.sure_ppm:
            teaches = self._follow_vanishing(day, ppm, teaches)
        # Values frozen at the usual level may be true, and a baseline that waited would excuse a rise.
        if not teaches or (frozen and baseline.is_surge(ppm, baseline.top_ppm)):
            return
        baseline.add(point)
        if not baseline.days:
            baseline.start_early(levels)
        if count >= 3 and not frozen:
            baseline.learn_noise(first, last, ppm)

    def _follow_vanishing(self, day: float, ppm: float, believable: bool) -> bool:
        """Whether the value is still believable."""
        if not believable or not soundness.has_vanished(ppm, self.baseline):
            self.vanished_day = None
        elif self.vanished_day is None:
            self.vanished_day = day
        elif day - self.vanished_day > VANISHED_DAYS:
            self.baseline.restart(day, returning_share=0.0)
            self.vanished_day = None
        return believable and self.vanished_day is None

    def follow(self, day: float, ppm: float, *, teaches: bool) -> None:
        """In place of `take`, for a quantity that may fall to nothing."""
        self.recent = recent = [*self.recent[-2:], (day, ppm)]
        self.agreed_ppm = ppm
        if teaches:
            self.baseline.add(recent[-1])
            if len(recent) == 3:
                self.baseline.learn_noise(recent[0][1], recent[1][1], ppm)

    def recalibrate(self, times: float, ppm: float) -> None:
        """A new calibration gives so many `times` the ppm, and this is its first value. That is no new gas.

        What was learnt before the sensitivity fell is right already, and stays.
        """
        before_ppm = self.agreed_ppm

        def lifted(then: float) -> float:
            return max(then, min(times * min(then, before_ppm), ppm))

        self.baseline.lift(lifted)
        if rise := self.rise:
            rise.high = rise.high[0], lifted(rise.high[1])
            rise.paused = rise.paused and (rise.paused[0], lifted(rise.paused[1]))

    def is_awaited(self, day: float) -> bool:
        """After a month with no value, that is how the monitor is, unless an alarm waits on it."""
        return not self.recent or day - self.recent[-1][0] < VANISHED_DAYS or bool(self.standing)

    def is_missed(self, day: float) -> bool:
        return bool(self.recent) and day - self.recent[-1][0] > GAP_DAYS and self.is_awaited(day)

    def confirmed_ppm(self, readings: int) -> float:
        """The most that the latest readings agree on. One miss between two, such as a dropout, halves it."""
        if len(recent := self.recent) < readings:
            return 0.0
        first, ppm = recent[0][1], recent[-1][1]
        agreed_ppm = ppm if readings == 1 else min(recent[-readings][1], recent[-2][1], ppm)
        return agreed_ppm if len(recent) == readings else max(agreed_ppm, min(first, ppm) / 2)

    def is_suspicious(self, day: float, limit: Limit) -> bool:
        """The latest reading would raise or escalate an alarm, if another agreed."""
        ppm = self.recent[-1][1]
        return self._is_news("level", limit.level_of(ppm)) or self._rising(day, ppm) is not None

    def raise_alarms(self, now: Cadence, readings: int, limit: Limit) -> list[AlarmChange]:
        """For what so many readings agree on."""
        ppm = self.confirmed_ppm(readings)
        self.agreed_ppm = self.ppm if readings == 1 else max(self.agreed_ppm, ppm)
        changes = self._raise(now, ppm, limit)
        for rule, standing in self.standing.items():
            if standing.unconfirmed:
                standing.unconfirmed = not self._supports(rule, now.day, ppm, limit)
        return changes

    def raise_on_one(self, now: Cadence, limit: Limit, *, last: bool = False) -> Iterator[AlarmChange]:
        """A caution, on the latest reading alone; or the full alarm, if it was the monitor's `last`."""
        before = deepcopy(self.standing)
        for kind, alarm in self._raise(now, self.ppm, limit):
            if not last and alarm.rule in before:
                self.standing[alarm.rule] = before[alarm.rule]
                continue
            reason = (Alarms.LAST_READING if last else Alarms.ONE_READING)(alarm=alarm.reason)
            standing = self.standing[alarm.rule]
            standing.alarm = structs.replace(alarm, level=alarm.level if last else "caution", reason=reason)
            standing.unconfirmed = alarm.rule not in before or before[alarm.rule].unconfirmed
            yield AlarmChange(kind, standing.alarm)

    def take_back(self, day: float, limit: Limit) -> list[AlarmChange]:
        """What one reading raised ends when the next two gainsay it."""
        ended = [
            rule
            for rule, standing in self.standing.items()
            if standing.unconfirmed
            and not self._supports(rule, day, max(x for _, x in self.recent[-2:]), limit)
        ]
        return [AlarmChange("cleared", self.standing.pop(rule).alarm) for rule in ended]

    def _supports(self, rule: Rule, day: float, ppm: float, limit: Limit) -> bool:
        return bool(limit.level_of(ppm) if rule == "level" else self.baseline.rise(day, ppm))

    def _raise(self, now: Cadence, confirmed_ppm: float, limit: Limit) -> list[AlarmChange]:
        gas, time, changes = self.baseline.gas, now.time, []
        assert time
        if (level := limit.level_of(confirmed_ppm)) and self._is_news("level", level):
            since = now.time_of(
                next(day for day, ppm in self.recent if limit.level_of(ppm) in (level, "alarm"))
            )
            reason = over_limit(gas, self.ppm, limit, level, since, at_least=self.at_least)
            changes.append(self._announce(Alarm(gas, "level", level, since, time, reason), {}))
        old = self.standing.get("rise")
        # A wait for the next sample is no pause: an earlier reading must have shown it.
        if old and now.day - old.high[0] >= PAUSE_DAYS and self.recent[-2:][0][0] > old.high[0]:
            old.paused = now.day, old.high[1]
        if rising := self._rising(now.day, confirmed_ppm):
            level, line = rising
            # After degassing, the old origin is above the gas.
            if old and old.origin_ppm[gas] < line.ppm + self.baseline.least_ppm:
                since, origin = old.alarm.since, old.origin_ppm
            else:
                since, origin = now.time_of(line.left_day), line.left_ppm
            reason = risen(gas, self.ppm, origin[gas], since, at_least=self.at_least)
            changes.append(self._announce(Alarm(gas, "rise", level, since, time, reason), origin))
        elif old and confirmed_ppm > old.high[1] and confirmed_ppm > old.high[1] + self.baseline.step_ppm:
            old.high, old.peak_ppm = (now.day, confirmed_ppm), max(old.peak_ppm, confirmed_ppm)
        return changes

    def _rising(self, day: float, ppm: float) -> tuple[AlarmLevel, Line] | None:
        """The level of a rise that is news, and the baseline that it has left."""
        old = self.standing.get("rise")
        is_worse = old is not None and self._is_worse(old, day, ppm)
        if (old and old.alarm.level == "alarm" and not is_worse) or not (
            rise := self.baseline.rise(day, ppm)
        ):
            return None
        if is_worse or rise.margins > ALARM_MARGINS:
            return "alarm", rise.line
        return None if old else ("caution", rise.line)

    def _is_worse(self, old: Standing, day: float, ppm: float) -> bool:
        if old.paused and day - old.paused[0] < SURGE_DAYS and self.baseline.is_surge(old.paused[1], ppm):
            return True
        origin_ppm = old.origin_ppm[self.baseline.gas]
        part_ppm = (ppm - origin_ppm) / WORSE_TIMES
        return part_ppm > old.told_ppm - origin_ppm and part_ppm > self.baseline.least_ppm

    def follow_down(self) -> None:
        """A rise that has fallen back must not mask the next one while it waits to clear."""
        if not (standing := self.standing.get("rise")):
            return
        day, ppm = self.recent[-1][0], max([ppm for _, ppm in self.recent])
        if not self.baseline.is_surge(ppm, standing.high[1]):
            standing.low_day = None
        elif standing.low_day is None:
            standing.low_day = day
        elif day - standing.low_day >= 1:  # or each night would be a fall
            standing.high = day - PAUSE_DAYS, ppm

    def calm_level(self, days: float, limit: Limit) -> AlarmChange | None:
        """`days` is the time that this reading vouches for."""
        if not (standing := self.standing.get("level")):
            return None
        alarm, hastened, standing.hastened = standing.alarm, standing.hastened, False
        calm = limit.level_of(self.ppm / (1 if hastened else CLEAR_SHARE)) not in (alarm.level, "alarm")
        if standing.calm_for(calm, days) < CLEAR_DAYS and not (calm and hastened):
            return None
        if limit.level_of(self.ppm):
            reason = over_limit(alarm.gas, self.ppm, limit, "caution", alarm.since)
            eased = self._announce(structs.replace(alarm, level="caution", reason=reason), {})
            return AlarmChange("eased", eased.alarm)
        return AlarmChange("cleared", self.standing.pop("level").alarm)

    def calm_rise(self, days: float) -> AlarmChange | None:
        if not (standing := self.standing.get("rise")):
            return None
        degassed = standing.hastened and self.ppm < DEGASSED_SHARE * standing.peak_ppm
        calm_days = standing.calm_for(standing.high[0] != self.recent[-1][0], days)
        if degassed or (
            calm_days >= CLEAR_DAYS and (self._is_gone(standing) or calm_days >= standing.plateau_days)
        ):
            return AlarmChange("cleared", self.standing.pop("rise").alarm)
        return None

    def _is_gone(self, rise: Standing) -> bool:
        baseline = self.baseline
        return max(baseline.top_ppm, self.ppm) < rise.origin_ppm[baseline.gas] + baseline.least_ppm / 2

    def adopt(self, alarm: Alarm, day: float) -> None:
        if self._is_news(alarm.rule, alarm.level):
            ppm, lines = self.ppm if self.recent else 0.0, self.baseline.lines
            origin_ppm = lines[-1].left_ppm if lines else {alarm.gas: 0.0}
            self.standing[alarm.rule] = Standing(alarm, (day, ppm), origin_ppm, ppm, ppm, day)

    def hasten(self, rule: Rule) -> None:
        """Let the next reading clear this alarm, if it gives it no support."""
        if standing := self.standing.get(rule):
            standing.hastened = True

    def _is_news(self, rule: Rule, level: AlarmLevel | None) -> bool:
        standing = self.standing.get(rule)
        return level is not None and (
            standing is None or (standing.alarm.level, level) == ("caution", "alarm")
        )

    def _announce(self, alarm: Alarm, origin_ppm: dict[str, float]) -> AlarmChange:
        change = AlarmChange("escalated" if alarm.rule in self.standing else "raised", alarm)
        origin_day = self.recent[-1][0] - (alarm.time - alarm.since) / DAY
        self.standing[alarm.rule] = Standing(
            alarm, self.recent[-1], origin_ppm, self.ppm, self.ppm, origin_day
        )
        return change
