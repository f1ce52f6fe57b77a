"""The page's endpoints, opening it in Chromium, and the daemon's footprint with it on. Simulated data."""

import json
import os
import random
import subprocess
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from dgamon.core.runs import Health
from dgamon.device.actions.recording import Recorder
from dgamon.device.store.imports import add_tanks
from dgamon.simulators.transformer import Transformer
from tests.benchmarks.common import best_s, command_s
from tests.helpers import Processes, ask, wait_for
from tests.pages import DAY, HOUR, NOW, Client, chromium, fill, result_of, served, story, writing

ALL = {"days": 36_500}
REQUESTS = [
    ("/api/status", {}),
    ("/api/overview", {}),
    ("/api/overview", {"rows": 12}),
    ("/api/tank", {}),
    ("/api/trends", {"days": 30}),
    ("/api/trends", {"days": 90}),
    ("/api/trends", ALL),
    ("/api/readings", ALL),
    ("/api/run", {}),
    ("/api/diagnosis", ALL),
    ("/api/instrument", ALL),
    ("/api/log", {}),
    ("/api/log", {"rows": 10, "own": "true"}),
    ("/report", {}),
]


def hourly(days):
    rng, transformer = random.Random(1), Transformer("T2", onset_day=days - 20)
    for hour in range(24 * days):
        ppm = {gas: round(v * rng.gauss(1, 0.02), 2) for gas, v in transformer.ppm(hour / 24).items()}
        yield NOW - (days + 3) * DAY + hour * HOUR, ppm


def store_of(folder, days):
    """Days of hourly ppm with a tree and a calibration a month, then two days of the demo's traces."""
    ask("demo", "--days=2", "--data", folder)
    fill(folder, "T1", hourly(days))
    with writing(folder) as db:
        copy = "INSERT INTO models SELECT NULL, monitor, time_ms, version, body FROM models WHERE id <= 2"
        db.executemany(copy, [()] * (days // 30))
    return folder


def fleet_of(folder, tanks):
    """Each tank has a monitor of its own and ten days of readings. One in ten has an arc."""
    store_of(folder, 0)
    with writing(folder) as db, Recorder(db) as recorder:
        for number in range(2, tanks + 1):
            add_tanks(db, name := f"T{number}", [name])
            for when, ppm in story("none" if number % 10 else "D2", days=10, onset_day=6):
                recorder.add_reading(name, name, when, result_of(ppm), Health(60.0, 9000.0))
        db.execute("UPDATE tanks SET configured = 1")
        db.execute("UPDATE monitors SET configured = 1")
    return folder


def opening_s(browser, client):
    def visit():
        page.goto("about:blank")
        page.goto(f"{client.url}#tank=T1&days=36500")
        page.wait_for_function("() => document.querySelectorAll('canvas').length >= 9")

    page = browser.new_page()
    return best_s(visit)


def footprint(folder):
    def megabytes(field):
        return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6

    def cpu_s():
        return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    with ExitStack() as stack:
        arguments = "demo", "--days=0", "--serve", "--json", "--data", folder
        demo = Processes(stack, folder).start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        line = json.loads(demo.stdout.readline())
        pid, client = line["daemon_pid"], Client(line["listening"]["web"])
        time.sleep(5)
        wait_for(lambda: not any(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")))
        before_s = cpu_s()
        time.sleep(10)
        print(
            f"idle, with page and Modbus: {megabytes('VmRSS'):.1f} MB, {(cpu_s() - before_s) * 10:.1f} % CPU"
        )
        done = 0
        for rounds in 1, 19, 80:
            for path, query in REQUESTS * rounds:
                assert client.get(path, tank="T1", **query).status == 200
            done += rounds * len(REQUESTS)
            print(f"  after {done} requests on ten years: {megabytes('VmRSS'):.1f} MB")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folders = [store_of(Path(scratch) / str(days), days) for days in (0, 28, 3650)]
        folders.insert(2, fleet_of(Path(scratch) / "fleet", 400))
        with ExitStack() as stack:
            clients = [stack.enter_context(served(folder)) for folder in folders]

            def row(label, times_s):
                print(f"{label:34}", *(f"{1000 * time_s:9.1f}" for time_s in times_s))

            print(
                f"{'ms, best of several':34}",
                *(f"{name:>9}" for name in ("new", "a month", "400 tanks", "ten years")),
            )
            for path, query in REQUESTS:
                times_s = [best_s(partial(client.get, path, tank="T1", **query), 15) for client in clients]
                row(f"{path} {'all' if query == ALL else urlencode(query)}", times_s)
            row("dgamon report", [command_s("report", "--data", f, "--output=-", repeats=3) for f in folders])
            with chromium() as browser:
                row("all trends, drawn in Chromium", [opening_s(browser, client) for client in clients])
        footprint(folders[-1])
