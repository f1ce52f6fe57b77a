"""Other fluids and equipment, water, air, paper and load, on made-up tanks."""

from datetime import timedelta

import numpy as np
import pytest

from dgamon.core.alarms.limits import PRESETS
from dgamon.core.assessment.assessor import Assessor
from dgamon.core.assessment.load import LoadLog
from dgamon.core.assessment.verdict import TankProfile
from dgamon.core.diagnosis.duval import LINES, TRIANGLE_2, TRIANGLES_3, inside
from dgamon.core.diagnosis.model import default_model
from dgamon.core.diagnosis.other_tanks import diagnose_by_rule
from dgamon.core.gases import KEY_GASES
from dgamon.core.kinds import TankKind
from dgamon.core.messages.alarms import Sensor
from dgamon.core.messages.tanks import Tanks
from dgamon.core.readings import Reading
from dgamon.core.runs import Health
from dgamon.core.water import saturation_ppm
from dgamon.drivers.duval_svg import TAP_CHANGER_ZONES, main_tank_zones
from tests.core.alarms.tanks import START, adding, history

SWITCHING = {"H2": 400, "CH4": 260, "C2H6": 40, "C2H4": 800, "C2H2": 3200}


def judged(readings, health=None, **kind):
    assessor = Assessor(TankProfile(kind=TankKind(**kind)), default_model())
    for reading in readings:
        day = (reading.time - START) / timedelta(days=1)
        assessor.assess(reading._replace(health=health(day)) if health else reading)
    return assessor.noted_verdict


def gist(verdict):
    return verdict.state, verdict.action, verdict.fault


def codes(messages):
    return [message.code for message in messages]


def samples(*each):
    return [Reading(START + timedelta(days=180 * i), ppm, lab=True) for i, ppm in enumerate(each)]


@pytest.mark.parametrize(("fluid", "ppm"), [("mineral", 55), ("natural-ester", 925), ("silicone", 192)])
def test_saturation_at_20_c(fluid, ppm):
    assert saturation_ppm(fluid, 20) == pytest.approx(ppm, rel=0.01)


@pytest.mark.parametrize(
    ("wet", "fluid", "expected"),
    [
        (Health(oil_c=30, water_ppm=50), "mineral", ("alarm", "sample", None)),
        (Health(oil_c=30, water_ppm=30), "mineral", ("caution", "watch", None)),
        (Health(oil_c=10, water_ppm=35), "mineral", ("alarm", "plan", None)),
        (Health(water_percent=60), "natural-ester", ("alarm", "sample", None)),
        (Health(water_ppm=100), "mineral", ("alarm", "sample", None)),
        (Health(oil_c=30, water_ppm=100), "natural-ester", ("normal", "none", None)),
        (Health(oil_c=70, water_ppm=30), "mineral", ("normal", "none", None)),
    ],
)
def test_water_is_judged_by_what_the_fluid_can_hold(wet, fluid, expected):
    dry = Health(oil_c=30, water_ppm=8)
    assert gist(judged(history(14), lambda day: wet if day > 10 else dry, fluid=fluid)) == expected


def test_a_water_alarm_clears_after_a_dry_week():
    def health(day):
        return Health(oil_c=30, water_ppm=60 if 3 < day < 6 else 8)

    assert codes(judged(history(9), health).reasons) == [Tanks.DRIER]
    assert judged(history(15), health).state == "normal"


@pytest.mark.parametrize(("breathing", "state"), [("sealed", "alarm"), ("free", "normal"), (None, "normal")])
def test_air_matters_only_in_a_sealed_tank(breathing, state):
    readings = history(50, lambda day, ppm: ppm | {"O2": 800 + 400 * max(0, day - 15)})
    verdict = judged(readings, breathing=breathing)
    assert (verdict.state, verdict.fault) == (state, None)


def test_a_monitor_that_draws_air_is_no_leak_in_the_tank():
    def air(day, ppm):
        return ppm | {"O2": 800} if day < 15 else {gas: x / 50 for gas, x in ppm.items()} | {"O2": 25_000}

    assert judged(history(25, air), breathing="sealed").state == "unknown"


def test_ethane_alone_is_no_fault_in_natural_ester_but_a_hot_spot_is():
    ethane = history(70, adding(10, per_day=True, C2H6=12))
    assert gist(judged(ethane, fluid="natural-ester")) == ("caution", "watch", "S")
    hot = judged(history(40, adding(10, per_day=True, CH4=3, C2H4=4)), fluid="natural-ester")
    assert (hot.action, hot.fault) == ("plan", "T2")  # T3 in mineral oil
    assert not hot.diagnosis.probabilities


def test_a_tap_changer_may_switch_but_not_coke():
    readings = history(40, adding(0, per_day=True, H2=3, CH4=2, C2H4=5, C2H2=20), **SWITCHING)
    assert gist(judged(readings, equipment="tap-changer")) == ("normal", "none", None)
    coking = history(40, adding(10, per_day=True, CH4=50, C2H6=20, C2H4=150), **SWITCHING)
    assert gist(judged(coking, equipment="tap-changer")) == ("alarm", "urgent", "T3")


def test_a_tap_changer_is_held_to_its_own_history():
    vacuum, arcing = dict.fromkeys(KEY_GASES, 2), {gas: ppm / 8 for gas, ppm in SWITCHING.items()}
    assert judged(samples(vacuum, vacuum, arcing), equipment="tap-changer").action == "sample"
    assert judged(samples(SWITCHING, arcing, SWITCHING), equipment="tap-changer").state == "normal"


@pytest.mark.parametrize(
    ("ppm", "fault"),
    [((2000, 90, 20, 1, 0), "PD"), ((300, 60, 10, 30, 50), "D"), ((50, 300, 60, 200, 0), "T")],
)
@pytest.mark.parametrize("equipment", ["bushing", "instrument-transformer"])
def test_bushings_and_instrument_transformers_go_by_ratios(equipment, ppm, fault):
    verdict = judged(samples(dict(zip(KEY_GASES, ppm, strict=True))), equipment=equipment)
    assert (verdict.state, verdict.fault) == ("alarm", fault)


@pytest.mark.parametrize("kind", [{"equipment": "other"}, {"fluid": "other"}])
def test_what_cannot_be_judged_is_never_normal(kind):
    for readings in history(5), history(9, adding(6, C2H2=300)), samples(SWITCHING):
        verdict = judged(readings, **kind)
        assert (verdict.state, codes(verdict.reasons)) == ("unknown", [Tanks.NOT_JUDGED])
    assert diagnose_by_rule(TankKind(**kind), SWITCHING, KEY_GASES).fault is None


def test_limits_that_people_set_outlast_a_change_of_kind_and_those_of_water_follow_it():
    own = TankProfile().with_limits(PRESETS["iec"]).own_limits
    limits = TankProfile(own, TankKind("natural-ester")).limits.gases
    assert (limits["C2H6"].alarm_ppm, limits["H2O"].alarm_ppm) == (90, 920)


def test_carbon_monoxide_means_paper_only_with_hydrocarbons():
    assert Tanks.OXIDATION in codes(judged(history(12, adding(9, CO=1200))).reasons)
    assert Tanks.PAPER_FAULT in codes(judged(history(12, adding(9, CO=1200, C2H4=60))).reasons)
    assert Tanks.NO_PAPER in codes(judged(history(12, adding(9, C2H4=60))).notes)


def test_a_hydrogen_sensor_says_what_it_cannot_see():
    verdict = judged(history(10, lambda _, ppm: {"H2": ppm["H2"]}))
    assert (verdict.state, codes(verdict.notes)) == ("normal", [Tanks.ONLY_HYDROGEN])


def test_a_hydrogen_sensor_is_frozen_only_if_its_water_is_too():
    steady = history(10, lambda *_: {"H2": 0.0})
    assert judged(steady, lambda day: Health(water_ppm=5 + day % 1)).state == "normal"
    assert judged(steady, lambda _: Health(water_ppm=5)).state == "unknown"


def test_a_steady_hydrogen_sensor_is_frozen_only_if_it_used_to_be_lively():
    coarse = history(90, lambda day, ppm: {"H2": round(ppm["H2"] / 4 + 0.5) if day < 20 else 6}, hours=3)
    for readings in coarse, history(90, lambda *_: {"H2": 0.0}):
        verdict = judged(readings)
        assert (verdict.state, codes(verdict.notes)) == ("normal", [Tanks.ONLY_HYDROGEN, Tanks.LONG_STEADY])
    lively = history(23, lambda day, ppm: {"H2": round(ppm["H2"], 1) if day < 20 else 20.1}, hours=3)
    assert codes(judged(lively).reasons) == [Sensor.FROZEN]


@pytest.mark.parametrize("lab", [False, True])
def test_a_value_over_the_range_is_never_given_as_exact_or_as_steady(lab):
    assessor = Assessor(TankProfile(), default_model())
    for reading in history(120, lambda day, ppm: ppm | {"H2": 3000} if day > 10 else ppm, hours=48):
        flags = {"H2": ("over_range",)} if reading.ppm["H2"] == 3000 else {}
        verdict = assessor.assess(reading._replace(flags=flags, lab=lab)).verdict
        words = [str(each) for each in (*verdict.reasons, *(alarm.reason for alarm in assessor.alarms))]
        assert all("at least 3000" in each or "3000 ppm or more" in each for each in words if flags)
    assert {alarm.rule for alarm in assessor.alarms} == {"level", "rise"}
    assert verdict.action in ("sample", "plan")


def load_findings(gassing, swing=0.25, wobble=0.0):
    """Of 40 tanks whose load drifts from day to day and falls at weekends."""
    found = []
    for seed in range(40):
        random, log, drift, ppm = np.random.default_rng(seed), LoadLog(), 0.0, 50.0
        for day in range(61):
            drift = 0.8 * drift + random.normal(0, 0.6)
            load = max(0.1, 0.8 + swing * (drift - (day % 7 > 4)))
            for quarter in range(4):
                ppm += gassing(load, day) / 4
                log.take(day + quarter / 4, load, {"C2H4": ppm + wobble * load + random.normal(0, 0.5)})
        found.append(log.finding(["C2H4"], 0).code)
    return found


def test_gassing_is_said_to_follow_load_only_if_it_does():
    follows = load_findings(lambda load, _: 3 * load**2)
    assert follows.count(Tanks.FOLLOWS_LOAD) >= 38
    assert load_findings(lambda *_: 2).count(Tanks.IGNORES_LOAD) >= 36
    by_chance = load_findings(lambda _, day: day / 15) + load_findings(lambda *_: 2, wobble=10)
    assert by_chance.count(Tanks.FOLLOWS_LOAD) <= 1
    assert set(load_findings(lambda *_: 2, swing=0.01)) == {Tanks.LOAD_UNCLEAR}


def test_the_drawn_zones_are_those_that_are_judged():
    drawn = [
        (TRIANGLE_2, TAP_CHANGER_ZONES),
        *((t, main_tank_zones(*LINES[f])) for f, t in TRIANGLES_3.items()),
    ]
    for ch4, c2h4, c2h2 in 100 * np.random.default_rng(0).dirichlet([1, 1, 1], 400):
        for triangle, zones in drawn:
            around = [zone for zone, corners in zones.items() if inside((c2h4, c2h2), corners)]
            assert around == [triangle.zone(ch4, c2h4, c2h2)]
