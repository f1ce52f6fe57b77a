"""dgamon runs when it is installed the way users install it, away from the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_outside_the_checkout(git, tmp_path, source):
    def run(*arguments):
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, timeout=400)
        assert done.returncode == 0, done.stderr
        return done.stdout

    uv, package = Path(sys.executable).parent / "uv", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("git", "clone", "-q", ROOT, "clone")
        run(uv, "build", "-q", "--python", sys.executable, "--out-dir", "dist", "clone")
        (package,) = tmp_path.glob("dist/*.whl")
    run(uv, "venv", "-q", "--python", sys.executable, "env")
    run(uv, "pip", "install", "-q", "--python", "env", "--constraint", ROOT / "requirements.lock", package)
    assert json.loads(run("env/bin/dgamon", "demo", "--days=1", "--data=data", "--json")) == {
        "sent": 6,
        "stored": 6,
    }
    assert json.loads(run("env/bin/dgamon", "export", "--data=data", "--json"))[0]["versions"]["diagnosis"]
