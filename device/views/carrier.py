"""How long the carrier gas will last."""

from math import sumprod

import msgspec

from dgamon.core.method import Limits
from dgamon.core.times import DAY_MS
from dgamon.device.store.carrier import bottle_changed_ms, latest_pressures
from dgamon.device.store.database import Database
from dgamon.device.store.recipes import stored_recipe

LOW_DAYS = 30
WINDOW_DAYS, WINDOW_RUNS, MIN_DAYS = 30, 750, 3
NEW_BOTTLE_RATIO = 1.25  # warmth alone does not raise the pressure so much from one run to the next


class Bottle(msgspec.Struct, frozen=True):
    pressure_kpa: float
    empty_kpa: float  # below it, runs are invalid
    days_left: float | None  # from the latest run; None until this bottle has been seen to fall

    @property
    def low(self) -> bool:
        return self.days_left is not None and self.days_left < LOW_DAYS


def bottle_forecast(db: Database, monitor: str) -> Bottle | None:
    """None for a monitor that reports no pressure."""
    changed_day = bottle_changed_ms(db, monitor) / DAY_MS
    days: list[float] = []
    pressures_kpa: list[float] = []
    for time_ms, kpa in latest_pressures(db, monitor, WINDOW_RUNS):
        day = time_ms / DAY_MS
        if days and (
            day < max(days[0] - WINDOW_DAYS, changed_day) or NEW_BOTTLE_RATIO * kpa < pressures_kpa[-1]
        ):
            break
        days.append(day)
        pressures_kpa.append(kpa)
    if not days:
        return None
    recipe = stored_recipe(db, monitor)
    empty_kpa = (recipe.limits if recipe else Limits()).carrier_min_kpa
    spare_kpa = pressures_kpa[0] - empty_kpa
    use_kpa_day = -_slope(days, pressures_kpa) if days[0] - days[-1] >= MIN_DAYS else 0.0
    days_left = round(spare_kpa / use_kpa_day, 1) if 0 < spare_kpa < 36_500 * use_kpa_day else None
    return Bottle(round(pressures_kpa[0], 1), empty_kpa, days_left if spare_kpa > 0 else 0.0)


def _slope(x: list[float], y: list[float]) -> float:
    """By least squares. Importing `statistics` for it would slow every `status`."""
    mean = sum(x) / len(x)
    centred = [each - mean for each in x]
    return sumprod(centred, [each - y[0] for each in y]) / sumprod(centred, centred)
