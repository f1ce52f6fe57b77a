"""The table of points, its addresses, forced values, and keeping the outputs running."""

import csv
import os
import re
import signal
import socket
import struct
import time
import tomllib
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import apsw
import msgspec
import pytest
from open61850.server import IedModel

from dgamon.core.errors import InputError
from dgamon.core.messages import Plain
from dgamon.core.results import OVER_RANGE, Result, Value
from dgamon.device.actions.forcing import force
from dgamon.device.actions.recording import Recorder
from dgamon.device.outputs import child, listing, service
from dgamon.device.outputs.feed import Feed
from dgamon.device.settings.outputs import OutputSettings
from dgamon.device.store.database import open_database
from dgamon.device.store.events import set_fault
from dgamon.device.store.outputs import ENABLED
from dgamon.drivers.outputs.points import MAX_SLOT, POINTS, ROOM
from tests.device.outputs.alarm_changes import change
from tests.device.outputs.modbus_client import connect, exchange
from tests.device.outputs.site import ANY_PORT, ARC, HEALTHY
from tests.helpers import ROOT, ask, dgamon, refusal, wait_for


def served(site, address):
    with connect(site) as connection:
        return struct.unpack(
            ">f", exchange(connection, struct.pack(">HHHBBHH", 1, 0, 6, 1, 3, address, 2))[9:]
        )[0]


def test_the_manual_lists_every_point_and_its_examples_are_valid():
    assert listing.markdown() in (ROOT / "docs/scada.md").read_text()
    enabled = set()
    for page in "scada", "fleet":
        for example in re.findall(r"```toml\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.S):
            enabled.update(msgspec.convert(tomllib.loads(example)["outputs"], OutputSettings).enabled)
    assert enabled == set(OutputSettings.__struct_fields__) - {"slots"}


def test_no_two_points_share_an_address():
    rows = ask("points", "--tanks", MAX_SLOT)
    for address in listing.ADDRESSES.values():
        assert len({address.format(**row) for row in rows}) == len(rows) == MAX_SLOT * len(POINTS)
    assert max(point.number for point in POINTS) < ROOM
    assert max(row["modbus_address"] for row in rows) < 65535


def test_addresses_stay_put(site):
    def slots(**settings):
        site.start(modbus=ANY_PORT, **settings)
        found = {row["tank"]: row["slot"] for row in site.ask("points")}
        site.stop()
        return found

    assert slots(tanks=["Red", "Blue"]) == {"Red": 1, "Blue": 2}
    site.record(tank="Blue")
    assert slots(tanks=["Amber", "Blue"]) == {"Red": 1, "Blue": 2, "Amber": 3}
    assert slots(tanks=["=New", "Blue"], slots={"=New": 1, "Blue": 5}) == {"=New": 1, "Amber": 3, "Blue": 5}
    rows = list(csv.DictReader(dgamon("points", "--csv", "--data", site.folder).splitlines()))
    assert rows[0]["tank"] == "'=New"
    assert {row["quality"] for row in rows if row["tank"] == "Amber"} == {"invalid"}
    assert next((r["modbus_address"], r["value"]) for r in rows if r["tank"] == "Blue") == ("1000", "14.5")
    for protocol in listing.ADDRESSES:
        text = dgamon("points", "--protocol", protocol, "--data", site.folder)
        assert text.isascii()
        assert max(map(len, text.splitlines())) <= 80
    assert ask("points", "icd", "--data", site.folder, "--output", site.folder / "a.icd")["ied"] == "DGAMON"
    assert "DGAMONTANK5" in IedModel.from_scl(site.folder / "a.icd").logical_devices


def test_forced_values_end_and_leave_no_trace(site):
    def force(*arguments):
        return site.ask("points", "force", *arguments)

    def refused(*arguments):
        return refusal("points", "force", *arguments, "--data", site.folder)

    site.start(modbus=ANY_PORT)
    site.record()
    history = site.ask("export")
    force("c2h2=12.5", "Fault=d2", "alarm=on", "H2=unknown")
    wait_for(lambda: served(site, 212) == 12.5)
    rows = {row["point"]: row for row in site.ask("points")}
    assert {name: row["value"] for name, row in rows.items() if row["forced"]} == {
        "C2H2": 12.5,
        "fault": 3,
        "alarm": 1,
        "H2": None,
    }
    assert (rows["test"]["value"], rows["site_fault"]["value"]) == (1, 0)
    assert "TEST values for T1" in site.faults()["forced"]
    assert site.ask("export") == history
    assert site.ask("status")["monitors"][0]["tanks"][0]["state"] == "normal"
    assert site.ask("points", "release", "C2H2") == {"released": [{"tank": "T1", "point": "C2H2"}]}
    wait_for(lambda: served(site, 212) == 0.75)
    assert len(site.ask("points", "release")["released"]) == 3

    for end, why in (lambda: None, "timed out"), (lambda: site.record(ARC, ARC), "released by a real alarm"):
        force("alarm=off", f"--minutes={0.01 if why == 'timed out' else 60}")
        end()
        wait_for(lambda: not site.faults())
        assert f"alarm of T1 {why}" in [event["text"] for event in site.ask("events")]

    assert "try alarm" in refused("alram=1")
    assert "off, on or unknown" in refused("alarm=2")
    for value in "nan", "1e9", "12,5", "":
        assert "a number like 12.5" in refused(f"H2={value}")
    assert "the tanks are T1" in refused("H2=1", "--tank=T9")
    force("C2H2=1")
    site.daemon.kill()
    site.daemon.wait()
    assert "no daemon is running" in refused("H2=1")
    site.start(modbus=ANY_PORT)
    assert (served(site, 212), site.faults()) == (90, {})


def test_what_the_feed_makes_of_the_store(site, monkeypatch):
    site.start(stale_after_h=30)
    site.stop()
    db = site.stack.enter_context(closing(open_database(site.folder)))
    feed = Feed(db, site.folder)

    def poll(*names):
        return [[snapshot[1].points[name][:2] for name in names] for snapshot in feed.poll()]

    site.record({"C2H4": None, "O2": 1e300})
    assert poll("H2", "C2H4", "O2", "TDCG", "fault", "C2H4_alarm") == [
        [(14.5, "good"), *[(None, "invalid")] * 5]
    ]
    site.record()
    feed.poll()

    change(site, "cleared", change(site, "raised"))  # between two looks
    assert poll("alarm", "state") == [[(1, "good"), (3, "good")], [(0, "good"), (1, "good")]]

    with closing(open_database(site.folder)) as other:
        ENABLED.write(other, ["modbus"])
        force(other, "T1", {"H2": 999}, 1, "ann")
    assert poll("H2") == [[(999, "good")]]
    change(site, "cleared", change(site, "raised"))
    assert [each[1].points["H2"][:3] for each in feed.poll()] == [(999, "good", True), (14.5, "good", False)]

    with site.store() as other:
        set_fault(other, "M", "registers", Plain.TEXT(text="frozen"), "T1")
        set_fault(other, "", "disk", Plain.TEXT(text="full"))
    assert poll("H2", "state", "data_ok", "instrument_fault", "site_fault") == [
        [(14.5, "suspect"), (0, "good"), (0, "good"), (1, "good"), (1, "good")]
    ]

    change(site, "raised")
    feed.poll()
    db.set_authorizer(lambda *_: apsw.SQLITE_DENY)
    assert poll("H2", "H2_alarm", "alarm", "data_ok") == [
        [*[(None, "invalid")] * 2, (1, "good"), (0, "good")]
    ]
    db.set_authorizer(None)
    later_s = time.monotonic() + 3600
    monkeypatch.setattr("dgamon.device.outputs.feed.time", SimpleNamespace(monotonic=lambda: later_s))
    assert poll("H2") == [[(14.5, "suspect")]]
    assert poll() == []


def test_the_points_follow_the_verdict(site):
    site.start()
    site.stop()

    def points(*names):
        rows = {row["point"]: (row["value"], row["quality"]) for row in site.ask("points")}
        return [rows[name] for name in names]

    judged = "state", "action", "data_ok", "pending", "alarm", "C2H2_caution", "fault"
    site.record(*({"H2": 14 + n % 3 / 4} for n in range(12)))
    assert points(*judged) == [(value, "good") for value in (1, 0, 1, 0, 0, 0, 0)]

    with site.store() as db:
        set_fault(db, "M", "link", Plain.TEXT(text="down"), since=datetime.now(UTC) - timedelta(minutes=2))
    assert points(*judged) == [*[(value, "good") for value in (0, 2, 0, 0)], *[(0, "suspect")] * 3]
    with site.store() as db:
        set_fault(db, "M", "link", None)

    site.record({"C2H2": 2.2})
    assert points("state", "pending", "data_ok", "alarm") == [
        (0, "good"),
        (1, "good"),
        (0, "good"),
        (0, "suspect"),
    ]

    site.record(ARC, ARC | {"H2": 160})
    assert points("state", "action", "pending", "fault") == [(value, "good") for value in (3, 4, 0, 3)]
    assert points("origin") == [(2, "good")]

    values = {gas: Value(ppm) for gas, ppm in (HEALTHY | ARC).items()} | {
        "C2H2": Value(500, flags=(OVER_RANGE,))
    }
    with site.store() as db, Recorder(db) as recorder:
        recorder.add_reading("M", "T1", site.time + timedelta(minutes=5), Result("suspect", (), values))
    assert points("C2H2", "C2H2_alarm") == [(500, "suspect"), (1, "good")]


def test_data_turns_stale_with_no_write(site):
    site.start(stale_after_h=3 / 3600, modbus=ANY_PORT)
    site.record(step=datetime.now(UTC) - site.time)
    wait_for(lambda: served(site, 244) == 1)  # the quality of the reading
    wait_for(lambda: served(site, 238) == 0 and served(site, 200) != 14.5)


def test_a_failed_output_is_a_fault_and_comes_back(site):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        site.start(modbus={"listen": f"127.0.0.1:{port}"}, dnp3=ANY_PORT)
        wait_for(lambda: "in use" in site.faults().get("output modbus", ""))
    wait_for(lambda: not site.faults())
    site.ports["modbus"] = port
    assert served(site, 0) == 1234.5

    os.kill(first := wait_for(lambda: site.child("dnp3")), signal.SIGKILL)
    wait_for(lambda: any("the dnp3 output is down" in event["text"] for event in site.ask("events")))
    site.client("dnp3_master", site.ports["dnp3"], 1, "poll").expect(point="AI 0")
    wait_for(lambda: not site.faults())
    second = site.child("dnp3")
    assert second not in (first, None)
    maps = Path(f"/proc/{site.daemon.pid}/maps").read_text()
    assert "aiohttp" not in maps
    site.daemon.kill()

    def has_left():
        with suppress(OSError):
            return not Path(f"/proc/{second}/cmdline").read_text()
        return True

    wait_for(has_left)


def test_a_hung_output_is_ended(site, monkeypatch):
    site.start()
    site.stop()
    monkeypatch.setattr(child, "SILENCE_S", 0.0)  # so that starting up is silence enough
    monkeypatch.setattr(child, "LEAVING_S", 0.1)
    with service.serve_outputs(site.folder, msgspec.convert({"dnp3": ANY_PORT}, OutputSettings), site.folder):
        wait_for(lambda: "stopped responding" in site.faults().get("output dnp3", ""))


@pytest.mark.parametrize(
    ("outputs", "words"),
    [
        ({"modbus": {"listen": "502"}}, "'502' is not host:port"),
        ({"modbus": {"listen": "localhost:http"}}, "'localhost:http' is not host:port"),
        ({"modbus": {"allow": ["scada1"]}}, "IPv4 or IPv6 network"),
        ({"command": {"run": ["relay on"]}}, "There is no shell"),
        ({"slots": {"T9": 1}}, "the tanks are T1"),
    ],
)
def test_a_mistake_in_the_settings_stops_start_up(site, outputs, words):
    assert words in refusal("run", "--config", site.configure(**outputs))


def test_a_missing_extra_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setitem(service.EXTRAS, "iec104", "absent.drivers")
    with pytest.raises(InputError, match=r"pip install '\.\[iec104\]'"):
        service.check_outputs(msgspec.convert({"iec104": {}}, OutputSettings), tmp_path)
