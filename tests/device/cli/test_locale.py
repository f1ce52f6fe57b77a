"""Commands in a site's language and time zone."""

import json
import os
import re
import shlex
import subprocess
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from wcwidth import width

from dgamon.core.locale import TRANSLATIONS, Locale, in_locale, translations
from dgamon.core.messages.json import encode_local_words, encode_words
from dgamon.core.messages.links import Links
from dgamon.core.typed_times import parse_time, typed_text
from dgamon.device.cli import main
from dgamon.device.settings.locale import named_zone
from dgamon.device.views.board import clock_command
from tests.helpers import ROOT, command
from tests.pages import fill, story

CHINESE = {"DGAMON_LANG": "zh"}


@pytest.fixture
def site(tmp_path):
    """Runs a command on a site in a zone."""
    fill(tmp_path, "T1", story("D2", days=12, onset_day=6, end=datetime(2026, 3, 1, tzinfo=UTC)))

    def run(line, zone="Asia/Shanghai", **env):
        (tmp_path / "dgamon.toml").write_text(f'time_zone = "{zone}"')
        return CliRunner().invoke(main, [*shlex.split(line), f"--data={tmp_path}"], "dgamon", env=env)

    return run


def test_a_typed_time_is_local_and_the_answer_names_the_zone(site):
    assert "2026-03-01 10:00 UTC+8" in site("log note hello --time 2026-03-01T10:00").output
    for typed, stored in ("10:00", "02:00"), ("10:00Z", "10:00"), ("10:00-05:00", "15:00"):
        (work,) = json.loads(site(f"log note hello --time 2026-03-01T{typed} --json").stdout)
        assert work["time"] == f"2026-03-01T{stored}:00Z"


@pytest.mark.parametrize(
    "typed", ["2026-02-20T10:00", "'20.02.2026 10:00'", "'2026-02-20 04:00' --timezone +02:00"]
)
def test_a_laboratory_result_is_withdrawn_by_the_time_that_the_list_shows(site, typed):
    assert "2026-02-20 10:00 UTC+8" in site(f"lab add H2=14 --time {typed}").output
    listed = site("lab list").output
    assert "(Asia/Shanghai)" in listed and "2026-02-20 10:00" in listed
    assert json.loads(site("lab withdraw --time '2026-02-20 10:00' --json").stdout)["time"].endswith(
        "02:00:00Z"
    )


def test_a_period_is_local_and_its_csv_is_in_utc(site):
    period = "--since 2026-02-25 --until 2026-02-25T03:00"
    head, row = site(f"history {period}").output.splitlines()
    assert "(Asia/Shanghai)" in head and "2026-02-25 02:00" in row
    assert site(f"export {period}").output.count("2026-02-24T18:00:00Z") == 1


@pytest.mark.parametrize("line", ["log note hello --time", "history --since", "lab add H2=14 --time"])
def test_an_hour_that_is_missing_or_comes_twice_is_refused(site, line):
    assert "does not exist in Europe/Berlin" in site(f"{line} 2025-03-30T02:30", "Europe/Berlin").output
    twice = site(f"{line} 2025-10-26T02:30", "Europe/Berlin").output
    assert "comes twice" in twice and "2025-10-26T02:30:00+01:00 for the second" in twice
    assert site(f"{line} 2025-10-26T02:30:00+01:00", "Europe/Berlin").exit_code == 0


def test_an_unknown_zone_is_reported_and_hides_no_alarm(site):
    done = site("status", "Beijing")
    assert "cannot be 'Beijing'. Times are in UTC" in done.stderr and "ALARM" in done.stdout


def test_a_day_whose_midnight_is_skipped_still_has_a_start():
    with in_locale(Locale(zone=named_zone("America/Santiago"))):
        assert parse_time("2025-09-07") == datetime(2025, 9, 7, 4, tzinfo=UTC)


def test_suggested_commands_are_right_in_any_zone():
    moment = datetime(2025, 10, 26, 1, 30, tzinfo=UTC)
    with in_locale(Locale(zone=named_zone("Europe/Berlin"))):
        text, setting = typed_text(moment), clock_command().split(" && ")[0]
    assert parse_time(text) == moment
    asking = setting.removeprefix("sudo ").replace("-s 'YYYY-MM-DD hh:mm'", "-d '2026-07-01 12:00' +%s")
    seconds = int(subprocess.check_output(shlex.split(asking)))
    assert datetime.fromtimestamp(seconds, UTC) == datetime(2026, 7, 1, 10, tzinfo=UTC)


@pytest.mark.parametrize("line", ["status", "alarms", "incidents", "events", "tanks"])
def test_json_is_in_utc_also_inside_sentences(site, line):
    assert "UTC+8" not in site(f"{line} --json").stdout
    if line in ("status", "alarms"):
        assert " UTC" in site(f"{line} --json").stdout and "UTC+8" in site(line).output


def test_only_the_page_gets_local_sentences_in_json():
    message = Links.AHEAD(time=datetime(2026, 1, 1, tzinfo=UTC))
    with in_locale(Locale(zone=named_zone("Asia/Kolkata"))):
        assert encode_words(message).endswith(b'00:00 UTC"')
        assert encode_local_words(message).endswith(b'05:30 UTC+5:30"')


def test_help_and_option_errors_reach_the_catalogue(site, monkeypatch):
    """Whatever is translated so far, since each text becomes its length in wide characters."""
    monkeypatch.setattr(translations("zh"), "gettext", lambda text: "油" * len(text))
    monkeypatch.setattr(translations("zh"), "pgettext", lambda context, text: f"箱{text}")
    shown = site("alarms mute --help", **CHINESE).output
    assert "箱Usage:" in shown and "箱Options" in shown and "油" * len("0 ends a mute.") in shown
    assert "Silence" not in shown and max(map(width, shown.splitlines())) <= 80
    assert "箱Missing argument" in site("alarms mute", **CHINESE).output
    assert site("alarms mute --help").output.isascii()


def test_the_doctors_columns_line_up_in_chinese(site):
    lines = site("doctor", **CHINESE).output.splitlines()[:-2]
    starts = {width(re.match(r"\S+ +\S+ +", line)[0]) for line in lines if not line.startswith(" ")}
    assert len(starts) == 1 and len({line.split()[0] for line in lines if line[0] != " "}) == 3


def test_the_sites_language_needs_no_variable(site, tmp_path):
    chinese = site("tanks", **CHINESE).output
    (tmp_path / "dgamon.toml").write_text('language = "zh"\ntime_zone = "Asia/Shanghai"')
    assert command("tanks", "--data", tmp_path).stdout == chinese and not chinese.isascii()


@pytest.mark.parametrize(("encoding", "is_chinese"), [("ascii", False), ("latin-1", False), ("gbk", True)])
def test_a_console_with_no_chinese_gets_english_but_the_report_does_not(site, tmp_path, encoding, is_chinese):
    options = {"env": os.environ | CHINESE | {"PYTHONIOENCODING": encoding}, "encoding": encoding}
    shown = command("report", "--data", tmp_path, "--output", page := tmp_path / "r.html", **options).stdout
    assert shown.isascii() != is_chinese and "?" not in shown
    assert '<html lang="zh-Hans">' in page.read_text("utf-8")


@pytest.mark.parametrize(
    "typed", ["2026/3/1 9:00", "2026-03-01T09\uff1a00", "2026年3月1日9:00", "2026.3.1 1:00Z", "2026-03-01T09"]
)
def test_a_time_may_be_typed_as_in_china(site, typed):
    (work,) = json.loads(site(f"log note hello --time '{typed}' --json").stdout)
    assert work["time"] == "2026-03-01T01:00:00Z"


@pytest.mark.parametrize("typed", ["2026/3/110:00", "3/1/2026", "2026/13/1"])
def test_an_unclear_time_is_refused(typed):
    with pytest.raises(ValueError, match="is not a date"):
        parse_time(typed)


def test_values_may_be_typed_with_full_width_signs(site):
    site("lab add H2\uff1d\uff11\uff14\uff0cCH4\uff1d8 --time 2026-02-20T10\uff1a00")
    (sample,) = json.loads(site("lab list --json").stdout)
    assert (sample["ppm"]["H2"], sample["ppm"]["CH4"], sample["time"]) == (14, 8, "2026-02-20T02:00:00Z")
    (tank,) = json.loads(site("limits set --alarm C2H6\uff1d500 --json").stdout)
    assert "500" in json.dumps(tank["limits"])


@pytest.mark.parametrize("line", ["incidents", "incidents show 1"])
def test_each_time_of_an_incident_names_its_offset(site, line):
    """The clocks may have changed since the incident began."""
    offsets = re.findall(r"\d\d:\d\d( UTC\+8)?", site(line, COLUMNS="300").output)
    assert len(offsets) > 2 and all(offsets)


def test_the_doctor_keeps_a_command_on_one_line(site):
    for env in {}, CHINESE:
        assert (
            "sudo env TZ=Asia/Shanghai date -s 'YYYY-MM-DD hh:mm' && sudo hw" in site("doctor", **env).output
        )


def test_click_names_a_type_of_number_in_our_words(site):
    assert "'1.5' is not a valid whole number" in site("alarms ack 1.5").output
    assert "'x' is not a valid number" in site("alarms mute 1 --hours x").output


def test_a_breathing_that_nobody_stated_is_left_out_of_the_log(site):
    site("tanks set --fluid silicone")
    assert site("events --kind tanks").output.endswith("T1: silicone, transformer\n")


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ("language = \u201czh\u201d", "line 1, column 12; retype"),
        ('language \uff1d "zh"', "; retype"),
        (
            "# \u201cnote\u201d\nlanguage = zh",
            "line 2, column 12; give a number",
        ),
        ("[web]\n[web]", "given twice"),
        ('data = "a"\ndata = "b"', "given twice"),
        ('data = "C:\\data"', "backslash twice"),
        ('data = "a', "check the quotes"),
        ('[web]\ntime_zone = "UTC"', "move it to the top of the file"),
    ],
)
def test_a_typing_mistake_in_the_settings_gets_a_step(tmp_path, text, step):
    (config := tmp_path / "dgamon.toml").write_text(text)
    assert step in CliRunner().invoke(main, ["run", f"--config={config}"]).output


def test_the_glossary_has_the_screens_own_chinese():
    shown = (TRANSLATIONS / "zh/LC_MESSAGES/dgamon.po").read_text()
    words = re.findall("[\u4e00-\u9fff]+", (ROOT / "docs/glossary.md").read_text())
    assert words and [each for each in words if each not in shown] == []
