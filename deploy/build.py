"""Build Debian packages that install with no network: `make deb`, or `make deb ARCH=arm64`.

A package brings its own Python, of the same minor version as the one that runs this script. Its kernels are
compiled here, so it leaves numba out.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete
from interpreter import PYTHON, add_interpreter
from kernels import add_kernels, compiler_of, make_bitcode

from dgamon.device.cli import main as command

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
EXTRAS = "dnp3,iec104,iec61850"  # a board with no network could not add them
OLDEST_LIBC = 28  # glibc 2.28, which the wheels need
HOME = "usr/lib/dgamon"
DOCUMENTS = "usr/share/doc/dgamon"
LEFT_OUT = "numba", "llvmlite"
UNUSED = (  # tests, and what only programmers use
    *("bin", "**/tests", "**/*.pyi", "**/*.pxd", "**/*.pyx", "**/*.[ach]"),
    *("numpy/f2py", "numpy/random/_examples"),
    *("dgamon-*/direct_url.json", "dgamon-*/uv_*", ".lock"),  # of the machine that built it
)
EXAMPLES = ("70-dgamon.rules", "70-dgamon-gpio.rules", "gpio.conf", "relay")
TOOLS = {
    "dpkg-deb": "Debian's dpkg package",
    "llvm-readelf": "Debian's llvm package",
    "llvm-strip": "Debian's llvm package",
    "micromamba": "the Mamba project; it fetches the package's Python from conda-forge",
}
COMPLETIONS = {
    "usr/share/bash-completion/completions/dgamon": BashComplete,
    "usr/share/zsh/vendor-completions/_dgamon": ZshComplete,
    "usr/share/fish/vendor_completions.d/dgamon.fish": FishComplete,
}


def _uv(*arguments: object) -> None:
    uv = Path(sys.executable).parent / "uv"
    subprocess.run([uv, *map(str, arguments), "--quiet", "--python", sys.executable], check=True)


def _write(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def _add_libraries(site: Path, wheel: Path, architecture: str) -> None:
    _write(left_out := wheel.with_name("left-out.txt"), "\n".join(LEFT_OUT))
    _uv(
        *("pip", "install", f"{wheel}[{EXTRAS}]", f"--target={site}", "--link-mode=copy", "--no-build"),
        f"--python-platform={MACHINES[architecture]}-manylinux_2_{OLDEST_LIBC}",
        f"--constraint={ROOT / 'requirements.lock'}",
        f"--excludes={left_out}",
    )


def _add_numbas_licences(licences: Path) -> None:
    """Its run-time code is part of the compiled kernels."""
    for file in distribution("numba").files:
        if file.name.startswith("LICENSE"):
            _write(licences / "numba" / file.name, file.read_text())


def _libc_needed_by(binary: Path) -> str:
    """The kernels are linked against this machine's C library."""
    listing = subprocess.check_output(["llvm-readelf", "--version-info", binary], text=True)
    return f"2.{max(OLDEST_LIBC, *map(int, re.findall(r'GLIBC_2\.(\d+)', listing)))}"


def _prune(site: Path) -> None:
    for pattern in UNUSED:
        for path in sorted(site.glob(pattern), reverse=True):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def _add_command(tree: Path, site: Path) -> None:
    # On a read-only root, Python would compile every module at every start.
    # Without the columns for tracebacks, the daemon is a megabyte smaller.
    compiling = [sys.executable, "-Xno_debug_ranges", "-m", "compileall", "-qq", "-s", tree, "-p", "/"]
    subprocess.run([*compiling, site.parent], check=True)
    script = f"#!/{HOME}/bin/python -P\nfrom dgamon.device.cli import main\n\nmain()\n"
    _write(tree / "usr/bin/dgamon", script, 0o755)


def _add_system_files(tree: Path) -> None:
    documents = tree / DOCUMENTS
    shutil.copytree(ROOT / "docs", documents, dirs_exist_ok=True)
    _write(documents / "copyright", (ROOT / "LICENSE").read_text())
    for example in EXAMPLES:
        _write(documents / "examples" / example, (HERE / example).read_text())
    _write(tree / "lib/systemd/system/dgamon.service", (HERE / "dgamon.service").read_text())
    for name, shell in COMPLETIONS.items():
        _write(tree / name, shell(command, {}, "dgamon", "_DGAMON_COMPLETE").source())


def _pack(tree: Path, fields: dict[str, str], package: Path, level: int) -> None:
    size_kib = sum(-(-path.lstat().st_size // 1024) for path in tree.rglob("*"))
    _write(tree / "DEBIAN/control", (HERE / "debian/control").read_text().format(**fields, size_kib=size_kib))
    for script in "postinst", "prerm", "postrm":
        _write(tree / "DEBIAN" / script, (HERE / "debian" / script).read_text(), 0o755)
    subprocess.run(["chmod", "-R", "u=rwX,go=rX", tree], check=True)
    subprocess.run(
        ["dpkg-deb", "--root-owner-group", "-Zzstd", f"-z{level}", "--build", tree, package], check=True
    )


@click.command(help=__doc__)
@click.argument("architectures", nargs=-1, type=click.Choice(list(MACHINES)))
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), default=ROOT / "dist")
@click.option("--compression", type=click.IntRange(1, 19), default=9, help="Lower is faster and larger.")
def build(architectures: tuple[str, ...], output: Path, compression: int) -> None:
    architectures = architectures or tuple(MACHINES)
    tools = TOOLS | {
        compiler_of(MACHINES[each]): f"Debian's g++-{MACHINES[each].replace('_', '-')}-linux-gnu package"
        for each in architectures
    }
    if missing := [f"\n  {tool}, from {source}" for tool, source in tools.items() if not shutil.which(tool)]:
        raise click.ClickException(f"building needs these programs on PATH:{''.join(missing)}")
    os.umask(0o022)
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        _uv("build", ROOT, f"--out-dir={scratch}")  # by way of an sdist, so that no stale file gets in
        (wheel,) = scratch.glob("*.whl")
        version = wheel.name.split("-")[1]
        make_bitcode(bitcode := scratch / "kernels.bc")
        for architecture in architectures:
            tree, fetched = scratch / architecture, scratch / f"python-{architecture}"
            site, licences = tree / HOME / "lib" / PYTHON / "site-packages", tree / DOCUMENTS / "licences"
            add_interpreter(tree / HOME, Path("/", HOME), licences, architecture, fetched)
            _add_libraries(site, wheel, architecture)
            kernels = add_kernels(site, bitcode, MACHINES[architecture], fetched / "include" / PYTHON)
            _add_numbas_licences(licences)
            _prune(site)
            _add_command(tree, site)
            _add_system_files(tree)
            fields = {"version": version, "architecture": architecture, "libc": _libc_needed_by(kernels)}
            _pack(tree, fields, output / f"dgamon_{version}_{architecture}.deb", compression)
            shutil.rmtree(tree)


if __name__ == "__main__":
    build()
