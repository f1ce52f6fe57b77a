"""A detector that changes, a bottle that leaks and oil that changes, told apart on the simulator."""

import random
from dataclasses import replace
from datetime import timedelta
from functools import cache

import numpy as np
import pytest
from msgspec import structs

from dgamon.core import sensitivity
from dgamon.core.analysis import Analyzer
from dgamon.core.interventions import Certificate
from dgamon.core.messages.analysis import Analysis
from dgamon.core.method import Limits, Method, Recipe
from dgamon.simulators.chromatograph import COLUMN, STANDARD_PPM, Chromatograph
from dgamon.simulators.transformer import HEALTHY_PPM, Transformer
from tests.years import START, method_of, run_of

CLEAN = Chromatograph(ghosts=0, spikes=0)
ARC = {"H2": 4000, "CH4": 1500, "C2H4": 1500, "C2H6": 300, "C2H2": 1000}


def times(ppm, factor):
    return {gas: factor * value for gas, value in ppm.items()}


@cache
def first_state():
    return Analyzer(method_of(CLEAN)).state


class Story:
    """An instrument with a gain, which has measured healthy oil for a while."""

    def __init__(self, tanks=(1,), runs=4, **recipe):
        self.analyzer, self.day, self.gain = Analyzer(method_of(CLEAN, **recipe), first_state()), 0.0, 1.0
        for tank in tanks * runs:
            assert self.sample(tank=tank).result.quality == "good"

    def sample(self, ppm=HEALTHY_PPM, days=0.25, tank=1, kind="sample"):
        self.day += days
        run = run_of(CLEAN, times(ppm, self.gain), self.day, kind)
        outcome = self.analyzer.analyze(structs.replace(run, tank=tank))
        if outcome.result.quality == "good" and kind == "sample":
            assert outcome.result.ppm == pytest.approx(ppm, rel=0.2)
        return outcome

    def standard(self, strength=1.0, ppm=STANDARD_PPM):
        return self.sample(times(ppm, strength), 0.05, kind="standard").result.quality == "good"


def codes(outcome):
    return [reason.code for reason in outcome.result.reasons]


@pytest.mark.parametrize("gain", [0.3, 0.55, 0.8, 1.22, 1.45])
def test_a_step_in_the_gain_is_suspect_until_a_standard_run_settles_it(gain):
    story = Story()
    story.gain = gain
    first = story.sample()
    assert (codes(first), first.wants_standard.code) == ([Analysis.COMMON_STEP], Analysis.COMMON_STEP)
    assert first.result.ppm == pytest.approx(times(HEALTHY_PPM, gain), rel=0.06)  # never rescaled
    assert {story.sample(days=3).result.quality for _ in range(10)} == {"suspect"}
    assert story.standard()
    assert story.sample().result.ppm == pytest.approx(HEALTHY_PPM, rel=0.06)
    assert story.sample().result.quality == "good"


def test_degassing_is_suspect_until_a_standard_run_shows_the_instrument_sound():
    story, degassed = Story(), times(HEALTHY_PPM, 0.3)
    assert codes(story.sample(degassed)) == [Analysis.COMMON_STEP]
    assert story.standard()
    assert story.sample(degassed).result.quality == "good"


def test_gas_that_returns_after_degassing_is_no_doubt_but_a_step_still_is():
    story, tank = Story(), Transformer(degas_day=0)
    assert story.sample(tank.ppm(0)).wants_standard and story.standard()
    assert {story.sample(tank.ppm(day), days=1).result.quality for day in range(1, 30)} == {"good"}
    story.gain = 1.45
    assert codes(story.sample(tank.ppm(30))) == [Analysis.COMMON_STEP]
    assert story.standard()


def test_one_bad_injection_is_suspect_by_itself():
    story = Story()
    assert [story.sample(times(HEALTHY_PPM, x)).result.quality for x in (0.6, 1)] == ["suspect", "good"]


@pytest.mark.parametrize(
    "ppm",
    [
        HEALTHY_PPM | ARC,
        HEALTHY_PPM | ARC | {"CO": 900},
        times(HEALTHY_PPM, 1.45) | {"CO2": HEALTHY_PPM["CO2"]},
        HEALTHY_PPM | {"H2": 5},
    ],
)
def test_a_fault_or_one_escaping_gas_is_no_step(ppm):
    outcome = Story().sample(ppm)
    assert (outcome.result.quality, outcome.wants_standard) == ("good", None)


@pytest.mark.parametrize("gain", [0.6, 1.45])
def test_a_step_shows_under_an_arc(gain):
    story = Story()
    story.gain = gain
    assert codes(story.sample(HEALTHY_PPM | times(ARC, 0.3))) == [Analysis.COMMON_STEP]


def faulty_story(fault, severity):
    """The fault has grown for two weeks. Any standard run that was asked for has passed."""
    story, tank = Story(), Transformer(fault, onset_day=1, severity=severity)
    for _ in range(7):
        assert not story.sample(tank.ppm(story.day + 2), days=2).wants_standard or story.standard()
    return story, tank


@pytest.mark.parametrize(("fault", "severity", "gain"), [("T3", 2, 1.6), ("T1", 0.3, 0.8), ("T2", 1, 0.75)])
def test_a_jump_of_the_gain_shows_while_a_fault_raises_every_gas(fault, severity, gain):
    story, tank = faulty_story(fault, severity)
    story.gain = gain
    for _ in range(3):
        assert codes(story.sample(tank.ppm(story.day + 2), days=2)) == [Analysis.COMMON_STEP]
    assert story.standard()
    assert story.sample(tank.ppm(story.day + 2), days=2).result.quality == "good"


def test_a_rise_that_a_standard_run_has_shown_to_be_the_oils_may_go_on():
    story, qualities = Story(), []
    for day in range(2, 42, 2):
        outcome = story.sample(times(HEALTHY_PPM, 1 + 0.02 * day), days=2)
        qualities.append(outcome.result.quality)
        assert not outcome.wants_standard or story.standard()
    assert qualities.count("suspect") == 1


def test_a_flashover_that_raises_every_gas_stays_good_and_asks_for_a_standard_run():
    story, ppm = Story(), HEALTHY_PPM | ARC | {"CO": 900, "CO2": 3000}
    outcome = story.sample(ppm)
    assert (outcome.result.quality, outcome.wants_standard.code) == ("good", Analysis.ALL_ROSE)
    assert story.standard()
    assert not story.sample(ppm, days=1).wants_standard


def test_one_steady_gas_beside_a_fault_shows_a_leaking_bottle():
    story, _ = faulty_story("D2", 2)
    assert not story.standard(0.8)


def test_a_drift_that_the_samples_cannot_show_brings_the_next_standard_run_forward():
    story, two_gases = Story(runs=0), dict.fromkeys(HEALTHY_PPM, 0) | {"CO": 220, "CO2": 1900}
    story.day, story.gain = 20, 0.89
    assert story.standard()
    outcomes = []
    for _ in range(6):
        story.gain *= 0.977
        outcomes.append(story.sample(two_gases, days=4))
    assert [bool(each.wants_standard) for each in outcomes] == [False] * 3 + [True] * 3
    assert [codes(each) for each in outcomes] == [[]] * 5 + [[Analysis.DRIFTING]]


def test_a_fading_gain_cannot_hide_a_fault_that_grows_as_fast():
    story = Story()
    for day in range(2, 60, 2):
        story.gain = 1 - day / 100
        outcome = story.sample(times(HEALTHY_PPM, 1 / story.gain) | {"CO": 220, "CO2": 1900}, days=2)
    assert codes(outcome) == [Analysis.COMMON_STEP]


def test_a_gain_that_fades_to_a_third_is_followed_by_the_standards_asked_for():
    story, fault, good = Story(), Transformer("T3", onset_day=100), []
    for day in range(5, 365, 5):
        story.gain = 0.35 ** (day / 365)
        outcome = story.sample(fault.ppm(day), days=5)
        good.append(outcome.result.quality == "good")
        assert not outcome.wants_standard or story.standard()
    assert np.mean(good) > 0.95


def test_a_detector_that_has_nearly_died_is_not_calibrated_away():
    story = Story()
    story.gain = 0.15
    story.sample()
    assert not story.standard()
    assert story.analyzer.state.refused_standard.code is Analysis.INSENSITIVE


@pytest.mark.parametrize(("limits", "days"), [(Limits(), 92), (Limits(calibration_days=30), 30)])
def test_an_old_calibration_is_asked_for_in_time_and_then_suspect(limits, days):
    story, asked = Story(limits=limits, runs=0), []
    for day in range(1, days + 3):
        outcome = story.sample(days=1)
        asked += [day] * bool(outcome.wants_standard)
        assert codes(outcome) == [Analysis.CALIBRATION_OLD] * (day > days)
    assert (
        days / 3 < asked[0] < days / 2 and np.diff(asked).tolist()[:6] == [1, 1, 2, 4, 7, 7][: len(asked) - 1]
    )
    assert story.standard()
    assert story.sample().result.quality == "good"


@pytest.mark.parametrize("weekly", [0.82, 0.96, 0.99])
@pytest.mark.parametrize("gases", [list(STANDARD_PPM), ["H2"]], ids=["all", "H2"])
def test_a_leaking_bottle_does_not_ratchet_the_results(weekly, gases):
    story, weeks = Story(), round(0.07 / (1 - weekly)) + 1
    for step in range(1, 7):
        story.sample(days=7 * weeks)
        story.standard(
            ppm=STANDARD_PPM | {gas: STANDARD_PPM[gas] * weekly ** (step * weeks) for gas in gases}
        )
    last = story.sample()
    assert Analysis.STANDARD_REFUSED in codes(last)
    assert last.result.ppm == pytest.approx(HEALTHY_PPM, rel=0.15)


def test_a_leak_does_not_ratchet_where_no_sample_can_tell():
    story = Story(runs=0)
    assert [story.standard(0.92**n) for n in range(1, 6)] == [True, True, False, False, False]


def test_a_disputed_bottle_stays_so_through_degassing_until_someone_vouches_for_it():
    story, degassed = Story(), times(HEALTHY_PPM, 0.3)
    assert not story.standard(0.85)
    story.sample(degassed)
    assert not story.standard(0.85)
    story.analyzer.intervene([Certificate(times(STANDARD_PPM, 0.85))])
    assert story.standard(0.85)
    assert story.sample(degassed).result.quality == "good"


def test_degassing_that_happens_to_match_a_leak_does_not_clear_the_bottle():
    story = Story()
    assert not story.standard(0.5)
    story.sample()
    story.sample(times(HEALTHY_PPM, 0.5))
    assert not story.standard(0.5)
    assert story.standard()


def test_a_step_just_before_a_standard_run_is_believed_once_a_sample_shows_it():
    story = Story()
    story.gain = 0.55
    assert not story.standard()
    outcome = story.sample()
    assert Analysis.STANDARD_REFUSED in codes(outcome) and outcome.wants_standard
    assert story.standard()
    assert story.sample().result.quality == "good"


def test_tanks_share_the_instrument_and_keep_their_own_oil():
    story, other = Story(tanks=(1, 2)), times(HEALTHY_PPM, 3)
    assert story.sample(other, tank=3).result.quality == "good"
    assert story.sample(times(HEALTHY_PPM, 0.3), tank=2).result.quality == "suspect"  # degassed
    assert story.sample(tank=1).result.quality == "good"
    assert story.standard()
    story.gain = 0.55
    assert story.sample(tank=1).result.quality == "suspect"
    assert story.sample(tank=4).result.quality == "suspect"  # which has no past of its own
    assert story.standard()
    after = {1: HEALTHY_PPM, 2: times(HEALTHY_PPM, 0.3), 3: other, 4: HEALTHY_PPM}
    assert {story.sample(ppm, tank=tank).result.quality for tank, ppm in after.items()} == {"good"}


def test_one_detector_of_two_can_step():
    late = "C2H4", "C2H6", "CH4"

    def run(ppm, day, gain=1.0, kind="sample"):
        parts = {"A": {g: x * (g not in late) for g, x in ppm.items()}, "B": {g: gain * ppm[g] for g in late}}
        channels = [structs.replace(CLEAN.trace(part, day), name=name) for name, part in parts.items()]
        return structs.replace(run_of(CLEAN, {}, day, kind), channels=tuple(channels))

    peaks = method_of(CLEAN).recipe.peaks
    recipe = Recipe({gas: structs.replace(peak, channel="AB"[gas in late]) for gas, peak in peaks.items()})
    analyzer = Analyzer(Method(recipe, run(STANDARD_PPM, 0, kind="standard")))
    assert analyzer.analyze(run(HEALTHY_PPM, 1)).result.quality == "good"
    assert codes(analyzer.analyze(run(HEALTHY_PPM, 2, gain=1.45))) == [Analysis.COMMON_STEP]


def test_ten_years_of_a_drifting_gain_over_ageing_noisy_oil_refuse_no_standard():
    noise, known, last = random.Random(1), sensitivity.Sensitivity(), (START, 0.0)
    for day in range(1, 3650):
        gain, time = -0.1 * day / 365 + 0.05 * np.sin(day / 58), START + timedelta(days=day)
        levels = {g: gain + np.log(x) + noise.gauss(0, 0.02) for g, x in Transformer().ppm(day).items() if x}
        known = sensitivity.take_sample(
            known, sensitivity.SampleLevels(1, levels, {}, day % 30, time), [list(levels)], 1
        )
        assert not known.step
        if day % 30 == 0:
            changes = dict.fromkeys(COLUMN, gain - last[1])
            known, refusal = sensitivity.take_standard(known, changes, last[0], time, 0.25, 1)
            assert refusal is None
            last = time, gain
    assert len(known.standards) <= sensitivity.KEPT_STANDARDS


@pytest.mark.parametrize("shift", [1.0, 1.04])
@pytest.mark.parametrize("c2h2", [4e4, 1e6])
def test_a_clipped_gas_is_at_least_its_value_even_with_its_name_in_doubt(c2h2, shift):
    moved = COLUMN["C2H2"]._replace(centre_s=shift * COLUMN["C2H2"].centre_s)
    run = run_of(replace(CLEAN, column=COLUMN | {"C2H2": moved}), HEALTHY_PPM | {"C2H2": 2 * c2h2}, 2)
    result = Story().analyzer.analyze(run).result
    value = result.values["C2H2"]
    assert (result.quality, "saturated" in value.flags, value.uncertainty_ppm) == ("suspect", True, None)
    assert 3e4 < value.ppm <= 2 * c2h2
