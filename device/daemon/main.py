"""The daemon: a thread per monitor, one that keeps a worker while there is work, and a housekeeper."""

import faulthandler
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from dgamon.core.locale import set_locale
from dgamon.core.messages import Message
from dgamon.core.messages.device import Device
from dgamon.device.acquisition.reader import Acquisition
from dgamon.device.actions.archives.taking_up import take_up_restored
from dgamon.device.actions.housekeeping import note_start
from dgamon.device.actions.kinds import take_listed_kinds
from dgamon.device.actions.loss import replace_lost
from dgamon.device.actions.page import keep_password
from dgamon.device.daemon.housekeeping import Housekeeper
from dgamon.device.daemon.supervisor import Supervisor
from dgamon.device.daemon.watchdog import Pulse, notify
from dgamon.device.host import lock
from dgamon.device.host.memory import use_one_heap
from dgamon.device.outputs.service import serve_outputs
from dgamon.device.settings.file import Settings
from dgamon.device.settings.locale import locale_of
from dgamon.device.settings.place import remember_settings
from dgamon.device.store.database import FILE_NAME, Database, StoreError, is_lost, open_database
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.monitors import register
from dgamon.device.store.repair import repair, waiting_restores
from dgamon.device.store.space import limit_cache
from dgamon.device.web.service import serve_web

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
TICK_S = 1.0
JOIN_S = 20.0  # a thread that is stuck in a driver is left behind

log = logging.getLogger("dgamon")


class _Job(NamedTuple):
    name: Message
    thread: threading.Thread
    pulse: Pulse


def run_daemon(folder: Path, settings: Settings, config: Path | None = None) -> None:
    """Returns after SIGINT or SIGTERM. To take up another database, it starts its program again."""
    signals: list[int] = []
    stopping = threading.Event()

    def stop(number: int, _: object) -> None:
        signals.append(number)
        stopping.set()

    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    set_locale(locale_of(settings.locale))  # whatever the console can show
    use_one_heap()
    faulthandler.enable()  # the watchdog's SIGABRT then logs where each thread was
    folder.mkdir(parents=True, exist_ok=True)
    with lock.hold(folder):
        take_up_restored(folder)
        replace_lost(folder)
        repair(folder)
        with open_database(folder, create=True) as db:
            limit_cache(db)
            register(db, settings.monitors)
            take_listed_kinds(db, [monitor.settings for monitor in settings.monitors])
            keep_password(db, folder)
            if config:
                remember_settings(folder, config)
            _serve(db, folder, settings, stopping)
    if not signals:
        os.execv(sys.executable, sys.orig_argv)


def _serve(db: Database, folder: Path, settings: Settings, stopping: threading.Event) -> None:
    def start_again(reason: str) -> None:
        log.warning("%s; starting again", reason)
        notify("RELOADING=1")
        stopping.set()

    def on_run() -> None:
        supervisor.wake()
        housekeeper.wake()

    def add_job(name: Message, run: Callable[[], None], pulse: Pulse) -> None:
        jobs.append(_Job(name, threading.Thread(target=run, name=str(name), daemon=True), pulse))

    jobs: list[_Job] = []
    supervisor = Supervisor(folder, pulse := Pulse())
    add_job(Device.SUPERVISOR(), supervisor.run, pulse)
    housekeeper = Housekeeper(folder, settings.storage, pulse := Pulse(), start_again)
    add_job(Device.HOUSEKEEPER(), housekeeper.run, pulse)
    for monitor in settings.monitors:
        acquisition = Acquisition(folder, monitor, pulse := Pulse(), on_run)
        add_job(Device.LINK(monitor=monitor.settings.name), acquisition.run, pulse)
    with ExitStack() as stack:
        listening = stack.enter_context(serve_web(folder, settings.web, settings.base))
        listening |= stack.enter_context(serve_outputs(folder, settings.outputs, settings.base))
        note_start(db)
        for job in jobs:
            job.thread.start()
        lock.announce(folder, listening)
        notify("READY=1")
        stuck = None
        while not stopping.wait(TICK_S):  # a signal that lands on another thread does not end the wait
            stuck = _feed_watchdog(db, jobs, stuck)
            if waiting_restores(folder):
                start_again("a backup is being restored")
            elif is_lost(folder):
                (folder / FILE_NAME).unlink(missing_ok=True)  # or closing it would leave half a database
                start_again("the database has been deleted or emptied")
        for job in jobs:
            job.pulse.set()
        supervisor.stop()
        deadline_s = time.monotonic() + JOIN_S
        for job in jobs:
            job.thread.join(max(0.0, deadline_s - time.monotonic()))
    with suppress(StoreError):
        add_event(db, None, "daemon", Device.STOPPED())


def _feed_watchdog(db: Database, jobs: list[_Job], was_stuck: Message | None) -> Message | None:
    """A silent instrument or a failing worker is a fault of its own: a restart would cure neither."""
    stuck = next((job.name for job in jobs if job.pulse.stalled or not job.thread.is_alive()), None)
    if not stuck:
        notify("WATCHDOG=1")
    if stuck != was_stuck:
        with suppress(StoreError):
            set_fault(db, "", "daemon", stuck and Device.STUCK(thread=stuck))
    return stuck
