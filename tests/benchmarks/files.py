"""Reading tables beside pandas, importing ten years, and how long that keeps another writer waiting."""

import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from dgamon.core.gases import FAULT_GASES
from dgamon.device.host import lock
from dgamon.device.store.database import open_database, transaction
from tests.benchmarks.common import DATA, Goal, command_s
from tests.helpers import DGAMON, ROOT

LARGE, SMALL = (DATA / f"histories/Lewis_et_al_2022_Transformer_{name}.csv" for name in "HA")
OURS = "import sys, pathlib, dgamon.drivers.files.tables as t; t.read_history(pathlib.Path(sys.argv[1]))"
PANDAS = """
import sys, pandas as pd
def read(path):
    table = pd.read_excel(path, engine="calamine") if path.endswith("xlsx") else pd.read_csv(path)
    table.index = pd.to_datetime(table.iloc[:, 0], dayfirst=True, utc=True)
    prefixes = [name.removesuffix("Hydrogen (ppm)") for name in table if name.endswith("Hydrogen (ppm)")]
    return [table[[name for name in table if name.startswith(p)]].dropna(how="all") for p in prefixes]
"""


def write_years(path, years):
    gauss, start = random.Random(0).gauss, datetime(2015, 1, 1, tzinfo=UTC)
    with path.open("w") as file:
        print("time", *FAULT_GASES, sep=",", file=file)
        for hour in range(round(years * 8766)):
            values = (f"{ppm * gauss(1, 0.03):.1f}" for ppm in (20, 300, 2500, 15, 8, 12, 0))
            print(f"{start + timedelta(hours=hour):%d/%m/%Y %H:%M}", *values, sep=",", file=file)
    return path


def usage(*arguments):
    """CPU seconds and peak MB. A small parent runs it: a child's peak memory starts at its parent's."""
    parent = (
        "import resource, subprocess, sys;"
        " subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL);"
        " used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        " print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
    )
    return tuple(
        map(float, subprocess.check_output([sys.executable, "-c", parent, *map(str, arguments)]).split())
    )


def cost(*arguments):
    return "{:.2f} s, {:.0f} MB".format(*usage(DGAMON, *arguments))


def beside_pandas(path, repeats):
    """Each process's least CPU time. They take turns, so that both meet the same load."""
    codes = OURS, f"{PANDAS}read(sys.argv[1])"
    rounds = [[usage(sys.executable, "-c", code, path)[0] for code in codes] for _ in range(repeats)]
    return tuple(map(min, zip(*rounds, strict=True)))


def reading_goal(name, path, times, repeats):
    ours_s, peer_s = beside_pandas(path, repeats)
    ours = f"{ours_s:.2f} s, {peer_s / ours_s:.1f} times"
    target = "level" if times == 1 else f"{times} times"
    return Goal(
        f"Reading a history, {name}", ours, f"pandas {peer_s:.2f} s", target, peer_s >= times * ours_s
    )


def write_faults(path, count):
    """Nearly every row has a fault, and so the longest answer."""
    cases = pd.read_csv(DATA / "fault-cases.csv")[["h2", "ch4", "c2h6", "c2h4", "c2h2"]]
    rows = cases.sample(count, replace=True, random_state=0)
    (rows * np.random.default_rng(0).lognormal(0, 0.1, rows.shape)).round(2).to_csv(path, index=False)
    return path


def goals():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        pd.read_csv(LARGE).to_excel(book := scratch / "H.xlsx", index=False)
        table, model = (
            write_faults(scratch / "faults.csv", 100_000),
            ROOT / "core/diagnosis/default_model.json",
        )
        used_s, peak_mb = usage(DGAMON, "diagnose", table, "--model", model, "--json")
        return [
            reading_goal("CSV of 33,028 rows", LARGE, 2, 5),
            reading_goal("xlsx of 33,028 rows", book, 1, 3),
            reading_goal("CSV of 300,000 rows", write_years(scratch / "long.csv", 300_000 / 8766), 2, 2),
            Goal(
                "`diagnose --json` on 100,000 rows",
                f"{peak_mb:.0f} MB, {used_s:.0f} s",
                "",
                "150 MB",
                peak_mb <= 150,
            ),
        ]


def longest_wait_s(path, folder):
    folder.mkdir()
    longest = 0.0
    with lock.hold(folder), closing(open_database(folder, create=True)) as db:
        process = subprocess.Popen([DGAMON, "import", path, "--data", folder], stdout=subprocess.DEVNULL)
        while process.poll() is None:
            start = time.perf_counter()
            with transaction(db):
                longest = max(longest, time.perf_counter() - start)
            time.sleep(0.2)
    assert process.returncode == 0
    return longest


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        print("3,021 rows: process {:.2f} s (pandas {:.2f})".format(*beside_pandas(SMALL, 3)))
        for years in 1, 10:
            path, data = write_years(scratch / "T1.csv", years), ("--data", scratch / str(years))
            print(
                f"import {years} years: {cost('import', path, *data)}; again: {cost('import', path, *data)}"
            )
        print(f"export them: {cost('export', *data, '--output', scratch / 'out.csv')}")
        print(f"import that export: {cost('import', scratch / 'out.csv', '--data', scratch / 'back')}")
        print(f"another writer waits at most {longest_wait_s(path, scratch / 'shared'):.2f} s")
        print(f"lab add: {cost('lab', 'add', *data, '--time=2020-06-01', 'H2=20', 'CH4=15')}")
        print(f"lab compare: {command_s('lab', 'compare', *data):.2f} s")


if __name__ == "__main__":
    main()
