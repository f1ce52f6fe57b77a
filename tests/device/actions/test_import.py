"""Files into the store, and exports out of it and back."""

import csv
import json
import os
from contextlib import closing, nullcontext
from datetime import timedelta

import pytest

from dgamon.core.results import Result, Value
from dgamon.core.runs import Health
from dgamon.device.actions.imports import importing
from dgamon.device.actions.recording import Recorder
from dgamon.device.store.alarms import IMPORTED
from dgamon.device.store.database import open_database, transaction
from dgamon.device.store.imports import add_tanks
from dgamon.device.store.results import Selection, readings
from dgamon.drivers.files.tables import read_history
from tests.device.actions.histories import HEADER, hourly
from tests.drivers.files.samples import saved, utc
from tests.helpers import ask, command, dgamon, format_1_store, refusal

KEPT = "tank", "time", "quality", "reasons", "ppm", "limit_ppm", "uncertainty_ppm", "flags", "health"


def kept(folder, lab=False):
    with closing(open_database(folder)) as db:
        return [{key: getattr(each, key) for key in KEPT} for each in readings(db, Selection(), lab=lab)]


@pytest.fixture
def site(tmp_path):
    """A daemon's store with one configured tank, and its name."""
    folder = format_1_store(tmp_path / "site")
    return folder, kept(folder)[0]["tank"]


def test_a_history_makes_a_store_and_importing_twice_adds_nothing(tmp_path):
    text = (
        "Time,Red: H2,Red: CH4,Red: C2H2,Red: Oxygen,Red: Water,Blue: H2,Blue: CH4,Blue: C2H2,Blue: CO\n"
        "15/03/2024 02:00,0.001,-999,<0.5,900,4.5,,,,\n15/03/2024 01:00,,,,,,0,0,0,0\n"
        "15/03/2024 00:00,1,2,3,800,4,7,8,9,50\n"
    )
    arguments = "import", saved(tmp_path, text), "--data", (folder := tmp_path / "new" / "data")
    assert ask(*arguments, "--dry-run")["added"] == 4
    assert not folder.exists()
    assert ask(*arguments)["added"] == 4
    *_, zeros, last = stored = ask("export", "--data", folder)
    assert (zeros["tank"], zeros["quality"], zeros["reasons"]) == (
        "Blue",
        "invalid",
        ["every gas reads zero, which real oil never does"],
    )
    assert [last["ppm"][gas] for gas in ("H2", "CH4", "C2H2", "CO", "O2")] == [0.001, None, 0, None, 900]
    assert (last["limit_ppm"]["C2H2"], last["health"]["water_ppm"]) == (0.5, 4.5)
    assert (last["quality"], last["reasons"]) == ("suspect", ["CH4 is written as -999"])
    saved(tmp_path, text.upper())
    events = ask("events", "--data", folder)
    again = ask(*arguments)
    assert (again["added"], again["already_stored"], again["conflicts"]) == (0, 4, [])
    assert (ask("export", "--data", folder), ask("events", "--data", folder)) == (stored, events)
    assert [event["text"].endswith("4 readings from file.csv") for event in events].count(True) == 1
    tanks = ask("status", "--data", folder)["monitors"][0]["tanks"]
    assert [(tank["name"], tank["stale"]) for tank in tanks] == [("Red", True), ("Blue", True)]


def test_conflicts_are_named_and_change_nothing(tmp_path):
    dgamon("import", saved(tmp_path, HEADER + "A,2024-01-01,1,2,0\n"), "--data", tmp_path)
    path = saved(tmp_path, HEADER + "A,2024-01-01,1,2,3\nA,2024-01-02,4,5,6\nA,2024-01-02,4,5,7\n")
    done = command("import", path, "--data", tmp_path, "--json")
    first, second = json.loads(done.stdout)["conflicts"]
    assert done.returncode == 3
    assert (first["line"], first["reason"]) == (2, "C2H2 is 3 here but 0 in the store")
    assert (second["line"], second["reason"]) == (4, f"C2H2 is 7 here but 6 at {path}, line 3")
    assert [each["ppm"]["C2H2"] for each in kept(tmp_path)] == [0, 6]
    assert "NOT ADDED: 2" in command("import", path, "--data", tmp_path).stdout


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("A,2024-01-01,x,2,3", "line 2: 'x' is not a number"),
        ("A,2124-01-01,1,2,3", "line 2: 2124-01-01 is in the future"),
        ("A,01/02/2024,1,2,3", "--dates dmy"),
        ("A\x1b[2J,2024-01-01,1,2,3", "cannot name a tank"),
    ],
)
def test_one_bad_file_changes_nothing(tmp_path, row, cause):
    files = saved(tmp_path, HEADER + hourly(3), "good.csv"), saved(tmp_path, HEADER + row)
    assert cause in refusal("import", *files, "--data", tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_typo_adds_no_tank_to_a_site(tmp_path, site):
    folder, tank = site
    before = ask("status", "--data", folder)["monitors"]
    path = saved(tmp_path, HEADER + hourly(2, "Red", "2010-01-01") + hourly(3, "Blue", "2010-01-01"))
    assert f"--tank 'Red={tank}'" in refusal("import", path, "--data", folder)
    assert "has no tank 'T9'" in refusal("import", path, "--data", folder, "--tank", "Red=T9")
    assert "holds the tanks 'Red', 'Blue'" in refusal("import", path, "--data", folder, "--tank", tank)
    done = ask("import", path, "--data", folder, "--tank", f"blue={tank.lower()}")
    assert (done["added"], done["notes"][-1][-3:]) == (3, "Red")
    assert ask("import", saved(tmp_path, "time,H2,CH4\n2011-01-01,1,2\n"), "--data", folder)["added"] == 1
    (monitor,) = ask("status", "--data", folder)["monitors"]
    assert [each["latest"] for each in monitor["tanks"]] == [each["latest"] for each in before[0]["tanks"]]


def test_files_of_two_transformers_are_not_mixed(tmp_path):
    def unnamed(name, *days):
        return saved(tmp_path, "time,H2,CH4\n" + "".join(f"2024-01-0{day},{day},2\n" for day in days), name)

    data = "--data", tmp_path
    assert ask("import", unnamed("T1.csv", 1), *data)["tanks"][0]["tank"] == "T1"
    assert ask("import", unnamed("longer.csv", 1, 2), *data)["tanks"][0]["tank"] == "T1"
    assert "names no tank" in refusal("import", unnamed("T2.csv", 3), *data)
    assert ask("import", saved(tmp_path, HEADER + hourly(40, step_h=2)), *data)["added"] == 40
    assert "--tank 'A=T1'" in refusal("import", tmp_path / "file.csv", *data, "--tank", "T1")
    other = saved(tmp_path, HEADER + hourly(40, start="2024-01-01 01:00", step_h=2))
    assert "already has other readings throughout" in refusal("import", other, *data)
    assert ask("import", other, *data, "--merge")["added"] == 40


def test_rows_that_show_several_transformers_are_refused(tmp_path):
    def table(*tanks):
        rows = (f"2024-01-{day + shift:02},{h2},{h2}\n" for shift, h2 in tanks for day in range(1, 12, 2))
        return saved(tmp_path, "date,H2,CH4\n" + "".join(rows))

    data = "--lab", "--data", tmp_path / "data"
    assert "6 of 12 rows have other values" in refusal("import", table((0, 10), (0, 11)), *data)
    assert "begin again near line 8" in refusal("import", table((0, 10), (1, 500)), *data)
    assert not (tmp_path / "data").exists()
    assert ask("import", tmp_path / "file.csv", *data, "--merge")["added"] == 12
    assert "already has other readings" in refusal("import", table((0, 11)), *data)


def test_files_with_the_same_phases_import_together(tmp_path):
    def phases(name, tank, start, h2):
        return saved(tmp_path, HEADER + hourly(3, tank, start, h2=lambda _: h2), name)

    def tanks(*files, folder):
        return {t["tank"]: t["added"] for t in ask("import", *files, "--data", tmp_path / folder)["tanks"]}

    north, south = phases("north.csv", "Red", "2024-01-01", 5), phases("south.csv", "RED", "2024-01-01", 50)
    assert tanks(north, south, folder="two") == {"north Red": 3, "south RED": 3}
    assert tanks(south, folder="two") == {"south RED": 0}
    assert tanks(north, phases("later.csv", "RED", "2024-02-01", 6), folder="one") == {"Red": 6}


def test_every_command_takes_columns_and_an_encoding(tmp_path):
    path = saved(tmp_path, "kto,date,g1,CH4\nŁódź,2024-01-01,7,2\n".encode("cp1250"))
    hints = "--column", "kto=tank", "--column", "g1=H2", "--encoding", "cp1250"
    assert ask("import", path, "--data", tmp_path, *hints)["tanks"][0]["tank"] == "Łódź"
    assert ask("lab", "add", path, "--data", tmp_path, *hints)["added"] == 1
    assert ask("diagnose", path, *hints)[0]["ppm"]["H2"] == 7
    assert ask("alarms", "replay", path, *hints)[0]["assessments"][0]["tank"] == "Łódź"


def test_an_import_that_was_cut_short_is_finished_with_the_same_alarms(tmp_path, monkeypatch):
    path = saved(
        tmp_path,
        HEADER + "".join(hourly(600, h2=lambda n: 10 + n % 5 + n // 400 * 300).splitlines(True)[::-1]),
    )
    dgamon("import", path, "--data", tmp_path / "whole")

    def interrupt(done, total):
        if done > 300:
            raise KeyboardInterrupt

    monkeypatch.setattr(importing, "BATCH_S", 0)
    files, writing = [(path, read_history(path))], nullcontext(interrupt)
    with pytest.raises(KeyboardInterrupt):
        importing.import_files(tmp_path, files, [], "me", print, writing, lab=False, merge=False)
    done = ask("import", path, "--data", tmp_path)
    assert 0 < done["added"] == 600 - done["already_stored"] < 300
    whole, pieces = (
        ask("status", "--data", folder)["monitors"][0]["tanks"][0]
        for folder in (tmp_path / "whole", tmp_path)
    )
    assert whole["alarms"]
    assert (pieces["alarms"], pieces["trends"]) == (whole["alarms"], whole["trends"])
    assert kept(tmp_path) == kept(tmp_path / "whole")


@pytest.mark.parametrize("name", ["out.csv", "out.json"])
def test_a_daemons_export_imports_back_whole(tmp_path, site, name):
    dgamon("export", "--data", site[0], "--output", tmp_path / name)
    dgamon("import", tmp_path / name, "--data", tmp_path)
    assert kept(tmp_path) == kept(site[0])
    assert any(each["uncertainty_ppm"]["H2"] for each in kept(tmp_path))
    assert ask("import", tmp_path / name, "--data", site[0])["added"] == 0


@pytest.mark.parametrize("lab", [False, True])
@pytest.mark.parametrize("form", ["csv", "json"])
def test_awkward_readings_import_back_whole_and_stay_text(tmp_path, form, lab):
    names = [
        "=cmd|' /C calc'!A0",
        "'=x",
        "-1",
        "@a",
        "a;=1+1",
        "# 1",
        "Total",
        "007",
        'Ⅱ号\uff0c"主变", 1',
        "tank",
    ]
    unknown = dict.fromkeys(["H2", "CO", "CO2", "CH4", "C2H4", "C2H6", "C2H2", "O2", "-C3H8"], Value(None))
    values = {"H2": Value(1.234, 0.1, 0.25, ("gap", "fused")), "CH4": Value(0.0, 1e-05), "-C3H8": Value(3.0)}
    results = [
        (Result("suspect", ("=1+1", "+two, and\na line"), unknown | values), Health(60.5, 300.0, -12.5, 4.0)),
        (Result("invalid", ("the carrier gas is out",), unknown), Health()),
        (Result("good", (), dict.fromkeys(unknown, Value(0.0))), Health()),
    ]
    with closing(open_database(tmp_path, create=True)) as db, transaction(db), Recorder(db) as recorder:
        add_tanks(db, IMPORTED, names)
        for n, (tank, (result, health)) in enumerate((t, r) for t in names for r in results):
            time = utc("2024-01-01") + timedelta(milliseconds=125 * n)
            recorder.add_reading(IMPORTED, tank, time, result, health, lab=lab)
    dgamon("export", "--data", tmp_path, "--output", path := tmp_path / f"out.{form}", *["--lab"] * lab)
    assert ask("import", path, "--data", tmp_path / "back")["added"] == 3 * len(names)
    assert kept(tmp_path / "back", lab) == kept(tmp_path, lab)
    for delimiter in ",;" * (form == "csv"):
        cells = {
            cell for row in csv.reader(path.read_text().splitlines(), delimiter=delimiter) for cell in row
        }
        assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} <= {"-12.5"}


def test_superseded_results_do_not_come_back(tmp_path):
    dgamon("import", saved(tmp_path, HEADER + hourly(1)), "--data", tmp_path)
    with closing(open_database(tmp_path)) as db, transaction(db), Recorder(db) as recorder:
        recorder.add_result(1, Result("good", (), {"H2": Value(99.0)}), again=True)
    dgamon("export", "--data", tmp_path, "--superseded", "--output", tmp_path / "out.csv")
    done = ask("import", tmp_path / "out.csv", "--data", tmp_path / "back")
    assert ([each["ppm"]["H2"] for each in kept(tmp_path / "back")], len(done["notes"])) == ([99], 1)


def test_names_on_an_ascii_console(tmp_path):
    path = saved(tmp_path, (HEADER + hourly(1, "1号主变")).encode("gb18030"))
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Added 1 reading." in dgamon("import", path, "--data", tmp_path, env=ascii_only)
