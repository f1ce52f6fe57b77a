"""Polling a monitor that gives only ppm, until its registers rest."""

import math
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from msgspec import Struct

from dgamon.core.messages.links import Links
from dgamon.device.acquisition.sources import Poll
from dgamon.device.actions.asking import Asker
from dgamon.device.actions.ppm_intake import PpmIntake
from dgamon.device.settings.file import Monitor
from dgamon.device.store.database import Database
from dgamon.device.store.events import set_fault
from dgamon.drivers.links.ppm import Extras, Snapshot
from dgamon.drivers.links.ppm_link import PpmLink
from dgamon.drivers.links.profiles import PpmProfile

UNSTAMPED_INTERVAL_S = 600.0  # a sensor that reads all the time would otherwise fill the store
RESTLESS_S = 900.0  # beyond settle_s
UNANNOUNCED_S = 7200.0  # longer than any analysis that fills in its gases one by one


class _Registers(Struct):
    """One block of registers between polls. Times are monotonic, and infinity is not now."""

    seen: Snapshot | None = None
    handled: Snapshot | None = None
    seen_s: float = 0.0
    stored_s: float = -math.inf
    restless_s: float = math.inf  # since when it has kept changing
    unannounced_s: float = math.inf  # since when it has had new values under the old stamp


class Poller:
    def __init__(self, monitor: Monitor, profile: PpmProfile) -> None:
        self._settings, self._profile = monitor.settings, profile
        self._intake, self._asker = PpmIntake(monitor.settings, profile), Asker(monitor)
        self._watches: dict[int, _Registers] = {}
        default_s = 0.0 if profile.stamped else UNSTAMPED_INTERVAL_S
        self._interval_s = default_s if profile.min_interval_s is None else profile.min_interval_s

    @contextmanager
    def connected(self, *, knock: bool = False) -> Iterator[Poll]:
        with closing(PpmLink(self._settings, self._profile)) as link:
            if knock:
                link.knock()
            yield partial(self.poll, link=link)

    def poll(self, db: Database, link: PpmLink) -> float:
        wait_s, settle_s = self._settings.poll_s, self._profile.settle_s
        for index, (snapshot, extras) in enumerate(link.look()):
            now_s, watch = time.monotonic(), self._watches.setdefault(index, _Registers())
            if snapshot != watch.seen:
                watch.seen, watch.seen_s = snapshot, now_s
            if snapshot == watch.handled or snapshot.busy or now_s < watch.stored_s + self._interval_s:
                watch.restless_s = math.inf
            elif now_s - watch.seen_s >= settle_s and (agreed := link.confirm(snapshot, extras)) is not None:
                watch.restless_s = math.inf
                self._take(db, watch, snapshot, agreed)
            else:
                watch.restless_s = min(watch.restless_s, now_s)
                wait_s = min(wait_s, settle_s or 1.0)  # a long poll_s could outlast the reading
                if now_s - watch.restless_s > settle_s + RESTLESS_S:
                    watch.handled = None
                    set_fault(db, self._settings.name, "registers", Links.RESTLESS())
        self._asker.ask(db, link.measure_now)
        return wait_s

    def _take(self, db: Database, watch: _Registers, snapshot: Snapshot, extras: Extras) -> None:
        now_s = time.monotonic()
        taken = self._intake.take(db, snapshot, extras, overdue=now_s - watch.unannounced_s > UNANNOUNCED_S)
        watch.handled = None if taken and taken.waiting else snapshot
        if taken:
            watch.unannounced_s = min(watch.unannounced_s, now_s) if taken.waiting else math.inf
            watch.stored_s = now_s if taken.fresh else watch.stored_s
