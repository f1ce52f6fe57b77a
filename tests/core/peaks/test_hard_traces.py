"""Giants, crowds, clipping and other instruments' habits."""

import numpy as np
import pytest
from scipy.signal import find_peaks
from scipy.stats import exponnorm, norm

from dgamon.core.errors import InputError
from dgamon.core.peaks import detect, detect_peaks
from dgamon.core.runs import Channel
from dgamon.drivers.files.traces import read_channels
from tests.core.peaks.traces import lagged, overloaded, random_trace

SAMPLES = np.arange(6000)


def bell(apex, height, sigma=20.0):
    return height * np.exp(-0.5 * ((SAMPLES - apex) / sigma) ** 2)


def triangle(end, height, load, sigma=30.0):
    return height * lagged(overloaded((SAMPLES - end) / sigma, load), 0.2 * sigma)


def noise(seed=0):
    return np.random.default_rng(seed).normal(size=len(SAMPLES))


def areas(signal):
    return [peak.area for peak in detect_peaks(signal, 1)]


@pytest.mark.parametrize("load", [5, 30, 100, -30])
@pytest.mark.parametrize("seed", range(3))
def test_ripples_on_an_overloaded_giant_do_not_cut_it(load, seed):
    giant = triangle(3000, 2e6, load)
    ripples = 1 + 3e-3 * lagged(noise(seed + 10), 4)
    assert areas(giant * ripples + noise(seed)) == pytest.approx([giant.sum()], rel=0.005)


@pytest.mark.parametrize(
    ("run", "apex_s", "makers_area"),
    [(2104, 77.92, 1182439), (2105, 71.41, 2367707), (2109, 60.05, 1165045), (2103, 60.48, 114889)],
)
def test_real_overloaded_giants_match_the_makers_integration(data, run, apex_s, makers_area):
    peaks = detect(read_channels(data / f"chromatograms/overloaded/{run}_A.csv")[0]).clear_peaks
    (peak,) = (peak for peak in peaks if abs(peak.apex_s - apex_s) < 0.3)
    assert peak.area == pytest.approx(makers_area, rel=0.03)


@pytest.mark.parametrize(("run", "apex_s"), [(2105, 58.64), (2110, 57.24)])
def test_real_small_peaks_among_giants_are_clear(data, run, apex_s):
    peaks = detect(read_channels(data / f"chromatograms/overloaded/{run}_A.csv")[0]).clear_peaks
    assert any(abs(peak.apex_s - apex_s) < 0.1 and peak.snr > 100 for peak in peaks)


def test_a_crowd_does_not_raise_the_noise():
    crowd = sum(1e7 * exponnorm.pdf(SAMPLES, 4, apex, 20) for apex in range(1800, 5800, 330))
    quiet, crowded = (detect(Channel("", 1, noise() + peaks + bell(900, 10))) for peaks in (0, crowd))
    for width in 5, 20, 47:
        assert crowded.noise(width) == pytest.approx(quiet.noise(width), rel=0.4)
    assert crowded.clear_peaks[0].apex_s == pytest.approx(900, abs=5)


def test_a_padded_trace_keeps_its_noise():
    assert areas((noise() + bell(4500, 100)) * (SAMPLES > 3000)) == pytest.approx([5013], rel=0.03)


def test_a_recorder_that_repeats_values_makes_no_peaks_of_the_stairs():
    clean = bell(2000, 1e5) + bell(4000, 300)
    found = detect_peaks((clean + noise())[SAMPLES // 4 * 4], 1)
    assert [(peak.area, peak.flags) for peak in found] == [
        (pytest.approx(5.013e6, rel=0.01), ()),
        (pytest.approx(15040, rel=0.03), ()),
    ]


def test_a_low_peak_in_the_middle_of_a_crowd_gets_drop_lines():
    times_s, true_areas = np.arange(0, 130, 0.2), [250, 400, 500, 200, 450, 350, 500]
    signal = sum(area * norm.pdf(times_s, 40 + 7.5 * i, 2.5) for i, area in enumerate(true_areas))
    found = [peak.area for peak in detect_peaks(signal + 0.02 * noise()[: len(signal)], 5)]
    assert found == pytest.approx([236, 409, 531, 150, 483, 329, 510], rel=0.05)
    assert sum(found) == pytest.approx(sum(true_areas), rel=0.005)


@pytest.mark.parametrize("share", [0.1, 0.4])
def test_a_fair_share_of_its_neighbour_is_not_skimmed_to_nothing(share):
    found = areas(bell(3000, 1e4) + bell(3080, share * 1e4) + noise())
    assert found == pytest.approx([5.013e5, share * 5.013e5], rel=0.15)


@pytest.mark.parametrize("apart", [60, 90, 140])
def test_two_fused_giants_keep_their_own_tops(apart):
    signal = triangle(3000, 1e6, 20) + triangle(3000 + apart, 0.7e6, 20)
    tops, _ = find_peaks(signal, prominence=1e4)
    found = detect_peaks(signal + noise(), 1)
    assert len(tops) == 2
    assert [peak.apex_s for peak in found] == pytest.approx(tops, abs=2)
    assert sum(peak.area for peak in found) == pytest.approx(signal.sum(), rel=0.005)


@pytest.mark.parametrize("apart", [190, 260, 400])
@pytest.mark.parametrize("sign", [1, -1])
def test_two_clipped_giants_are_two_saturated_peaks(apart, sign):
    one, two = bell(3000, 1500), bell(3000 + apart, 40000, 30)
    found = detect_peaks(sign * np.minimum(one + two + noise(), 1000), 1)
    assert [peak.apex_s for peak in found] == pytest.approx([3000, 3000 + apart], abs=10)
    for peak, whole in zip(found, (one, two), strict=True):
        assert "saturated" in peak.flags
        assert 0.98 * np.minimum(whole, 1000).sum() < sign * peak.area < 1.02 * whole.sum()


SHAPES = {
    "even": bell(3000, 1),
    "tailing": lagged(bell(3000, 1), 60),
    "overloaded": triangle(3000, 1, 20),
    "fronting": triangle(3000, 1, -20),
    "long flanks": 1 / (1 + ((SAMPLES - 3000) / 30) ** 2) ** 2,
    "a plug": lagged(lagged(1.0 * (abs(SAMPLES - 3000) < 60), 8), 6),
    "two under one top": bell(3000, 1) + bell(3042, 0.9),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("ceiling", [0.01, 0.1, 0.5, 0.85])
@pytest.mark.parametrize("noisy_top", [False, True])
def test_a_clipped_area_is_between_what_shows_and_the_truth(shape, ceiling, noisy_top):
    whole = 2e4 / ceiling * SHAPES[shape] / SHAPES[shape].max()
    (peak,) = detect_peaks(np.minimum(whole + noise(), 2e4) + noisy_top * noise(1), 1)
    assert peak.flags == ("saturated",)
    assert 0.99 * np.minimum(whole, 2e4).sum() < peak.area < 1.01 * whole.sum()


def test_a_top_that_is_just_clipped_does_not_hide_that_another_is():
    just, deeply = bell(1000, 1.025e5, 8), bell(3000, 3e5)
    found = detect_peaks(np.minimum(just + deeply + noise(), 1e5), 1)
    assert "saturated" in found[-1].flags


def test_the_flanks_give_back_most_of_an_even_peak():
    whole = bell(3000, 1e5)
    assert np.minimum(whole, 2e4).sum() < 0.4 * whole.sum()
    (area,) = areas(np.minimum(whole + noise(), 2e4))
    assert 0.8 * whole.sum() < area < whole.sum()


def test_a_top_that_is_clipped_until_the_trace_ends():
    (peak,) = detect_peaks(np.minimum(bell(5900, 1e5, 100) + noise(), 2e4), 1)
    assert {"saturated", "cut_off"} <= set(peak.flags)


def test_a_baseline_at_the_edge_of_the_range_is_no_clipped_peak():
    two = bell(2000, 1e3) + bell(2400, 1e3)
    for signal in np.maximum(two + noise() - 5, 0), noise() - two:
        assert [peak.flags for peak in detect_peaks(signal, 1)] == [(), ()]


def test_random_instruments():
    missed, plain, extra, totals = 0, 0, [], []
    for seed in range(60):
        signal, truth = random_trace(seed)
        found = detect_peaks(signal, 1)
        for peak in truth:
            plain += peak.plain
            missed += peak.plain and all(abs(got.apex_s - peak.apex) > 0.5 * peak.width for got in found)
        extra += [got for got in found if all(abs(got.apex_s - peak.apex) > peak.width for peak in truth)]
        totals.append(sum(got.area for got in found) / sum(peak.area for peak in truth))
        assert all(got.area > 0 and "saturated" not in got.flags for got in found)
    assert plain > 400
    assert missed == 0
    assert len(extra) < 0.02 * plain
    assert np.percentile(np.abs(np.subtract(totals, 1)), 90) < 0.01


@pytest.mark.parametrize("top", [1000, 500])
def test_a_trace_that_is_all_peaks_is_refused(top):
    random, signal = np.random.default_rng(0), np.zeros(2_000_000)
    signal[1_000_000:-5000] = 1000 * np.sin(np.arange(995_000) / 9) ** 8
    with pytest.raises(InputError, match="more than 20,000 peaks"):
        detect_peaks(np.minimum(signal + random.normal(size=len(signal)), top), 100)
