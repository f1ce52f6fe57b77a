import csv
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from dgamon.device.store.database import Database
from dgamon.simulators.chromatograph import STANDARD_PPM, Chromatograph
from tests.helpers import ask, dgamon, refusal, write_trace

MONITOR = '[[monitor]]\nname = "T1"\nlink = "serial"\naddress = "/dev/no-such-port"\nmethod = "method.toml"\n'


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    ask("demo", "--days=6", "--data", folder)
    return folder


@pytest.fixture
def lab(tmp_path):
    chromatograph = Chromatograph(ghosts=0)
    write_trace(tmp_path / "20260101080000.csv", chromatograph.trace(STANDARD_PPM, 0))
    write_trace(tmp_path / "20260102080000.csv", chromatograph.trace({**STANDARD_PPM, "C2H2": 0}, 1))
    write_trace(tmp_path / "undated <&>.csv", chromatograph.trace({**STANDARD_PPM, "H2": 700}, 2))
    (tmp_path / "method.toml").write_text(chromatograph.method_toml("20260101080000.csv"))
    return tmp_path


def test_analyze_answers_in_the_order_asked(lab):
    files = [str(lab / name) for name in ("undated <&>.csv", "20260102080000.csv", "20260101080000.csv")]
    runs = ask("analyze", "--method", lab / "method.toml", *files)
    assert [run["file"] for run in runs] == files
    assert [run["time"] for run in runs] == [None, "2026-01-02T08:00:00Z", "2026-01-01T08:00:00Z"]
    assert [run["ppm"]["H2"] for run in runs] == pytest.approx([700, 100, 100], rel=0.03)
    assert runs[1]["ppm"]["C2H2"] == 0


def test_peaks_are_drawn_with_their_names(lab):
    trace, svg = lab / "undated <&>.csv", lab / "trace.svg"
    text = dgamon(
        "peaks",
        trace,
        "--method",
        lab / "method.toml",
        "--plot",
        "--svg",
        svg,
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
    )
    assert text.count("C2H2") == 2
    assert "***" in text
    assert {"undated <&>.csv", *STANDARD_PPM} <= set(ElementTree.parse(svg).getroot().itertext())


def test_csv_and_json_exports_agree(store, tmp_path):
    dgamon("export", "--data", store, "--output", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["tank"], row["time"], float(row["CO (ppm)"])) for row in csv.DictReader(file)]
    assert rows == [(run["tank"], run["time"], run["ppm"]["CO"]) for run in ask("export", "--data", store)]
    assert [row["ppm"]["CO"] for row in ask("diagnose", tmp_path / "out.csv")] == [row[2] for row in rows]


def test_history_selects_and_draws(store):
    runs = ask("export", "--data", store)
    for run in runs:
        del run["tank_kind"]  # which only an export carries
    assert ask("history", "--data", store) == runs[-20:]
    assert (
        ask("history", "--data", store, "--since", runs[3]["time"], "--until", runs[5]["time"]) == runs[3:5]
    )
    assert len(dgamon("history", "--data", store, "--last=3").splitlines()) == 4
    assert "CO, ppm" in dgamon("history", "--data", store, "--plot", "co")


def test_status_with_the_daemon_down_says_so_and_stays_light(store):
    text = dgamon("status", "--data", store)
    assert "NOT RUNNING" in text
    assert "STALE" not in text
    assert max(map(len, text.splitlines())) <= 80
    arguments = [sys.executable, "-X", "importtime", "-m", "dgamon.device.cli", "status", "--data", store]
    imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    assert "apsw" in imports
    assert "numpy" not in imports


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["history", "--tank=T9"], "the tanks are T1"),
        (["history", "--plot=SF6"], "SF6 is not measured"),
        (["export", "--since=01/02/2026"], "2026-03-31"),
        (["export", "--output=/no/such/folder/x.csv"], "No such file"),
        (["export", "--output=dgamon.db"], "overwrite"),
        (["measure-now"], "no daemon"),
        (["tree", "rollback", "ffff"], "no such tree"),
    ],
)
def test_mistakes_are_named(store, arguments, cause):
    assert cause in refusal(*arguments, "--data", store)


def test_a_folder_that_is_not_ours_is_left_alone(tmp_path):
    database = tmp_path / "dgamon.db"
    assert "holds no dgamon.db" in refusal("status", "--data", tmp_path)
    with Database(database) as db:
        db.execute("CREATE TABLE theirs (x)")
    before = database.read_bytes()
    assert "another program's" in refusal("status", "--data", tmp_path)
    assert "the demo did not make" in refusal("demo", "--data", tmp_path)
    assert database.read_bytes() == before
    with Database(database) as db:
        db.execute("DROP TABLE theirs; PRAGMA user_version = 99")
    assert "newer dgamon" in refusal("status", "--data", tmp_path)
    database.write_text("not a database" * 100)
    assert "not a database" in refusal("status", "--data", tmp_path)
    (tmp_path / "dgamon.toml").write_text("# mine")
    assert "left alone" in refusal("simulate", "--setup", tmp_path)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (MONITOR + "baudrate = 9600", "unknown key `baudrate`"),
        (MONITOR + "baud = 'fast'", "monitor[0].baud"),
        (MONITOR + MONITOR, "two monitors have the name 'T1'"),
        (MONITOR + MONITOR.replace("T1", "T2"), "two monitors have the address"),
        (MONITOR.replace("method.toml", "gone.toml"), "gone.toml: No such file"),
        (MONITOR.replace('"serial"', '"modbus-rtu"') + "profile = 'overlap.toml'", "overlap"),
        (
            MONITOR.replace('"serial"', '"modbus-tcp"').replace("/dev/no-such-port", "localhost:x"),
            "not host:port",
        ),
        ("[[monitor]\n", "line 1"),
        ("", "missing key `monitor`"),
    ],
)
def test_bad_settings_stop_start_up(lab, settings, cause):
    (lab / "overlap.toml").write_text("cursor = 2")
    (lab / "dgamon.toml").write_text(settings)
    assert cause in refusal("run", "--config", lab / "dgamon.toml", "--data", lab / "data")
    assert not (lab / "data").exists()
