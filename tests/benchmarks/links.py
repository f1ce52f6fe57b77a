"""What polling costs a daemon that has nothing to do. Simulated instruments, default settings."""

import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from dgamon.simulators.ptys import NullModem
from tests.helpers import Processes, wait_for
from tests.lines import LINES

WATCH_S = 70


def usage(pid):
    """CPU seconds of all threads, and bytes sent to storage."""
    cpu_ns = sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return cpu_ns / 1e9, int(Path(f"/proc/{pid}/io").read_text().split("\nwrite_bytes:")[1].split()[0])


def start(stack, gives, link):
    processes = Processes(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())))
    kind = {"traces": [], "ppm": ["--ppm", "--tanks=3"], "nothing": []}[gives]
    where = ["--address=127.0.0.1:0"] if link == "modbus-tcp" else []
    simulator = processes.simulator(
        "--link", link, *kind, *where, "--days=0.2", "--speed=1e6", "--stay", "--setup", processes.folder
    )
    settings = processes.folder / "dgamon.toml"
    text = "\n".join(line for line in settings.read_text().splitlines() if not line.startswith("poll_s"))
    if gives == "nothing":
        text = text.replace(simulator.address, stack.enter_context(closing(NullModem())).host_port)
    settings.write_text(f'{text}\n[web]\nlisten = "127.0.0.1:0"\n')  # these daemons run side by side
    daemon = processes.daemon()
    wait_for(processes.faults if gives == "nothing" else lambda: processes.ask("status")["stored"] == 3)
    return daemon.pid


def main():
    with ExitStack() as stack:
        pids = {line: start(stack, *line) for line in [*LINES, ("nothing", "modbus-rtu")]}
        for pid in pids.values():  # until the worker has left
            tasks = Path(f"/proc/{pid}/task")
            wait_for(lambda tasks=tasks: not any(path.read_text() for path in tasks.glob("*/children")))
        time.sleep(5)
        before = {line: usage(pid) for line, pid in pids.items()}
        time.sleep(WATCH_S)
        for (gives, link), pid in pids.items():
            cpu_s, written = (b - a for a, b in zip(before[gives, link], usage(pid), strict=True))
            print(f"idle, {gives} over {link}: {cpu_s / WATCH_S:.3%} of a core, {written} bytes written")
