"""The daemon and the commands that read its store, on simulated data."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from dgamon.drivers.links.settings import LINKS
from tests.benchmarks.common import command_s, process_s
from tests.helpers import Processes, ask, wait_for


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6


def memory(folder):
    with ExitStack() as stack:
        processes = Processes(stack, folder)
        processes.simulator("--speed=inf", "--days=70", "--stay", "--link=modbus-rtu", "--setup", folder)
        daemon = processes.daemon()
        processes.wait_until_analysed(286)

        def workers():
            return [
                pid
                for path in Path(f"/proc/{daemon.pid}/task").glob("*/children")
                for pid in path.read_text().split()
            ]

        worker_mb = sum(map(resident_mb, workers()))
        wait_for(lambda: not workers())
        print(f"memory: daemon {resident_mb(daemon.pid):.0f} MB, worker {worker_mb:.0f} MB while it lives")


def main():
    ask("demo", "--days=1")  # compile first
    for link in LINKS:
        print(f"488 runs over {link}: {command_s('demo', '--json', '--link', link, repeats=1):.1f} s")
    print(f'python -c "import numpy": {process_s(sys.executable, "-c", "import numpy"):.3f} s')
    with tempfile.TemporaryDirectory() as scratch:
        memory(Path(scratch))
        for days in 10, 3650:
            folder = Path(scratch) / str(days)
            seconds = command_s("demo", "--json", f"--days={days}", "--data", folder, repeats=1)
            runs, size = ask("status", "--data", folder)["stored"], (folder / "dgamon.db").stat().st_size
            print(f"{days} days, {runs} runs in {seconds:.0f} s, {size / runs / 1000:.1f} kB of store each")
            for arguments in (
                ["status"],
                ["history"],
                ["history", "--plot=H2"],
                ["export"],
                ["export", "--json"],
            ):
                print(f"  {' '.join(arguments)}: {command_s(*arguments, '--data', folder):.3f} s")
