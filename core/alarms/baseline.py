"""What is normal for one gas in one tank.

A baseline follows the gas down, but may climb no faster than a healthy transformer gasses. Whatever
climbs faster leaves it behind and adds up, however long that takes, so it cannot absorb a slow fault.
"""

import math
from collections.abc import Callable
from copy import deepcopy
from operator import itemgetter
from statistics import median, median_low

from msgspec import Struct, structs

from dgamon.core.alarms.paces import Pacing

# A monitor's gain wanders, so each margin is at least this share of the baseline.
MARGIN_SHARES = (0.15, 0.3, 0.6)
MARGIN_SIGMAS = 5.0
HOLD_DAYS = 10  # a lower level is believed after this long, or each recovery would look like a rise
LEARNING_DAYS, LEARNING_READINGS = 3, 4
KEPT_DAYS, SWING_DAYS = 30, 7
MONTH_DAYS, KEPT_MONTHS = 30, 13
# A healthy transformer makes no acetylene, so neither a start nor a long wait for a reading excuses any.
ACETYLENE, ACETYLENE_CLIMB_DAYS = "C2H2", 3
CLIMB_DAYS = 10  # of a wait for a reading; beyond it, only steps are excused, and ramps climb as creep
NOISE_READINGS, YOUNG_READINGS = 100, 20  # the memory of the noise estimate, and while it is short
RETURNING_SHARE, RETURN_DAYS = 0.4, 40.0  # at most this much degassed gas seeps back from the paper
_PPM = itemgetter(1)


class Line(Struct, array_like=True):
    """The baseline at one pace."""

    ppm: float
    left_day: float  # when the gas was last on it
    left_ppm: dict[str, float]  # every gas of the tank on that day


class Rise(Struct, frozen=True):
    margins: float  # how many margins above the line; 1 is a caution
    line: Line


class Baseline(Struct, omit_defaults=True):
    """Days are the engine's own count, which a clock that jumps back cannot undo."""

    gas: str
    pacing: Pacing
    lines: list[Line] = []
    days: list[tuple[float, float]] = []  # each day's middle and its median
    months: list[tuple[float, float]] = []  # likewise, for a year
    today: list[tuple[float, float]] = []
    started_day: float = 0.0
    moved_day: float = 0.0  # when the lines were last moved
    top_ppm: float = 0.0  # the highest of the recent days
    sure_ppm: float = 0.0  # the same, if another day bears it out: falls are measured from here
    swings_ppm: list[float] = []  # how far the gas went up and came back within each of the last days
    variance_ppm2: float = 0.0
    readings: int = 0  # behind the variance
    flicker_ppm: float = 0.0  # 1 once a monitor of whole ppm has been seen to go up one and back
    returning_ppm: float = 0.0

    @property
    def noise_ppm(self) -> float:
        return math.sqrt(self.variance_ppm2)

    @property
    def knows_noise(self) -> bool:
        return self.readings >= LEARNING_READINGS

    @property
    def swing_ppm(self) -> float:
        return median_low(self.swings_ppm or [0.0])

    @property
    def least_ppm(self) -> float:
        """The smallest change that matters."""
        return self.pacing.paces[0].margin_ppm

    @property
    def history(self) -> list[tuple[float, float]]:
        """Day and ppm, the oldest first: by the month, then by the day."""
        days = self.days or self.today[:1]
        return [each for each in self.months if each[0] < days[0][0]] + days if days else []

    @property
    def growth_ppm(self) -> float:
        """Over the last year."""
        return self.months[-1][1] - self.months[0][1] if len(self.months) > 3 else 0.0

    @property
    def creeps(self) -> bool:
        pacing = self.pacing
        return self.growth_ppm > pacing.paces[0].margin_ppm and pacing.alarms and not pacing.own_times

    @property
    def step_ppm(self) -> float:
        """The smallest gain that shows a rise to go on."""
        return max(0.4 * self.least_ppm, 2 * self.noise_ppm)

    def learn_noise(self, before_last: float, last: float, ppm: float) -> None:
        """From second differences, which a ramp does not touch; clipped, so that a step hardly does."""
        half_ppm = self.sure_ppm * 0.5
        if (before_last < half_ppm or last < half_ppm or ppm < half_ppm) and self.sure_ppm > self.least_ppm:
            return  # a dropout
        if self.flicker_ppm or last - ppm == 1.0:
            self.flicker_ppm = 0.0 if ppm % 1 or last % 1 else 1.0
        bend_ppm, variance_ppm2 = ppm - 2.0 * last + before_last, self.variance_ppm2
        square = bend_ppm * bend_ppm / 6.0
        if (readings := self.readings) < NOISE_READINGS:
            small_ppm, large_ppm = sorted([abs(ppm - last), abs(last - before_last)])
            # Among few readings, a step would pass for noise and hide itself.
            if readings < YOUNG_READINGS and large_ppm > max(self.least_ppm, 4 * small_ppm):
                square = small_ppm**2 / 2
            self.readings = readings = readings + 1
        if square > 9.0 * variance_ppm2:
            square = min(square, 9 * variance_ppm2 + self.least_ppm * self.least_ppm / 9)
        self.variance_ppm2 = variance_ppm2 + (square - variance_ppm2) / readings

    def add(self, point: tuple[float, float]) -> None:
        """A day and its ppm. A reading a minute must not swell the state."""
        if not (today := self.today) or point[0] - today[-1][0] > 0.04:
            today.append(point)

    def today_so_far(self) -> tuple[float, float]:
        today, half = self.today, len(self.today) // 2  # which is in the order of its days
        ppms = sorted(map(_PPM, today))
        return round((today[half][0] + today[~half][0]) / 2, 3), round((ppms[half] + ppms[~half]) / 2, 3)

    def close_day(self, day: float, ppm: float, levels: dict[str, float]) -> None:
        """Takes the day's middle, its median, and the median of every gas."""
        ppms = list(map(_PPM, self.today))
        swing_ppm = max(ppms) - min(ppms) - abs(ppms[-1] - ppms[0])  # 0 for a step or a ramp
        self.swings_ppm.append(round(swing_ppm, 3))
        self.days.append((day, ppm))
        del self.swings_ppm[:-SWING_DAYS], self.days[:-KEPT_DAYS], self.today[:]
        if day - (self.months[-1][0] + MONTH_DAYS / 2 if self.months else self.days[0][0]) >= MONTH_DAYS - 1:
            whens, thens = zip(*(each for each in self.days if day - each[0] < MONTH_DAYS), strict=True)
            self.months = [*self.months[-KEPT_MONTHS:], (round(median(whens), 1), round(median(thens), 3))]
        ranked = sorted(self.days[-HOLD_DAYS:], key=_PPM, reverse=True)
        for when, then in ranked:
            if day - when < HOLD_DAYS:
                self.top_ppm, self.sure_ppm = then, min(then, ranked[len(ranked) > 1][1])
                break
        if not self.lines or (day - self.started_day < LEARNING_DAYS and self.gas != ACETYLENE):
            self.settle(day, self.top_ppm, levels)
        else:
            climbs_ppm = self._climbs_ppm(day)
            for pace, line in enumerate(self.lines):
                reach_ppm = line.ppm + climbs_ppm[pace]
                line.ppm = min(reach_ppm, self.top_ppm)
                if ppm <= reach_ppm:
                    line.left_day, line.left_ppm = day, levels
        self.returning_ppm -= self._returned_ppm(day)
        self.moved_day = day

    def settle(self, day: float, ppm: float, levels: dict[str, float]) -> None:
        """Take this level as normal."""
        self.lines = [Line(ppm, day, levels) for _ in MARGIN_SHARES]

    def accept(self, day: float, ppm: float, levels: dict[str, float]) -> None:
        """A person vouches for this level: whatever was higher was false, or is over."""
        self.days, self.today = [(when, min(then, ppm)) for when, then in self.days], [(day, ppm)]
        self.top_ppm, self.sure_ppm = ppm, min(self.sure_ppm, ppm)
        self.settle(day, ppm, levels)

    def lift(self, lifted: Callable[[float], float]) -> None:
        self.days, self.today = (
            [(day, lifted(ppm)) for day, ppm in each] for each in (self.days, self.today)
        )
        self.top_ppm = lifted(self.top_ppm)
        for line in self.lines:
            line.ppm = lifted(line.ppm)

    def restart(self, day: float, returning_share: float = RETURNING_SHARE) -> None:
        """The oil has changed; the monitor, and so its noise, has not."""
        self.returning_ppm = max(self.returning_ppm, returning_share * self.sure_ppm)
        self.months, self.days, self.today, self.top_ppm, self.sure_ppm = [], [], [], 0.0, 0.0
        self.started_day = self.moved_day = day
        if self.gas != ACETYLENE:
            self.lines = []

    def start_early(self, levels: dict[str, float]) -> None:
        """Acetylene's baseline stands from the second reading, and no restart raises it."""
        if self.gas == ACETYLENE and len(self.today) == 2:
            ppm = max(then for _, then in self.today)
            if not self.lines or ppm < self.lines[0].ppm:
                self.settle(self.today[-1][0], ppm, levels | {self.gas: ppm})

    def resumed(self, day: float) -> Baseline:
        """A copy that holds its level as if its last day were yesterday, and has climbed meanwhile."""
        later = day - 1 - self.moved_day
        return structs.replace(
            deepcopy(self), days=[(when + later, ppm) for when, ppm in self.days], today=[]
        )

    def _returned_ppm(self, day: float) -> float:
        return self.returning_ppm and self.returning_ppm * (
            1 - math.exp((self.moved_day - day) / RETURN_DAYS)
        )

    def _climbs_ppm(self, day: float) -> tuple[float, float, float]:
        """How far each line may have climbed since it was last moved."""
        days, (step, ramp, creep) = day - self.moved_day, self.pacing.paces
        if self.gas == ACETYLENE:
            days = min(days, ACETYLENE_CLIMB_DAYS)
        full_days, returned_ppm = min(days, CLIMB_DAYS), self._returned_ppm(day)
        crept_ppm = creep.climb_ppm_day * (days - full_days)
        return (
            step.climb_ppm_day * days + returned_ppm,
            ramp.climb_ppm_day * full_days + crept_ppm + returned_ppm,
            creep.climb_ppm_day * full_days + crept_ppm + returned_ppm,
        )

    def _margin_ppm(self, pace: int, level_ppm: float) -> float:
        scatter_ppm = max(MARGIN_SIGMAS * self.noise_ppm, self.swing_ppm, self.flicker_ppm)
        share = max(MARGIN_SHARES[pace], self.pacing.own_times - 1)
        return max(self.pacing.paces[pace].margin_ppm, scatter_ppm, share * level_ppm)

    def is_surge(self, from_ppm: float, to_ppm: float) -> bool:
        gain_ppm = to_ppm - from_ppm
        if gain_ppm <= self.pacing.paces[0].margin_ppm or gain_ppm <= MARGIN_SHARES[0] * from_ppm:
            return False  # nearly always; the whole margin is slow to work out, and no smaller
        return gain_ppm > self._margin_ppm(0, from_ppm)

    def rise(self, day: float, ppm: float) -> Rise | None:
        """The worst of the paces; None while learning, and for a gas that is within them all."""
        # Nearly every reading ends here: the slowest line is the lowest, and the first margin the least.
        if not (lines := self.lines) or ppm - lines[-1].ppm < self.pacing.paces[0].margin_ppm:
            return None
        if not self.pacing.alarms or (not self.knows_noise and day - self.started_day <= LEARNING_DAYS):
            return None
        worst, climbs_ppm = None, self._climbs_ppm(day)
        for pace, line in enumerate(lines):
            if (gain_ppm := ppm - line.ppm - climbs_ppm[pace]) > self.pacing.paces[pace].margin_ppm:
                margins = gain_ppm / self._margin_ppm(pace, line.ppm)
                worst = Rise(margins, line) if margins > (worst.margins if worst else 1) else worst
        return worst
