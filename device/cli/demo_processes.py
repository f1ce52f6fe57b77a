"""The demo's two children: a simulator, and a daemon that reads it."""

import subprocess
import sys
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO

import msgspec
import tomli_w

from dgamon.core.errors import InputError
from dgamon.core.times import to_ms
from dgamon.device.cli import simulate
from dgamon.device.cli.locale import site_locale
from dgamon.device.cli.output import progress_bar
from dgamon.device.host import lock
from dgamon.device.store.database import Database
from dgamon.device.store.intake import newest_time_ms
from dgamon.device.store.queue import waiting_count
from dgamon.device.store.results import stored_count

SETTINGS_NAME, LOG_NAME = "demo.toml", "demo.log"
STALL_S = 300  # without progress; compiling on a small board is slow
QUIET_S = 0.25  # for a run that the daemon has just asked for to arrive
ANY_PORT = "127.0.0.1:0"

Child = subprocess.Popen[str]


@contextmanager
def _child(arguments: list[str], stderr: IO[str] | int) -> Iterator[Child]:
    command = [sys.executable, "-P", "-m", "dgamon.device.cli", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True) as child:
        try:
            yield child
        finally:
            child.terminate()


@contextmanager
def _simulator(folder: Path, arguments: list[str]) -> Iterator[Child]:
    with _child(["simulate", "--json", "--stay", f"--setup={folder}", *arguments], subprocess.PIPE) as child:
        assert child.stderr
        if not (line := child.stderr.readline()).startswith(simulate.READY):
            raise InputError(t"the simulator did not start: {(line + child.stderr.read()).strip()}")
        yield child


@contextmanager
def _daemon(folder: Path, *, serving: bool) -> Iterator[Child]:
    settings = tomllib.loads((folder / simulate.SETTINGS_NAME).read_text())
    settings["language"] = site_locale().language
    settings["web"] = {"enabled": serving, "listen": ANY_PORT}
    if serving:
        settings["outputs"] = {"modbus": {"listen": ANY_PORT}}
        settings["monitor"][0].pop("poll_s", None)  # at the pace of a real site
    (folder / SETTINGS_NAME).write_text(tomli_w.dumps(settings))
    with (
        (folder / LOG_NAME).open("a" if serving else "w") as log,
        _child(["run", f"--config={folder / SETTINGS_NAME}"], log) as child,
    ):
        yield child


def _check(folder: Path, children: list[Child], deadline_s: float = float("inf")) -> None:
    if any(child.poll() is not None for child in children) or time.monotonic() > deadline_s:
        last_words = (folder / LOG_NAME).read_text().strip().rpartition("\n")[2]
        raise InputError(t"the demo stopped early; the daemon's log ends with: {last_words}")


def play(folder: Path, db: Database, arguments: list[str], due: list[datetime]) -> int:
    """Until the runs that are `due`, and any that the daemon asks for, are analysed. Returns those sent."""
    before = stored_count(db)

    def finished() -> bool:
        return (not due or newest_time_ms(db) > to_ms(due[-1]) - 1000) and not waiting_count(db)

    with _simulator(folder, arguments) as simulator, progress_bar(t"Runs analysed") as progress:
        while not finished():  # again, if a run slipped in as the daemon stopped
            # It ends before the simulator, or it would report a lost link.
            with _daemon(folder, serving=False) as daemon:
                seen, changed_s = None, time.monotonic()
                while not (finished() and time.monotonic() > changed_s + QUIET_S):
                    stored, waiting = now = stored_count(db) - before, waiting_count(db)
                    progress(max(0, stored - waiting), max(stored, len(due)))
                    if now != seen:
                        seen, changed_s = now, time.monotonic()
                    _check(folder, [daemon, simulator], changed_s + STALL_S)
                    time.sleep(0.05)
        simulator.terminate()
        return int(msgspec.json.decode(simulator.communicate()[0])["sent"])


def stay(folder: Path, arguments: list[str], ready: Callable[[int, dict[str, str]], None]) -> None:
    """Serve until interrupted. `ready` is given the daemon's process id and addresses."""
    with _simulator(folder, arguments) as simulator, _daemon(folder, serving=True) as daemon:
        deadline_s = time.monotonic() + STALL_S
        while not (listening := lock.listening(folder)):
            _check(folder, [daemon, simulator], deadline_s)
            time.sleep(0.05)
        ready(daemon.pid, listening)
        while True:
            time.sleep(1)
            _check(folder, [daemon, simulator])
