"""Incidents in a store: how they group, what they survive, and what the alarm command hears of them."""

import csv
import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from msgspec import structs

from dgamon.core import messages
from dgamon.core.bursts.model import encode
from dgamon.core.incidents.causes import CAUSES
from dgamon.core.incidents.explaining import explanation_from, shipped_model
from dgamon.core.incidents.lines import burst_of
from dgamon.core.locale import Locale, in_locale
from dgamon.core.messages.device import Device
from dgamon.core.messages.json import CATALOGUES
from dgamon.core.model_files import sealed
from dgamon.core.times import to_ms
from dgamon.device.actions import alarms, announcing, following, tanks
from dgamon.device.actions.assessing import reassess_outdated
from dgamon.device.actions.following import follow_site
from dgamon.device.host import lock
from dgamon.device.settings.outputs import CommandSettings
from dgamon.device.store.alarms import standing_alarms
from dgamon.device.store.database import open_database
from dgamon.device.store.events import add_event, standing_faults
from dgamon.device.store.incidents import all_incidents, all_labels, carry_incidents
from dgamon.device.views.incidents import listed
from dgamon.drivers.files.logs import read_log
from dgamon.simulators.stories import LinkStep, PowerStep, PpmStep, WorkStep
from dgamon.simulators.transformer import HEALTHY_PPM
from tests.helpers import ask, dgamon, refusal
from tests.stories import open_site, play, take_step

ARC = {"H2": 900, "CH4": 300, "C2H4": 420, "C2H6": 50, "C2H2": 480}
AIR = {gas: ppm / 100 for gas, ppm in HEALTHY_PPM.items()}


class Site:
    """Three tanks on one monitor of ppm."""

    def __init__(self, folder):
        self.folder, self.db, self.noise = folder, open_site(folder, 3), random.Random(0)
        self.time = datetime.now(UTC).replace(microsecond=0) - timedelta(days=300)
        self.announcer = announcing.Announcer(self.db, folder, CommandSettings(("true",), unknown=False))
        self.rows = []
        self.read(20)

    def read(self, count, first=None, others=None, hours=6):
        for _ in range(count):
            self.time += timedelta(hours=hours)
            for tank in 1, 2, 3:
                gases = HEALTHY_PPM | ((first if tank == 1 else others) or {})
                ppm = {gas: round(x * self.noise.uniform(0.99, 1.01), 2) for gas, x in gases.items()}
                self.take(PpmStep(self.time, tank, ppm))
                self.rows.append({"time": self.time.isoformat(), "tank": "ABC"[tank - 1], **ppm})
            self.announcer.catch_up()

    def take(self, step):
        take_step(self.db, self.folder, step)

    def incidents(self):
        return listed(self.db, None, ended_too=True)

    def brief(self):
        return [("".join(x.tanks), x.origin, x.cause, x.until is None) for x in self.incidents()]

    def heard(self):
        self.announcer.catch_up()
        return [f"{each.change} {each.gas} {each.level}" for each in self.announcer.waiting]

    def ask(self, *arguments):
        return ask(*arguments, "--data", self.folder)


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    with site.db:
        yield site


def test_an_arc_is_one_incident_that_leads_and_is_acknowledged_as_one(site):
    site.read(4, ARC)
    assert site.brief() == [("A", "transformer", "discharge", True)]
    assert len(standing_alarms(site.db, "A")) > 6
    assert site.heard() == ["raised C2H2 caution", "escalated C2H2 alarm"]
    assert announcing.incident_state(site.db, site.announcer.waiting[0])["origin"] == "transformer"
    (incident,) = site.ask("status")["incidents"]
    assert incident["gases"][0] == incident["messages"][0]["gas"] == "C2H2"
    shown = dgamon("status", "--data", site.folder)
    assert shown.index("Incident 1: alarm for C2H2") < shown.index("A: ALARM")
    assert site.ask("incidents", "ack", 1)[0]["acknowledged_by"]
    assert all(alarm.acknowledged_by for alarm in standing_alarms(site.db, "A"))
    assert "no incident 7" in refusal("incidents", "ack", 7, "--data", site.folder)

    alarms.clear(site.db, [alarm.id for alarm in standing_alarms(site.db, "A")], "ann")
    assert site.incidents()[0].until and site.heard()[2:] == ["cleared C2H2 alarm"]


def test_the_command_hears_when_it_gets_worse_under_an_alarm_that_stands(site):
    site.read(8, {"C2H2": 4})
    told = len(site.heard())
    assert site.heard()[-1].endswith("C2H2 alarm")
    site.read(4, ARC)
    assert site.heard()[told:] == ["escalated C2H2 alarm"] and len(site.incidents()) == 1
    assert announcing.present_state(site.db, site.announcer.waiting[-1])["action"] == "urgent"


def test_the_command_hears_each_change_of_the_worst_level(site):
    site.read(4, ARC)
    worst = [alarm.id for alarm in standing_alarms(site.db, "A") if alarm.level == "alarm"]
    alarms.clear(site.db, worst[:1], "ann")
    assert site.heard()[2:] == []
    alarms.clear(site.db, worst[1:], "ann")
    assert len(site.heard()[2:]) == 1
    assert announcing.present_state(site.db, site.announcer.waiting[-1])["worst"] != "alarm"


def test_a_failing_monitor_is_one_incident_for_its_tanks_and_a_gas_alarm_stays_apart(site):
    site.read(12, AIR, AIR)
    site.read(2)
    site.read(4, AIR, AIR)
    assert site.brief() == [("ABC", "instrument", "air", True)]
    announcer = announcing.Announcer(site.db, site.folder, CommandSettings(("true",), unknown_after_s=0))
    announcer.catch_up()
    assert [(each.change, each.incident) for each in announcer.waiting] == [("unknown", 1)]
    site.read(3, AIR | {"C2H2": 30}, AIR)
    gas = site.ask("incidents", "list")[0]
    assert (gas["tanks"], gas["level"]) == (["A"], "alarm") and gas["origin"] != "instrument"
    assert any(each.startswith("raised C2H2") for each in site.heard())


def test_no_model_can_put_a_gas_alarm_down_to_anything_but_the_transformer(site):
    site.read(4, ARC)
    (incident,) = all_incidents(site.db)
    for cause, (origin, _, _) in CAUSES.items():
        said = explanation_from(incident, {cause: 1.0}, "wild")
        assert said.origin == (origin if origin == "transformer" else None)
        assert said.cause == (cause if cause == "discharge" else None)


@pytest.mark.parametrize("last", [Device.STOPPED, Device.STARTED])
def test_a_silence_is_the_monitors_only_if_the_daemon_has_listened(site, last):
    now = datetime.now(UTC)
    site.db.execute("UPDATE runs SET received_ms = ?", (to_ms(now - timedelta(days=3)),))
    add_event(site.db, None, "daemon", last(), now - timedelta(days=2.9))
    follow_site(site.db)
    assert site.brief() == [("ABC", "site", "stopped", True)]
    with lock.hold(site.folder):
        add_event(site.db, None, "daemon", Device.STARTED())
        follow_site(site.db)
        assert site.brief() == [("ABC", "site", "stopped", True)]
        site.db.execute("UPDATE events SET time_ms = time_ms - 2 * 86400000 WHERE kind = 'daemon'")
        follow_site(site.db)
    assert site.brief() == [("ABC", "instrument", "frozen", True)]


def test_the_model_reads_the_same_in_any_words_and_zone(monkeypatch):
    def heard():
        stories = [play(seed, False) for seed in range(6)]
        return [(burst_of(x), x.explanation) for story in stories for stages in story.stages for x in stages]

    plain = heard()
    monkeypatch.setattr(messages, "translated", lambda *_: "other words")
    with in_locale(Locale("zh", ZoneInfo("Asia/Shanghai"))):
        assert str(Device.STOPPED()) == "other words"
        assert heard() == plain != []


def test_no_code_that_the_shipped_model_knows_has_been_renamed():
    codes = {code.name.lower().replace("_", "") for catalogue in CATALOGUES for code in catalogue}
    others = "rise caution alarm level tanks nothing little some much beside lower halved"
    others += " unevenly plunged leapt degassed higher many bottle"
    assert {term for term in shipped_model().terms if term.isalpha() and len(term) > 2} - codes == set(
        others.split()
    )


def test_degassing_a_lost_link_and_a_power_cut(site):
    site.time += timedelta(days=10)
    site.read(12, {gas: ppm / 12 for gas, ppm in HEALTHY_PPM.items()})
    assert site.brief() == [("A", "work", "degassing", True)]
    assert site.incidents()[0].probability == 0.6
    assert "lost sensitivity looks the same" in str(site.incidents()[0].headline)
    site.take(WorkStep(site.time - timedelta(days=3), "degassed"))
    for hours, up in enumerate([False, True, False, True]):
        site.take(LinkStep(site.time + timedelta(hours=hours), up))
    site.take(PowerStep(site.time + timedelta(days=5)))
    assert site.brief() == [
        ("A", "work", "degassing", False),
        ("ABC", "site", "lost-link", False),
        ("ABC", "site", "power-cut", False),
    ]


def test_a_replay_and_an_import_group_alike_and_an_undone_import_leaves_none(site, tmp_path):
    site.read(10, AIR, AIR)
    site.read(50)
    site.read(4, ARC)
    with (path := tmp_path / "history.csv").open("w") as file:
        writer = csv.DictWriter(file, list(site.rows[0]))
        writer.writeheader()
        writer.writerows(site.rows)
    ask("import", path, "--data", other := tmp_path / "other")
    live, imported = (
        site.ask("incidents", "list", "--all"),
        ask("incidents", "list", "--all", "--data", other),
    )
    assert [each["origin"] for each in live] == ["instrument", "transformer"]
    assert live == imported == ask("alarms", "replay", path)[0]["incidents"]
    ask("import", "--undo", "--data", other)
    assert ask("incidents", "list", "--all", "--data", other) == []


def test_an_incident_follows_a_rename_and_comes_back_after_damage(site):
    site.read(4, ARC)
    tanks.rename(site.db, "A", "North", "ann")
    follow_site(site.db)
    assert [(each.id, each.tanks, each.until) for each in site.incidents()] == [(1, ["North"], None)]
    site.db.execute("UPDATE incidents SET body = x'00'")
    follow_site(site.db)
    assert site.brief() == [("North", "transformer", "discharge", True)]
    site.db.execute(
        "DELETE FROM incidents; DELETE FROM incident_entries; UPDATE alarm_state SET memory = NULL"
    )
    reassess_outdated(site.db)  # as after an upgrade
    assert site.brief() == [("North", "transformer", "discharge", True)]


def test_a_restore_keeps_what_came_after_the_backup(site, tmp_path):
    site.read(4, AIR, AIR)
    (tmp_path / "backup").mkdir()
    with open_database(tmp_path / "backup", create=True) as backup:
        site.db.copy_to(backup)
        site.read(40)
        site.read(4, ARC)
        site.ask("incidents", "record", 1, "no-carrier")
        for _ in range(2):  # one that was cut short is taken again
            carry_incidents(site.db, backup)
        assert all_incidents(backup) == all_incidents(site.db) and all_labels(backup) == all_labels(site.db)


def test_a_failure_here_stops_no_reading_and_no_alarm(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(following.store, "save_incident", lambda *_: 1 / 0)
        site.read(2, ARC)
    assert site.ask("status")["stored"] == 66 and not site.incidents()
    assert (
        "raised C2H2 caution" in site.heard() and len(site.heard()) >= len(standing_alarms(site.db, "A")) > 6
    )
    assert [fault.kind for fault in standing_faults(site.db, "")] == ["incidents"]
    follow_site(site.db)
    assert site.incidents()[0].origin == "transformer" and not standing_faults(site.db, "")


def test_a_recorded_cause_is_exported_and_gives_way_to_a_new_alarm(site, tmp_path):
    assert "no cause has been recorded" in refusal(
        "incidents", "export", "--output", tmp_path / "log.csv", "--data", site.folder
    )
    site.read(4, {"C2H2": 4})
    said = site.ask("incidents", "record", 1, "lost-peak", "--note", "=a stranger")
    assert (said["origin"], said["level"]) == ("instrument", "alarm")
    assert "=a stranger" in site.ask("events")[-1]["text"]
    site.read(3, ARC)
    assert site.brief() == [("A", "transformer", "discharge", True)]
    dgamon("incidents", "export", "--output", path := tmp_path / "log.csv", "--data", site.folder)
    entries = read_log(path)
    assert {each.label for each in entries} == {"lost-peak"} and "C2H2 level alarm" in [
        x.text for x in entries
    ]


def test_a_model_is_installed_and_rolled_back(site, tmp_path):
    def written(labels):
        model = sealed(structs.replace(shipped, labels=labels, version=""))
        (path := tmp_path / "model.json").write_bytes(encode(model))
        return path

    site.read(4, AIR, AIR)
    shipped = shipped_model()
    strange = written(["fan", *shipped.labels[1:]])
    assert "'fan', which is not a cause" in refusal("incidents", "install", strange, "--data", site.folder)
    swapped = written([{"air": "frozen", "frozen": "air"}.get(each, each) for each in shipped.labels])
    version = site.ask("incidents", "install", swapped)["version"]
    assert [(each.cause, each.model) for each in site.incidents()] == [("frozen", version)]
    assert site.ask("incidents", "rollback") == {"version": "shipped", "previous": version}
    assert site.incidents()[0].cause == "air" and site.ask("model", "list") == []


def test_stories_through_the_whole_analysis_get_their_origins():
    stories = [play(seed, traces=True) for seed in (200_000, 200_001, 200_002)]
    named = [
        (x[-1].explanation.origin, CAUSES[story.cause_of(x[-1])].origin)
        for story in stories
        for x in story.stages
    ]
    assert named and all(said == true for said, true in named)
