"""The kinds of thing that runs and readings come from. Each loads only what it needs."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from dgamon.device.settings.file import Monitor
from dgamon.device.store.database import Database
from dgamon.drivers.links.profiles import PpmProfile

type Poll = Callable[[Database], float]  # returns the seconds until the next


class RunSource(Protocol):
    def connected(self, *, knock: bool = False) -> AbstractContextManager[Poll]:
        """With `knock` it first makes one request with no retries, to learn soon that nothing answers."""


def source_of(monitor: Monitor, on_run: Callable[[], None], stopping: Callable[[], bool]) -> RunSource:
    if monitor.settings.link == "folder":
        from dgamon.device.acquisition.watching import Watcher

        return Watcher(monitor, on_run, stopping)
    if isinstance(monitor.profile, PpmProfile):
        from dgamon.device.acquisition.polling import Poller

        return Poller(monitor, monitor.profile)
    from dgamon.device.acquisition.fetching import Fetcher

    return Fetcher(monitor, monitor.profile, on_run, stopping)
