"""What holds for every command: its help, its JSON, and a narrow plain console."""

import fcntl
import json
import os
import pty
import re
import shlex
import struct
import subprocess
import termios
from contextlib import suppress

import click
import pytest
from click.testing import CliRunner

from dgamon.device.cli import main
from dgamon.device.store.database import open_database
from tests.helpers import DGAMON, ROOT, ask, command, refusal

# They stay, or need an instrument, files or a person.
NOT_RUN_BARE = {"run", "demo", "simulate", "setup", "probe", "registers", "password", "page"}


def walk(node=main, path=()):
    yield path, node
    if isinstance(node, click.Group):
        for name in node.list_commands(None):
            yield from walk(node.get_command(None, name), (*path, name))


TREE = dict(walk())


def invoke(*words, **options):
    return CliRunner().invoke(main, words, prog_name="dgamon", catch_exceptions=False, **options)


def check_spelling(line):
    """The command exists, and has each option that the line gives."""
    words, path = shlex.split(line, comments=True)[1:], ()
    while words and isinstance(TREE[path], click.Group) and re.fullmatch("[a-z][a-z-]+", words[0]):
        path = (*path, words.pop(0))
        assert path in TREE, line
    node = TREE.get((*path, "list"), TREE[path])
    known = {"--help", *(name for param in node.params for name in (*param.opts, *param.secondary_opts))}
    assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, line


def test_every_help_is_whole_and_has_a_working_example():
    for path, node in TREE.items():
        text = invoke(*path, "--help", terminal_width=78).stdout
        assert text.isascii() and max(map(len, text.splitlines())) < 80, path
        assert not re.search(r"[a-z,;]\.\.\.$", text, re.M), text
        examples = re.findall(r"dgamon [^`\n]*$", node.help.partition("Example")[2], re.M)
        assert examples, path
        for example in examples:
            check_spelling(example)
        has_json = any("--json" in param.opts for param in node.params)
        assert has_json or isinstance(node, click.Group) or path == ("run",), path


def test_messages_and_manuals_name_only_commands_that_exist():
    files = [
        *ROOT.glob("docs/*.md"),
        *(f for d in ("core", "device", "drivers") for f in (ROOT / d).rglob("*.py")),
    ]
    named = [
        line for file in files for line in re.findall(r"`(?:sudo )?(dgamon [^`\n{\"]+)`", file.read_text())
    ]
    named += re.findall(r"^(?:sudo )?(dgamon .*)", (ROOT / "docs/field-guide.md").read_text(), re.M)
    assert len(named) > 100
    for line in named:
        check_spelling(line)


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    """Wide rows: long names, large values and the air's gases. The last tank ends on an invalid reading."""
    folder = tmp_path_factory.mktemp("imported")
    rows = ["tank,time,quality,H2,CO,CO2,CH4,C2H4,C2H6,C2H2,O2,N2"]
    rows += [
        f"North substation {tank},2026-01-{day:02} 08:00,good,620,1200,12000,325,181,38,244,11000,60000"
        for day in range(1, 9)
        for tank in ("Red", "Blue")
    ]
    rows += ["North substation Blue,2026-01-09 08:00,invalid,0,0,0,0,0,0,0,0,0"]
    (folder / "history.csv").write_text("\n".join(rows))
    ask("import", folder / "history.csv", "--data", folder)
    return folder


@pytest.mark.parametrize("store", ["empty", "imported"])
def test_each_command_prints_one_document_or_one_error(store, imported, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if store == "imported":
        ask("import", imported / "history.csv", "--data", tmp_path)
    open_database(tmp_path, create=True).close()
    for path, node in TREE.items():
        if not isinstance(node, click.Group) and path[0] not in NOT_RUN_BARE:
            done = invoke(*path, "--json", env={"DGAMON_DATA": str(tmp_path)})
            if done.exit_code in (1, 2):
                assert not done.stdout and "Error: " in done.stderr, path
            else:
                assert done.exit_code in (0, 3) and isinstance(json.loads(done.stdout), dict | list), path


def on_console(*arguments, **environment):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("LC_", "COLUMNS", "NO_COLOR"))}
    environment = inherited | {"LANG": "C", "TERM": "xterm"} | environment
    shown = b""
    with subprocess.Popen([DGAMON, *map(str, arguments)], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        with suppress(OSError):  # which is how a pty ends
            while part := os.read(ours, 65536):
                shown += part
    os.close(ours)
    return shown.decode()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("status", "ALARM"),
        ("history", "60000"),
        ("history --plot C2H2", "***"),
        ("diagnose", "D2, high-energy discharge"),
        ("diagnose {}/history.csv", "D2"),
        ("events", "importing"),
        ("trace --tank Green", "Error: there is no tank"),
    ],
)
def test_a_plain_console_of_80_columns(imported, words, expected):
    shown = on_console(*words.format(imported).split(), "--data", imported, NO_COLOR="1")
    assert expected in shown and shown.isascii() and "\x1b" not in shown
    assert max(map(len, shown.splitlines())) <= 80, shown


def test_text_from_a_file_cannot_steer_the_terminal(tmp_path):
    (table := tmp_path / "a.csv").write_text(
        "tank,time,quality,reasons,H2\nT\x1b[2J,2026-01-01,suspect,odd\x1b[2J,5\nT2,2026-01-01,suspect,odd\x1b[2J,5"
    )
    assert "\x1b[2J" not in on_console("diagnose", table)
    ask("import", table, "--tank=T2", "--data", tmp_path)
    shown = on_console("status", "--data", tmp_path)
    assert "odd" in shown and "\x1b[2J" not in shown


def test_a_better_console_gets_colour_and_fine_dots(imported):
    assert "\x1b[31m" in on_console("status", "--data", imported)
    assert "\u2800" in on_console("history", "--plot=H2", "--data", imported, LANG="C.UTF-8")


def test_the_shell_completes_commands_options_tanks_and_gases(imported):
    def completed(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        done = invoke(env=words | {"_DGAMON_COMPLETE": "bash_complete", "DGAMON_DATA": str(imported)})
        return [row.partition(",")[2] for row in done.stdout.splitlines()]

    assert completed("dgamon log d") == ["degassed"]
    assert completed("dgamon alarms --all --t") == ["--tank"]
    assert len(completed("dgamon status --tank North")) == 2
    assert completed("dgamon trace --gas c2") == ["C2H4", "C2H6", "C2H2"]


def test_an_invalid_reading_shows_no_zeros(imported):
    blue = "--tank", "North substation Blue", "--data", str(imported)
    assert invoke("history", "--last=1", *blue).stdout.split()[-8:] == [*"???????", "invalid"]
    status = invoke("status", *blue).stdout
    assert (
        re.search(r"C2H2 +244.0 ", status) and "last good values, of 2026-01-05" in status
    )  # then they froze
    assert "Red:" not in status


def test_changes_that_would_do_nothing_or_harm_are_refused(imported, tmp_path):
    open_database(tmp_path, create=True).close()
    assert "no tank yet" in refusal("limits", "set", "--oil-t=4", "--data", tmp_path)
    assert "no tank yet" in refusal("log", "note", "hello", "--data", tmp_path)
    for time, cause in ("0026-01-01", "correct --time"), ("9999-12-31T23:59-12:00", "in the future"):
        assert cause in refusal("log", "note", "hello", "--time", time, "--data", imported)
    assert "as a workbook" in refusal("export", "--output", tmp_path / "a.xlsx", "--data", imported)
    assert "so far: alarm, import" in command("events", "--kind=alarms", "--data", imported).stdout
    assert ask("export", "--output", tmp_path / "a.json", "--data", imported) == {
        "output": f"{tmp_path}/a.json"
    }
