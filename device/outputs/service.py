"""Starting the outputs with the daemon, and again whenever one fails."""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from dgamon.core.errors import message_of
from dgamon.core.messages import Message
from dgamon.core.messages.outputs import Outputs
from dgamon.device.actions.forcing import release
from dgamon.device.actions.outputs import prepare_outputs, report_output, tidy_outputs
from dgamon.device.outputs.child import run_in_child
from dgamon.device.outputs.jobs import Job
from dgamon.device.outputs.running import run_output
from dgamon.device.settings.outputs import EXTRAS, OutputSettings, check_outputs
from dgamon.device.store.database import open_database
from dgamon.device.store.space import limit_cache
from dgamon.drivers.addresses import address_of, listen_on, split_address
from dgamon.drivers.outputs.settings import ListenerSettings

IN_CHILD = (*EXTRAS, "mqtt")
MAX_BACKOFF_S = 60.0
TIDY_S = 2.0

log = logging.getLogger("dgamon")


@contextmanager
def serve_outputs(folder: Path, settings: OutputSettings, base: Path) -> Iterator[dict[str, str]]:
    """Yields each listener's host:port by name. Paths in the settings are relative to `base`.

    A mistake in the settings stops start-up. A port that cannot be had does not: it is a fault of the site,
    and is tried again while acquisition goes on.
    """
    check_outputs(settings, base)
    with open_database(folder) as db:
        prepare_outputs(db, settings)
    stopping = threading.Event()
    outputs = [_Output(name, folder, base, settings, stopping) for name in settings.enabled]
    threads = [threading.Thread(target=output.run, name=output.name) for output in outputs]
    if outputs:
        threads.append(threading.Thread(target=_tidy, args=(folder, settings, stopping), name="outputs"))
    with ExitStack() as stack:
        addresses = {output.name: address_of(output.listening) for output in outputs if output.listening}
        for thread in threads:
            thread.start()
            stack.callback(thread.join)
        stack.callback(stopping.set)
        yield addresses


def _tidy(folder: Path, settings: OutputSettings, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            with open_database(folder) as db:
                limit_cache(db)
                while not stopping.wait(TIDY_S):
                    tidy_outputs(db, settings)
                release(db, lambda _: Outputs.RELEASED_BY_STOP)
        except Exception as error:
            log.warning("outputs: cannot use the store: %s", error)
            stopping.wait(MAX_BACKOFF_S)


class _Output:
    def __init__(
        self, name: str, folder: Path, base: Path, settings: OutputSettings, stopping: threading.Event
    ) -> None:
        self.name, self._settings, self._job = name, settings, Job(folder, base, stopping, self._report)
        self._reported: Message | bool | None = False  # nothing yet
        self.listening: socket.socket | None = None
        with suppress(OSError):  # `run` tries again, and reports it
            self._listen()

    def run(self) -> None:
        stopping, backoff_s = self._job.stopping, 0.5
        while not stopping.is_set():
            started_s = time.monotonic()
            try:
                self._listen()
                if self.name in IN_CHILD:
                    run_in_child(self.name, self._job, self._settings, self.listening)
                else:
                    run_output(self._job, self._settings.enabled[self.name], self.listening)
            except Exception as error:
                self._report(message_of(error))
            steady = time.monotonic() - started_s > MAX_BACKOFF_S
            backoff_s = 1.0 if steady else min(2 * backoff_s, MAX_BACKOFF_S)
            stopping.wait(backoff_s)
        if self.listening:
            self.listening.close()

    def _listen(self) -> None:
        settings = self._settings.enabled[self.name]
        if isinstance(settings, ListenerSettings) and not self.listening:
            try:
                self.listening = listen_on(*split_address(settings.listen, settings.PORT))
            except PermissionError:
                raise OSError(Outputs.LOW_PORT()) from None
            except OSError as error:
                raise OSError(Outputs.CANNOT_LISTEN(address=settings.listen, cause=error.strerror)) from None

    def _report(self, trouble: Message | None) -> None:
        if trouble == self._reported:
            return
        # The next report tries again.
        with suppress(Exception), open_database(self._job.folder) as db:
            report_output(db, self.name, trouble)
            self._reported = trouble
