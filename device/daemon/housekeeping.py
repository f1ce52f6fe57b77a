"""The thread that makes the rounds, and watches the store for damage and the clock for jumps."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from dgamon.core.messages.device import Device
from dgamon.device.actions.housekeeping import catch_up, make_round
from dgamon.device.daemon.watchdog import Pulse
from dgamon.device.host.memory import release_freed_memory
from dgamon.device.settings.file import StorageSettings
from dgamon.device.store.database import (
    DAMAGE,
    Database,
    StoreError,
    damage_seen,
    explain,
    now_ms,
    open_database,
)
from dgamon.device.store.events import add_event
from dgamon.device.store.repair import damage_in
from dgamon.device.store.space import limit_cache, rewind_log
from dgamon.device.views.board import TOLERANCE_MS

TICK_S = 1.0
ROUND_S = 15.0  # between rounds while no run arrives
INSPECT_S = 7 * 86_400.0  # flash can rot where nothing reads

log = logging.getLogger("dgamon")


def _clock_offset_ms() -> int:
    """The wall clock against one that nobody can set."""
    return now_ms() - round(1000 * time.monotonic())


class Housekeeper:
    def __init__(
        self, folder: Path, storage: StorageSettings, stopping: Pulse, start_again: Callable[[str], None]
    ) -> None:
        self._folder, self._storage = folder, storage
        self._stopping, self._start_again = stopping, start_again
        self._round_due_s, self._inspection_due_s = 0.0, time.monotonic() + INSPECT_S
        self._offset_ms, self._trouble, self._caught_up = _clock_offset_ms(), "", False

    def wake(self) -> None:
        self._round_due_s = 0.0

    def run(self) -> None:
        with open_database(self._folder) as db:
            limit_cache(db)
            while not self._stopping.is_set():
                try:
                    self._tick(db)
                except (StoreError, UnicodeDecodeError) as error:
                    if isinstance(error, DAMAGE):
                        damage_seen.set()
                    if self._trouble != (trouble := str(explain(error))):  # the store cannot take this news
                        log.error("%s", trouble)
                    self._trouble = trouble
                self._stopping.wait(TICK_S)

    def _tick(self, db: Database) -> None:
        now_s = time.monotonic()
        if damage_seen.is_set() or now_s >= self._inspection_due_s:
            damage_seen.clear()
            self._inspection_due_s = now_s + INSPECT_S
            if damage := damage_in(db):
                self._start_again(str(Device.DAMAGED(error=damage)))
                return
        before_ms, self._offset_ms = self._offset_ms, _clock_offset_ms()
        if abs(jump_ms := self._offset_ms - before_ms) >= TOLERANCE_MS:
            add_event(db, None, "clock", Device.CLOCK_JUMPED(was=now_ms() - jump_ms, now=now_ms()))
            self.wake()
        if now_s >= self._round_due_s:
            self._round_due_s = now_s + ROUND_S
            if self._trouble:
                rewind_log(db)
            make_round(db, self._folder, self._storage)
            if not self._caught_up:
                catch_up(db)
            release_freed_memory()
            self._trouble, self._caught_up = "", True
