"""The analysis process. It lives while there is work, so that its memory is not held for years.

The daemon writes a byte to its input for each new run, and reads from its output the id of the
run in hand, or 0, to know which one to blame for a crash, and that it has not hung.
"""

import ctypes
import logging
import os
import select
import signal
import sys
from contextlib import suppress
from pathlib import Path

from dgamon.core.errors import InputError, message_of
from dgamon.core.locale import set_locale
from dgamon.core.peaks.jit import PRECOMPILED
from dgamon.device.actions.analysis.pipeline import LivePipeline
from dgamon.device.actions.analysis.recovery import start_pipeline
from dgamon.device.actions.housekeeping import keep_replay_points
from dgamon.device.daemon.supervisor import RENEW, STORE_DAMAGED, STORE_FAILED
from dgamon.device.host.logs import log_to_stderr
from dgamon.device.settings.locale import locale_of
from dgamon.device.settings.place import stated_locale
from dgamon.device.store.database import BAD_ROW, DAMAGE, Database, StoreError, explain, open_database
from dgamon.device.store.events import set_fault
from dgamon.device.store.models import chromatographs
from dgamon.device.store.queue import next_waiting

IDLE_S = 10.0
COMPILING_MB = 205
PR_SET_PDEATHSIG = 1


class _Voice:
    run = 0

    def say(self, run: int | None = None) -> None:
        self.run = self.run if run is None else run
        print(self.run, flush=True)


def _follow_compiler(voice: _Voice) -> None:
    """Speak before each kernel is compiled: a small board needs many minutes for all of them."""
    from dgamon.core.peaks import cache

    def on_kernel() -> None:
        voice.say()
        # The compiler never gives memory back. A successor finds the finished kernels in the cache.
        if cache.saved and _resident_mb() > COMPILING_MB:
            os._exit(RENEW)

    cache.before_compiling(on_kernel)


def _resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def _pipelines(db: Database, voice: _Voice) -> dict[str, LivePipeline]:
    pipelines = {}
    for monitor in chromatographs(db):
        fault = None
        try:
            pipelines[monitor] = start_pipeline(db, monitor, voice.say)
        except InputError as error:  # its runs wait, whole, for a corrected method
            fault = message_of(error)
        set_fault(db, monitor, "method", fault)
    return pipelines


def _daemon_says_go(wait_s: float) -> bool:
    if select.select([sys.stdin], [], [], wait_s)[0]:
        return bool(os.read(sys.stdin.fileno(), 4096))  # nothing to read: the daemon has gone
    return wait_s == 0


def work(folder: Path) -> None:
    set_locale(locale_of(stated_locale(folder)))
    voice = _Voice()
    if not PRECOMPILED:
        _follow_compiler(voice)
    with open_database(folder) as db:
        pipelines, busy = _pipelines(db, voice), True
        while _daemon_says_go(0 if busy else IDLE_S):
            busy = False
            for monitor, pipeline in pipelines.items():
                if waiting := next_waiting(db, monitor):
                    voice.say(waiting[0])
                    pipeline.process(*waiting)
                    busy = True
            if not busy:
                voice.say(0)
                set_fault(db, "", "worker", None)
                keep_replay_points(db, in_worker=True)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the daemon ends us
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # never work beside the next daemon's worker
    with suppress(OSError):  # when memory runs out, this is the process to lose
        Path("/proc/self/oom_score_adj").write_text("500")
    log_to_stderr()
    try:
        work(Path(sys.argv[1]))
    except BAD_ROW:
        raise  # may be this run's doing
    except StoreError as error:
        logging.getLogger("dgamon").error("worker: %s", explain(error))
        sys.exit(STORE_DAMAGED if isinstance(error, DAMAGE) else STORE_FAILED)


if __name__ == "__main__":
    main()
