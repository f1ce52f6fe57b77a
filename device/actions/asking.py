"""Asking an instrument for extra runs: on request, and on the fast cycle."""

import time
from collections.abc import Callable
from functools import partial

from dgamon.core.errors import InputError, message_of
from dgamon.core.messages import Message
from dgamon.core.messages.folders import Folders
from dgamon.core.messages.links import Links
from dgamon.device.settings.file import Monitor
from dgamon.device.store import requests
from dgamon.device.store.database import Database, now_ms, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.requests import Request
from dgamon.device.store.results import tank_names
from dgamon.device.store.sources import last_clock
from dgamon.drivers.links.mailbox import STANDARD, BadReplyError, persist
from dgamon.drivers.links.profiles import PpmProfile


def request_runs(db: Database, tank: str | None, user: str) -> list[str]:
    """Of each tank, or of one."""
    with transaction(db):
        if not (tanks := [name for name in tank_names(db, configured=True) if tank in (None, name)]):
            raise InputError(t"{tank} is no longer in the settings")
        for name in tanks:
            requests.add_request(db, name)
        add_event(db, None, "measure", Links.USER_ASKED(user=user, tanks=tanks))
    return tanks


class Asker:
    def __init__(self, monitor: Monitor) -> None:
        self._name, self._profile = monitor.settings.name, monitor.profile
        self._is_folder = monitor.settings.link == "folder"
        self._cycle_s = 3600 * monitor.settings.fast_cycle_h
        self._asked_monotonic_s: dict[str, float] = {}

    def ask(self, db: Database, measure_now: Callable[[int], None]) -> None:
        """For a link that has just answered. A request that fails is dropped, lest it block the runs."""
        for request in requests.waiting_requests(db, self._name):
            news = self._send(request, measure_now)
            with transaction(db):
                requests.remove_request(db, request)
                add_event(db, self._name, "measure", news)
        for tank, number in requests.fast_cycle_tanks(db, self._name):
            request = Request(tank, number, "sample", automatic=True)
            if not self._obstacle(request) and self._is_due(db, tank):
                add_event(db, self._name, "measure", Links.FAST_CYCLE(news=self._send(request, measure_now)))

    def _is_due(self, db: Database, tank: str) -> bool:
        asked_s, last = self._asked_monotonic_s.get(tank), last_clock(db, self._name, tank)
        if asked_s is not None and time.monotonic() - asked_s < self._cycle_s:
            return False
        return last is None or abs(now_ms() - last.received_ms) >= 1000 * self._cycle_s

    def _obstacle(self, request: Request) -> Message | None:
        if request.automatic and not self._cycle_s:
            return Links.NO_FAST_CYCLE()
        if self._is_folder:
            return Folders.CANNOT_ASK()
        if isinstance(self._profile, PpmProfile):
            if request.kind == "standard":
                return Links.CALIBRATES_ITSELF()
            if not self._profile.measure:
                return Links.NO_MEASURE_REGISTER()
        return None

    def _send(self, request: Request, measure_now: Callable[[int], None]) -> Message:
        """Returns what came of it."""
        sample = request.kind == "sample"
        run = Links.SAMPLE_RUN(tank=request.tank) if sample else Links.STANDARD_RUN()
        if obstacle := self._obstacle(request):
            return Links.DROPPED(run=run, obstacle=obstacle)
        try:
            persist(partial(measure_now, request.number if sample else STANDARD))
            news = Links.ASKED(run=run)
        except BadReplyError as error:
            news = Links.DROPPED(run=run, obstacle=message_of(error))
        if sample:
            self._asked_monotonic_s[request.tank] = time.monotonic()
        return news
