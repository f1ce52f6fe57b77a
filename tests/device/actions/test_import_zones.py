"""What a file's time means if it states no zone."""

import os

from tests.device.actions.histories import HEADER, hourly
from tests.drivers.files.samples import saved
from tests.helpers import ask, command, dgamon, refusal


def state_zone(folder, zone):
    (folder / "dgamon.toml").write_text(f'time_zone = "{zone}"\n')


def times(folder):
    return [each["time"] for each in ask("export", "--data", folder)]


def rising(count, **given):
    return HEADER + hourly(count, h2=lambda hour: 10 + hour / 10, **given)


def test_the_sites_zone_counts_and_is_named_but_never_the_computers(tmp_path):
    path = saved(tmp_path, rising(1))
    done = command("import", path, "--data", tmp_path / "a", env=os.environ | {"TZ": "Asia/Shanghai"})
    assert "read as UTC" in done.stderr and times(tmp_path / "a") == ["2024-01-01T00:00:00Z"]
    state_zone(tmp_path, "Asia/Shanghai")
    assert "Asia/Shanghai" in ask("import", path, "--data", tmp_path)["notes"][0]
    assert ask("import", path, "--data", tmp_path)["already_stored"] == 1
    assert (
        times(tmp_path) == [ask("diagnose", path, "--data", tmp_path)[0]["time"]] == ["2023-12-31T16:00:00Z"]
    )
    dgamon("export", "--data", tmp_path, "--output", own := tmp_path / "own.csv")
    again = ask("import", own, "--data", tmp_path)
    assert (again["already_stored"], again["notes"]) == (1, [])


def test_a_history_that_came_in_as_utc_does_not_come_in_again_shifted(tmp_path):
    dgamon("import", saved(tmp_path, rising(3, step_h=24)), "--data", tmp_path)
    state_zone(tmp_path, "Asia/Shanghai")
    grown = ask("import", path := saved(tmp_path, rising(4, step_h=24)), "--data", tmp_path)
    assert (grown["added"], grown["already_stored"]) == (1, 3) and "read as UTC" in grown["notes"][0]
    assert times(tmp_path)[-1] == "2024-01-04T00:00:00Z"
    assert "--undo" in refusal("import", path, "--data", tmp_path, "--timezone", "+08:00")


def test_a_time_that_the_sites_clocks_skip_is_refused_unless_it_came_in_as_utc(tmp_path):
    path = saved(tmp_path, rising(4, start="2024-03-31"))
    dgamon("import", path, "--data", tmp_path)
    state_zone(tmp_path, "Europe/London")
    assert ask("import", path, "--data", tmp_path)["already_stored"] == 4
    other = saved(tmp_path, rising(4, start="2023-03-26"))
    assert "ignores daylight saving" in refusal("import", other, "--data", tmp_path)


def test_a_json_export_brings_the_kind_of_tank_back(tmp_path):
    dgamon(
        "import", saved(tmp_path, "tank,time,fluid,H2,CH4\nA,2024-01-01,silicone,1,2\n"), "--data", tmp_path
    )
    dgamon("export", "--data", tmp_path, "--output", own := tmp_path / "own.json")
    dgamon("import", own, "--data", tmp_path / "b")
    assert ask("export", "--data", tmp_path / "b")[0]["tank_kind"]["fluid"] == "silicone"
