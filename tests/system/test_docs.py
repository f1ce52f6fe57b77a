"""The manual's example files are files that dgamon reads, and its example commands work."""

import json
import re
import shutil
import tomllib
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.request import urlopen

import tomli_w

from dgamon.core.method import Limits
from dgamon.device.settings.file import read_settings
from dgamon.drivers.links.profiles import PpmProfile, read_profile
from dgamon.drivers.links.settings import Profile
from dgamon.simulators.chromatograph import COLUMN, STANDARD_PPM
from dgamon.simulators.schedule import Site, Slot
from tests.examples import Examples, shell_examples
from tests.helpers import DGAMON, ROOT, need, wait_for, write_trace
from tests.years import START


def examples(page):
    return re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def test_the_settings_page(tmp_path):
    daemon, folder, *method = examples("settings.md")
    trace = "time_s,signal\n0,1\n1,2\n"
    files = {"dgamon.toml": daemon, "folder.toml": folder, "t1-method.toml": "\n".join(method)}
    for name, text in {**files, "20260101080000.csv": trace, "weak.csv": trace}.items():
        (tmp_path / name).write_text(text)
    (monitor,) = read_settings(tmp_path / "dgamon.toml").monitors
    assert read_settings(tmp_path / "folder.toml").monitors[0].method
    assert monitor.settings.tank_name(2) == "Yellow"
    assert monitor.method.recipe.limits == Limits(oven_c=60, calibration_days=Limits().max_calibration_days)


def test_the_profiles_page(tmp_path):
    for name, text in zip(["dgamon", "t2-profile", "gas", "mailbox"], examples("profiles.md"), strict=True):
        (tmp_path / f"{name}.toml").write_text(text)
    (monitor,) = read_settings(tmp_path / "dgamon.toml").monitors
    assert monitor.profile.blocks() == [("input", 0, 3), ("input", 10, 14), ("input", 30, 1)]
    (tmp_path / "own.toml").write_text(
        (tmp_path / "t2-profile.toml")
        .read_text()
        .replace("H2 = 30011\n", (tmp_path / "gas.toml").read_text())
    )
    assert ("discrete", 15, 1) in read_profile(tmp_path / "own.toml").blocks()
    assert read_profile(tmp_path / "mailbox.toml") == Profile()
    page = (ROOT / "docs/profiles.md").read_text()
    assert not [key for key in PpmProfile.__struct_encode_fields__ if not re.search(rf"`\[?{key}\b", page)]


def test_no_way_of_writing_an_example_escapes():
    text = "`dgamon tanks`, `status`\n```\nmake lint  # why\n```\n```toml\na = 1\n```\n```sh\nls\n```"
    assert shell_examples(text) == ["dgamon tanks", "make lint", "ls"]


def test_the_readme(tmp_path):
    need("make", shutil.which("make"))
    shutil.copy(ROOT / ".python-version", tmp_path)
    (tmp_path / "Makefile").symlink_to(ROOT / "Makefile")
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    (tmp_path / ".venv").symlink_to(Path(DGAMON).parents[1])
    (tmp_path / "one.py").write_text("def test_one():\n    import dgamon\n")
    rows = [f"2026-03-{day:02},{20 + day % 3},{0 if day < 20 else 8}" for day in range(1, 29)]
    (tmp_path / "history.csv").write_text("\n".join(["date,H2,C2H2", *rows]))
    write_trace(tmp_path / "trace.csv", Site(START).run(Slot(0, kind="standard")).channels[0])
    # What is installed stays as it is, and `make test` does not run this test again.
    readme = Examples(ROOT / "README.md", tmp_path, MAKEFLAGS="PROGRAM= READY=", PYTEST_ARGS="-n0 one.py")

    def visit(output):
        with urlopen(re.search(r"http://127\.0\.0\.1:\d+/", output)[0] + "api/status") as answer:
            assert json.load(answer)["stored"] >= 8

    readme.run("make demo", r"ALARM +C2H2", r"Diagnosis:[^:]*D2")
    readme.interrupt("demo", "Ctrl-C", meanwhile=visit)
    readme.run("make test", "1 passed")
    readme.run("diagnose", "D2")
    readme.run("alarms replay", r"2026-03-21.*ALARM\s+C2H2")
    readme.run("peaks", *(rf"\b{COLUMN[gas].centre_s // 10:.0f}\d\.\d" for gas in ("H2", "C2H4", "C2H2")))
    assert not readme.left


def test_the_field_guide(processes, tmp_path):
    """A site with eight days of runs waiting in its monitor. An arc began on the sixth."""
    start = datetime.now(UTC) - timedelta(days=8, hours=12)
    simulator = processes.simulator(
        "--fault=D2", "--onset-day=6", "--days=8", "--speed=inf", "--stay", f"--start={start.isoformat()}"
    )
    config = tmp_path / "dgamon.toml"
    guide = Examples(ROOT / "docs/field-guide.md", tmp_path, DGAMON_DATA=str(tmp_path))
    guide.here = {
        "/dev/ttyUSB0": simulator.address,
        "dgamon setup": f"dgamon setup --config {config}",
        "/media/usb": tmp_path,
        "2026-03-01": start.date(),
        "2026-03-31": (start + timedelta(days=3)).date(),
    }

    def analysed(runs):
        wait_for(lambda: (status := processes.ask("status"))["stored"] >= runs and not status["waiting"], 0.5)

    guide.run("probe", "(?i)port")
    guide.run("probe", rf"dgamon setup .*{simulator.address}")
    answers = {gas: f"{COLUMN[gas].centre_s} {ppm}" for gas, ppm in STANDARD_PPM.items()}
    guide.answer("setup", answers | {"Serial port": simulator.address, "Data folder": tmp_path}, "Wrote")
    settings = tomllib.loads(config.read_text())
    settings["monitor"][0] |= {"poll_s": 0.1, "fast_cycle_h": 0}
    settings |= {"web": {"enabled": False}, "outputs": {"modbus": {"listen": "127.0.0.1:0"}}}
    config.write_text(tomli_w.dumps(settings))
    processes.daemon()
    analysed(34)
    guide.run("calibrate", r"H2 +100 +0\.002\d+ +0\.002\d+", "(?i)adopted")
    guide.run("measure-now", "T1")
    analysed(36)
    assert guide.run("doctor", r"pass +calibration", r"FAIL +limits", status=3).count("FAIL") == 1

    guide.run("limits preview", r"C2H2 +1 +2 ", r"CAUTION\s+C2H2")
    guide.run("limits set", r"H2 +75 +200 ", "44 t")

    guide.run("points")
    assert re.search(r"^T1,.*C2H2,.*,212,", (tmp_path / "points.csv").read_text(), re.M)
    guide.run("points force", "C2H2.*T1", "15 min")
    guide.run("points release", "C2H2.*T1")

    guide.run("status", "T1: ALARM", "mL/day", "D2")
    guide.run("trace", "Run 36", r"\d +C2H2 +34\d\.\d")
    guide.run("measure-now", "T1")
    analysed(37)
    guide.interrupt("status --watch", r"\b37\b", "T1: ALARM")
    guide.run("alarms ack", "(?i)acknowledged by")
    guide.run("alarms mute", r"(?i)muted\s+until")
    guide.run("report", "t1.html")
    assert "D2" in (tmp_path / "t1.html").read_text()
    guide.run("alarms clear", "(?i)cleared")

    guide.run("calibrate --certificate", r"H2 +101\.5 ", r"C2H2 +19\.8 ", "(?i)adopted")
    versions = re.findall(r"\b[0-9a-f]{8}\b", guide.run("calibrations", "in use"))
    guide.here["1a2b3c4d"] = versions[1]
    guide.run("calibrate --rollback", r"H2 +100 ", r"C2H2 +20 ")

    guide.run("history", r"\n +32 .* 5\.\d\d ")
    peak = re.search(r"(\d+) +C2H2 +34\d\.\d", guide.run("trace", "Run 32"))[1]
    guide.here["32 9 C2H2"] = f"32 {peak} C2H2"
    assert not processes.ask("correct", 32, peak, "none", "--yes")["ppm"]["C2H2"]  # the mistake
    guide.run("correct", r"C2H2 +[0?] +5\.\d\d")

    guide.run("log bottle-changed", "T1")
    guide.run("calibrate", "(?i)adopted")
    guide.run("log column-replaced", "T1")
    analysed(40)
    guide.run("events", "50 L helium", "(?i)column")

    guide.run("lab add", "T1")
    guide.run("lab compare", r"H2 +agrees +14\.0 +1[34]\.")
    guide.run("log degassed", "T1")
    guide.run("log oil-changed", "T1")

    guide.run("bundle", "support.zip")
    with zipfile.ZipFile(tmp_path / "support.zip") as bundle:
        assert any(name.endswith(".csv") for name in bundle.namelist())
    guide.run("backup", "t1.tar.gz")
    guide.environment["DGAMON_DATA"] = str(tmp_path / "new")
    guide.run("restore", r"\b41\b")
    guide.environment["DGAMON_DATA"] = str(tmp_path)

    guide.run("tanks", r"T1 +ALARM")
    guide.run("diagnose", "Duval triangle 1 +D")
    guide.run("events", "(?i)acknowledged", "(?i)muted")
    guide.run("export")
    assert len((tmp_path / "gases.csv").read_text().splitlines()) == 1 + 32 + 2
    guide.run("status --check", "T1: ALARM", status=3)
    assert not guide.left
