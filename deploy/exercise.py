"""Learning what Python passes to each kernel, by analysing simulated runs."""

import ast
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from numba.core.registry import CPUDispatcher

from dgamon.core.analysis import Analyzer
from dgamon.core.method import Method
from dgamon.core.peaks import detect_peaks
from dgamon.core.peaks.precompiled import symbol_of
from dgamon.core.times import to_time
from dgamon.simulators.schedule import Site, Slot

ROOT = Path(__file__).resolve().parents[1]
DECORATORS = {"kernel", "leaf", "pasted", "inline"}

type Calls = list[tuple[CPUDispatcher, tuple[Any, ...]]]


def exercise() -> None:
    """Has to reach every kernel that Python calls."""
    site = Site(to_time(0))
    analyzer = Analyzer(Method(site.chromatograph.recipe()))
    for slot in Slot(0, kind="standard"), Slot(1):
        analyzer.analyze(site.run(slot))
    times_s = np.arange(3000) / 10
    signal = np.random.default_rng(0).normal(size=len(times_s))
    for apex_s, height in (60, 300), (120, 2000), (200, -200):
        signal += height * np.exp(-0.5 * ((times_s - apex_s) / 3) ** 2)
    signal[300] += 500
    signal[2500:2505] = np.nan
    detect_peaks(signal.clip(max=1000), 10)
    detect_peaks(signal[:10], 10)


def recorded_calls() -> dict[str, Calls]:
    """By the name that each has in the extension."""
    calls: dict[str, Calls] = {}
    call = CPUDispatcher.__call__

    def record(kernel: CPUDispatcher, *arguments: Any) -> Any:
        calls.setdefault(symbol_of(kernel.py_func, arguments), []).append((kernel, arguments))
        return call(kernel, *arguments)

    with patch.object(CPUDispatcher, "__call__", record):
        exercise()
    if missed := _called_by_python() - {symbol.partition("(")[0] for symbol in calls}:
        raise LookupError(f"deploy/exercise.py does not reach {', '.join(sorted(missed))}")
    return calls


def _is_kernel(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef) and bool(DECORATORS & set(map(ast.unparse, node.decorator_list)))


def _called_by_python() -> set[str]:
    """The full names of the kernels that the source uses outside other kernels."""
    kernels, used = set(), set()
    for path in [path for layer in ("core", "drivers", "device") for path in (ROOT / layer).rglob("*.py")]:
        module = ".".join(["dgamon", *path.relative_to(ROOT).with_suffix("").parts])
        tree = ast.parse(path.read_text())
        imported = {
            alias.asname or alias.name: f"{node.module}.{alias.name}"
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        for statement in tree.body:
            if _is_kernel(statement):
                kernels.add(f"{module}.{statement.name}")
                continue
            for node in ast.walk(statement):
                match node:
                    case ast.Name(name, ast.Load()):
                        used.add(imported.get(name, f"{module}.{name}"))
                    case ast.Attribute(ast.Name(owner), name) if owner in imported:
                        used.add(f"{imported[owner]}.{name}")
    return kernels & used
