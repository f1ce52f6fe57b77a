"""A fall of most gases that nobody logged: degassing, or a failing monitor."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Literal

from msgspec import Struct

from dgamon.core.alarms import soundness
from dgamon.core.alarms.baseline import Baseline

LASTING_DAYS, LASTING_READINGS = 2, 3  # a fall that lasts this long restarts the baselines
DOUBTED_DAYS = 30  # and clears no alarm before this
EPISODE_DAYS = 90  # falls closer together than this are one spell of trouble


class Fall(Struct, omit_defaults=True):
    day: float = 0.0
    readings: int = 0  # in a row, under baselines that have not yet restarted
    former: dict[str, Baseline] = {}  # from before it; monitors have come back after more than a year
    spared: bool = False  # it left a gas as it was

    def take(
        self, day: float, ppm: Mapping[str, float], baselines: dict[str, Baseline]
    ) -> Literal["lasted", "undone", None]:
        if self.former and soundness.have_returned(ppm, baselines, self.former):
            self.readings = 0
            return "undone"
        if not soundness.have_fallen(ppm, baselines):
            self.readings = 0
            return None
        if not self.readings:
            if not self.former or day - self.day > EPISODE_DAYS:
                self.former, self.spared = deepcopy(baselines), False
            self.day = day
        self.readings += 1
        if self.readings < LASTING_READINGS or day - self.day < LASTING_DAYS:
            return None
        self.readings, self.spared = 0, soundness.is_any_spared(ppm, baselines)
        return "lasted"

    def is_recent(self, day: float) -> bool:
        return bool(self.former) and day - self.day < DOUBTED_DAYS

    def is_down(self, ppm: Mapping[str, float]) -> bool:
        """Most gases are too low to believe."""
        if self.readings or not self.former:
            return bool(self.readings)
        return (soundness.have_fallen if self.spared else soundness.is_air)(ppm, self.former)
