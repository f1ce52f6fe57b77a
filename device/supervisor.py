"""Starting the worker when runs arrive, and again when it crashes."""

import logging
import os
import subprocess
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path

from dgamon.device.store.database import open_database, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.queue import blame, waiting_count

MAX_BACKOFF_S = 300.0

log = logging.getLogger("dgamon")


class Supervisor:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._wanted, self._stopping = threading.Event(), threading.Event()
        self._lock = threading.Lock()
        self._worker: subprocess.Popen[bytes] | None = None
        self._wanted.set()  # the first worker checks the methods and takes up any backlog

    def wake(self) -> None:
        self._wanted.set()
        with self._lock, suppress(OSError):  # a worker that is just leaving gets a successor
            if self._worker and self._worker.stdin:
                os.write(self._worker.stdin.fileno(), b".")

    def stop(self) -> None:
        self._stopping.set()
        self._wanted.set()
        with self._lock:
            if self._worker:
                self._worker.terminate()  # safe at any moment: each run is one transaction

    def run(self) -> None:
        backoff_s = 0.25
        while self._wanted.wait() and not self._stopping.is_set():
            self._wanted.clear()
            try:
                sound = self._run_worker()
            except Exception:  # a full disk or a failed fork must not end analysis for good
                log.exception("cannot run the worker")
                sound = False
            backoff_s = 0.25 if sound else min(2 * backoff_s, MAX_BACKOFF_S)
            if not sound:
                self._stopping.wait(backoff_s)
                self._wanted.set()

    def _run_worker(self) -> bool:
        command = [sys.executable, "-P", "-m", "dgamon.device.worker", str(self._folder)]
        environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}  # its matrices are tiny
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        ) as worker:
            assert worker.stdin and worker.stdout
            os.set_blocking(worker.stdin.fileno(), False)
            with self._lock:
                self._worker = worker
            if self._stopping.is_set():
                worker.terminate()
            in_hand = 0
            for line in worker.stdout:
                in_hand = int(line)
            with self._lock:
                self._worker = None
        if self._stopping.is_set():
            return True
        with closing(open_database(self._folder)) as db:
            if worker.returncode:
                with transaction(db):
                    blame(db, in_hand)
                    during = f" during run {in_hand}" if in_hand else ""
                    add_event(
                        db,
                        None,
                        "worker",
                        f"ended with status {worker.returncode}{during}; starting it again",
                    )
                return False
            self._wanted.clear()
            if waiting_count(db, analysable=True) or self._stopping.is_set():
                self._wanted.set()
        return True
