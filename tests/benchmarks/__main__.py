"""`make bench`, or `make bench BENCH="peaks naming"`. `BENCH=goals` gives only its last table."""

import importlib
import os
import sys
from pathlib import Path

from dgamon.device.cli.output import print_table
from tests.benchmarks.common import DATA

ON_REAL_DATA = ("peaks", "naming", "diagnosis", "alarms", "files", "bursts")
NAMES = sorted(path.stem for path in Path(__file__).parent.glob("[!_]*.py") if path.stem != "common")


def sections(names):
    for name in names:
        if name not in ON_REAL_DATA or DATA.is_dir():
            yield name, importlib.import_module(f"tests.benchmarks.{name}")
        else:
            print(f"{name} is skipped: it needs {DATA}")


os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
asked = sys.argv[1:] or [*NAMES, "goals"]
for name, section in sections(name for name in asked if name != "goals"):
    print(f"\n== {name}", flush=True)
    section.main()
if "goals" in asked:
    print("\n== goals", flush=True)
    goals = [goal for _, section in sections(NAMES) for goal in getattr(section, "goals", list)()]
    rows = [["yes" if goal.met else "NO", goal.target, goal.ours, goal.peer, goal.measure] for goal in goals]
    print_table(["met", "target", "dgamon", "peer", "measure"], rows, "<")
