"""The instrument's side of the mailbox, with a clock that can run fast."""

import math
import time
from collections import deque

from msgspec import structs

from dgamon.core.runs import Run
from dgamon.drivers.frames import encode_run, tag_of
from dgamon.drivers.links.mailbox import Chunk, Offer
from dgamon.simulators.schedule import Source

NAME = "SIMULATOR"


class Instrument:
    def __init__(self, source: Source, speed: float = math.inf, first_sequence: int = 1) -> None:
        """`speed` is simulated seconds per real second; at infinity the host sets the pace."""
        self.sent = 0  # runs that the host has acknowledged
        self._source, self._speed, self._sequence = source, speed, first_sequence
        self._schedule = source.schedule()
        self._next = next(self._schedule, None)
        self._first_day = self._day = self._next[0] if self._next else 0.0
        self._started_monotonic_s: float | None = None
        self._requested: deque[int] = deque()
        self._frame = b""

    @property
    def finished(self) -> bool:
        return self._next is None and not self._frame and not self._requested

    def offer(self) -> Offer:
        if not self._frame and (run := self._due()):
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
        if tank not in self._requested:
            self._requested.append(tank)

    def _due(self) -> Run | None:
        # The clock starts with the first poll, so that a slow host does not begin with a backlog.
        self._started_monotonic_s = self._started_monotonic_s or time.monotonic()
        elapsed_s = time.monotonic() - self._started_monotonic_s
        now_day = math.inf if math.isinf(self._speed) else self._first_day + elapsed_s * self._speed / 86_400
        if self._requested:
            # Never ahead of a run that is still to be sent.
            latest_day = self._next[0] if self._next else self._day
            self._day = max(self._day + 1 / 86_400, min(now_day, latest_day - 1 / 1440))
            return self._source.measure_now(self._day, self._requested.popleft())
        if self._next is None or self._next[0] > now_day:
            return None
        (self._day, run), self._next = self._next, next(self._schedule, None)
        return run
