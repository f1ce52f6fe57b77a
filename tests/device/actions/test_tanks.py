"""No change of a name makes a tank normal, or hides an alarm."""

import os

import pytest

from dgamon.device.store.database import open_database
from dgamon.device.store.places import end_old_moves
from dgamon.device.store.repair import repair
from dgamon.device.store.tanks import sisters_of
from dgamon.device.store.work import work_on
from tests.device.actions.keeping import ARCING, QUIET, QuietSite
from tests.helpers import command


@pytest.fixture
def site(tmp_path):
    """Red is in alarm, which is acknowledged, and has its own limit and logged work. Blue is healthy."""
    site = QuietSite(tmp_path).start("Red", "Blue").measure(QUIET, QUIET).measure(ARCING, QUIET)
    site.ask("limits", "set", "--tank", "Red", "--alarm", "CO=777")
    site.ask("log", "note", "--tank", "Red", "humming")
    site.ask("alarms", "ack", *(alarm["id"] for alarm in site.alarms()))
    site.standing = site.alarms()
    assert site.scada() == [("Red", "alarm"), ("Blue", "normal")]
    return site


def assert_carried(site, name, readings):
    assert site.alarms() == [alarm | {"tank": name} for alarm in site.standing]
    assert len(site.ask("export", "--tank", name)) == readings
    assert site.ask("limits", "list", "--tank", name)[0]["limits"]["gases"]["CO"]["alarm_ppm"] == 777
    assert site.scada()[0] == (name, "alarm")
    with open_database(site.folder) as db:
        assert [work.note for work in work_on(db, name)] == ["humming"]
        assert not db.execute("PRAGMA foreign_key_check").fetchall()


def test_the_list_has_a_line_for_each_tank_worst_first(site):
    first, second = site.ask("tanks")
    assert list(first) == ["tank", "state", "action", "reason"]
    assert (first["tank"], second["tank"], second["action"]) == ("Red", "Blue", "none")
    done = command(
        "tanks", "--data", site.folder, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "COLUMNS": "80"}
    )
    assert "views.status" in done.stderr and "numpy" not in done.stderr
    lines = done.stdout.splitlines()
    assert len(lines) == 3 and max(map(len, lines)) < 80
    assert lines[1].split()[:3] == ["Red", "ALARM", first["action"]]


def test_a_new_name_in_the_settings_is_unknown_until_someone_says_what_it_is(site):
    site.start("New", "Blue").measure(QUIET, QUIET)
    assert site.scada() == [("Red", "alarm"), ("Blue", "normal"), ("New", "unknown")]
    site.start("Newer", "Blue", slots={"Newer": 1}).measure(QUIET, QUIET)
    assert site.states() == {"Red": "alarm", "Newer": "unknown", "Blue": "normal"}
    assert ("Red", "alarm") in site.scada()
    assert "tanks rename" in site.ask("tanks")[1]["reason"]
    site.ask("alarms", "clear", *(alarm["id"] for alarm in site.standing))
    assert site.states() == {"Newer": "normal", "Blue": "normal"}


def test_a_renamed_monitor_hides_no_alarm(tmp_path):
    site = QuietSite(tmp_path).start(monitor="T1").measure(QUIET).measure(ARCING)
    site.start(monitor="T9").measure(QUIET)
    assert site.states() == {"T1": "alarm", "T9": "unknown"}
    site.ask("tanks", "rename", "T1", "T9")
    assert site.scada() == [("T9", "alarm")]


def test_a_tank_that_keeps_its_name_on_another_monitor_needs_a_reading_from_it(site):
    assert site.start("Red", "Blue", monitor="N").states() == {"Red": "alarm", "Blue": "unknown"}
    assert site.measure(ARCING, QUIET).states() == {"Red": "alarm", "Blue": "normal"}


def test_renamed_after_the_new_name_has_got_readings_and_alarms(site):
    site.start("New", "Blue").measure(ARCING, QUIET)
    assert {alarm["tank"] for alarm in site.alarms()} == {"Red", "New"}
    assert site.ask("tanks", "rename", "Red", "New")["joined"]
    assert_carried(site, "New", 9)
    assert site.states() == {"New": "alarm", "Blue": "normal"}
    assert "renamed the tank Red to New" in site.ask("events", "--kind", "tanks")[0]["text"]


def test_renamed_before_the_settings_are(site):
    assert site.ask("tanks", "rename", "Red", "New")["edit_settings"]
    site.measure(ARCING, QUIET).start("Red", "Blue", slots={"Red": 1}).measure(ARCING, QUIET)
    site.start("New", "Blue").measure(ARCING, QUIET)
    assert_carried(site, "New", 15)
    assert site.states() == {"New": "alarm", "Blue": "normal"}
    with open_database(site.folder) as db:
        assert sisters_of(db, "Blue") == ["New"]


def test_tanks_that_change_places_keep_their_pasts_apart(site):
    site.start("Blue", "Red").measure(ARCING, QUIET)
    assert site.states() == {"Red (old)": "alarm", "Blue": "alarm", "Red": "unknown"}
    assert site.ask("tanks", "rename", "Red (old)", "Blue")["left"] == ["Blue (old)"]
    site.ask("tanks", "rename", "Blue (old)", "Red")
    assert_carried(site, "Blue", 9)
    assert site.scada() == [("Blue", "alarm"), ("Red", "normal")]


def test_tanks_that_change_places_with_no_alarm_are_not_judged_by_each_others_past(tmp_path):
    gassy = QUIET | {"H2": 120, "CH4": 90}
    site = QuietSite(tmp_path).start("Red", "Blue").measure(gassy, QUIET)
    site.ask("limits", "set", "--tank", "Red", "--alarm", "CO=777")
    site.start("Blue", "Red").measure(gassy, QUIET)
    assert site.scada() == [("Red", "unknown"), ("Blue", "unknown")]
    assert all("(old)" in line["reason"] for line in site.ask("tanks"))
    site.ask("tanks", "rename", "Red (old)", "Blue")
    assert site.states() == {"Blue": "normal", "Red": "unknown"}
    assert [round(each["ppm"]["H2"], -1) for each in site.ask("export", "--tank", "Blue")] == [120] * 6
    with open_database(site.folder) as db:
        db.execute("UPDATE faults SET since_ms = since_ms - 8 * 86400000")
        end_old_moves(db)
    assert site.scada() == [("Red", "normal"), ("Blue", "normal")]
    assert site.ask("limits", "list", "--tank", "Red")[0]["limits"]["gases"]["CO"]["alarm_ppm"] == 777


def test_limits_and_a_kind_that_a_repair_has_lost_are_asked_for(tmp_path):
    site = QuietSite(tmp_path).start("Red", "Blue").measure(QUIET, QUIET)
    commands = (
        ("limits", "set", "--tank", "Red", "--alarm", "CO=777"),
        ("tanks", "set", "Red", "--fluid", "silicone"),
    )
    for each in commands:
        site.ask(*each)
    with open_database(site.folder) as db:
        db.execute("UPDATE alarm_state SET limits = x'00', kind = x'00' WHERE tank = 'Red'")
    repair(site.folder)
    for each in commands:
        assert site.states() == {"Red": "unknown", "Blue": "normal"}
        site.ask(*each)
    assert site.states() == {"Red": "normal", "Blue": "normal"}


def test_names_are_exchanged_through_a_third(site):
    assert "third name" in site.refusal("tanks", "rename", "Red", "Blue")
    for names in ("Red", "x"), ("Blue", "Red"), ("x", "Blue"):
        site.ask("tanks", "rename", *names)
    site.measure(ARCING, QUIET).start("Blue", "Red").measure(ARCING, QUIET)
    assert_carried(site, "Blue", 12)
    assert site.states() == {"Blue": "alarm", "Red": "normal"}


def test_two_transformers_are_not_joined_and_bad_names_are_refused(site):
    site.start("Red")
    assert "not one transformer" in site.refusal("tanks", "rename", "Blue", "Red")
    assert "there is no tank 'Pink'" in site.refusal("tanks", "rename", "Pink", "New")
    for name in "", "a\nb", "x" * 65:
        assert "cannot name a tank" in site.refusal("tanks", "rename", "Red", name)
    assert_carried(site, "Red", 6)
