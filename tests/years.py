"""Years of daily runs after one calibration, with known truth. Shared by a test and a benchmark."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np

from dgamon.core.analysis import Analyzer
from dgamon.core.method import Method, MethodPeak, Recipe
from dgamon.core.runs import Run
from dgamon.simulators.chromatograph import COLUMN, STANDARD_PPM, Chromatograph, Elution

START = datetime(2026, 1, 1, 8, tzinfo=UTC)


def column(**changes):
    merged = {**COLUMN, **changes}
    return dict(sorted(merged.items(), key=lambda item: item[1].centre_s))


INSTRUMENTS = {
    "ageing": {"drift": -0.17},
    "slowing": {"drift": 0.15, "step": 0.03, "ghosts": 3.0},
    "noisy, 2 Hz": {"rate_hz": 2.0, "noise": 8.0},
    "C2H2 on the C2H4 tail": {
        "drift": -0.12,
        "column": column(
            C2H2=Elution(283.0, 5.2, 0.8, 3800.0, 0.92), C2H6=Elution(335.0, 6.0, 0.6, 2000.0, 0.8)
        ),
    },
}


def truth(day, days):
    """Gases vanish for months, ethylene climbs, a trace of acetylene comes and goes, then an arc."""
    part = day / days
    ppm = {"H2": 20, "CO": 250, "CO2": 2000, "CH4": 12, "C2H4": 5, "C2H6": 8, "C2H2": 0}
    if 0.15 < part < 0.35:
        ppm["C2H6"] = 0
    if 0.25 < part < 0.45:
        ppm["H2"] = 0
    ppm["C2H4"] += 400 * np.clip((part - 0.4) / 0.2, 0, 1)
    if 0.65 < part < 0.72:
        ppm["C2H2"] = 0.7
    if part > 0.92:
        ppm |= {"H2": 900, "CH4": 250, "C2H4": 700, "C2H2": 600}
    return {gas: float(value) for gas, value in ppm.items()}


def run_of(chromatograph, ppm, day, kind="sample"):
    return Run((chromatograph.trace(ppm, day),), START + timedelta(days=day), kind)


def method_of(chromatograph, **recipe):
    peaks = {gas: MethodPeak(chromatograph.apex_s(gas, 0), STANDARD_PPM[gas]) for gas in chromatograph.column}
    return Method(Recipe(peaks, **recipe), run_of(chromatograph, STANDARD_PPM, 0, "standard"))


def play(instrument, seed, days, analyzer=Analyzer, on_wrong=None):
    """Counts of results, of wrong ones, and of acetylene that was false or missed."""
    chromatograph = Chromatograph(seed, **INSTRUMENTS[instrument])
    analyze, counts = analyzer(method_of(chromatograph)).analyze, Counter()
    for day in range(1, days + 1):
        true = truth(day, days)
        outcome = analyze(run_of(chromatograph, true, day))
        for gas, value in outcome.result.values.items():
            counts["results"] += 1
            allowed = max(0.1 * true[gas], value.limit_ppm or 0)
            wrong = value.ppm is None or abs(value.ppm - true[gas]) > allowed
            counts["wrong"] += wrong
            counts["unknown"] += value.ppm is None
            if gas == "C2H2":
                counts["false C2H2"] += bool(value.ppm) and not true[gas]
                missed = not value.ppm and bool(true[gas])
                counts["with C2H2"] += bool(true[gas])
                counts["missed C2H2"] += missed
                counts["missed first C2H2"] += missed and not truth(day - 1, days)[gas]
            if on_wrong and (wrong or bool(value.ppm) != bool(true[gas])):
                on_wrong(day, gas, true[gas], value, outcome, chromatograph)
    return counts
