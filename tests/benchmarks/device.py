"""Every command that uses the store, beside a running daemon, on ten simulated days and on ten years."""

import math
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from dgamon.device.actions.assessing import reassess
from dgamon.device.cli import COMMANDS
from dgamon.device.host import lock
from dgamon.device.host.files import sync
from dgamon.device.store.database import open_database
from tests.benchmarks.common import Goal, process_s
from tests.device.actions.histories import write
from tests.helpers import DGAMON, Processes, ask
from tests.pages import fill, story
from tests.sites import Rig, frames_of, soon
from tests.usage import written_bytes

STORELESS = {"setup", "probe", "registers", "peaks", "analyze", "simulate"}  # the other benchmarks time these
QUICK_S, REPEATS = 0.6, 3  # slower commands are timed once
WARM_RUNS, FLASH_RUNS = 160, 200


def commands(scratch, latest):
    today = f"{datetime.now(UTC):%Y-%m-%d}"
    (scratch / "old.csv").write_text("time,H2,CO\n2001-01-01,12,200\n2001-01-02,13,210\n")
    return [
        *("status", "history", "history --plot H2", "trace", "alarms list", "events", "calibrations"),
        *("limits list", "limits preview --alarm H2=150", "limits set --tank T1 --alarm H2=150"),
        *("tree list", "tree show", "model list", "diagnose H2=620 CH4=325 C2H6=38 C2H4=181 C2H2=244"),
        *(f"lab add --time {today} H2=14 CO=220", "lab list", "lab compare", "log note checked"),
        *(
            "export",
            "export --json",
            f"import {scratch}/old.csv --tank T1",
            f"report --output {scratch}/r.html",
        ),
        *("points list", "points force H2=5", "points release", "password --remove", "measure-now", "doctor"),
        *(f"bundle --output {scratch}/support.zip", f"backup --output {scratch}/backup.tar.gz"),
        *(f"restore {scratch}/backup.tar.gz", "calibrate --wait-min 0", f"reprocess --since {today}"),
        f"correct {latest} 1 none",
    ]


def seconds_of(line, folder):
    times = []
    while len(times) < REPEATS and not (
        times and (times[0] > QUICK_S or line.startswith(("lab add", "import")))
    ):
        start = time.perf_counter()
        done = subprocess.run([DGAMON, *line.split(), "--data", folder], capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if done.returncode not in (0, 3):  # 3 is the doctor's failed check
            print(f"FAILED {line}: {done.stderr.strip()}")
            return math.nan
    return min(times)


def times_on(scratch, days):
    folder, start = scratch / "data", time.perf_counter()
    process_s(DGAMON, "demo", f"--days={days}", "--data", folder, "--json", repeats=1)
    runs = ask("status", "--data", folder)
    size_kb, seconds = (folder / "dgamon.db").stat().st_size / 1000, time.perf_counter() - start
    print(
        f"{days} days: {runs['stored']} runs stored and analysed in {seconds:.0f} s; {size_kb / 1000:.1f} MB"
    )
    with ExitStack() as stack:
        start = time.perf_counter()
        Processes(stack, folder).start(
            "demo", "--days=0", "--serve", "--json", "--data", folder, stdout=subprocess.DEVNULL
        )
        soon(lambda: lock.listening(folder))
        times = {"demo --serve (run), until it listens": time.perf_counter() - start}
        for line in commands(scratch, runs["stored"]):
            name = line.replace(f"{scratch}/", "").replace(f" {runs['stored']} ", " RUN ")
            times[name] = seconds_of(line, folder)
    return times


def ten_years(scratch):
    """The demo's last four weeks, after imported readings. A second tank has been arcing throughout."""
    folder, now = scratch / "data", datetime.now(UTC)
    runs = ask("demo", "--days=28", "--data", folder)["stored"]
    history = write(scratch / "history.csv", story("none", 3621, end=now - timedelta(29)), "T1")
    ask("import", history, "--data", folder)
    fill(folder, "Arc", story("D2", 3650, 80, now))
    with open_database(folder) as db:
        reassess(db, "Arc")  # which leaves the points that a daemon makes as readings come
    return folder, runs


def command_cpu_s(line, folder):
    times = []
    for _ in range(REPEATS):
        before = sum(os.times()[2:4])
        subprocess.run([DGAMON, *line.split(), "--data", folder], check=True, capture_output=True)
        times.append(sum(os.times()[2:4]) - before)
    return min(times)


def flash_kb():
    """Each run alone, as on a site. Not in /tmp, which may be memory and count no writes."""
    frames = frames_of((WARM_RUNS + FLASH_RUNS) / 4)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch, ExitStack() as stack:
        rig = Rig(stack, Path(scratch), frames, allowed=0)
        pid = rig.start().pid
        rig.play(WARM_RUNS)
        before = written_bytes(pid)
        for count in range(WARM_RUNS, WARM_RUNS + FLASH_RUNS):
            rig.play(count + 1)
            sync(rig.folder / "dgamon.db-shm")  # as the kernel does between runs
        return (written_bytes(pid) - before) / FLASH_RUNS / 1000


def goals():
    with tempfile.TemporaryDirectory() as scratch:
        folder, runs = ten_years(Path(scratch))
        lines = {
            "correct": f"correct {runs} 1 none",
            "a day's reprocess": f"reprocess --since {datetime.now(UTC) - timedelta(1):%Y-%m-%dT%H:%MZ}",
            "limits preview": "limits preview --tank T1 --alarm H2=150",
            "limits preview, six gases in alarm throughout": "limits preview --tank Arc --alarm H2=150",
        }
        times = {name: command_cpu_s(line, folder) for name, line in lines.items()}
    kb = flash_kb()
    return [
        *(Goal(f"{name}, on ten years (CPU)", f"{s:.2f} s", "", "1 s", s <= 1) for name, s in times.items()),
        Goal("written to flash for each run", f"{kb:.0f} kB", "", "50 kB", kb <= 50),
    ]


def main():
    ask("demo", "--days=1")  # compile first
    print(f'python -c "import numpy": {process_s(sys.executable, "-c", "import numpy"):.2f} s')
    columns = []
    for days in 10, 3650:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(times_on(Path(scratch), days))
    print(f"{'':52} 10 days  10 years")
    for name in columns[0]:
        print(f"{name:52} {columns[0][name]:5.2f} s  {columns[1][name]:6.2f} s")
    if untimed := set(COMMANDS) - STORELESS - {"run", "page"} - {name.split()[0] for name in columns[0]}:
        print(f"not timed: {', '.join(untimed)}")
