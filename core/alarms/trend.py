"""How fast a gas is rising, and when it would reach a limit."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import linear_regression

from dgamon.core.alarms.baseline import Baseline
from dgamon.core.alarms.limits import Limit
from dgamon.core.alarms.records import Trend

OIL_T_PER_M3 = 0.885
WINDOWS_DAYS = (30, 10, 4)  # of daily medians
MIN_DAYS = 4
MAX_FORECAST_DAYS = 3650


def _slope(days: Sequence[tuple[float, float]], noise_ppm: float) -> tuple[float, float]:
    """In ppm per day, with its uncertainty at about 95 %."""
    xs, ys = zip(*days, strict=True)
    slope, intercept = linear_regression(xs, ys)
    misses = [y - intercept - slope * x for x, y in days]
    squares, count = sum(miss * miss for miss in misses), len(days)
    # Load and temperature move a gas for days together, so neighbouring days say less than two would.
    alike = sum(a * b for a, b in pairwise(misses)) / squares + 2 / count if squares else 0.0
    alike = min(max(alike, 0.0), 0.8)
    variance = max(squares / (count - 2), noise_ppm**2 / 12) * (1 + alike) / (1 - alike)
    middle = sum(xs) / count
    student = 1.96 + 2.4 / (count - 2) + 4.5 / (count - 2) ** 2
    return slope, student * math.sqrt(variance / sum((x - middle) ** 2 for x in xs))


def _round(value: float) -> float:
    return float(f"{value:.3g}")


def trend_of(baseline: Baseline, limit: Limit, oil_t: float | None) -> Trend:
    """The longest window speaks, unless a shorter one plainly disagrees: a new fault is not averaged away."""
    level_ppm = _round(baseline.lines[0].ppm) if baseline.lines else None
    noise_ppm = _round(baseline.noise_ppm) if baseline.knows_noise else None
    days = [*baseline.days, baseline.today_so_far()] if baseline.today else baseline.days
    if len({day for day, _ in days[-MIN_DAYS:]}) < MIN_DAYS:
        return Trend(level_ppm, noise_ppm)
    (rate, doubt), *shorter = (_slope(days[-count:], baseline.noise_ppm) for count in WINDOWS_DAYS)
    for short_rate, short_doubt in shorter:
        if abs(short_rate - rate) > 1.5 * math.hypot(short_doubt, doubt):
            rate, doubt = short_rate, short_doubt
    ahead = [ppm - days[-1][1] for ppm in (limit.caution_ppm, limit.alarm_ppm) if ppm and ppm > days[-1][1]]
    reaches = ahead and rate > doubt and ahead[0] < rate * MAX_FORECAST_DAYS
    ml_per_ppm = oil_t / OIL_T_PER_M3 if oil_t else None  # 1 ppm is 1 mL in a cubic metre
    return Trend(
        level_ppm,
        noise_ppm,
        _round(rate),
        _round(doubt),
        ml_per_ppm and _round(rate * ml_per_ppm),
        ml_per_ppm and _round(doubt * ml_per_ppm),
        _round(ahead[0] / rate) if reaches else None,
    )
