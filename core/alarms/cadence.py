"""How often a tank is read."""

from datetime import datetime, timedelta
from statistics import median_high

from msgspec import Struct

DAY = timedelta(days=1)
SPARSE_DAYS = 3  # readings this far apart are a laboratory's; no second one is coming to confirm
GAP_DAYS, GAP_INTERVALS = 1.5, 4
KEPT_INTERVALS = 5


class Cadence(Struct, omit_defaults=True):
    time: datetime | None = None
    day: float = 0.0  # since the first reading; a clock that jumps back cannot undo it
    intervals_days: list[float] = []

    def days_until(self, time: datetime) -> float:
        return (time - self.time) / DAY if self.time and time > self.time else 0.0

    def advance(self, time: datetime, days: float) -> None:
        """By `days_until` that time."""
        if self.time:
            self.day += days
            self.intervals_days.append(days)
            del self.intervals_days[:-KEPT_INTERVALS]
        self.time = time

    @property
    def last_days(self) -> float:
        return self.intervals_days[-1] if self.intervals_days else 0.0

    @property
    def is_sparse(self) -> bool:
        return self.last_days > SPARSE_DAYS and self._usual_days() > SPARSE_DAYS

    @property
    def is_after_gap(self) -> bool:
        return self.last_days > GAP_DAYS and self.last_days > GAP_INTERVALS * self._usual_days()

    def time_of(self, day: float) -> datetime:
        assert self.time
        return self.time - timedelta(seconds=round((self.day - day) * 86_400))

    def _usual_days(self) -> float:
        return median_high(self.intervals_days[:-1] or self.intervals_days)
