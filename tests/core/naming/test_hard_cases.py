"""A name is right, or the result says that it is not: jumps, strangers, giants and merged peaks."""

import json
import tarfile
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from msgspec import structs

from dgamon.core.analysis import Analyzer
from dgamon.core.method import Method, MethodPeak, Recipe
from dgamon.device.store import models
from dgamon.device.store.database import open_database
from dgamon.device.store.monitors import load_method
from dgamon.drivers.files.traces import read_run
from dgamon.simulators.chromatograph import COLUMN, STANDARD_PPM, Chromatograph
from dgamon.simulators.detector import Detector
from dgamon.simulators.transformer import HEALTHY_PPM
from tests.helpers import ROOT
from tests.years import method_of, run_of

CLEAN = Chromatograph(ghosts=0, length_s=560)


def settled(days=12, chromatograph=CLEAN):
    analyzer = Analyzer(method_of(chromatograph))
    for day in range(1, days):
        analyzer.analyze(run_of(chromatograph, HEALTHY_PPM, day))
    return analyzer


def stretched(*factors):
    column = {
        gas: each._replace(centre_s=factor * each.centre_s, sigma_s=factor * each.sigma_s)
        for (gas, each), factor in zip(COLUMN.items(), factors, strict=True)
    }
    return replace(CLEAN, column=column)


def with_stranger(beside, factor, widening=1.0):
    gas = COLUMN[beside]
    stranger = gas._replace(centre_s=factor * gas.centre_s, sigma_s=widening * gas.sigma_s)
    return replace(CLEAN, column=COLUMN | {"stranger": stranger})


@pytest.mark.parametrize("c2h2", [0, 10])
@pytest.mark.parametrize("factor", [0.55, 0.7, 0.85, 1.2, 1.4])
def test_every_name_survives_a_jump_in_flow_and_its_end(factor, c2h2):
    analyzer, ppm = settled(), HEALTHY_PPM | {"C2H2": c2h2}
    for day, chromatograph in enumerate([stretched(*[factor] * 7)] * 4 + [CLEAN], 12):
        assert analyzer.analyze(run_of(chromatograph, ppm, day)).result.ppm == pytest.approx(ppm, rel=0.05)


def test_peaks_that_fit_no_stretch_are_not_named_however_long_they_stay():
    analyzer, scrambled = settled(), stretched(0.7, 1.15, 1.25, 0.88, 0.85, 1.3, 1.3)
    for day in range(12, 18):
        result = analyzer.analyze(run_of(scrambled, HEALTHY_PPM, day)).result
        assert (result.quality, set(result.ppm.values())) == ("invalid", {None})
        assert "do not fit the known retention times" in str(result.reasons[0])
    assert analyzer.analyze(run_of(CLEAN, HEALTHY_PPM, 18)).result.ppm == pytest.approx(HEALTHY_PPM, rel=0.05)


@pytest.mark.parametrize("factor", [0.965, 1.035])
def test_a_stranger_never_becomes_acetylene_and_does_not_teach_the_tree_to_refuse_it(factor):
    analyzer, haunted = settled(), with_stranger("C2H2", factor)
    for day in range(12, 70):
        if day == 40:
            analyzer.analyze(run_of(CLEAN, STANDARD_PPM, day - 0.1, "standard"))
        result = analyzer.analyze(run_of(haunted, HEALTHY_PPM | {"stranger": 5}, day)).result
        assert (result.quality, result.ppm["C2H2"]) == ("suspect", None)
    result = analyzer.analyze(run_of(CLEAN, HEALTHY_PPM | {"C2H2": 0.3}, 70)).result
    assert (result.quality, result.ppm["C2H2"]) == ("good", pytest.approx(0.3, rel=0.1))


def test_a_stranger_that_swallows_a_trace_of_acetylene_is_not_taken_for_its_growth():
    analyzer, haunted = settled(), with_stranger("C2H2", 1.035)
    for day, stranger in enumerate([0] * 4 + [5] * 4, 12):
        result = analyzer.analyze(
            run_of(haunted, HEALTHY_PPM | {"stranger": stranger, "C2H2": 0.3}, day)
        ).result
        assert result.quality != "good" or result.ppm["C2H2"] == pytest.approx(0.3, rel=0.2)


def test_acetylene_beside_a_stranger_is_found():
    analyzer, haunted = settled(), with_stranger("C2H2", 1.07)
    for day, c2h2 in enumerate([0, 0, 0, 0, 1], 12):
        result = analyzer.analyze(run_of(haunted, HEALTHY_PPM | {"stranger": 5, "C2H2": c2h2}, day)).result
    assert result.ppm["C2H2"] == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("widening", [0.5, 2.0])
def test_a_gas_that_has_merged_with_a_ghost_keeps_its_name_and_is_in_doubt(widening):
    analyzer, haunted = settled(40), with_stranger("C2H4", 1.0, widening)
    result = analyzer.analyze(run_of(haunted, HEALTHY_PPM | {"stranger": 15}, 40)).result
    assert result.quality == "suspect"
    assert "misshapen" in result.values["C2H4"].flags


ARC_PPM = HEALTHY_PPM | {"H2": 4000, "CH4": 1500, "C2H4": 2500, "C2H6": 300, "C2H2": 3000}


@pytest.mark.parametrize(
    "chromatograph", [replace(CLEAN, capacity=10), replace(CLEAN, detector=Detector(full_scale=40_000))]
)
def test_overloaded_and_clipped_giants_keep_their_names_and_move_no_track(chromatograph):
    analyzer = settled(35, chromatograph)
    for day in range(35, 75):
        outcome = analyzer.analyze(run_of(chromatograph, ARC_PPM, day))
        assert {"H2", "CH4", "C2H4", "C2H2"} <= {peak.name for peak in outcome.peaks}
        assert outcome.result.ppm["C2H2"] > 300
        assert 0 not in outcome.result.ppm.values()
    degassed = HEALTHY_PPM | {"C2H2": 0.5}
    result = analyzer.analyze(run_of(chromatograph, degassed, 75)).result
    assert result.ppm == pytest.approx(degassed, rel=0.1)


def test_a_gas_buried_under_an_overloaded_giant_is_unknown():
    small = replace(CLEAN, capacity=10)
    result = settled(12, small).analyze(run_of(small, HEALTHY_PPM | {"C2H2": 9000}, 12)).result
    assert (result.quality, result.ppm["C2H6"]) == ("suspect", None)
    assert result.ppm["C2H2"] == pytest.approx(9000, rel=0.1)


@pytest.mark.parametrize("factor", [0.7, 1.4])
def test_a_real_trace_played_slower_or_faster_keeps_its_names(data, factor):
    standard, run = (read_run([data / f"chromatograms/micro_gc/20220222{t}_A.csv"]) for t in (151642, 152236))
    peaks = {
        "H2": MethodPeak(52, 100),
        "N2": MethodPeak(68, 100),
        "CH4": MethodPeak(82, 100),
        "CO": MethodPeak(97, 100),
    }
    method, channel = Method(Recipe(peaks), standard), run.channels[0]
    played = structs.replace(run, channels=(structs.replace(channel, rate_hz=channel.rate_hz / factor),))
    expected = {gas: factor * ppm for gas, ppm in Analyzer(method).analyze(run).result.ppm.items()}
    assert Analyzer(method).analyze(played).result.ppm == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("first_trace_day", [1, 45])
@pytest.mark.parametrize("store", ["format1", "format2"])
def test_an_older_versions_tree_cases_and_tracks_go_on_without_a_standard(tmp_path, store, first_trace_day):
    with tarfile.open(ROOT / f"tests/stores/{store}.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    start = datetime.fromisoformat(json.loads((tmp_path / "demo.json").read_text())["start"])
    with open_database(tmp_path) as db:
        ((monitor, state),) = models.all_states(db).items()
        analyzer = Analyzer(load_method(db, monitor)[-1], state, models.training_cases(db, monitor))
    stored_days = (state.last_time - start) / timedelta(days=1)
    for n in range(1, first_trace_day + 1):
        ppm = HEALTHY_PPM | {"C2H2": 0.3 * (n == first_trace_day)}
        run = run_of(Chromatograph(ghosts=0), ppm, stored_days + n)
        result = analyzer.analyze(structs.replace(run, time=state.last_time + timedelta(days=n))).result
        assert (result.quality, result.ppm) == ("good", pytest.approx(ppm, rel=0.1))
    assert (analyzer.state.tree != state.tree) == (first_trace_day > 31)
