"""Areas of crowded, deformed and hidden peaks, on random instruments."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from dgamon.core.analysis import Analyzer
from dgamon.core.areas.memory import prompt_signal
from dgamon.core.instrument import Lag
from dgamon.core.messages.analysis import Analysis
from dgamon.core.method import Level, Method, Recipe
from dgamon.core.peaks import detect
from dgamon.core.runs import Channel
from dgamon.simulators import draw
from dgamon.simulators.chromatograph import STANDARD_PPM, Chromatograph
from dgamon.simulators.detector import Detector
from dgamon.simulators.schedule import Slot
from dgamon.simulators.transformer import HEALTHY_PPM
from tests.benchmarks.measurement import is_off, samples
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


def results_of(seed, fault, last_day):
    """With the standards that the instrument is asked for."""
    site = replace(draw.random_site(seed, START, fault), interval_h=48, last_day=last_day + 1)
    return [(result, site.truth(slot)) for slot, result in samples(site, Counter())]


@pytest.mark.parametrize(
    ("seed", "fault", "day"),
    [
        (20187, "crowding", 112),  # C2H2 drifts by itself, and has no top of its own
        (20571, "crowding", 136),  # and ends inside C2H6
        (20459, "crowding", 148),  # two giants become one peak
        (20014, "stranger", 48),  # a stranger five times as large stands just before C2H6
        (20430, "stranger", 74),  # C2H2 grows on a stranger's flank
        (21246, "stranger", 152),  # and later inside it
        (20415, "ghosts", 104),  # a narrow ghost spoils its shape
        (20159, "ghosts", 114),  # a broad ghost lies beside it
        (20403, "memory", 108),
    ],
)
def test_every_result_of_a_hard_site_is_right_or_in_doubt(seed, fault, day):
    results = results_of(seed, fault, day)
    for result, true_ppm in results:
        assert result.quality != "good" or not any(
            is_off(result.values[gas], true_ppm[gas]) for gas in true_ppm
        )
    last, true_ppm = results[-1]
    assert last.ppm["C2H2"] != 0 or not true_ppm["C2H2"]


@pytest.mark.parametrize("seed", range(8))
def test_a_trace_beside_giants_reads_zero_only_near_the_stated_limit(seed):
    chromatograph = replace(draw.random_chromatograph(seed), ghosts=0)
    analyzer, hot = calibrated(chromatograph), HEALTHY_PPM | {"C2H4": 1000, "C2H6": 300}
    assert not analyzer.analyze(run_of(chromatograph, hot, 1)).result.ppm["C2H2"]
    for day, c2h2 in enumerate((0.03, 0.1, 0.3, 1.0), 2):
        value = analyzer.analyze(run_of(chromatograph, hot | {"C2H2": c2h2}, day)).result.values["C2H2"]
        assert value.ppm != 0 or c2h2 < min(2 * value.limit_ppm, 0.5)


@pytest.mark.parametrize(("share", "recovery_s"), [(0.1, 12), (0.3, 40)])
def test_a_sensors_memory_is_learnt_from_the_standard_and_undone(share, recovery_s):
    sensor = Chromatograph(ghosts=0, spikes=0, detector=Detector(0.7, share, recovery_s))
    state = calibrated(sensor).state
    lags = state.backgrounds[""].memory
    assert max(lags, key=lambda lag: lag.share).recovery_s == pytest.approx(recovery_s, rel=0.3)
    assert sum(lag.share for lag in lags) == pytest.approx(share, abs=0.06)

    gas = np.convolve(np.arange(3000) % 700 == 400, 9000 * np.hanning(60), "same")
    detection = detect(Channel("", 5.0, sensor.detector.respond(gas, 5.0)))
    prompt = (1 - share) * Detector(0.7).respond(gas, 5.0)
    undone = prompt_signal(detection, state.track("H2"), [Lag(share, recovery_s)])
    assert undone == pytest.approx(prompt, abs=0.005 * prompt.max())


@pytest.mark.parametrize("shown", [0.9, 0.6])
def test_a_clipped_gas_on_a_sensor_with_memory_is_at_least_its_value(shown):
    sensor, ppm = Chromatograph(ghosts=0, detector=Detector(0.6, 0.35, 30)), HEALTHY_PPM | {"C2H2": 600}
    signal = sensor.trace(ppm, 1).signal
    full_scale = round(shown * signal.max() + (1 - shown) * signal.min())
    sensor = replace(sensor, detector=replace(sensor.detector, full_scale=full_scale))
    value = calibrated(sensor).analyze(run_of(sensor, ppm, 1)).result.values["C2H2"]
    assert "saturated" in value.flags
    assert 300 < value.ppm < 1.05 * 600


def test_a_power_law_that_only_the_levels_show_is_used_for_crowded_peaks():
    sensor = Chromatograph(ghosts=0, detector=Detector(0.6, 0.3, 40))
    peaks = {gas: structs.replace(peak, exponent=None) for gas, peak in sensor.recipe().peaks.items()}
    weak = {gas: ppm / 5 for gas, ppm in STANDARD_PPM.items()}
    standard, level = run_of(sensor, STANDARD_PPM, 0, "standard"), run_of(sensor, weak, 0.1, "standard")
    analyzer = Analyzer(Method(Recipe(peaks), standard, levels=(Level(level, weak),)))
    ppm = HEALTHY_PPM | {"C2H4": 300, "C2H6": 10, "C2H2": 2}
    assert analyzer.analyze(run_of(sensor, ppm, 1)).result.ppm == pytest.approx(ppm, rel=0.15)


def test_a_metal_oxide_sensor_from_an_older_version_is_in_doubt_until_a_standard_passes():
    sensor = Chromatograph(ghosts=0, detector=Detector(0.75, 0.3, 40))
    analyzer = calibrated(sensor)
    state = analyzer.state
    analyzer.state = structs.replace(
        state,
        backgrounds={},
        tracks={"": tuple(structs.replace(track, shape=()) for track in state.tracks[""])},
        calibration={gas: r.through(1.5 * r.area(1), 1) for gas, r in state.calibration.items()},
    )
    assert analyzer.analyze(run_of(sensor, HEALTHY_PPM, 1)).wants_standard == Analysis.MEMORY_UNKNOWN()
    nearly_empty = {gas: ppm / 10 for gas, ppm in STANDARD_PPM.items()}
    assert analyzer.analyze(run_of(sensor, nearly_empty, 2, "standard")).result.quality == "suspect"
    assert Analysis.MEMORY_UNKNOWN() in analyzer.analyze(run_of(sensor, HEALTHY_PPM, 3)).result.reasons
    analyzer.analyze(run_of(sensor, STANDARD_PPM, 4, "standard"))
    result = analyzer.analyze(run_of(sensor, HEALTHY_PPM, 5)).result
    assert (result.quality, result.ppm) == ("good", pytest.approx(HEALTHY_PPM, rel=0.06))


SPOILERS = {
    "a few samples": lambda y, random: y[:5],
    "nothing near a gas": lambda y, random: y[:60],
    "half lost": lambda y, random: np.where(random.random(len(y)) < 0.5, np.nan, y),
    "flat": lambda y, random: 0 * y,
    "upside down": lambda y, random: -y,
    "tiny": lambda y, random: 1e-20 * y,
    "huge": lambda y, random: 1e20 * y,
    "a step": lambda y, random: y + 1e6 * (np.arange(len(y)) > 1220),
    "a swell": lambda y, random: y + 1e4 * np.sin(np.arange(len(y)) / 20),
}


@pytest.mark.parametrize("spoil", SPOILERS)
@pytest.mark.parametrize("kind", ["sample", "standard"])
def test_a_ruined_trace_is_not_good_and_does_not_ruin_the_next(spoil, kind):
    sensor = Chromatograph(ghosts=0)
    analyzer = calibrated(sensor)
    analyzer.analyze(run_of(sensor, HEALTHY_PPM, 1))
    run = run_of(sensor, HEALTHY_PPM if kind == "sample" else STANDARD_PPM, 2, kind)
    signal = SPOILERS[spoil](run.channels[0].signal, np.random.default_rng(0))
    result = analyzer.analyze(structs.replace(run, channels=(Channel("A", 5.0, signal),))).result
    assert result.quality != "good"
    assert all(np.isfinite([x.ppm or 0, x.uncertainty_ppm or 0]).all() for x in result.values.values())
    assert analyzer.analyze(run_of(sensor, HEALTHY_PPM, 3)).result.ppm == pytest.approx(HEALTHY_PPM, rel=0.05)
