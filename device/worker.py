"""The analysis process. It lives while there is work, so that numba's memory is not held for years.

The daemon writes a byte to its input for each new run, and reads from its output the id of the
run in hand, or 0, to know which one to blame for a crash.
"""

import os
import select
import signal
import sys
from contextlib import closing
from pathlib import Path

from dgamon.core.errors import InputError
from dgamon.device.logs import log_to_stderr
from dgamon.device.pipeline import LivePipeline
from dgamon.device.store.database import Database, open_database, transaction
from dgamon.device.store.events import set_fault
from dgamon.device.store.queue import next_waiting

IDLE_S = 10.0


def _pipelines(db: Database) -> dict[str, LivePipeline]:
    pipelines = {}
    for (monitor,) in db.execute("SELECT name FROM monitors WHERE method IS NOT NULL").fetchall():
        fault = None
        try:
            pipelines[monitor] = LivePipeline(db, monitor)
        except InputError as error:  # its runs wait, whole, for a mended method
            fault = str(error)
        with transaction(db):
            set_fault(db, monitor, "method", fault)
    return pipelines


def _daemon_says_go(wait_s: float) -> bool:
    if select.select([sys.stdin], [], [], wait_s)[0]:
        return bool(os.read(sys.stdin.fileno(), 4096))  # nothing to read: the daemon has gone
    return wait_s == 0


def work(folder: Path) -> None:
    with closing(open_database(folder)) as db:
        pipelines, busy = _pipelines(db), True
        while _daemon_says_go(0 if busy else IDLE_S):
            busy = False
            for monitor, pipeline in pipelines.items():
                if waiting := next_waiting(db, monitor):
                    print(waiting[0], flush=True)
                    pipeline.process(*waiting)
                    busy = True
            if not busy:
                print(0, flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the daemon ends us
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    log_to_stderr()
    work(Path(sys.argv[1]))
