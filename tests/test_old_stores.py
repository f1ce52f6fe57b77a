"""A store of each released format, made by the demo, opens whole. Add one with each new format."""

import json
import tarfile
from pathlib import Path

import pytest

from tests.helpers import ask


@pytest.mark.parametrize(
    "archive", sorted((Path(__file__).parent / "stores").glob("*.tar.xz")), ids=lambda path: path.name
)
def test_it_is_read_and_carried_on(tmp_path, archive):
    with tarfile.open(archive) as tar:
        for member in tar:
            (tmp_path / member.name).write_bytes(tar.extractfile(member).read())
    then = json.loads((tmp_path / "export.json").read_text())
    now = ask("export", "--data", tmp_path)
    assert [{key: run[key] for key in old} for run, old in zip(now, then, strict=True)] == then
    assert ask("tree", "show", "--data", tmp_path)["rules"]
    assert ask("demo", "--days=1", "--data", tmp_path)["stored"] == 4
    assert ask("export", "--data", tmp_path)[-1]["quality"] == "good"  # on the stored calibration
    assert ask("reprocess", "--data", tmp_path)["reprocessed"] == ask("status", "--data", tmp_path)["stored"]
