"""Reading one monitor, for ever."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path

from dgamon.core.errors import message_of
from dgamon.core.messages.links import Links
from dgamon.device.acquisition.outages import LinkFault
from dgamon.device.acquisition.shared_port import PORT_SILENCE_S, SharedPort
from dgamon.device.acquisition.sources import source_of
from dgamon.device.settings.file import Monitor
from dgamon.device.store.database import Database, open_database
from dgamon.device.store.space import limit_cache
from dgamon.drivers.links.mailbox import TRIES, BadReplyError, LinkError

FIRST_BACKOFF_S, MAX_BACKOFF_S = 0.25, 30.0

log = logging.getLogger("dgamon")
_shared_ports: dict[str, SharedPort] = {}


class Acquisition:
    def __init__(
        self, folder: Path, monitor: Monitor, stopping: threading.Event, on_run: Callable[[], None]
    ) -> None:
        self._folder, self._settings = folder, monitor.settings
        self._stopping, self._backoff_s = stopping, FIRST_BACKOFF_S
        self._fault = LinkFault(self._settings.name)
        port = os.path.realpath(self._settings.address)
        self._port = _shared_ports.setdefault(port, SharedPort()) if monitor.shares_port else None
        self._source = source_of(monitor, on_run, stopping.is_set)

    def run(self) -> None:
        name = self._settings.name
        while not self._stopping.is_set():
            try:
                # Kept open while the link is down: as root, opening it is a write to flash.
                with open_database(self._folder) as db:
                    limit_cache(db)
                    while not self._stopping.is_set():
                        self._serve_until_lost(db)
            except Exception as error:  # nothing was acknowledged, so the instrument still has its run
                log.exception("%s: cannot take a run", name)
                with suppress(Exception), open_database(self._folder) as db:
                    self._fault.down(db, Links.CANNOT_TAKE(error=str(error)))
                self._back_off()

    def _serve_until_lost(self, db: Database) -> None:
        try:
            self._serve(db)
        except LinkError as error:
            self._fault.down(db, message_of(error))
            self._back_off()

    def _back_off(self) -> None:
        self._stopping.wait(self._backoff_s)
        self._backoff_s = min(2 * self._backoff_s, MAX_BACKOFF_S)

    def _serve(self, db: Database) -> None:
        with nullcontext(self._shared_turn) if self._port else self._source.connected() as turn:
            while not self._stopping.is_set():
                wait_s = turn(db)
                if not self._stopping.is_set():
                    self._fault.up(db)
                    self._backoff_s = FIRST_BACKOFF_S
                self._stopping.wait(wait_s)

    def _shared_turn(self, db: Database) -> float:
        """A silent monitor hands the line on after each request, not after all its tries."""
        began_s = time.monotonic()
        for _ in range(TRIES - 1):
            with suppress(BadReplyError):
                return self._queued_turn(db)
            if time.monotonic() - began_s > PORT_SILENCE_S:
                break
        return self._queued_turn(db)

    def _queued_turn(self, db: Database) -> float:
        """Monitors on one port take turns to open it, each with its own speed and parity."""
        assert self._port
        name, wait_s = self._settings.name, None
        try:
            while not (self._port.wait(name, 1.0) or self._stopping.is_set()):
                if self._port.is_silent and not self._fault.stands:
                    self._fault.down(db, Links.PORT_SILENT(address=self._settings.address))
            if self._stopping.is_set():
                return 0.0
            with self._source.connected(knock=True) as turn:
                wait_s = turn(db)
            return wait_s
        finally:
            self._port.leave(name, answered=wait_s is not None)
