"""What a simulated instrument measures, and when: a made-up site, or recorded files."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from typing import NamedTuple, Protocol

from dgamon.core.runs import Health, Run, RunKind
from dgamon.drivers.files.traces import group_runs, read_run
from dgamon.simulators.chromatograph import STANDARD_PPM, Chromatograph
from dgamon.simulators.transformer import Transformer

STANDARD_EVERY_DAYS = 30


class Slot(NamedTuple):
    day: float  # since the start
    tank: int = 1
    kind: RunKind = "sample"


class Source(Protocol):
    def schedule(self) -> Iterator[tuple[float, Run]]:
        """Each run, with the day on which it is due."""

    def measure_now(self, day: float, tank: int) -> Run | None: ...


@dataclass(frozen=True)
class Site:
    """Any fault is in tank 1; the other tanks stay healthy."""

    start: datetime
    transformer: Transformer = field(default_factory=Transformer)
    chromatograph: Chromatograph = field(default_factory=Chromatograph)
    tanks: int = 1
    interval_h: float = 6.0
    first_day: float = 0.0
    last_day: float = math.inf  # not included

    def slots(self) -> Iterator[Slot]:
        cycles_per_day, minute = 24 / self.interval_h, 1 / 1440
        for cycle in count(math.ceil(self.first_day * cycles_per_day - 1e-6)):
            day = cycle / cycles_per_day
            if day >= self.last_day - 1e-9:
                return
            if day // STANDARD_EVERY_DAYS != (cycle - 1) / cycles_per_day // STANDARD_EVERY_DAYS:
                yield Slot(day, kind="standard")
                yield Slot(day + minute, kind="blank")
            yield from (Slot(day + (1 + tank) * minute, tank) for tank in range(1, self.tanks + 1))

    def runs_before(self) -> int:
        return sum(1 for _ in replace(self, first_day=0.0, last_day=self.first_day).slots())

    def truth(self, slot: Slot) -> dict[str, float]:
        if slot.kind != "sample":
            return STANDARD_PPM if slot.kind == "standard" else dict.fromkeys(STANDARD_PPM, 0.0)
        return (self.transformer if slot.tank == 1 else Transformer()).ppm(slot.day)

    def run(self, slot: Slot) -> Run:
        channel = self.chromatograph.trace(self.truth(slot), slot.day, slot.tank)
        bottle_left = 1 - slot.day / self.chromatograph.bottle_days % 1
        oil_c = 45 + 8 * math.sin(math.tau * slot.day / 365.25) + 3 * math.sin(math.tau * slot.day)
        health = Health(
            oven_c=60.0, carrier_kpa=1500 + 13_000 * bottle_left, oil_c=oil_c, water_ppm=oil_c / 8
        )
        time = self.start + timedelta(seconds=round(slot.day * 86_400))
        return Run((channel,), time, slot.kind, tank=slot.tank, health=health)

    def schedule(self) -> Iterator[tuple[float, Run]]:
        return ((slot.day, self.run(slot)) for slot in self.slots())

    def measure_now(self, day: float, tank: int) -> Run | None:
        return self.run(Slot(day, tank)) if 1 <= tank <= self.tanks else None


@dataclass(frozen=True)
class Replay:
    """Recorded traces in time order, each as soon as the one before is acknowledged."""

    paths: Sequence[Path]

    def schedule(self) -> Iterator[tuple[float, Run]]:
        return ((0.0, read_run(paths)) for paths in group_runs(self.paths))

    def measure_now(self, day: float, tank: int) -> Run | None:
        return None
