"""Watching a folder for an instrument's files."""

import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from dgamon.device.acquisition.sources import Poll
from dgamon.device.actions.asking import Asker
from dgamon.device.actions.folder_intake import FolderIntake
from dgamon.device.actions.intake import note_empty_mailbox
from dgamon.device.settings.file import Monitor
from dgamon.device.store.database import Database
from dgamon.device.store.dropped_files import taken_files
from dgamon.drivers.links.folder import FileState, Settling, files_in

LISTING_SHARE = 0.02  # of the time, at most: a folder may hold the files of many years


def _without_channel(path: Path) -> str:
    return path.name.rpartition("_")[0] or path.name


class Watcher:
    def __init__(self, monitor: Monitor, on_run: Callable[[], None], stopping: Callable[[], bool]) -> None:
        self._settings, self._method, self._intake = monitor.settings, monitor.method, FolderIntake(monitor)
        self._on_run, self._stopping = on_run, stopping
        self._asker = Asker(monitor)
        self._settling = Settling(monitor.settings.settle_s)
        self._done: dict[Path, FileState] | None = None

    def connected(self, *, knock: bool = False) -> AbstractContextManager[Poll]:
        return nullcontext(self.poll)

    def poll(self, db: Database) -> float:
        self._asker.ask(db, lambda tank: None)  # which drops each request, and says why
        done = self._done = taken_files(db) if self._done is None else self._done
        began_s = time.thread_time()
        files = files_in(Path(self._settings.address), self._settings.pattern)
        changed = {path: state for path, state in files.items() if done.get(path) != state}
        wait_s = max(self._settings.poll_s, (time.thread_time() - began_s) / LISTING_SHARE)
        rested = self._settling.rested(changed)
        for paths in self._groups(files, rested) if rested else []:
            if {path for path in paths if path in changed} <= rested and not rested.isdisjoint(paths):
                if self._stopping():
                    break
                self._intake.take(db, group := {path: files[path] for path in paths})
                done |= group
                self._on_run()
        if not changed:
            note_empty_mailbox(db, self._settings.name)
        return wait_s

    def _groups(self, files: dict[Path, FileState], new: set[Path]) -> list[list[Path]]:
        """Oldest first. Of the other files, only those that may be channels of a new one's run."""

        def by_age(paths: Iterable[Path]) -> list[Path]:
            return sorted(paths, key=lambda path: (files[path].changed_ns, path))

        if not self._method:
            return [[path] for path in by_age(new)]
        from dgamon.drivers.files.traces import group_runs, time_of

        stems = set(map(_without_channel, new))
        paths = by_age(path for path in files if _without_channel(path) in stems)

        def when_s(run: list[Path]) -> float:
            return stated.timestamp() if (stated := time_of(run[0])) else files[run[0]].changed_ns / 1e9

        return sorted(group_runs(paths, self._method.recipe.channels), key=when_s)
