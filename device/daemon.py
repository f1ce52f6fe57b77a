"""The daemon: a thread per monitor, and one that keeps a worker running while there is work."""

import signal
import threading
from contextlib import ExitStack, closing
from pathlib import Path

from dgamon.device import lock
from dgamon.device.acquisition import Acquisition
from dgamon.device.outputs.service import serve_outputs
from dgamon.device.settings import Settings
from dgamon.device.store.database import open_database
from dgamon.device.store.events import add_event
from dgamon.device.store.monitors import register
from dgamon.device.supervisor import Supervisor
from dgamon.device.web.service import serve_web

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run_daemon(folder: Path, settings: Settings) -> None:
    """Returns after SIGINT or SIGTERM."""
    stopping = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stopping.set())
    folder.mkdir(parents=True, exist_ok=True)
    with lock.hold(folder), closing(open_database(folder, create=True)) as db, ExitStack() as stack:
        monitors = settings.monitors
        register(db, monitors)
        listening = stack.enter_context(serve_web(folder, settings.web, settings.base))
        listening |= stack.enter_context(serve_outputs(folder, settings.outputs, settings.base))
        lock.announce(folder, listening)
        add_event(db, None, "daemon", "started")
        supervisor = Supervisor(folder)
        jobs = [supervisor.run, *(Acquisition(folder, m, stopping, supervisor.wake).run for m in monitors)]
        threads = [threading.Thread(target=job) for job in jobs]
        for thread in threads:
            thread.start()
        while not stopping.wait(1.0):  # a signal that lands on another thread does not end the wait
            pass
        supervisor.stop()
        for thread in threads:
            thread.join()
        add_event(db, None, "daemon", "stopped")
