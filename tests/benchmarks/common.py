import importlib
import subprocess
import sys
import time
from typing import NamedTuple

from tests.helpers import DGAMON, SHARED

DATA = SHARED / "data"


def best_s(function, repeats=5):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def process_s(*arguments, repeats=5):
    return best_s(lambda: subprocess.run(list(map(str, arguments)), check=True, capture_output=True), repeats)


def command_s(*arguments, repeats=5):
    return process_s(DGAMON, *arguments, repeats=repeats)


def shared_check(name):
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(SHARED / "checks"))
    return importlib.import_module(name)


class Goal(NamedTuple):
    """A row of the table that `make bench` ends with."""

    measure: str
    ours: str
    peer: str  # empty where there is none
    target: str
    met: bool
