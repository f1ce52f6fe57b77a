"""Imports have numbers, know which tanks came together, and can be withdrawn."""

import tarfile

from dgamon.core.times import DAY_MS, to_ms
from dgamon.device.store.database import Database, open_database
from dgamon.device.store.extremes import by_day
from dgamon.device.store.tanks import sisters_of
from tests.device.actions.histories import HEADER, hourly
from tests.device.actions.keeping import QUIET, QuietSite
from tests.drivers.files.samples import utc
from tests.helpers import ROOT


def file_of(path, *parts):
    path.write_text(HEADER + "".join(parts))
    return path


def test_sisters_are_the_tanks_of_one_file_of_monitor_readings(tmp_path):
    site, first = QuietSite(tmp_path), file_of(tmp_path / "a.csv", hourly(2, "A"), hourly(2, "B"))
    site.ask("import", first, file_of(tmp_path / "c.csv", hourly(2, "C")))
    site.ask("import", file_of(tmp_path / "l.csv", hourly(1, "C"), hourly(1, "D")), "--lab")
    with open_database(tmp_path) as db:
        assert [sisters_of(db, tank) for tank in "ABCD"] == [["B"], ["A"], [], []]


def test_a_wrong_file_leaves_no_trace_and_the_right_one_takes_its_place(tmp_path):
    def seen():
        with open_database(tmp_path) as db:
            highs = by_day(db, "A", start_ms := to_ms(utc("2024-01-01")), start_ms + 9 * DAY_MS).high
        status = site.ask("status")
        tanks = [tank | {"age_s": 0} for tank in status["monitors"][0]["tanks"]]
        return site.ask("export"), tanks, status["stored"], repr(highs), site.alarms()

    site, later = QuietSite(tmp_path), "2024-01-02 12:00"
    site.ask("import", file_of(tmp_path / "first.csv", hourly(36)))
    before = seen()
    wrong = [hourly(40, tank, later, lambda hour: 900 + hour) for tank in "AB"]
    assert site.ask("import", file_of(tmp_path / "wrong.csv", *wrong))["number"] == 2
    assert {alarm["tank"] for alarm in site.alarms()} == {"A", "B"}
    done = site.ask("import", "--undo")
    assert (done["number"], done["withdrawn"], done["removed_tanks"]) == (2, 80, ["B"])
    assert seen() == before
    assert "there is no tank 'B'" in site.refusal("history", "--tank", "B")
    assert "withdrew import 2: 80 readings from wrong.csv" in site.ask("events", "--kind=import")[-1]["text"]
    right = site.ask("import", file_of(tmp_path / "right.csv", *(hourly(40, tank, later) for tank in "AB")))
    assert (right["added"], right["conflicts"], site.alarms()) == (80, [], [])
    assert list(site.states()) == ["A", "B"]
    assert [each["withdrawn"] for each in site.ask("import", "--list")] == [False, True, False]
    site.ask("import", "--undo", 1)
    assert len(site.ask("export")) == 80
    for words, *arguments in (
        ("already", 1),
        ("no import 9", 9),
        ("a number", "a.csv"),
        ("no option", "--dry-run"),
    ):
        assert words in site.refusal("import", "--undo", *arguments)


def test_the_imports_of_format_2_are_told_apart(tmp_path):
    with tarfile.open(ROOT / "tests/stores/format2.tar.xz") as tar:
        tar.extract("dgamon.db", tmp_path)
    with Database(tmp_path / "dgamon.db") as db:
        db.execute("DELETE FROM events WHERE kind = 'import'")
        db.execute("INSERT OR IGNORE INTO monitors VALUES ('(files)', 0, '', 1, NULL, NULL)")
        db.execute("UPDATE runs SET monitor = '(files)', received_ms = 10 * id WHERE id BETWEEN 3 AND 9")
        said = [
            (25, "ann is importing 4 readings from a.csv"),
            (65, "bo is importing 1,000 readings from b.csv"),
        ]
        db.executemany("INSERT INTO events VALUES (NULL, ?, NULL, 'import', ?)", said)
    site = QuietSite(tmp_path)
    listed = [(each["user"], each["files"], each["readings"]) for each in site.ask("import", "--list")]
    assert listed == [("ann", "a.csv", 4), ("bo", "b.csv", 3)]
    runs = {each["run"] for each in site.ask("export")}
    site.ask("import", "--undo", 1)
    assert runs - {each["run"] for each in site.ask("export")} == {3, 4, 5, 6}


def test_a_withdrawn_laboratory_file_ends_its_alarms(tmp_path):
    site = QuietSite(tmp_path).start("A").measure(QUIET)
    site.ask("import", "--lab", file_of(tmp_path / "lab.csv", f"A,{site.time:%Y-%m-%d %H:%M},300,90,244\n"))
    assert site.states() == {"A": "alarm"}
    site.ask("import", "--undo")
    assert (site.states(), site.ask("lab", "list")) == ({"A": "normal"}, [])
