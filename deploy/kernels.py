"""The kernels as an extension module, so that a package needs neither numba nor a compiler.

numba turns them into LLVM's bitcode once, on this machine. That is the same for any 64-bit little-endian
Linux, so LLVM can then make each architecture's machine code of it with no emulator.
"""

import inspect
import os
import subprocess
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm

from dgamon.core.peaks.precompiled import EXTENSION

NAME = EXTENSION.rpartition(".")[2]
CPUS = {"x86_64": "x86-64-v2", "aarch64": "generic"}  # the oldest that numpy runs on


def compiler_of(machine: str) -> str:
    return f"{machine}-linux-gnu-gcc"


def make_bitcode(bitcode: Path) -> None:
    """In a process of its own: numba must not use this machine's instructions, or code from its cache."""
    settings = {"NUMBA_CPU_NAME": CPUS[os.uname().machine], "NUMBA_CPU_FEATURES": ""}
    settings["NUMBA_CACHE_DIR"] = str(bitcode.with_suffix(".cache"))
    subprocess.run([sys.executable, __file__, bitcode], env=os.environ | settings, check=True)


def add_kernels(site: Path, bitcode: Path, machine: str, headers: Path) -> Path:
    """`site` holds dgamon and numpy for that machine, and `headers` are its Python's."""
    code = bitcode.with_suffix(f".{machine}.o")
    code.write_bytes(_machine_code(bitcode.read_bytes(), machine))
    numba = Path(find_spec("numba").origin).parent
    runtime = [numba / "pycc/modulemixin.c", *sorted(numba.glob("cext/*.c"))]
    extension = site / f"{EXTENSION.replace('.', '/')}.so"
    subprocess.run(
        [
            *(compiler_of(machine), "-shared", "-fPIC", "-O2", "-w", "-s", "-pthread", "-o", extension),
            *(f"-I{headers}", f"-I{site / 'numpy/_core/include'}", f"-ffile-prefix-map={numba}=numba"),
            *(f"-DPYCC_MODULE_NAME={NAME}", "-DPYCC_USE_NRT=1", "-DNUMBA_LAPACK_BUILD_ILP64=0", "-DNDEBUG"),
            *(code, numba / "core/runtime/nrt.cpp", *runtime, "-lstdc++", "-lm"),
        ],
        check=True,
    )
    return extension


def _machine_code(bitcode: bytes, machine: str) -> bytes:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    module, triple = llvm.parse_bitcode(bitcode), f"{machine}-unknown-linux-gnu"
    target = llvm.Target.from_triple(triple).create_target_machine(
        CPUS[machine], opt=3, reloc="pic", codemodel="default"
    )
    module.triple, module.data_layout = triple, str(target.target_data)
    return target.emit_object(module)


def _type_of(value: Any, annotation: object = None) -> Any:
    """Where the source says float, the sample may have passed a whole number."""
    from numba import typeof, types

    if annotation is float:
        return types.float64
    if isinstance(value, tuple):
        hints = [*inspect.get_annotations(type(value)).values()] or [None] * len(value)
        return types.BaseTuple.from_types([*map(_type_of, value, hints, strict=True)], type(value))
    found = typeof(value)
    return found.copy(layout="C", readonly=False) if isinstance(found, types.Array) else found


def _entry_to(kernel: Any) -> Callable[..., Any]:
    """numba compiles what it exports with default options, so the kernel keeps its own behind this."""
    return lambda arguments: kernel(*arguments)


def _write_bitcode(bitcode: str) -> None:
    from exercise import recorded_calls
    from numba import types
    from numba.core.typing import signature
    from numba.pycc.compiler import ExportEntry, ModuleCompiler

    entries = []
    for symbol, calls in sorted(recorded_calls().items()):
        kernel = calls[0][0]
        hints = [each.annotation for each in inspect.signature(kernel.py_func).parameters.values()]
        found = {types.Tuple([*map(_type_of, arguments, hints, strict=True)]) for _, arguments in calls}
        if len(found) > 1:
            raise TypeError(f"{symbol} is called with numbers of several types: {found}")
        entries.append(ExportEntry(symbol, signature(None, *found), _entry_to(kernel)))
    compiler = ModuleCompiler(entries, NAME, use_nrt=True, cpu_name=CPUS[os.uname().machine])
    compiler.external_init_function = f"pycc_init_{NAME}"
    compiler.write_llvm_bitcode(bitcode, wrap=True)


if __name__ == "__main__":
    _write_bitcode(sys.argv[1])
