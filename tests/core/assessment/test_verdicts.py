"""State, advice and the named fault, on made-up tanks whose truth is known."""

from datetime import timedelta

import pytest

from dgamon.core.alarms.limits import DEFAULT, Limit, TankLimits
from dgamon.core.assessment.verdict import ACTIONS
from dgamon.core.readings import Reading
from tests.core.alarms.tanks import HEALTHY, START, Played, adding, history, run, scaled

ARC = {"H2": 400, "CH4": 110, "C2H6": 12, "C2H4": 150, "C2H2": 184}


def said(verdict):
    return "; ".join(map(str, verdict.reasons))


def highest(done):
    return max((verdict.action for verdict in done.verdicts), key=ACTIONS.index)


def lab(day, **ppm):
    return Reading(START + timedelta(days=day), HEALTHY | ppm, lab=True)


def from_day(first_day, readings, **fields):
    return [r._replace(**fields) if r.time >= START + timedelta(days=first_day) else r for r in readings]


# The history; then the state, the action, the most pressing action ever, and words of the reasons.
STORIES = {
    "healthy": (history(120), "normal", "none", "none", "no gas"),
    "one reading of an arc": (history(60.1, adding(60, **ARC)), "caution", "sample", "sample", "one reading"),
    "a marginal reading": (history(60.1, adding(60, C2H2=3)), "unknown", "watch", "watch", "next reading"),
    "an arc": (history(61, adding(60, **ARC)), "alarm", "urgent", "urgent", "C2H2 rose from"),
    "an arc 20 days ago": (history(80, adding(60, **ARC)), "alarm", "plan", "urgent", "C2H2 rose from"),
    "an arc half a year ago": (history(240, adding(60, **ARC)), "alarm", "sample", "urgent", "C2H2"),
    "a runaway hot spot": (
        history(64, adding(60, per_day=True, C2H4=450)),
        "alarm",
        "urgent",
        "urgent",
        "C2H4",
    ),
    "a hot spot": (history(130, adding(60, per_day=True, CH4=1.5, C2H4=2)), "alarm", "plan", "plan", "C2H4"),
    "a trace of acetylene": (
        history(62, adding(60, C2H2=0.9)),
        "caution",
        "sample",
        "sample",
        "C2H2 has risen",
    ),
    "slow acetylene": (
        history(400, adding(60, per_day=True, C2H2=0.005)),
        "caution",
        "sample",
        "sample",
        "C2H2",
    ),
    "old ethane": (history(90, C2H6=900), "alarm", "watch", "sample", "not growing"),
    "old acetylene that wanders": (
        history(200, lambda day, ppm: scaled(ppm, 1 + 0.04 * (day // 9 % 2)), C2H2=20),
        *("alarm", "watch", "sample", "not growing"),
    ),
    "much gas on the first day": (history(1, **ARC), "alarm", "urgent", "urgent", "may be new"),
    "carbon oxides": (
        history(160, adding(60, per_day=True, CO=15)),
        "alarm",
        "sample",
        "sample",
        "CO has risen",
    ),
    "acetylene unknown": (
        history(100, lambda day, ppm: ppm | {"C2H2": None} if day > 60 else ppm),
        *("unknown", "sample", "sample", "no value for C2H2"),
    ),
    "acetylene never known": (
        history(9, lambda day, ppm: ppm | {"C2H2": None}),
        *("unknown", "sample", "sample", "no value for C2H2"),
    ),
    "suspect readings": (
        from_day(60, history(63), quality="suspect"),
        "unknown",
        "sample",
        "sample",
        "suspect",
    ),
    "over range": (
        from_day(60, history(60.1, adding(60, C2H2=4)), quality="suspect", flags={"C2H2": ("over_range",)}),
        *("caution", "sample", "sample", "C2H2"),
    ),
    "a laboratory finds an arc": (
        [*history(60), lab(60, C2H2=244)],
        "alarm",
        "urgent",
        "urgent",
        "laboratory",
    ),
    "a laboratory sees what the monitor cannot": (
        [*history(60, lambda day, ppm: {"H2": ppm["H2"]}), lab(60, C2H4=650)],
        *("alarm", "plan", "plan", "C2H4"),
    ),
    "a laboratory finds more": ([*history(60), lab(60, H2=90)], "unknown", "sample", "sample", "reading low"),
    "only a laboratory": ([lab(0), lab(365), lab(730)], "normal", "none", "none", "no gas"),
    "a laboratory after degassing": (
        [lab(0), lab(365, H2=2, CH4=1, CO=9)],
        "normal",
        "none",
        "none",
        "no gas",
    ),
    "a laboratory's rise, sampled again": (
        [lab(0), lab(365, C2H4=60), lab(370, C2H4=61)],
        *("caution", "sample", "sample", "C2H4 has risen"),
    ),
    "a laboratory without acetylene": (
        [lab(0, C2H2=None)],
        "unknown",
        "sample",
        "sample",
        "no value for C2H2",
    ),
}


@pytest.mark.parametrize("story", STORIES)
def test_the_verdict(story):
    readings, state, action, most, words = STORIES[story]
    verdict = (done := run(readings)).verdicts[-1]
    assert (verdict.state, verdict.action, highest(done)) == (state, action, most)
    assert words in said(verdict)


@pytest.mark.parametrize(
    "doubt", [{"quality": "suspect"}, {"quality": "invalid"}, {"ppm": HEALTHY | {"C2H4": None}}], ids=str
)
def test_doubt_clears_no_alarm_and_eases_no_advice(doubt):
    done = run(from_day(62, history(200, adding(60, 62, **ARC)), **doubt))
    assert {kind for _, (kind, _) in done.changes} <= {"raised", "escalated"}
    assert (done.verdicts[-1].state, done.verdicts[-1].action) == ("alarm", "urgent")


def test_a_sample_of_two_gases_does_not_hide_the_fault_that_the_monitor_names():
    done = run(history(62, adding(60, **ARC)))
    partial = Reading(START + timedelta(days=62), dict.fromkeys(HEALTHY) | {"H2": 14, "C2H2": 300}, lab=True)
    assert done.verdicts[-1].fault == "D2"
    assert done.take([partial]).verdicts[-1].fault == "D2"


def test_a_monitor_does_not_clear_what_a_laboratory_found_but_the_next_sample_does():
    readings = history(300)
    done = run([*readings[:240], lab(59.9, C2H2=244), *readings[240:]])
    assert done.verdicts[-1].state == "alarm"
    assert done.take([lab(300)]).verdicts[-1].state == "normal"


@pytest.mark.parametrize(
    "readings",
    [
        history(160, adding(60, per_day=True, CO=15, CH4=0.003), C2H6=120),
        history(9, C2H2=2.4, CH4=80),
        history(70, lambda day, ppm: scaled(ppm, 0.01) | {"C2H2": 3} if day > 60 else ppm),
    ],
    ids=["from noise", "from older gas beside a trace", "from air"],
)
def test_no_fault_is_named(readings):
    done = run(readings)
    assert done.changes and not any(verdict.fault for verdict in done.verdicts)
    assert all("no fault is named" in str(alarm.reason) for _, (_, alarm) in done.changes)


def test_a_doubt_travels_with_the_fault():
    done = run(from_day(60, history(61, adding(60, **ARC)), quality="suspect"))
    assert all(
        "discharge" in str(a.reason) and "but the reading is in doubt" in str(a.reason)
        for _, (_, a) in done.changes
    )


def test_typical_follows_the_tanks_own_limits():
    tight, wide = (TankLimits({"C2H4": Limit(None, ppm)}, DEFAULT.source) for ppm in (8, 500))
    assert run(history(3), tight).verdicts[-1].fault
    assert not run(history(3, C2H4=300), wide).assessor.memory.diagnosis.fault


def sisters(*histories):
    tanks = {name: Played(DEFAULT, ()) for name in "RYB"}
    for name, each in tanks.items():
        each.assessor.sisters = {other: tanks[other].assessor.memory for other in tanks if other != name}
    for readings in zip(*histories, strict=True):
        for each, reading in zip(tanks.values(), readings, strict=True):
            each.take([reading])
    return tanks["R"].verdicts[-1]


def test_tanks_that_fall_together_point_at_the_monitor_and_clear_nothing():
    low = [
        history(150, lambda day, ppm: scaled(ppm, 0.2 if day > 60 else 1), seed=n, C2H6=400) for n in range(3)
    ]
    together, alone = sisters(*low), sisters(low[0], history(150, seed=1), history(150, seed=2))
    assert together.state == "alarm" and "Y, B fell at the same time" in said(together)
    assert alone.state == "normal"


def test_growth_in_one_phase_is_set_beside_its_sisters():
    slow = history(360, adding(0, per_day=True, C2H2=0.002), hours=24, C2H2=0.4)
    verdict = sisters(slow, history(360, hours=24, seed=1), history(360, hours=24, seed=2))
    assert verdict.action == "watch" and "not in its sister tanks Y, B" in said(verdict)
