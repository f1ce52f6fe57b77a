"""`dgamon setup`, `probe` and `registers`, as a technician uses them."""

import json
import os
import pty
import select
import shlex
import subprocess
from contextlib import closing

import msgspec
import pytest
import tomli_w
from click.testing import CliRunner

from dgamon.device.cli.setup import setup as setup_command
from dgamon.device.settings.file import read_settings
from dgamon.device.settings.locale import StatedLocale
from dgamon.drivers.links.mailbox import LinkError
from dgamon.drivers.links.probe import check_link, list_ports, scan
from dgamon.drivers.links.profiles import PpmProfile
from dgamon.drivers.links.settings import LINKS, LinkSettings, Profile
from dgamon.simulators.instrument import Instrument
from dgamon.simulators.ppm_monitor import PpmMonitor, default_profile, reading_of
from dgamon.simulators.ptys import NullModem
from dgamon.simulators.schedule import Site
from tests.helpers import DGAMON, PATIENCE_S, ask, command, dgamon, refusal
from tests.lines import served
from tests.years import START

SITE, PPM = Site(START, last_day=0.1), default_profile(1)
TRUE = reading_of(SITE, list(SITE.slots())[-1])


def ppm_monitor():
    return PpmMonitor(SITE, msgspec.convert(PPM, PpmProfile))


def converse(arguments, dialogue):
    """Give each answer on a terminal once its question has come. Returns the exit status and the screen."""
    ours, theirs = pty.openpty()
    screen, seen = "", 0
    with subprocess.Popen(
        [DGAMON, *map(str, arguments)], stdin=theirs, stdout=theirs, stderr=theirs
    ) as child:
        try:
            for question, answer in dialogue:
                while question not in screen[seen:]:
                    assert select.select([ours], [], [], PATIENCE_S)[0], f"no {question!r} in {screen}"
                    screen += os.read(ours, 4096).decode("ascii")
                seen = len(screen)
                os.write(ours, f"{answer}\n".encode())
            child.wait(PATIENCE_S)
            while select.select([ours], [], [], 0)[0]:
                screen += os.read(ours, 4096).decode("ascii")
        finally:
            child.kill()
            os.close(ours)
            os.close(theirs)
    return child.returncode, screen


def test_the_questions_give_working_settings_and_a_bad_answer_is_asked_again(tmp_path):
    config = tmp_path / "etc/dgamon.toml"
    link = [("host:port", "nowhere:x"), ("not host:port", "/dev/none"), ("Protocol", "modbus-rtu")]
    link += [("Baud", "fast"), ("not a valid", "9600"), ("Parity", "e"), ("Unit", "7")]
    peaks = [("H2", "52.4 100"), ("CO:", "98 2,000"), ("no commas", "98"), ("no commas", "98:500")]
    peaks += [(f"{gas}:", "") for gas in ("CO2", "CH4", "C2H4", "C2H6", "C2H2")]
    kind = [("Kind of equipment", ""), ("Fluid", "silicone"), ("Breathing", "")]
    locale = [("Language", ""), ("Time zone", "Beijing"), ("not a time zone", "Asia/Shanghai")]
    rest = [("Tank names", 'Red, "Blue"'), *kind, ("Data folder", tmp_path), ("method file", "")]
    status, screen = converse(
        ["setup", "--config", config], [*locale, ("Name", "Bank 1"), ("only ppm", ""), *link, *rest, *peaks]
    )
    assert status == 0 and "dgamon doctor" in screen
    settings = read_settings(config)
    ((monitor, method, *_),) = settings.monitors
    assert (monitor.name, monitor.link, monitor.baud, monitor.parity, monitor.unit) == (
        "Bank 1",
        "modbus-rtu",
        9600,
        "E",
        7,
    )
    assert (settings.data, monitor.tanks) == (tmp_path, ("Red", '"Blue"'))
    assert monitor.stated_kind == {"equipment": "transformer", "fluid": "silicone"}
    assert settings.locale == StatedLocale("en", "Asia/Shanghai")
    assert method.recipe.standard_ppm == {"H2": 100, "CO": 500}

    before = config.read_text()
    assert converse(["setup", "--config", config], [("exists", "")])[0] == 1
    assert config.read_text() == before
    (profile := tmp_path / "mine.toml").write_text(tomli_w.dumps(PPM))
    more = [
        ("exists", "add"),
        ("Name", "T2"),
        ("only ppm", "ppm"),
        ("host:port", "127.0.0.1:1502"),
        ("model", ""),
        ("Unit", ""),
    ]
    more += [("Tank names", ""), ("Kind of equipment", ""), ("Fluid", ""), ("Breathing", "sealed")]
    more += [("profile", "absent.toml"), ("no file", profile)]
    assert converse(["setup", "--config", config], more)[0] == 0
    assert [monitor.method is None for monitor in read_settings(config).monitors] == [False, True]
    assert config.read_text().startswith(before)


def test_setup_by_options_never_overwrites_unasked_and_writes_nothing_that_is_wrong(tmp_path):
    config = tmp_path / "dgamon.toml"
    setup = ["setup", "--config", config, "--address=/dev/none", "--peak=hydrogen=52:100"]
    assert "no terminal" in command("setup", "--config", config, stdin=subprocess.DEVNULL).stderr
    assert "same retention_s" in refusal(*setup, "--peak=CO=52:500")
    assert "--baud" in refusal(*setup, "--baud=12")
    assert not list(tmp_path.iterdir())
    assert ask(*setup)["ready"]
    first = {path: path.read_text() for path in tmp_path.iterdir()}
    assert "--replace" in refusal(*setup)
    assert "two monitors have the name" in refusal(*setup, "--add")
    assert "t1-method.toml exists" in refusal(*setup, "--add", "--name=t1", "--unit=2")
    assert {path: path.read_text() for path in tmp_path.iterdir()} == first
    copies = ask(*setup, "--replace", "--unit=2")["copies"]
    assert {(tmp_path / copy).read_text() for copy in copies} == set(first.values())


def test_the_packaged_settings_take_no_file_that_the_service_cannot_read(tmp_path, monkeypatch):
    monkeypatch.setattr("dgamon.device.cli.setup.SYSTEM_SETTINGS", config := tmp_path / "etc/dgamon.toml")
    monkeypatch.setattr("dgamon.device.cli.setup_options.SYSTEM_SETTINGS", config)
    (profile := tmp_path / "mine.toml").write_text(tomli_w.dumps(PPM))
    arguments = [f"--config={config}", "--address=/dev/none", "--profile"]
    assert "copy it to" in CliRunner().invoke(setup_command, [*arguments, str(profile)]).output
    config.parent.mkdir()
    moved = profile.rename(config.with_name("mine.toml"))
    assert "systemctl restart" in CliRunner().invoke(setup_command, [*arguments, str(moved)]).output


@pytest.mark.parametrize("gives", ["traces", "ppm"])
def test_a_skeleton_holds_no_numbers_and_does_not_start(tmp_path, gives):
    config = tmp_path / "dgamon.toml"
    done = ask("setup", "--config", config, "--address=/dev/none", "--gives", gives, "--data", tmp_path)
    assert not done["ready"] and "Fill in" in done["next"][0]
    assert done["written"][0] in refusal("run", "--config", config)


@pytest.mark.parametrize("link", LINKS)
def test_probe_finds_the_link_and_unit_takes_nothing_and_says_what_to_do_next(processes, link):
    where = ["--address=127.0.0.1:0"] if link == "modbus-tcp" else ["--echo"]
    simulator = processes.simulator("--link", link, "--unit=3", *where)
    (answer,) = ask(
        "probe", simulator.address, "--baud=115200", "--units=2-3", "--timeout-s=0.3", "--parity=n"
    )["answers"]
    assert (answer["link"], answer["unit"], answer.get("echo", True)) == (link, 3, True)
    config = processes.folder / "dgamon.toml"
    dgamon(*shlex.split(answer["next"])[1:], "--config", config, "--peak=H2=42:100")
    ((settings, _, profile, *_),) = read_settings(config).monitors
    assert check_link(settings, profile) == "unit 3 answers, and has a run waiting"
    simulator.terminate()
    assert json.loads(simulator.communicate()[0]) == {"sent": 0}


def test_probe_sends_only_reads_and_tries_each_speed():
    heard = []
    with closing(NullModem(to_instrument=lambda data: heard.append(data) or data)) as cable:
        lines = [
            LinkSettings(link=link, address=cable.host_port, baud=baud, timeout_s=0.02)
            for baud in (115_200, 230_400)
            for link in LINKS[:2]
        ]
        assert list(scan(lines, [1], lambda *_: None)) == []
        done = command("probe", cable.host_port, "--baud=115200", "--units=1", "--timeout-s=0.02")
    assert done.returncode == 3 and "Nothing answered" in done.stdout
    sent = b"".join(heard)
    polls, reads = sent.count(b"\xa5\x5a\x01\x01"), sent.count(bytes.fromhex("010300000006c5c8"))
    assert min(polls, reads) >= 3 and len(sent) == 20 * polls + 8 * reads
    assert "`dgamon probe` lists" in refusal("probe", "/dev/no-such-port")


def test_ports_are_listed_with_their_stable_names(tmp_path):
    for name, target in {"by-path/usb-1": "ttyA", "by-id/usb-Maker": "ttyA", "by-path/usb-2": "ttyB"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).symlink_to(tmp_path / target)
    names = {port.device: port.stable_name for port in list_ports(tmp_path)}
    assert names[f"{tmp_path}/ttyA"] == f"{tmp_path}/by-id/usb-Maker"
    assert names[f"{tmp_path}/ttyB"] == f"{tmp_path}/by-path/usb-2"


def test_the_check_of_a_link_names_a_wrong_profile():
    with served(ppm_monitor(), "modbus-tcp") as address:
        settings = LinkSettings(link="modbus-tcp", address=address)
        assert "possible values" in check_link(settings, msgspec.convert(PPM, PpmProfile))
        with pytest.raises(LinkError, match="impossible"):
            check_link(
                settings, msgspec.convert(PPM | {"word_order": "low-first", "constant": []}, PpmProfile)
            )
        with pytest.raises(LinkError, match="check the unit and profile"):
            check_link(settings, Profile())
    with served(Instrument(SITE), "serial") as port, pytest.raises(LinkError, match="no answer from unit 2"):
        check_link(LinkSettings(link="serial", address=port, unit=2, timeout_s=0.01, baud=10**6), Profile())


def test_registers_proves_a_profile_against_the_display(tmp_path):
    profile, h2 = tmp_path / "profile.toml", f"--expect=H2={TRUE['H2']:.1f}"

    def registers(changes, *arguments):
        profile.write_text(tomli_w.dumps(PPM | changes))
        done = command("registers", "--address", address, "--profile", profile, *arguments)
        assert max(map(len, done.stdout.splitlines())) <= 80 and done.stdout.isascii()
        return done.returncode, " ".join(done.stdout.split())

    with served(ppm_monitor(), "modbus-rtu") as address:
        status, text = registers({}, h2, "--expect=C2H2=0")
        assert status == 0 and "H2 agrees" in text and "C2H2 agrees" in text
        status, text = registers({"gases": PPM["gases"] | {"H2": 12, "CH4": 6}}, h2)  # believable, and wrong
        assert status == 3 and "H2 DIFFERS" in text and "may be at 6 as float32 ABCD" in text
        status, text = registers({"word_order": "low-first"})
        assert status == 3 and "impossible" in text and f"{TRUE['H2']:.4g}" in text
        status, text = registers({}, "--raw", 0, 40, "--read-from=input", h2)
        assert status == 0 and "0 449a 17562 1235" in text and "may be at 6 as float32 ABCD" in text
        dgamon("setup", "--config", tmp_path / "d.toml", "--address", address, "--profile", profile)
        report = ask("registers", "--config", tmp_path / "d.toml", "--monitor=T1", "--tank=T1", h2)
        assert report["readings"][0]["ppm"]["CO"] == TRUE["CO"]
        assert "refuses all" in refusal("registers", "--address", address, "--raw", 0, 2)
