"""The checklist passes on a sound site, and each check can fail."""

import json
import os
import zlib
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from dgamon.core.times import DAY_MS
from dgamon.device.store.database import Database, transaction
from dgamon.device.views.doctor.checklist import examine
from tests.helpers import ask, command, need
from tests.sites import OTHER_USER, Rig, copy_of, frames_of, soon

AGED = (
    "UPDATE monitors SET state = CAST(json_set(unpacked(state), '$.calibrated',"
    " strftime('%Y-%m-%dT%H:%M:%fZ', unpacked(state) ->> '$.calibrated', '-100 days')) AS BLOB)"
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Still running, with five fresh days."""
    with ExitStack() as stack:
        frames = frames_of(5, start=datetime.now(UTC) - timedelta(days=5))
        rig = Rig(stack, tmp_path_factory.mktemp("site"), frames)
        rig.start()
        rig.play(len(frames))
        rig.before_limits = command("doctor", "--data", rig.folder)
        ask("limits", "set", "--data", rig.folder, "--tank=T1", "--alarm=C2H2=3")
        yield rig


def failures(folder, config, **options):
    found = [check for check in examine(folder, config, **options) if check.result == "fail"]
    assert all(check.next_step for check in found)
    return {check.name: f"{check.detail} / {check.next_step}" for check in found}


def test_a_sound_site_passes_once_it_has_limits_of_its_own(site):
    assert site.before_limits.returncode == 3
    assert [line[:12] for line in site.before_limits.stdout.splitlines() if "FAIL" in line] == [
        "FAIL  limits"
    ]
    shown = site.before_limits.stdout.replace(str(site.config), "PATH")  # which is never broken, however long
    assert max(map(len, shown.splitlines())) < 80
    assert site.before_limits.stdout.isascii()
    checks = ask("doctor", "--config", site.config)["checks"]
    assert {check["result"] for check in checks} == {"pass"}
    assert [check["name"] for check in checks] == [
        *("settings", "permissions", "database", "disk", "locale", "clock", "daemon", "link", "instrument"),
        *("calibration", "carrier", "data", "limits", "listeners"),
    ]


def test_a_new_board_is_told_where_to_begin(tmp_path):
    done = command("doctor", "--data", tmp_path / "none", "--json")
    steps = [check["next_step"] for check in json.loads(done.stdout)["checks"] if check["result"] == "fail"]
    assert (done.returncode, len(steps)) == (3, 3)
    assert "dgamon setup" in steps[0]
    assert not (tmp_path / "none").exists()


@pytest.mark.parametrize(
    ("name", "words", "change"),
    [
        ("clock", "date -u -s", f"UPDATE runs SET received_ms = received_ms + {DAY_MS}"),
        ("calibration", "105 days", AGED),
        ("calibration", "not calibrated", "UPDATE monitors SET state = NULL"),
        ("carrier", "EMPTY", "UPDATE runs SET health = CAST('{\"carrier_kpa\":90}' AS BLOB)"),
        ("data", "measure-now", f"UPDATE runs SET time_ms = time_ms - {2 * DAY_MS}"),
        ("instrument", "no peaks", "INSERT INTO faults VALUES ('T1', '', 'run', 0, json_quote('no peaks'))"),
        ("database", "restore", "UPDATE results SET body = x'00' WHERE id = 5"),
    ],
)
def test_each_trouble_in_the_store_fails_its_own_check(site, tmp_path, name, words, change):
    with Database(tmp_path / "dgamon.db") as db:
        with Database(site.folder / "dgamon.db") as live:
            live.copy_to(db)
        with transaction(db):
            db.create_scalar_function("unpacked", lambda body: zlib.decompress(body).decode())
            db.execute(change)
    found = failures(tmp_path, site.config, probe=False)
    assert found.keys() == {"daemon", name}
    assert words in found[name]


def test_mistakes_in_the_settings_fail_their_checks(site, tmp_path):
    config = copy_of(site.config.parent, tmp_path / "etc") / "dgamon.toml"
    text = config.read_text()
    config.write_text(f"{text}[storage]\nmin_free_mb = 1e9\n")
    found = failures(site.folder, config)
    assert found.keys() == {"disk", "daemon"}
    assert "changed since it started" in found["daemon"]
    config.write_text(f"{text}bawd = 9600\n")
    assert "bawd" in failures(site.folder, config)["settings"]


def test_the_link_and_the_listeners_are_checked(site, tmp_path):
    with ExitStack() as stack:
        taken = ask("doctor", "--data", site.folder)["checks"][-1]["detail"].split()[-1]
        rig = Rig(stack, tmp_path, settings=f'[outputs.modbus]\nlisten = "{taken}"\n')
        assert "link" not in failures(rig.folder, rig.config)
        sound = rig.config.read_text()
        rig.config.write_text(sound.replace("[[monitor]]", "[[monitor]]\nunit = 2\nbaud = 1000000"))
        assert "/ try `dgamon probe /dev/pts/" in failures(rig.folder, rig.config)["link"]
        rig.config.write_text(sound.replace("/dev/pts/", f"{tmp_path}/gone"))
        assert "No such file" in failures(rig.folder, rig.config)["link"]
        rig.start()
        soon(lambda: rig.faults() and rig.faults("T1"))
        found = failures(rig.folder, rig.config)
        assert "No such file" in found["link"]
        assert "in use" in found["listeners"]


def test_files_that_the_daemons_user_cannot_use_fail(site, tmp_path):
    (folder := tmp_path / "data").mkdir()
    folder.chmod(0o777)
    assert "anyone can change" in failures(folder, site.config, probe=False)["permissions"]
    need("root, to have files of another user", os.geteuid() == 0)
    folder.chmod(0o750)
    os.chown(folder, OTHER_USER, OTHER_USER)
    (folder / "daemon.lock").touch()
    said = [
        check.detail for check in examine(folder, site.config, probe=False) if check.name == "permissions"
    ]
    assert f"{OTHER_USER} cannot write {folder}/daemon.lock" in said
    assert f"{OTHER_USER} cannot read {site.config}" in said
