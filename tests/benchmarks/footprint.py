"""What the daemon takes of a board, with the page and Modbus on. Simulated runs."""

import tempfile
import threading
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

from pymodbus.client import ModbusTcpClient

from dgamon.device import lock
from tests.sites import Rig, children, frames_of, soon

IDLE_S, RUNS = 30, 400
SETTINGS = '[outputs.modbus]\nlisten = "127.0.0.1:0"\n'


def number(pid, file, key):
    try:
        lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    except OSError:  # it has just ended
        return 0
    return next((int(line.split()[1]) for line in lines if line.startswith(key)), 0)


def resident_mb(pid, key="VmRSS:"):
    """With its children. Pages that they share count in each."""
    return sum(number(each, "status", key) for each in [pid, *children(pid)]) * 1024 / 1e6


def cpu_s(pid):
    return (
        sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )


def written_bytes(pid):
    """Sent towards the disk, by it and by all the children that it has had. Not the file system's journal."""
    return sum(number(each, "io", "write_bytes:") for each in [pid, *children(pid)])


def peak_mb(pid, work):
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


def visit(folder):
    listening = lock.listening(folder)
    for path in "/", "/api/overview", "/api/trends?tank=T1", "/api/instrument?tank=T1", "/report?tank=T1":
        urllib.request.urlopen(f"http://{listening['web']}{path}").read()
    host, _, port = listening["modbus"].rpartition(":")
    with ModbusTcpClient(host, port=int(port)) as client:
        assert not client.read_holding_registers(0, count=2).isError()


def main():
    # Not in /tmp, which may be memory and count no writes.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch, ExitStack() as stack:
        rig = Rig(stack, Path(scratch), frames_of(RUNS / 2), allowed=0, settings=SETTINGS)
        cache = {"NUMBA_CACHE_DIR": f"{scratch}/cache"}
        pid = rig.start(**cache).pid
        visit(rig.folder)
        print(f"peak with the worker, as it first compiles: {peak_mb(pid, lambda: rig.play(10)):.0f} MB")
        rig.stop()
        pid = rig.start(**cache).pid
        visit(rig.folder)
        print(f"peak with the worker: {peak_mb(pid, lambda: rig.play(RUNS // 2)):.0f} MB")
        before = written_bytes(pid)
        for count in range(RUNS // 2, RUNS * 3 // 2):  # one at a time, as on a site
            rig.play(count + 1)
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
