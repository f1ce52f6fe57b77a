"""What the daemon takes of a board, with the page and Modbus on. Simulated runs.

The packages are those that `make deb` has left in dist/.
"""

import os
import platform
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path

from dgamon.device.host.files import sync
from dgamon.simulators.chromatograph import STANDARD_PPM, Chromatograph
from tests.benchmarks.common import Goal
from tests.helpers import ROOT, write_trace
from tests.sites import Rig, frames_of, soon
from tests.usage import WITH_MODBUS, cpu_s, resident_mb, visit, written_bytes

IDLE_S, RUNS = 30, 400
OWN_ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine())


def peak_mb(pid, work):
    """The sum of each process's own peak."""
    peak, done = [0.0], threading.Event()

    def watch():
        while not done.wait(0.02):
            peak[0] = max(peak[0], resident_mb(pid, "VmHWM:"))

    (thread := threading.Thread(target=watch)).start()
    try:
        work()
    finally:
        done.set()
        thread.join()
    return peak[0]


@contextmanager
def new_site(runs):
    # Not in /tmp, which may be memory and count no writes.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch, ExitStack() as stack:
        yield Rig(stack, Path(scratch), frames_of(runs / 4), allowed=0, settings=WITH_MODBUS)


def memory_mb(prefix=()):
    """At its peak; and once the worker has left, and every kind of page has been seen."""
    with new_site(RUNS // 2) as rig:
        pid = rig.start(prefix).pid
        visit(rig.folder)
        peak = peak_mb(pid, lambda: rig.play(RUNS // 2))
        soon(lambda: not rig.workers())
        visit(rig.folder, "/api/run?tank=T1", "/api/diagnosis?tank=T1", "/api/log")
        return peak, resident_mb(pid)


def packages():
    paths = {name: ROOT / f"dist/dgamon_{version('dgamon')}_{name}.deb" for name in ("amd64", "arm64")}
    return {name: path for name, path in paths.items() if path.exists()}


def installed_mb(package):
    return int(subprocess.check_output(["dpkg-deb", "--field", package, "Installed-Size"])) * 1024 / 1e6


def needs_no_compiler(package):
    files = subprocess.check_output(["dpkg-deb", "--contents", package], text=True)
    return "/peaks/_kernels.so" in files and "site-packages/numba/" not in files


def first_analysis_s(python, trace):
    before_s = sum(os.times()[2:4])
    subprocess.run([python, "-P", "-m", "dgamon.device.cli", "peaks", trace], check=True, capture_output=True)
    return sum(os.times()[2:4]) - before_s


def goals():
    built, rows = packages(), []
    with tempfile.TemporaryDirectory() as scratch:
        trace = write_trace(Path(scratch, "trace.csv"), Chromatograph().trace(STANDARD_PPM, 0))
        subprocess.run([sys.executable, "-m", "tests.kernels"], check=True, capture_output=True, cwd=ROOT)
        memories, first = {"pip install": memory_mb()}, ""
        if own := built.get(OWN_ARCHITECTURE):
            subprocess.run(["dpkg-deb", "--extract", own, scratch], check=True)
            python = Path(scratch, "usr/lib/dgamon/bin/python")
            first = f"; {first_analysis_s(python, trace):.1f} s of CPU on {OWN_ARCHITECTURE}"
            memories["package"] = memory_mb([python, "-P"])
    for name, (peak, idle) in memories.items():
        rows += [
            Goal(f"idle memory with the page and Modbus, {name}", f"{idle:.1f} MB", "", "50 MB", idle <= 50),
            Goal(f"peak memory of daemon and worker, {name}", f"{peak:.0f} MB", "", "200 MB", peak <= 200),
        ]
    whole = len(built) == 2
    ready = {name: needs_no_compiler(path) for name, path in built.items()}
    sizes = {name: installed_mb(path) for name, path in built.items()}
    compiling = ", ".join(f"{name} {'none' if ready[name] else 'compiles'}" for name in built) + first
    size = ", ".join(f"{name} {mb:.0f} MB" for name, mb in sizes.items())
    return [
        *rows,
        Goal(
            "compiling after the package is installed",
            compiling or "not built",
            "",
            "none",
            whole and all(ready.values()),
        ),
        Goal("installed package", size or "not built", "", "280 MB", whole and max(sizes.values()) <= 280),
    ]


def main():
    """What the goals leave out."""
    with new_site(2 * RUNS) as rig:
        cache = {"NUMBA_CACHE_DIR": str(rig.folder.with_name("cache"))}
        pid = rig.start(**cache).pid
        visit(rig.folder)
        print(f"peak as a pip install first compiles: {peak_mb(pid, lambda: rig.play(RUNS // 2)):.0f} MB")
        before = written_bytes(pid)
        for count in range(RUNS // 2, RUNS * 3 // 2):  # one at a time, as on a site
            rig.play(count + 1)
            sync(rig.folder / "dgamon.db-shm")  # as the kernel does between runs
        print(f"written per run: {(written_bytes(pid) - before) / RUNS / 1000:.0f} kB")
        rig.stop()
        rig.config.write_text(rig.config.read_text().replace("poll_s = 0.01\n", ""))
        pid = rig.start(**cache).pid
        visit(rig.folder)
        soon(lambda: not rig.workers())
        before = written_bytes(pid), cpu_s(pid)
        time.sleep(IDLE_S)
        print(f"idle: {resident_mb(pid):.1f} MB, {(cpu_s(pid) - before[1]) / IDLE_S:.3%} of a core,", end=" ")
        print(f"{written_bytes(pid) - before[0]} bytes written in {IDLE_S} s")
