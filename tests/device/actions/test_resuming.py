"""A replay that starts at a stored point gives the answers of a full one."""

from datetime import timedelta
from random import Random

import pytest
from msgspec import structs

from dgamon.core.alarms.limits import Limit
from dgamon.core.alarms.records import WORSENING
from dgamon.core.results import Result, Value
from dgamon.core.times import END
from dgamon.device.actions import alarms, assessing
from dgamon.device.actions.assessing import add_replay_points, reassess, reassess_outdated
from dgamon.device.actions.limits import set_limits
from dgamon.device.actions.recording import Recorder
from dgamon.device.actions.work import log_work
from dgamon.device.store.alarm_state import assessed
from dgamon.device.store.alarms import IMPORTED, standing_alarms
from dgamon.device.store.database import open_database, transaction
from dgamon.device.store.imports import add_tanks
from dgamon.device.store.replay_points import BEGINNING_MS
from dgamon.device.store.results import Selection, history, readings
from dgamon.device.views import resuming
from dgamon.device.views.history import TankReplay, fresh_assessor
from dgamon.device.views.replay import preview_limits
from dgamon.device.views.resuming import ResumedReplay, sisters_memories
from tests.core.alarms import tanks
from tests.core.alarms.tanks import HEALTHY, START, scaled

DAYS = 200


def story(day, ppm):
    """An arc, degassing that nobody logged, a spell of zeros, and a slow hot spot."""
    ppm = ppm | {"C2H2": 9.0 * (30 < day < 80), "C2H4": ppm["C2H4"] + 2 * max(0, day - 130)}
    return scaled(ppm, 0 if 120 < day < 124 else 0.3 if 80 <= day < 110 else 1)


def result_of(ppm):
    return Result("good", (), {gas: Value(value) for gas, value in ppm.items()})


class Site:
    def __init__(self, folder, random):
        self.folder, self.random, self.db = folder, random, open_database(folder, create=True)
        self.db.pragma("synchronous", "OFF")
        with transaction(self.db):
            add_tanks(self.db, "M", ["T", "sister"])
            add_tanks(self.db, IMPORTED, [])
            self.db.execute("UPDATE monitors SET configured = name = 'M', stale_after_ms = 1e12")
        self.record("T", tanks.history(DAYS, story, hours=24))
        self.record("sister", tanks.history(78, hours=24))
        self.daemon()

    def record(self, tank, some, monitor="M", **options):
        with transaction(self.db), Recorder(self.db) as recorder:
            for each in some:
                recorder.add_reading(monitor, tank, each.time, result_of(each.ppm), **options)

    def some_time(self):
        return START + timedelta(days=self.random.randrange(DAYS))

    def daemon(self):
        for _ in range(3):
            add_replay_points(self.db, "T")

    def correct(self):
        old = next(readings(self.db, Selection("T", self.some_time())))
        with transaction(self.db), Recorder(self.db) as recorder:
            recorder.add_result(
                old.run, result_of(old.ppm | {"H2": self.random.uniform(300, 900)}), again=True
            )

    def sample(self):
        sample = tanks.Reading(self.some_time(), HEALTHY | {"CH4": 400})
        self.record("T", [sample], IMPORTED, lab=True)

    def degas(self):
        log_work(self.folder, "degassed", "T", self.some_time(), "kim", "")

    def clear(self):
        alarms.clear(self.db, [alarm.id for alarm in standing_alarms(self.db, "T")][:1], "kim")

    def limits(self):
        limit = {"H2": Limit(None, self.random.uniform(15, 25))}
        set_limits(self.db, ["T"], lambda old: structs.replace(old, gases=old.gases | limit), "kim")

    def sister_falls(self):
        self.record("sister", tanks.history(84, story, hours=24)[78:])

    def damage(self):
        self.db.execute(
            "UPDATE replay_points SET body = x'00'"
            " WHERE time_ms = (SELECT max(time_ms) FROM replay_points WHERE body NOTNULL)"
        )


@pytest.fixture
def site(tmp_path, monkeypatch, seed):
    for module in resuming, assessing:
        monkeypatch.setattr(module, "POINT_READINGS", 9)
    site = Site(tmp_path, Random(seed))
    yield site
    site.db.close()


def answers(replay):
    return replay.assessor.memory, replay.alarms, replay.assessor.noted_verdict


@pytest.mark.parametrize("seed", range(3))
def test_whatever_changes_the_past_the_answers_are_those_of_a_full_replay(site):
    db, resumed = site.db, 0
    steps = ["correct", "sample", "degas", "clear", "limits", "sister_falls", "damage", "correct"]
    for step in site.random.sample(steps, len(steps)):
        getattr(site, step)()
        whole, replay = TankReplay(db, "T"), ResumedReplay(db, "T")
        whole.assessor.sisters = sisters_memories(db, "T", {})
        expected, found = dict(whole.play(db, END)), dict(replay.play_on())
        assert answers(replay) == answers(whole), step
        assert found == {result: expected[result] for result in found}, step
        changes = [change for each in expected.values() for change in each.changes]
        assert replay.level_alarms == sum(kind in WORSENING and a.rule == "level" for kind, a in changes)
        resumed += len(found) < len(expected)
        reassess(db, "T")
    assert resumed >= 5


@pytest.mark.parametrize("seed", [0])
def test_a_corrected_reading_gets_its_diagnosis_although_the_daemon_has_passed_it(site):
    site.correct()
    site.db.execute("DELETE FROM replay_points")
    site.daemon()
    (provisional,) = [each for each in readings(site.db, Selection("T")) if each.ppm["H2"] > 300]
    reassess_outdated(site.db)
    _, expected = max(TankReplay(site.db, "T").play(site.db, END), key=lambda pair: pair[0])
    found = next(readings(site.db, Selection("T", provisional.time)))
    assert found.diagnosis == expected.diagnosis != provisional.diagnosis
    replay = ResumedReplay(site.db, "T")
    assert replay.start_ms != BEGINNING_MS and len(list(replay.play_on())) <= 9


@pytest.mark.parametrize("seed", [0])
def test_a_preview_raises_what_the_whole_assessment_would(site):
    site.sample()
    profile = assessed(site.db, "T").profile
    limits = structs.replace(profile.limits, gases=profile.limits.gases | {"C2H4": Limit(20, 60)})
    assessor = fresh_assessor(site.db, "T", profile.with_limits(limits))
    changes = [change for _, each in history(site.db, "T") for change in assessor.assess(each).changes]
    expected = [(a.gas, a.level, a.time) for kind, a in changes if kind in WORSENING and a.rule == "level"]
    preview = preview_limits(site.db, "T", limits)
    assert [(a.gas, a.level, a.time) for a in preview.raised] == expected
    assert preview.readings == DAYS + 1 and 0 < preview.raised_at_present < len(expected)
