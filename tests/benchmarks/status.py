"""The CPU time of commands that only look, beside an import of numpy. The readings are simulated."""

import os
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from tests.benchmarks.common import Goal
from tests.helpers import DGAMON
from tests.pages import fill, story

REPEATS, TANKS = 5, 400
SITES = {"English": "", "Chinese": 'language = "zh"\ntime_zone = "Asia/Shanghai"'}
NUMPY = sys.executable, "-c", "import numpy"
OTHERS = ("alarms", "incidents", "events", "history", "limits", "lab", "calibrations", "points", "doctor")


def cpu_s(*arguments):
    with subprocess.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 3), arguments  # 3 is the doctor's failed check
    return usage.ru_utime + usage.ru_stime


def best_of(*commands):
    """They take turns, so that a busy machine slows each alike."""
    return [
        min(times)
        for times in zip(*([cpu_s(*each) for each in commands] for _ in range(REPEATS)), strict=True)
    ]


def stores(scratch):
    """One tank in twenty is arcing."""
    years, fleet, now = Path(scratch, "years"), Path(scratch, "fleet"), datetime.now(UTC)
    years.mkdir(exist_ok=True)
    fleet.mkdir(exist_ok=True)
    fill(years, "T1", story("D2", days=3650, onset_day=3620, end=now))
    for number in range(TANKS):
        fill(fleet, f"T{number}", story("none" if number % 20 else "D2", days=3, onset_day=1, end=now))
    return {"ten years": years, f"{TANKS} tanks": fleet}


def goals_on(folders):
    for size, folder in folders.items():
        for name in "status", "tanks":
            ratios = {}
            for language, settings in SITES.items():
                (folder / "dgamon.toml").write_text(settings)
                ours_s, numpy_s = best_of((DGAMON, name, "--data", folder), NUMPY)
                ratios[language] = ours_s / numpy_s
            ours = ", ".join(f"{ratio:.1f} in {language}" for language, ratio in ratios.items())
            met = max(ratios.values()) <= 2
            yield Goal(f"`{name}` on {size}, in imports of numpy", ours, f"{numpy_s:.2f} s", "2 or less", met)


def goals():
    with tempfile.TemporaryDirectory() as scratch:
        return list(goals_on(stores(scratch)))


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folders = stores(scratch)
        print(f"{'CPU ms':14}", *(f"{size:>10}" for size in folders))
        for name in "status", "tanks", *OTHERS:
            times_s = best_of(*((DGAMON, name, "--data", folder) for folder in folders.values()))
            print(f"{name:14}", *(f"{1000 * each:10.0f}" for each in times_s))
        print(f"{'import numpy':14} {1000 * best_of(NUMPY)[0]:10.0f}")
