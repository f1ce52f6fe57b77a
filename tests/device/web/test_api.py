"""The JSON API, against plain references."""

import json
import os
import random
import re
import signal
import struct
import subprocess
import tarfile
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from pymodbus.client import ModbusTcpClient

from dgamon.core.alarms.limits import PRESETS
from dgamon.core.locale import Locale, current_locale, set_locale
from dgamon.core.messages.json import encode
from dgamon.core.runs import Channel, Run
from dgamon.device.actions.housekeeping import catch_up
from dgamon.device.actions.recording import Recorder
from dgamon.device.store import extremes
from dgamon.drivers.frames import decode_run, encode_run
from tests.helpers import ROOT, ask, wait_for
from tests.pages import DAY, HOUR, NOW, Client, fill, result_of, served, story, writing

HOURS = 3000
SILENT, SPOILT = range(1000, 1200), range(2000, 2100)


def hourly():
    rng = random.Random(1)
    for i in range(HOURS):
        ppm = {"H2": round(rng.uniform(10, 20), 2), "CH4": round(rng.uniform(4, 6), 2), "C2H2": 0.0}
        ppm |= {"C2H2": 0.7 + i / 1e4} if i % 337 == 5 else {}
        ppm |= {"O2": 500.0 + i} if i > 1500 else {}  # a gas that comes later
        if i in SPOILT:
            yield NOW - (HOURS - i) * HOUR, dict.fromkeys(ppm, 0.0), "invalid"
        elif i not in SILENT:
            yield NOW - (HOURS - i) * HOUR, ppm, "good"


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    fill(folder, "T", hourly())
    with served(folder) as client:
        yield client


@pytest.mark.parametrize(
    ("days", "points", "thinned"), [(20, 750, False), (95, 200, True), (200, 750, True), (200, 40, True)]
)
def test_every_reading_lies_within_a_point_near_it(long, days, points, thinned):
    found = long.api("trends", tank="T", days=days, points=points)
    since = datetime.fromisoformat(found["since"])
    wanted = [(t.timestamp(), ppm) for t, ppm, quality in hourly() if t >= since and quality == "good"]
    times = np.array(found["time_s"])
    assert found["thinned"] == thinned
    assert len(times) <= (points / 2 if thinned else points) + 2
    assert (np.diff(times) > 0).all()
    reach_s = (86_400 + 2 * days * 86_400 / points) * thinned + 0.001
    for gas in "H2", "C2H2", "O2":
        series = found["gases"][gas]
        high, low = np.array(series["high"], float), np.array(series.get("low", series["high"]), float)
        values = [(t, ppm[gas]) for t, ppm in wanted if gas in ppm]
        assert all(((abs(times - t) <= reach_s) & (low <= v) & (v <= high)).any() for t, v in values)
        assert {*high[high >= 0], *low[low >= 0]} <= {v for _, v in values}  # and nothing is made up


@pytest.mark.parametrize("days", [95, 200])
def test_invalid_readings_and_silences_are_gaps(long, days):
    found = long.api("trends", tank="T", days=days)
    hours = [HOURS - (NOW.timestamp() - t) / 3600 for t in found["time_s"]]
    for stretch in SILENT, SPOILT:
        for series in found["gases"]["H2"], found["health"]["water_ppm"]:
            inside = [v for h, v in zip(hours, series["high"], strict=True) if stretch[24] < h < stretch[-24]]
            assert set(inside) == {None}
    assert min(filter(lambda v: v is not None, found["gases"]["H2"]["low"])) >= 10
    assert len(found["invalid_s"]) >= 4


def test_daily_extremes_follow_imports_and_reprocessing(tmp_path, monkeypatch):
    monkeypatch.setattr("dgamon.device.views.trends.MAX_READINGS", 10)
    readings = list(story(days=30))
    readings[50] = readings[50][0], {**readings[50][1], "H2": 999.0}
    runs = fill(tmp_path, "T", readings)
    with served(tmp_path) as client:

        def highest():
            """The same, before and after the days are written down."""
            before = client.api("trends", tank="T")["gases"]
            with writing(tmp_path) as db, monkeypatch.context() as patch:
                patch.setattr(extremes, "LAG_RESULTS", 0)
                extremes.update_extremes(db)
                assert not extremes._changed_days(db)
            assert client.api("trends", tank="T")["gases"] == before
            return max(filter(None, before["H2"]["high"]))

        assert highest() == 999
        with writing(tmp_path) as db, Recorder(db) as recorder:
            recorder.add_result(runs[50], result_of({"H2": 77.0}), again=True)
        assert highest() == 77
        fill(tmp_path, "T", [(NOW - 60 * DAY, {"H2": 88.0})])
        fill(tmp_path, "T", [(NOW - 9 * DAY, {"H2": 500.0})], lab=True)
        fill(tmp_path, "other", [(NOW - 9 * DAY, {"H2": 600.0})])
        assert highest() == 88


def test_recording_keeps_the_daily_extremes_up(tmp_path):
    fill(tmp_path, "T", story(days=30))
    with writing(tmp_path) as db:
        assert db.execute("SELECT count(*) FROM extremes").fetchone() == (31,)


def test_a_format_1_store_has_its_days(tmp_path, monkeypatch):
    monkeypatch.setattr("dgamon.device.views.trends.MAX_READINGS", 1)
    monkeypatch.setattr(extremes, "LAG_RESULTS", 0)
    with tarfile.open(ROOT / "tests/stores/format1.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    then = [run["ppm"]["CO"] for run in json.loads((tmp_path / "export.json").read_text())]
    with served(tmp_path) as client:
        found = client.api("trends", tank="T1", days=36_500, since="2000-01-01")["gases"]["CO"]
        assert client.api("run", tank="T1")["peaks"]
    assert (min(found["low"]), max(found["high"])) == (min(then), max(then))
    with writing(tmp_path) as db:
        catch_up(db)  # as a daemon does when it starts
        assert db.execute("SELECT count(*) FROM extremes").fetchone()[0]


def test_total_hydrocarbons_show_where_a_limit_is_set_on_them(tmp_path):
    fill(tmp_path, "T", [(NOW - HOUR, {"CH4": 1.0, "C2H4": 2.0}), (NOW, {"CH4": 4.0, "C2H4": 8.0})])
    with served(tmp_path) as client:
        assert "THC" not in client.api("trends", tank="T")["gases"]
        with writing(tmp_path) as db:
            db.execute("UPDATE alarm_state SET limits = ?", (encode(PRESETS["dlt-220kv"]),))
        assert client.api("trends", tank="T")["gases"]["THC"] == {"high": [3, 12]}
        assert client.api("overview")["tanks"][0]["ppm"]["THC"] == 12


def test_readings_come_in_pages_and_match_the_export(tmp_path):
    fill(tmp_path, "T", story(days=150))
    pages = []
    with served(tmp_path) as client:
        since = "2000-01-01"
        while since:
            pages.append(client.api("readings", tank="T", since=since))
            since = pages[-1]["next"]
    assert len(pages) == 2
    exported = ask("export", "--data", tmp_path)
    assert all(reading.pop("tank_kind") for reading in exported)  # so that an import can restore it
    assert [reading for page in pages for reading in page["readings"]] == exported


@pytest.mark.parametrize(
    ("path", "query", "status", "words"),
    [
        ("trends", {}, 400, "name a tank"),
        ("trends", {"tank": "T' OR 1 --"}, 404, "the tanks are T"),
        ("trends", {"tank": "T", "since": "yesterday"}, 400, "not a date"),
        ("trends", {"tank": "T", "since": "2030-01-01", "until": "2020-01-01"}, 400, "before"),
        ("trends", {"tank": "T", "points": 10**9}, 400, "points"),
        ("trends", {"tank": "T", "days": "nan"}, 400, "days"),
        ("trends", {"tank": "T", "form": "2020"}, 400, "unknown parameter"),
        ("run", {"id": 10**30}, 400, "id"),
        ("run", {"id": 10**9}, 404, "no such run"),
        ("../static/../app.py", {}, 404, "nothing at"),
    ],
)
def test_a_bad_request_names_its_cause(long, path, query, status, words):
    answer = long.get(f"/api/{path}", **query)
    assert (answer.status, words in json.loads(answer.text)["error"]) == (status, True)


@pytest.mark.parametrize(
    "period",
    [{}, {"since": "0001-01-01T00:00+14:00", "until": "9999-12-31T23:59-12:00"}, {"until": "1971-01-01"}],
)
def test_every_documented_path_answers_for_any_period_and_an_empty_tank(tmp_path, period):
    fill(tmp_path, "empty", [])
    fill(tmp_path, "T", story(days=1))
    paths = re.findall(r"^\| `(/[\w/]*)", (ROOT / "docs/web.md").read_text(), re.M)
    assert len(paths) >= 9
    with served(tmp_path) as client:
        statuses = {(p, t): client.get(p, tank=t, **period).status for p in paths for t in ("T", "empty")}
    assert {key: status for key, status in statuses.items() if status != 200} == {("/api/run", "empty"): 404}


def test_the_overview_has_the_worst_first(tmp_path):
    fill(tmp_path, "well", story())
    fill(tmp_path, "silent", story(end=NOW - 3 * DAY))
    fill(tmp_path, "arcing", story("D2"))
    fill(tmp_path, "spoilt", [(NOW, {"H2": 0.0}, "invalid")])
    with served(tmp_path) as client:
        tanks = client.api("overview")["tanks"]
        arcing, well = (client.api("diagnosis", tank=tank) for tank in ("arcing", "well"))
    states = [("arcing", "alarm"), ("silent", "unknown"), ("spoilt", "unknown"), ("well", "normal")]
    assert [(tank["name"], tank["state"]) for tank in tanks] == states
    assert tanks[2]["ppm"] == {"H2": None}
    assert "in zone D2" in arcing["triangle_svg"]
    assert len(arcing["path"]) > 10
    assert arcing["path"][-1] == tanks[0]["diagnosis"]["added_ppm"] != tanks[0]["ppm"]
    assert (well["path"], well["methods"]) == ([], [])  # the rules would name a fault in healthy oil


def test_rows_leaves_only_the_worst_tanks_whole(tmp_path):
    fill(tmp_path, "well", story(days=9))
    fill(tmp_path, "arcing", story("D2", days=20, onset_day=10))
    with served(tmp_path) as client:
        (arcing, well), alone = client.api("overview")["tanks"], client.api("tank", tank="arcing")
        first, second = client.api("overview", rows=1)["tanks"]
    ageless = {"age_s": 0, "age_text": ""}
    assert first | ageless == arcing | ageless == alone["tank"] | ageless
    assert second == {key: well[key] for key in ("name", "state", "headline", "reasons")}
    assert [incident["tanks"] for incident in alone["incidents"]] == [["arcing"]]


def test_programs_get_utc_whatever_the_sites_zone(tmp_path, stack):
    stack.callback(set_locale, current_locale())
    set_locale(Locale("en", ZoneInfo("Asia/Shanghai")))
    fill(tmp_path, "T", story(days=1, end=datetime(2020, 1, 1, 20, tzinfo=UTC)))
    with served(tmp_path) as client:
        assert client.api("trends", tank="T", since="2020-01-01T10:00")["since"] == "2020-01-01T10:00:00Z"
        usual, local = (client.api("tank", tank="T", local=local)["tank"] for local in (False, True))
    assert usual["latest"]["time"] == local["latest"]["time"] == "2020-01-01T20:00:00Z"
    assert usual["reasons"][0].endswith("2020-01-01 20:00 UTC")
    assert local["reasons"][0].endswith("2020-01-02 04:00 UTC+8")


def test_a_wild_clock_does_not_carry_the_period_away(tmp_path):
    *before, last = story(days=10)
    fill(tmp_path, "T", [*before, (NOW + 9000 * DAY, last[1]), last])
    with served(tmp_path) as client:
        assert len(client.api("trends", tank="T")["time_s"]) == 41


def test_runs_with_whole_long_damaged_and_pruned_traces(tmp_path):
    ask("demo", "--days=2", "--data", tmp_path)

    def store(run, frame):
        with writing(tmp_path) as db:
            db.execute("DELETE FROM traces WHERE run = ?", (run,))
            db.executemany("INSERT INTO traces VALUES (?, ?)", [(run, frame)] if frame else [])

    with served(tmp_path) as client:
        last = client.api("run", tank="T1")
        with writing(tmp_path) as db:
            (frame,) = db.execute("SELECT frame FROM traces WHERE run = ?", (last["id"],)).fetchone()
        assert last["channels"][0]["signal"] == decode_run(frame).channels[0].signal.tolist()
        assert {"H2", "CO", "CH4"} < {peak["name"] for peak in last["peaks"]}
        assert (last["id"], last["last_good"]) == (10, 9)
        assert [run["id"] for run in last["beside"]] == list(range(10, 0, -1))
        assert client.api("run", tank="T1", time=last["beside"][3]["time"])["id"] == 7
        assert client.api("run", id=1)["kind"] == "standard"
        health = client.api("instrument", tank="T1")
        assert all(abs(percent) < 2 for percent in health["drift"]["percent"]["CO"])
        assert [model["state"] for model in health["calibrations"]].count("in use") == 1

        samples = np.zeros(500_001)
        samples[123_457], samples[400_003], samples[1000:2000] = 9, -7, np.nan
        store(9, encode_run(Run((Channel("", 100.0, samples),))))
        (thin,) = client.api("run", id=9)["channels"]
        assert len(thin["signal"]) <= 12_000
        assert None in thin["signal"]
        assert thin["signal"].index(9) * thin["step_s"] == pytest.approx(1234.57, abs=1)
        assert thin["signal"].index(-7) * thin["step_s"] == pytest.approx(4000.03, abs=1)
        store(9, frame[:-9])
        assert "damaged" in client.api("run", id=9)["no_trace"]
        store(9, None)
        assert client.api("run", id=9)["no_trace"]
        assert client.api("run", id=10)["last_good"] == 8


def test_the_demo_serves(processes):
    demo = processes.start(
        "demo", "--days=2", "--serve", "--json", "--data", processes.folder, stdout=subprocess.PIPE
    )
    line = json.loads(demo.stdout.readline())
    pid, client = line["daemon_pid"], Client(line["listening"]["web"])
    assert line["sent"] == line["stored"] == 10
    assert os.getpgid(pid) == os.getpgid(demo.pid)
    assert f"PPid:\t{demo.pid}\n" in Path(f"/proc/{pid}/status").read_text()
    host, port = line["listening"]["modbus"].split(":")
    with ModbusTcpClient(host, port=int(port)) as modbus:
        assert struct.pack(">2H", *modbus.read_holding_registers(0, count=2).registers) == struct.pack(
            ">f", 1234.5
        )
    wait_for(lambda: client.api("run", tank="T1")["id"] == 11)  # it goes on measuring
    for path in (
        "/",
        "/report",
        *(f"/api/{name}" for name in ("overview", "trends", "diagnosis", "instrument")),
    ):
        assert client.get(path, tank="T1").status == 200
    assert not re.search(
        "scipy|llvmlite", Path(f"/proc/{pid}/maps").read_text().replace("libscipy_openblas", "")
    )
    demo.send_signal(signal.SIGINT)
    assert (demo.wait(60), demo.stdout.read()) == (0, "")
    assert not Path(f"/proc/{pid}").exists()
