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
    for kept in tmp_path.glob("kept *.json"):  # what each of these commands printed then
        then, now = json.loads(kept.read_text()), ask(*kept.stem.split()[1:], "--data", tmp_path)
        assert then and [{key: row[key] for key in old} for row, old in zip(now, then, strict=True)] == then
    assert ask("tree", "show", "--data", tmp_path)["rules"]
    assert ask("demo", "--days=1", "--data", tmp_path)["stored"] == 4
    assert ask("export", "--data", tmp_path)[-1]["quality"] == "good"  # on the stored calibration
    traced = ask("status", "--data", tmp_path)["stored"] - len(ask("lab", "list", "--data", tmp_path))
    assert ask("reprocess", "--data", tmp_path)["reprocessed"] == traced
    assert not [e for e in ask("events", "--last=999", "--data", tmp_path) if "damaged" in e["text"]]
