"""Packages and Debian roots, made once however many processes run the tests."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, need

RELEASED = "d67317b"  # 0.2.0
BASE = "adduser,ca-certificates,gpiod,systemd,systemd-sysv,udev,linux-image-amd64"


def made_once(folder, make):
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done := folder.with_suffix(".done")).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            done.touch()
    return folder


def run(*command, **options):
    subprocess.run(command, check=True, **options)


@pytest.fixture(scope="session")
def kept(request):
    """For what does not depend on the source. It lasts from one run of the tests to the next."""
    return request.config.cache.mkdir("soak")


@pytest.fixture(scope="session")
def package(tmp_path_factory, worker_id):
    """The package of an architecture. DGAMON_PACKAGES may name a folder that holds them already."""

    def build(folder):
        run(sys.executable, ROOT / "deploy/build.py", "--compression=1", "--output", folder)

    base = tmp_path_factory.getbasetemp()
    common = base if worker_id == "master" else base.parent
    folder = Path(os.environ.get("DGAMON_PACKAGES") or made_once(common / "packages", build))
    return lambda architecture: max(folder.glob(f"*_{architecture}.deb"), key=os.path.getmtime)


@pytest.fixture(scope="session")
def released_package(kept):
    """Built by its own script, for Debian's own Python."""
    need("Debian 12's python3.11", Path("/usr/bin/python3.11").exists())

    def build(folder):
        uv, source = Path(sys.executable).with_name("uv"), folder / "source"
        run("git", "clone", "-q", ROOT, source)
        run("git", "checkout", "-q", RELEASED, cwd=source)
        run(uv, "venv", "-q", "--no-project", "--python=/usr/bin/python3.11", cwd=source)
        run(uv, "pip", "install", "-q", "--python=.venv", "-crequirements.lock", "uv", ".", cwd=source)
        run(".venv/bin/python", "deploy/build.py", "amd64", "--output", folder, cwd=source)
        shutil.rmtree(source)

    return next(made_once(kept / "released", build).glob("*.deb"))


@pytest.fixture(scope="session")
def clean_debian(kept):
    need("root, and Debian's debootstrap", os.geteuid() == 0 and shutil.which("debootstrap"))

    def bootstrap(folder):
        command = ["debootstrap", "--variant=minbase", f"--include={BASE}", "bookworm", folder]
        run("unshare", "--mount", *command, stdout=subprocess.DEVNULL)
        shutil.rmtree(folder / "var/cache/apt/archives")

    return made_once(kept / "bookworm", bootstrap)


@pytest.fixture(scope="session")
def debs(kept, clean_debian):
    """A folder with these of Debian's packages, and whatever else the clean root lacks for them."""

    def fetched(*names):
        def fetch(folder):
            for name in "lists/partial", "archives/partial":
                (folder / name).mkdir(parents=True)
            options = {
                "Dir::State": folder,
                "Dir::Cache": folder,
                "Dir::State::status": clean_debian / "var/lib/dpkg/status",
                "Dir::Etc::sourcelist": clean_debian / "etc/apt/sources.list",
                "Dir::Etc::sourceparts": "-",
                "APT::Architectures": "amd64,arm64",
                "APT::Sandbox::User": "root",
            }
            apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in options.items())]
            run(*apt, "update")
            run(*apt, "install", "--download-only", "--no-install-recommends", *names)

        return made_once(kept / "".join(filter(str.isalnum, "".join(names))), fetch) / "archives"

    return fetched


@pytest.fixture
def debian(clean_debian, tmp_path):
    run("cp", "-a", clean_debian, tmp_path / "root")
    yield tmp_path / "root"
    shutil.rmtree(tmp_path / "root")


def pytest_collection_modifyitems(items):
    """The kills are many and short, so they go last and keep every core busy to the end."""
    items.sort(key=lambda item: item.path == Path(__file__).with_name("test_kills.py"))
