"""Areas on instruments whose peaks are not the shape that the fit assumes."""

from dataclasses import replace

import pytest

from dgamon.core.analysis import Analyzer
from dgamon.core.method import Method
from dgamon.simulators import draw
from dgamon.simulators.chromatograph import STANDARD_PPM
from dgamon.simulators.schedule import Slot
from dgamon.simulators.transformer import HEALTHY_PPM
from tests.years import START, run_of


def calibrated(chromatograph, day=0):
    analyzer = Analyzer(Method(chromatograph.recipe()))
    analyzer.analyze(run_of(chromatograph, STANDARD_PPM, day, "standard"))
    return analyzer


@pytest.mark.parametrize("seed", [6, 8])  # fronting peaks, on a linear and on a metal-oxide detector
def test_a_small_peak_takes_nothing_from_a_giant_of_another_shape(seed):
    chromatograph = draw.random_chromatograph(seed)
    ppm = HEALTHY_PPM | {"C2H4": 400, "C2H2": 700, "C2H6": 25}
    for day in (1, 2, 3):
        value = calibrated(chromatograph).analyze(run_of(chromatograph, ppm, day)).result.values["C2H6"]
        assert value.ppm == pytest.approx(25, rel=0.15)


def test_a_peak_that_is_crowded_in_the_standard_reads_right_when_alone():
    chromatograph = draw.random_site(67, START, "memory").chromatograph
    ppm = HEALTHY_PPM | {"C2H4": 40, "C2H6": 300}
    for day in (1, 2, 3):
        result = calibrated(chromatograph).analyze(run_of(chromatograph, ppm, day)).result
        assert (result.quality, result.ppm["C2H6"]) == ("good", pytest.approx(300, rel=0.15))


def test_a_hill_in_the_baseline_is_not_added_to_the_faint_peak_on_it():
    site, slot = draw.random_site(37, START, "noise"), Slot(66 + 2 / 1440)
    analyzer = Analyzer(Method(site.chromatograph.recipe()))
    analyzer.analyze(site.run(Slot(60, kind="standard")))
    value = analyzer.analyze(site.run(slot)).result.values["C2H6"]
    assert value.ppm == pytest.approx(site.truth(slot)["C2H6"], abs=value.limit_ppm)


def test_a_peak_that_is_bridged_with_a_spike_does_not_read_zero():
    site = draw.random_site(91, START)
    analyzer = calibrated(site.chromatograph, 20)
    slot = Slot(22 + 2 / 1440)
    result = analyzer.analyze(site.run(slot)).result
    assert (result.quality, result.ppm["CO"]) == ("suspect", None)


def test_a_trace_deep_under_a_long_tail_says_that_it_is_imprecise():
    chromatograph = draw.random_site(3, START, "memory").chromatograph
    for c2h2, imprecise in (0.03, True), (0.1, False), (10, False):
        ppm = HEALTHY_PPM | {"C2H4": 25, "C2H6": 10, "C2H2": c2h2}
        result = calibrated(chromatograph).analyze(run_of(chromatograph, ppm, 1)).result
        assert ("imprecise" in result.values["C2H2"].flags) == imprecise
        assert result.quality == ("suspect" if imprecise else "good")
        assert imprecise or result.ppm["C2H2"] == pytest.approx(c2h2, rel=0.1)


def first_result(seed, fault, day, standard_day):
    site, slot = draw.random_site(seed, START, fault), Slot(day + 2 / 1440)
    analyzer = Analyzer(Method(site.chromatograph.recipe()))
    standard = analyzer.analyze(site.run(Slot(standard_day, kind="standard"))).result
    assert standard.ppm == pytest.approx(STANDARD_PPM, rel=0.04)
    return analyzer.analyze(site.run(slot)).result, site.truth(slot)


@pytest.mark.parametrize(("seed", "day"), [(222, 6), (220, 132), (218, 144), (1036, 7)])
def test_crowded_peaks_read_right_on_a_sensor_with_memory_and_a_power_law(seed, day):
    result, true_ppm = first_result(seed, "memory", day, day - 1)
    assert result.ppm == pytest.approx(true_ppm, rel=0.13)


@pytest.mark.parametrize(("seed", "gas"), [(1234, "C2H2"), (1226, "C2H6"), (1227, "CH4")])
def test_an_overloaded_peak_reads_right_under_a_power_law(seed, gas):
    result, true_ppm = first_result(seed, "overload", 133, 132)
    assert result.ppm[gas] == pytest.approx(true_ppm[gas], rel=0.13)


@pytest.mark.parametrize(("seed", "fault"), [(803, "none"), (909, "none"), (1402, "noise")])
def test_peaks_that_lean_far_forward_are_measured(seed, fault):
    result, true_ppm = first_result(seed, fault, 7, 0)
    assert (result.values["CO2"].flags, result.ppm["CO2"]) == ((), pytest.approx(true_ppm["CO2"], rel=0.08))


def test_a_gas_on_the_tail_of_an_air_peak_does_not_read_zero():
    result, true_ppm = first_result(304, "air", 24, 0)
    assert (result.quality, result.ppm["CO"]) == ("suspect", pytest.approx(true_ppm["CO"], rel=0.2))


@pytest.mark.parametrize(("seed", "day"), [(1000120, 64), (1000060, 136)])
def test_a_neighbour_that_could_hide_very_little_only_raises_the_detection_limit(seed, day):
    result, _ = first_result(seed, "none", day, day - 1)
    assert (result.quality, result.ppm["C2H2"]) == ("good", 0)
    assert result.values["C2H2"].limit_ppm < 0.3


@pytest.mark.parametrize(("seed", "c2h2"), [(8005, 0.31), (8027, 0.63), (8034, 0.585), (8076, 0.484)])
def test_a_first_trace_of_acetylene_beside_a_giant_does_not_read_zero(seed, c2h2):
    chromatograph = draw.random_chromatograph(seed)
    run = run_of(chromatograph, HEALTHY_PPM | {"C2H4": 400, "C2H6": 200, "C2H2": c2h2}, 2 + 2 / 7)
    assert calibrated(chromatograph).analyze(run).result.ppm["C2H2"] != 0


def test_a_peak_on_the_gas_of_its_neighbour_is_not_lost_to_the_power_law():
    result, true_ppm = first_result(1000023, "none", 120, 119)
    assert result.ppm["C2H2"] == pytest.approx(true_ppm["C2H2"], rel=0.13)


def test_a_large_peak_on_a_long_tail_is_not_taken_for_an_overloaded_one():
    site = replace(draw.random_site(1000003, START, "memory"), interval_h=48, last_day=160)
    analyzer = Analyzer(Method(site.chromatograph.recipe()))
    for slot in site.slots():
        result = analyzer.analyze(site.run(slot)).result
        if slot.kind == "sample" and slot.day > 130:
            assert result.ppm["C2H2"] == pytest.approx(site.truth(slot)["C2H2"], rel=0.2)


@pytest.mark.parametrize(("seed", "day", "gas"), [(1000100, 26, "CH4"), (1000008, 40, "C2H6")])
@pytest.mark.parametrize("before", [1.0, 2.0])
def test_a_gas_under_a_ghost_reads_right_whatever_it_was_before(seed, day, gas, before):
    site, slot = draw.random_site(seed, START), Slot(day + 2 / 1440)
    true_ppm, clean = site.truth(slot), replace(site.chromatograph, ghosts=0)
    analyzer = calibrated(clean, day - 4)
    for earlier in (3, 2, 1):
        analyzer.analyze(run_of(clean, true_ppm | {gas: before * true_ppm[gas]}, day - earlier))
    result = analyzer.analyze(site.run(slot)).result
    assert (result.quality, result.ppm[gas]) == ("good", pytest.approx(true_ppm[gas], rel=0.1))
