"""Reading one monitor, for ever."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from dgamon.device.settings import Monitor
from dgamon.device.store import intake, requests
from dgamon.device.store.database import Database, open_database, transaction
from dgamon.device.store.events import add_event, set_fault
from dgamon.drivers.frames import FrameError, decode_run, tag_of
from dgamon.drivers.links.connect import connect
from dgamon.drivers.links.mailbox import LinkError, Mailbox, fetch, persist

FIRST_BACKOFF_S, MAX_BACKOFF_S = 0.25, 30.0

log = logging.getLogger("dgamon")


class Acquisition:
    def __init__(
        self, folder: Path, monitor: Monitor, stopping: threading.Event, on_run: Callable[[], None]
    ) -> None:
        self._folder, self._settings, self._profile = folder, monitor.settings, monitor.profile
        self._stopping, self._on_run = stopping, on_run
        self._backoff_s = FIRST_BACKOFF_S

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                with (
                    closing(open_database(self._folder)) as db,
                    closing(connect(self._settings, self._profile)) as box,
                ):
                    self._serve(db, box)
            except LinkError as error:
                self._report(str(error))
            except Exception as error:  # nothing was acknowledged, so the instrument still has its run
                log.exception("%s: cannot take a run", self._settings.name)
                self._report(f"cannot take a run: {error}")
            self._stopping.wait(self._backoff_s)
            self._backoff_s = min(2 * self._backoff_s, MAX_BACKOFF_S)

    def _report(self, fault: str) -> None:
        with suppress(Exception), closing(open_database(self._folder)) as db, transaction(db):
            set_fault(db, self._settings.name, "link", fault)

    def _serve(self, db: Database, mailbox: Mailbox) -> None:
        name, cleared = self._settings.name, False
        while not self._stopping.is_set():
            for request in requests.waiting_requests(db, name):
                persist(partial(mailbox.measure_now, request.number if request.kind == "sample" else 0))
                with transaction(db):
                    requests.remove_request(db, request)
                    add_event(db, name, "measure", f"the instrument was asked for a run of {request.tank}")
            frame = fetch(mailbox, self._stopping.is_set)
            fresh = frame is not None and self._take(db, frame)
            if frame is not None:
                persist(partial(mailbox.acknowledge, tag_of(frame)))
            if not cleared and not self._stopping.is_set():
                with transaction(db):
                    set_fault(db, name, "link", None)
                cleared, self._backoff_s = True, FIRST_BACKOFF_S
            if not fresh:  # also keeps an instrument that ignores acknowledgements from spinning us
                self._stopping.wait(self._settings.poll_s)

    def _take(self, db: Database, frame: bytes) -> bool:
        """Put the frame on disk. True if it was a new run."""
        settings = self._settings
        try:
            run = decode_run(frame)
        except FrameError as error:  # it came whole, so asking again would only bring it again
            intake.store_rejected(db, settings.name, frame, str(error))
            return False
        last = intake.last_run(db, settings.name)
        expected = (
            settings.instrument if settings.instrument is not None else last[0] if last else run.instrument
        )
        if run.instrument != expected:  # swapped cables would file one transformer's gas under another
            raise LinkError(
                f"instrument {run.instrument!r} answers, not {expected!r}; "
                "check the cables, or set `instrument` if it was replaced"
            )
        fresh = intake.store_run(db, settings.name, settings.tank_name(run.tank), run, frame)
        if fresh:
            self._on_run()
        return fresh
