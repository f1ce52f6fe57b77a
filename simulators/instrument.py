"""The instrument's side of the mailbox."""

import math

from msgspec import structs

from dgamon.core.runs import Run
from dgamon.drivers.frames import encode_run, tag_of
from dgamon.drivers.links.mailbox import Chunk, Offer
from dgamon.simulators.schedule import Source
from dgamon.simulators.timetable import Timetable

NAME = "SIMULATOR"


class Instrument:
    def __init__(
        self,
        source: Source[Run],
        speed: float = math.inf,
        first_sequence: int = 1,
        *,
        stay: bool = True,
        reboot_day: float = math.inf,
    ) -> None:
        """`speed` is simulated seconds per real second; at infinity the host sets the pace."""
        self.sent = 0  # runs that the host has acknowledged, requested ones too
        self._timetable, self._sequence = Timetable(source, speed, stay), first_sequence
        self._reboot_day = reboot_day
        self._frame = b""

    @property
    def finished(self) -> bool:
        return self._timetable.finished and not self._frame

    def offer(self) -> Offer:
        if not self._frame and (run := self._timetable.take_due()):
            if self._timetable.day >= self._reboot_day:
                self._sequence, self._reboot_day = 1, math.inf
            self._frame = encode_run(structs.replace(run, instrument=NAME, sequence=self._sequence))
            self._sequence += 1
        return Offer(tag_of(self._frame), len(self._frame))

    def read(self, offset: int, count: int) -> Chunk:
        return Chunk(tag_of(self._frame), offset, self._frame[offset : offset + count])

    def acknowledge(self, tag: int) -> None:
        if self._frame and tag == tag_of(self._frame):
            self._frame = b""
            self.sent += 1

    def measure_now(self, tank: int) -> None:
        self._timetable.request(tank)
