"""Fetching runs from a chromatograph's mailbox."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from dgamon.device.acquisition.sources import Poll
from dgamon.device.actions.asking import Asker
from dgamon.device.actions.intake import note_empty_mailbox, take_frame
from dgamon.device.settings.file import Monitor
from dgamon.device.store.database import Database
from dgamon.drivers.frames import tag_of
from dgamon.drivers.links.connect import connect
from dgamon.drivers.links.mailbox import Mailbox, fetch, persist
from dgamon.drivers.links.settings import Profile


class Fetcher:
    def __init__(
        self, monitor: Monitor, profile: Profile, on_run: Callable[[], None], stopping: Callable[[], bool]
    ) -> None:
        self._settings, self._profile, self._asker = monitor.settings, profile, Asker(monitor)
        self._on_run, self._stopping = on_run, stopping

    @contextmanager
    def connected(self, *, knock: bool = False) -> Iterator[Poll]:
        with closing(connect(self._settings, self._profile)) as mailbox:
            if knock:
                mailbox.offer()
            yield partial(self._poll, mailbox)

    def _poll(self, mailbox: Mailbox, db: Database) -> float:
        frame = fetch(mailbox, self._stopping)
        fresh = frame is not None and take_frame(db, self._settings, frame)
        if fresh:
            self._on_run()
        if frame is not None:
            persist(partial(mailbox.acknowledge, tag_of(frame)))
        elif not self._stopping():
            note_empty_mailbox(db, self._settings.name)
        self._asker.ask(db, mailbox.measure_now)
        # Waiting after a repeat keeps an instrument that ignores acknowledgements from spinning us.
        return 0.0 if fresh else self._settings.poll_s
