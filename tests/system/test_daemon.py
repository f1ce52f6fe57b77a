"""The real daemon and the real simulator, each in its own process."""

import json
import os
import re
import signal
import struct
import zlib
from pathlib import Path

import pytest
from msgspec import structs

from dgamon.device.store.database import Database, transaction
from dgamon.drivers.frames import encode_run
from dgamon.drivers.links.settings import LINKS
from dgamon.simulators.chromatograph import Chromatograph
from dgamon.simulators.instrument import Instrument
from dgamon.simulators.schedule import Site
from tests.helpers import ask, dgamon, refusal, serving, wait_for, write_trace
from tests.sites import Scripted, children, frames_of
from tests.years import START

FAST = ["--speed=inf", "--stay", "--start=2026-01-20"]
TCP = ["--link=modbus-tcp", "--address=127.0.0.1:0"]


def serve_to_daemon(processes, instrument, **keys):
    (processes.folder / "method.toml").write_text(Chromatograph().method_toml())
    link = processes.stack.enter_context(serving(instrument, "serial"))
    processes.configure({"link": "serial", "address": link.address, **keys})
    return processes.daemon()


@pytest.mark.parametrize("link", LINKS)
def test_the_demo_stores_every_run_and_carries_on(tmp_path, link):
    assert ask("demo", "--days=3", "--link", link, "--data", tmp_path) == {"sent": 14, "stored": 14}
    assert ask("demo", "--days=2", "--link", link, "--data", tmp_path) == {"sent": 8, "stored": 8}
    assert ask("status", "--data", tmp_path)["stored"] == 22
    runs = ask("export", "--data", tmp_path)
    assert len({run["time"] for run in runs}) == 20
    assert all(run["quality"] == "good" and run["ppm"]["CO"] == pytest.approx(220, rel=0.1) for run in runs)
    assert not [event for event in ask("events", "--data", tmp_path) if event["kind"] in ("sequence", "link")]


def english_in(text):
    """Words, leaving out commands, formulas, units and the names of standards."""
    names = {"ppm", "kPa", "dgamon", "Asia", "Shanghai", "UTC", "IEC", "IEEE"}
    return (
        set(re.findall(r"(?<![A-Za-z0-9])[A-Za-z]{3,}(?![A-Za-z0-9])", re.sub("`[^`]*`", "", text))) - names
    )


def test_the_demo_tells_its_story_and_its_site_speaks_chinese(tmp_path):
    story = dgamon("demo", "--data", tmp_path)
    sent, stored = map(int, re.search(r"(\d+) runs sent, (\d+) stored", story).groups())
    assert sent == stored >= 488  # the schedule's, and those that the alarm engine asks for
    assert "Acetylene was first reported 6 h after the arc began" in story
    assert re.search(r"Diagnosis: discharge \(\d+%\), most likely high-energy discharge", story)
    assert "retrained 0" not in story

    chinese = os.environ | {"DGAMON_LANG": "zh", "TZ": "Asia/Shanghai", "DGAMON_DATA": str(tmp_path)}
    for name in "status", "tanks", "alarms", "incidents", "history", "limits":
        shown = dgamon(name, env=chinese)
        assert re.search("报警|时间", shown) and english_in(shown) == set(), shown
    page = dgamon("report", "--output=-", env=chinese)
    report = re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", page)
    assert "高能放电" in report and "UTC+8" in report and english_in(report) == set()


@pytest.mark.parametrize("link", LINKS)
def test_replayed_real_traces_give_the_same_ppm_as_analyze(processes, data, link):
    folder, method = data / "chromatograms/micro_gc", processes.folder / "method.toml"
    method.write_text(
        f'standard = "{folder}/20220222151642_A.csv"\n[peaks]\n'
        "H2 = { retention_s = 52.4, ppm = 4200 }\nO2 = { retention_s = 60.6 }\nN2 = { retention_s = 69.6 }\n"
        "CH4 = { retention_s = 84.4, ppm = 500 }\nCO = { retention_s = 101.6, ppm = 2000 }\n"
    )
    address = ["--address=127.0.0.1:0"] if link == "modbus-tcp" else []
    simulator = processes.simulator("--link", link, *address, *folder.glob("2*.csv"))  # both channels
    processes.configure({"link": link, "address": simulator.address, "baud": 115_200})
    processes.daemon()
    assert json.loads(simulator.communicate()[0]) == {"sent": 32}
    processes.wait_until_analysed(32)
    offline = ask("analyze", "--method", method, *sorted(folder.glob("2*_A.csv")))
    keys = ("time", "quality", "ppm")
    assert [[run[key] for key in keys] for run in processes.ask("export")] == [
        [run[key] for key in keys] for run in offline
    ]
    assert sum(bool(run["ppm"]["CO"]) for run in offline) == 28


def test_reprocessing_gives_the_same_values_and_adds_no_result(processes):
    serve_to_daemon(processes, Scripted(frames_of(45, interval_h=24, onset_day=10)))
    processes.wait_until_analysed(49)
    keys = "time", "quality", "ppm", "versions"
    before = [[run[key] for key in keys] for run in processes.ask("export")]
    assert processes.ask("reprocess") == {"reprocessed": 49, "without_trace": 0}
    assert [[run[key] for key in keys] for run in processes.ask("export")] == before
    assert len(processes.ask("export", "--superseded")) == len(before) == 45
    assert processes.ask("export")[-1]["diagnosis"]["fault"] == "D2"
    assert len(processes.ask("tree", "list")) == 2


def test_a_lost_link_is_a_fault_until_it_returns(processes):
    port = processes.folder / "port"
    (processes.folder / "method.toml").write_text(Chromatograph().method_toml())
    processes.configure({"link": "serial", "address": str(port)})
    processes.daemon()
    assert "No such file" in wait_for(processes.faults)["link"]
    for day, total in (0, 6), (1, 10):
        simulator = processes.simulator(*FAST, "--days=1", f"--first-day={day}")
        port.symlink_to(simulator.address)
        processes.wait_until_analysed(total)
        assert processes.faults() == {}
        port.unlink()
        simulator.kill()
        assert "link" in wait_for(processes.faults)
    assert "INSTRUMENT FAULT" in dgamon("status", "--data", processes.folder)


def test_several_monitors_and_tanks_and_measure_now(processes):
    (processes.folder / "method.toml").write_text(Chromatograph().method_toml())
    bank = processes.simulator(*FAST, "--days=1", "--tanks=3", "--fault=D1", "--onset-day=0")
    single = processes.simulator(*FAST, *TCP, "--days=1")
    processes.configure(
        {"name": "Bank", "link": "serial", "address": bank.address, "tanks": ["Red", "=1+1"]},
        {"name": "T2", "link": "modbus-tcp", "address": single.address},
    )
    processes.daemon()
    # The fault in Red brings extra runs, so it is another tank's that are counted.
    wait_for(lambda: all(len(processes.ask("export", "--tank", t)) >= 4 for t in ("T2", "Red", "=1+1")))
    wait_for(lambda: len(processes.ask("export", "--tank=Bank/3")) == 4)
    assert processes.ask("measure-now", "--tank=T2") == {"requested": ["T2"]}
    wait_for(lambda: len(processes.ask("export", "--tank=T2")) == 5)
    tanks = {
        tank["name"]: tank for monitor in processes.ask("status")["monitors"] for tank in monitor["tanks"]
    }
    assert {name: bool(tank["latest"]["ppm"]["C2H2"]) for name, tank in tanks.items()} == {
        "Red": True, "=1+1": False, "Bank/3": False, "T2": False,
    }  # fmt: skip
    assert all(tank["stale"] for tank in tanks.values())
    assert len(processes.ask("export", "--tank==1+1")) == 4
    assert "\n'=1+1," in dgamon("export", "--data", processes.folder)
    assert "another daemon" in refusal("run", "--config", processes.folder / "dgamon.toml")


def test_a_killed_worker_is_replaced_and_an_idle_one_leaves(processes):
    daemon = serve_to_daemon(processes, Instrument(Site(START, last_day=5)))
    os.kill(wait_for(lambda: children(daemon.pid))[0], signal.SIGKILL)
    processes.wait_until_analysed(22)
    assert {run["quality"] for run in processes.ask("export")} == {"good"}
    assert any(event["kind"] == "worker" for event in processes.ask("events"))
    wait_for(lambda: not children(daemon.pid))
    assert "llvmlite" not in Path(f"/proc/{daemon.pid}/maps").read_text()
    processes.ask("measure-now")
    processes.wait_until_analysed(23)


def site_frames(**changes):
    runs = [run for _, run in Site(START, last_day=1).schedule()]
    return [encode_run(structs.replace(run, sequence=n, **changes)) for n, run in enumerate(runs)]


def test_repeats_are_stored_once_and_an_unreadable_frame_is_set_aside(processes):
    standard, blank, one, two, *_ = site_frames()
    future = one[:4] + b"\x09" + one[5:-4]
    instrument = Scripted(
        [standard, one, one, two, one, blank, future + struct.pack("<I", zlib.crc32(future))]
    )
    serve_to_daemon(processes, instrument)
    wait_for(lambda: instrument.sent == 7)
    processes.wait_until_analysed(4)
    assert processes.ask("status")["rejected"] == 1
    assert "version 9" in processes.faults()["frame"]
    assert sum(event["kind"] == "sequence" for event in processes.ask("events")) == 2


def test_a_swapped_instrument_is_not_believed_until_the_settings_say_so(processes):
    instrument = Scripted([*site_frames(instrument="ONE")[:3], site_frames(instrument="TWO")[3]])
    daemon = serve_to_daemon(processes, instrument)
    assert "'TWO' answers, not 'ONE'" in wait_for(processes.faults)["link"]
    assert instrument.sent == 3
    daemon.terminate()
    assert daemon.wait() == 0
    with (processes.folder / "dgamon.toml").open("a") as settings:
        settings.write('\ninstrument = "TWO"')
    processes.daemon()
    processes.wait_until_analysed(4)


def test_runs_wait_for_a_mended_method_and_a_poisoned_one_is_given_up(processes):
    write_trace(processes.folder / "empty.csv", Chromatograph(ghosts=0).trace({}, 0))
    method = processes.folder / "method.toml"
    method.write_text(Chromatograph().method_toml("empty.csv"))
    processes.configure({"link": "serial", "address": processes.simulator(*FAST, "--days=1").address})
    daemon = processes.daemon()
    assert "standard" in wait_for(processes.faults)["method"]
    wait_for(lambda: processes.ask("status")["waiting"] == 6)
    daemon.terminate()
    daemon.wait()
    with Database(processes.folder / "dgamon.db") as db, transaction(db):
        db.execute("UPDATE traces SET frame = x'00' WHERE run = 4")
    method.write_text(Chromatograph().method_toml())
    processes.daemon()
    processes.wait_until_analysed(6)
    runs = processes.ask("export")
    assert [run["quality"] for run in runs] == ["good", "invalid", "good", "good"]
    assert set(runs[1]["ppm"].values()) == {None}
    assert processes.faults() == {}


def test_a_running_daemon_takes_up_a_rolled_back_tree(processes):
    serve_to_daemon(processes, Instrument(Site(START, first_day=30, last_day=65)))
    processes.wait_until_analysed(144)
    first, *later = processes.ask("tree", "list")
    assert not first["in_use"]
    assert sum(tree["in_use"] for tree in later) == 1
    processes.ask("tree", "rollback", first["version"])
    processes.ask("measure-now")
    processes.wait_until_analysed(145)
    assert (
        processes.ask("export")[-1]["versions"]["tree"]
        == processes.ask("tree", "show")["version"]
        == first["version"]
    )


def test_a_run_that_cannot_be_stored_is_not_acknowledged(processes):
    instrument = Scripted([])
    serve_to_daemon(processes, instrument)
    with Database(processes.folder / "dgamon.db") as db:
        db.execute(
            "CREATE TRIGGER full BEFORE INSERT ON traces BEGIN SELECT RAISE(FAIL, 'disk is full'); END"
        )
        instrument.frames += site_frames()
        assert "disk is full" in wait_for(processes.faults)["link"]
        assert (instrument.sent, processes.ask("status")["stored"]) == (0, 0)
        db.execute("DROP TRIGGER full")
    processes.wait_until_analysed(6)
