"""Replays, backlogs and requests for a standard run: the worker's code on a real store, with no daemon."""

import shutil
import tarfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from msgspec import structs

from dgamon.core.messages.analysis import Analysis
from dgamon.core.method import Headspace, Limits
from dgamon.core.quantify import REPEATABILITY
from dgamon.device.actions.analysis import servicing
from dgamon.device.actions.analysis.recovery import start_pipeline
from dgamon.device.actions.analysis.reprocessing import reprocess, reprocess_from
from dgamon.device.actions.assessing import reassess
from dgamon.device.actions.intake import note_empty_mailbox, store_run
from dgamon.device.actions.work import log_work
from dgamon.device.cli.runs import correct
from dgamon.device.settings.file import Monitor, MonitorSettings
from dgamon.device.store import browsing, models, requests
from dgamon.device.store.alarms import standing_alarms
from dgamon.device.store.database import open_database
from dgamon.device.store.monitors import load_method, register, save_method
from dgamon.device.store.queue import next_waiting
from dgamon.device.store.results import Selection, stored_count
from dgamon.drivers.frames import encode_run
from dgamon.drivers.links.settings import Profile
from dgamon.simulators.chromatograph import COLUMN, STANDARD_PPM, Chromatograph
from dgamon.simulators.transformer import HEALTHY_PPM
from tests.helpers import ROOT
from tests.years import START, method_of, run_of

HAUNTED = Chromatograph(ghosts=2)
OIL = HEALTHY_PPM | {"C2H2": 3.0}
WAITING = structs.replace(method_of(HAUNTED), standard=None)  # for the instrument's first standard run


def silent(*_):
    pass


class Desk:
    def __init__(self, folder, day=0.0):
        self.folder, self.db, self.day, self.gain = folder, open_database(folder, create=True), day, 1.0

    def use(self, method):
        settings = MonitorSettings(name="T1", link="serial", address="unplugged", tanks=("T1", "T2"))
        register(self.db, [Monitor(settings, method, Profile())])

    def arrive(self, ppm=OIL, days=1.0, kind="sample", **fields):
        self.day += days
        column = {gas: x._replace(area_per_ppm=self.gain * x.area_per_ppm) for gas, x in COLUMN.items()}
        run = run_of(replace(HAUNTED, column=column), ppm, self.day, kind)
        run = structs.replace(run, sequence=stored_count(self.db) + 1, **fields)
        store_run(self.db, "T1", f"T{run.tank}", run, encode_run(run))

    def work(self):
        pipeline = start_pipeline(self.db, "T1", silent)
        while waiting := next_waiting(self.db, "T1"):
            pipeline.process(*waiting)
        return self.results()[-1]

    def measure(self, count=1, days=1.0):
        for _ in range(count):
            self.arrive(days=days)
        return self.work()

    def standard(self, ppm=STANDARD_PPM, **fields):
        self.arrive(ppm, 0.1, "standard", **fields)
        return self.work()

    def results(self):
        """Without the diagnosis, which is the assessment's."""
        found = [browsing.find_run(self.db, run).result for run in range(1, stored_count(self.db) + 1)]
        return [structs.replace(x, versions=x.versions | {"diagnosis": ""}) for x in found]

    def memory(self):
        return (
            models.instrument_state(self.db, "T1"),
            models.training_cases(self.db, "T1"),
            models.tried_models(self.db),
        )

    def since(self, day):
        return Selection(since=START + timedelta(days=day))

    def wants_standard(self):
        waiting = [each for each in requests.waiting_requests(self.db, "T1") if each.kind == "standard"]
        for each in waiting:
            requests.remove_request(self.db, each)
        return bool(waiting)


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.use(WAITING)
    desk.standard()
    desk.measure(3)
    yield desk
    desk.db.close()


@pytest.fixture(scope="module")
def eventful_folder(tmp_path_factory):
    """Four months with two tanks, retraining, a tree rollback, a new bottle, a fading gain and a step."""
    desk = Desk(tmp_path_factory.mktemp("eventful"))
    desk.use(WAITING)
    desk.standard()
    for month in range(4):
        for number in range(14):
            desk.gain *= 0.992 if (month, number) != (2, 11) else 0.7
            desk.arrive(days=2.2, tank=1 + number % 2)
            if (month, number) == (1, 5):
                desk.work()
                desk.arrive()
                servicing.restore_tree(desk.db, models.list_models(desk.db, "tree")[0], "tester")
        if month == 1:
            desk.work()
            servicing.set_certificate(desk.db, "T1", {"H2": 115}, "tester")
            note_empty_mailbox(desk.db, "T1")
        assert desk.standard(STANDARD_PPM | {"H2": 115 if month else 100}).quality == "good"
    assert len({result.versions["tree"] for result in desk.results()}) > 2
    desk.db.close()
    return desk.folder


@pytest.fixture
def eventful(eventful_folder, tmp_path):
    desk = Desk(shutil.copytree(eventful_folder, tmp_path / "copy"), day=126)
    yield desk
    desk.db.close()


@pytest.mark.parametrize("day", [0, 50, 110])
def test_with_nothing_changed_a_replay_gives_what_the_worker_gave(eventful, day):
    before, totals = (eventful.results(), eventful.memory()), []
    count = reprocess(eventful.db, "T1", eventful.since(day), lambda _, total: totals.append(total))
    assert (eventful.results(), eventful.memory()) == before
    assert 0 < count <= totals[0] < count + 17  # it starts within a month of the period


def test_lost_traces_and_a_damaged_checkpoint_spoil_no_later_result(eventful):
    before, memory = eventful.results(), eventful.memory()
    eventful.db.execute(
        "DELETE FROM traces WHERE run IN (SELECT id FROM runs WHERE kind = 'sample' AND id < 45)"
    )
    eventful.db.execute("UPDATE checkpoints SET body = x'00' WHERE run = 1")
    reprocess(eventful.db, "T1", Selection(), silent)
    assert (eventful.results()[47:], eventful.memory()) == (before[47:], memory)
    for new, old in zip(eventful.results(), before, strict=True):
        assert (new.quality, new.ppm) == (old.quality, pytest.approx(old.ppm, rel=REPEATABILITY))
    # Only the first run after the loss is fitted with older peak widths than the worker had.
    assert sum(new != old for new, old in zip(eventful.results(), before, strict=True)) <= 1


def test_a_damaged_state_is_rebuilt_exactly(eventful):
    state = models.instrument_state(eventful.db, "T1")
    eventful.db.execute("UPDATE monitors SET state = substr(state, 1, 900)")
    eventful.work()
    assert models.instrument_state(eventful.db, "T1") == state


def test_after_a_rollback_the_worker_and_a_replay_still_agree(desk):
    first = models.list_models(desk.db, "calibration")[0].version
    desk.standard(STANDARD_PPM | {"H2": 93})
    assert desk.measure(2).versions["calibration"] != first
    reprocess_from(desk.db, "T1", servicing.restore_calibration(desk.db, "T1", first, "tester"), silent)
    assert desk.results()[-1].versions["calibration"] == first
    desk.measure(2)
    before = desk.results()
    reprocess(desk.db, "T1", Selection(), silent)
    assert desk.results() == before


def test_after_its_certificate_is_rolled_back_a_new_bottle_calibrates_nothing(desk):
    first, bottle = models.list_models(desk.db, "calibration")[0].version, STANDARD_PPM | {"H2": 112}
    servicing.set_certificate(desk.db, "T1", {"H2": 112}, "tester")
    note_empty_mailbox(desk.db, "T1")
    desk.standard(bottle)
    reprocess_from(desk.db, "T1", servicing.restore_calibration(desk.db, "T1", first, "tester"), silent)
    desk.standard(bottle)
    assert desk.measure().versions["calibration"] == first
    servicing.start_calibration(desk.db, "T1", {"H2": 112}, "tester")
    note_empty_mailbox(desk.db, "T1")
    desk.standard(bottle)
    assert (result := desk.measure()).versions["calibration"] != first
    assert result.ppm["H2"] == pytest.approx(OIL["H2"], rel=0.04)


@pytest.mark.parametrize("added_ppm", [0, 40])
def test_the_step_of_a_new_calibration_is_no_gas_and_hides_none(desk, added_ppm):
    oil = OIL | {"H2": 120, "C2H2": 0}
    log_work(desk.folder, "oil-changed", "T1", START + timedelta(days=desk.day + 0.5), "tester", "")
    for day in range(26):
        desk.gain *= 0.98 if day < 12 else 1
        desk.arrive(oil)
    desk.work()
    assert not standing_alarms(desk.db, "T1")
    low_ppm = desk.results()[-1].ppm["H2"]
    desk.standard()
    for _ in range(3):
        desk.arrive(oil | {"H2": 120 + added_ppm})
    assert desk.work().ppm["H2"] > 1.2 * low_ppm
    for _ in range(2):
        assert [alarm.gas for alarm in standing_alarms(desk.db, "T1")] == ["H2"] * bool(added_ppm)
        reassess(desk.db, "T1")


@pytest.mark.parametrize("marked", [True, False], ids=["store of today", "store of 0.2.0"])
def test_each_run_keeps_the_method_of_its_own_time(desk, marked):
    desk.gain = 2.5
    detector = replace(
        HAUNTED, column={g: x._replace(area_per_ppm=2.5 * x.area_per_ppm) for g, x in COLUMN.items()}
    )
    desk.use(method_of(detector))
    desk.measure(2)
    if not marked:
        desk.db.execute("DELETE FROM interventions; DELETE FROM checkpoints")
    before = desk.results()
    assert [result.ppm["C2H2"] for result in before[1:]] == pytest.approx([3] * 5, rel=0.05)
    assert reprocess(desk.db, "T1", Selection(), silent) == 6
    assert desk.results() == before


def test_a_corrected_method_reaches_the_past_on_request_and_can_be_undone(desk):
    before = desk.results()
    peaks = WAITING.recipe.peaks | {"C2H2": structs.replace(WAITING.recipe.peaks["C2H2"], ppm=40.0)}
    desk.use(structs.replace(WAITING, recipe=structs.replace(WAITING.recipe, peaks=peaks)))
    assert reprocess(desk.db, "T1", desk.since(2), silent, "present") == 2
    corrected = desk.results()
    assert [result.ppm["C2H2"] for result in corrected[1:]] == pytest.approx([3, 6, 6], rel=0.05)
    reprocess(desk.db, "T1", Selection(), silent)
    assert desk.results() == corrected
    reprocess(desk.db, "T1", Selection(), silent, "original")
    assert desk.results() == before


def test_a_small_edit_and_an_edit_taken_back_are_replayed_as_they_happened(desk):
    halved = Headspace(0.25, dict.fromkeys(STANDARD_PPM, 0.25), 20, 20)
    desk.use(structs.replace(method_of(HAUNTED, headspace=halved), standard=None))
    result = desk.measure()
    assert (result.quality, result.ppm["C2H2"]) == ("good", pytest.approx(1.5, rel=0.05))
    desk.use(method_of(HAUNTED))
    desk.use(WAITING)
    assert desk.measure().quality == "invalid"
    desk.standard()
    desk.measure()
    before = desk.results()
    reprocess(desk.db, "T1", Selection(), silent)
    assert desk.results() == before


def test_lost_results_are_derived_with_the_method_of_their_time(desk):
    desk.use(method_of(replace(HAUNTED, seed=1)))
    desk.measure()
    before = desk.results()
    desk.db.execute("DELETE FROM peaks; DELETE FROM results WHERE run = 3")
    reprocess(desk.db, "T1", Selection(), silent)
    assert desk.results() == before


def test_an_old_store_keeps_its_methods_version_its_state_and_its_calibrations_age(tmp_path):
    with tarfile.open(ROOT / "tests/stores/format2.tar.xz") as tar:
        (tmp_path / "dgamon.db").write_bytes(tar.extractfile("dgamon.db").read())
    with open_database(tmp_path) as db:
        version, basis, method = load_method(db, "T1")
        assert save_method(db, method) == (version, basis)
        longer = structs.replace(method.recipe, limits=Limits(calibration_days=200))
        assert save_method(db, structs.replace(method, recipe=longer))[1] == basis
        listed = models.list_models(db, "calibration")
        assert listed[0].model.reason == Analysis.FIRST_CALIBRATION()
        assert [each.time for each in listed if each.in_use] == [models.instrument_state(db, "T1").calibrated]


def test_a_standard_run_is_asked_for_in_doubt_and_when_due(desk):
    assert not desk.wants_standard()
    desk.gain = 0.55
    assert desk.measure().quality == "suspect" and desk.wants_standard()
    assert desk.measure(days=0.1).quality == "suspect" and not desk.wants_standard()
    desk.standard()
    assert desk.measure(30).quality == "good" and not desk.wants_standard()
    assert desk.measure(8).quality == "good" and desk.wants_standard()


@pytest.mark.parametrize("work", ["bottle", "column"])
@pytest.mark.parametrize("end", ["the mailbox is empty", "a run is of after the work"])
def test_an_old_standard_that_is_still_being_fetched_calibrates_nothing_new(desk, work, end):
    new_ppm = STANDARD_PPM | {"H2": 120} if work == "bottle" else STANDARD_PPM
    if work == "bottle":
        servicing.start_calibration(desk.db, "T1", {"H2": 120}, "tester")
    else:
        servicing.restart_analysis(desk.db, "T1", {}, None)
    desk.arrive()
    assert desk.standard().reasons == (Analysis.OLD_STANDARD(),)
    result = desk.measure()
    assert result.ppm == (pytest.approx(OIL, rel=0.05) if work == "bottle" else dict.fromkeys(OIL))
    assert not desk.wants_standard()  # its run could not be told from the old ones
    desk.gain = 2 if work == "column" else 1
    if end == "the mailbox is empty":
        note_empty_mailbox(desk.db, "T1")
        assert desk.wants_standard()
        desk.standard(new_ppm)
        desk.arrive()
    else:
        desk.standard(new_ppm, time=datetime.now(UTC))
        desk.arrive(time=datetime.now(UTC) + timedelta(minutes=1))
    assert (desk.work().quality, desk.work().ppm) == ("good", pytest.approx(OIL, rel=0.05))
    before = desk.results()
    reprocess(desk.db, "T1", Selection(), silent)
    assert desk.results() == before


def test_correct_questions_the_start_up_hump_as_hydrogen(desk):
    def correct_hump(*options):
        return CliRunner().invoke(correct, ["2", "1", "H2", "--data", str(desk.folder), *options])

    assert browsing.peaks_of(desk.db, 2)[0].peak.apex_s < 10
    before = desk.results()
    assert "but H2 elutes near 42" in str(correct_hump().exception)
    assert desk.results() == before
    assert correct_hump("--yes").exit_code == 0
    assert desk.results()[1].ppm["H2"] != before[1].ppm["H2"]
