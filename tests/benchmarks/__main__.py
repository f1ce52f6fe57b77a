"""`make bench`, or `make bench BENCH="peaks naming"`. All but `device` need the shared data."""

import importlib
import os
import sys
from pathlib import Path

from tests.benchmarks.common import DATA

os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
for name in sys.argv[1:] or ["peaks", "naming", "diagnosis", "device"]:
    print(f"\n== {name}", flush=True)
    if name == "device" or DATA.is_dir():
        importlib.import_module(f"tests.benchmarks.{name}").main()
    else:
        print(f"skipped: needs {DATA}")
