"""Is a result right, or does it say that it is not? Random simulated instruments and faults.

`make bench BENCH=measurement` takes the held-out seeds. To work on the analysis, use the others:

    python -m tests.benchmarks.measurement --tuning --runs 1300 --list
    python -m tests.benchmarks.measurement --tuning --seed 17 --list

A result is one sample run. It is off if one gas is further from the truth than 20 % and than its own
detection limit. A gas that reads 0 stands for anything up to that limit, so it is off above twice the limit.
C2H2 is plain when its peak, alone, would be 30 times the noise. Its zeros count in suspect results too.
"""

import argparse
import math
import sys
from collections import Counter, defaultdict
from dataclasses import replace

from dgamon.core.analysis import Analyzer, Outcome
from dgamon.core.method import Method
from dgamon.core.peaks import detect
from dgamon.core.results import Result, Value
from dgamon.simulators import draw
from dgamon.simulators.changes import Changes
from dgamon.simulators.chromatograph import STANDARD_PPM, Chromatograph
from dgamon.simulators.schedule import STANDARD_EVERY_DAYS, Site, Slot
from tests import years

TUNING_SEEDS, HELD_OUT_SEEDS = range(2_000_000), range(2_000_000, 2_100_000)
RUNS = 10_000
SITE_RUNS, INTERVAL_H = 80, 48  # 160 days, so that every fault has begun and slow ones have grown
STANDARD_DELAY_DAYS = 1 / 24
TOLERANCE, PLAIN_SNR = 0.2, 30
YEARS_DAYS, YEARS_SEEDS = 1095, 2  # seeds for each instrument
YEARS_GAIN = Changes(gain_drift=[(0, 0.7)])  # to about a third in three years


def is_off(value, true_ppm):
    if value.ppm is None:
        return False
    limit_ppm = value.limit_ppm or 0.0
    error_ppm = abs(value.ppm - true_ppm) if value.ppm else true_ppm - limit_ppm
    return error_ppm > max(TOLERANCE * true_ppm, limit_ppm)


def samples(site, counts):
    """Each sample's slot and result. The instrument keeps its schedule, and runs a standard when asked."""
    analyzer = Analyzer(Method(site.chromatograph.recipe()))
    for slot in site.slots():
        outcome = analyzer.analyze(site.run(slot))
        if slot.kind == "sample":
            yield slot, outcome.result
            if outcome.wants_standard:
                counts["asked"] += 1
                analyzer.analyze(site.run(Slot(slot.day + STANDARD_DELAY_DAYS, kind="standard")))


def play_site(seed, listing):
    fault, counts = draw.random_fault(seed), Counter()
    site = draw.random_site(seed, years.START, fault)
    site = replace(site, interval_h=INTERVAL_H, last_day=SITE_RUNS * INTERVAL_H / 24)
    for slot, result in samples(site, counts):
        true_ppm, good = site.truth(slot), result.quality == "good"
        off = [gas for gas, value in result.values.items() if good and is_off(value, true_ppm[gas])]
        plain = true_ppm["C2H2"] > 0 and site.true_peaks(slot)["C2H2"].snr >= PLAIN_SNR
        zero = plain and result.ppm["C2H2"] == 0
        counts.update(runs=1, good=int(good), off=int(bool(off)), plain=int(plain), zero=int(zero))
        where = f"seed {seed}, {fault}, day {slot.day:.0f}, {result.quality}:"
        if listing and (off or zero):
            gases = sorted({*off, *(["C2H2"] if zero else [])})
            print(where, "; ".join(f"{g} {result.ppm[g]:.4g} for {true_ppm[g]:.4g} ppm" for g in gases))
        elif listing and fault == "none" and not good:
            print(where, "; ".join(map(str, result.reasons)))
    return fault, counts


def print_sites(seeds, listing):
    by_fault = defaultdict(Counter)
    for seed in seeds:
        fault, counts = play_site(seed, listing)
        by_fault[fault] += counts
    total, healthy = sum(by_fault.values(), Counter()), by_fault.get("none", Counter())
    rows = {fault: by_fault[fault] for fault in draw.INSTRUMENT_FAULTS if fault in by_fault} | {"all": total}
    print("fault        runs  good %    off  per 1,000  plain C2H2  read 0  standards asked")
    for fault, c in rows.items():
        print(
            f"{fault:10} {c['runs']:6} {share(c['good'], c['runs'], 100):7.1f} {c['off']:6}"
            f" {share(c['off'], c['good'], 1000):10.1f} {c['plain']:11} {c['zero']:7} {c['asked']:16}"
        )
    print(f"off per 1,000 good results: {share(total['off'], total['good'], 1000):.2f} (target under 1)")
    print(f"plain C2H2 that read 0: {total['zero']} of {total['plain']} (target none)")
    print(f"good on healthy instruments: {share(healthy['good'], healthy['runs'], 100):.2f} % (target 99)")


def share(part, whole, scale):
    return scale * part / whole if whole else math.nan


class RecalibratedWindows:
    """The usual way: the largest peak within 5 % of where the last standard had it, by the same detector."""

    WINDOW, LIMIT_PPM = 0.05, 0.2

    def __init__(self, method):
        self.retention_s, self.areas = method.recipe.retention_s(""), {}

    def analyze(self, run):
        found, values = detect(run.channels[0]).clear_peaks, {}
        for gas, retention_s in self.retention_s.items():
            near = [peak for peak in found if abs(peak.apex_s / retention_s - 1) < self.WINDOW]
            peak = max(near, key=lambda peak: peak.area, default=None)
            if peak and run.kind == "standard":
                self.retention_s[gas], self.areas[gas] = peak.apex_s, peak.area
            ppm = STANDARD_PPM[gas] * peak.area / self.areas[gas] if peak else 0.0
            values[gas] = Value(ppm, self.LIMIT_PPM)
        return Outcome(Result("good", (), values))


def play_years(chromatograph, analyzer_of):
    """A daily sample and a monthly standard. Right is within 10 % or the detection limit, and not unknown."""
    analyzer, counts = analyzer_of(Method(chromatograph.recipe())), Counter()
    site = Site(years.START, chromatograph=chromatograph)
    for day in range(YEARS_DAYS):
        if day % STANDARD_EVERY_DAYS == 0:
            analyzer.analyze(site.run(Slot(day, kind="standard")))
        true_ppm = years.truth(day, YEARS_DAYS)
        result = analyzer.analyze(years.run_of(chromatograph, true_ppm, day + 0.5)).result
        for gas, value in result.values.items():
            allowed_ppm = max(0.1 * true_ppm[gas], value.limit_ppm or 0)
            counts["values"] += 1
            counts["right"] += value.ppm is not None and abs(value.ppm - true_ppm[gas]) <= allowed_ppm
        counts["false C2H2"] += bool(result.ppm["C2H2"]) and not true_ppm["C2H2"]
        counts["missed C2H2"] += bool(true_ppm["C2H2"]) and not result.ppm["C2H2"]
    return counts


def print_years(seeds):
    fading = [
        Chromatograph(seed, changes=YEARS_GAIN, **flaws)
        for flaws in years.INSTRUMENTS.values()
        for seed in seeds
    ]
    for name, analyzer_of in ("dgamon", Analyzer), ("fixed windows", RecalibratedWindows):
        total = sum((play_years(each, analyzer_of) for each in fading), Counter())
        print(
            f"three years with fading gain, {name}: {total['right'] / total['values']:.2%} right;",
            dict(total),
        )


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tuning", action="store_true", help="take the seeds that may be tuned on")
    parser.add_argument("--runs", type=int, help=f"so many samples, {SITE_RUNS} a site [default: {RUNS}]")
    parser.add_argument("--fault", choices=draw.INSTRUMENT_FAULTS, help="only sites with this fault")
    parser.add_argument("--seed", type=int, help="only this site")
    parser.add_argument("--years", action="store_true", help="only the three-year figure")
    parser.add_argument("--list", action="store_true", help="print each run that counts against a target")
    given = parser.parse_args(arguments)
    seeds = TUNING_SEEDS if given.tuning else HELD_OUT_SEEDS
    if given.seed is not None and given.seed not in seeds:
        parser.error(f"these seeds are {seeds[0]} to {seeds[-1]}; see --tuning")
    print("simulated, on", "tuning seeds" if given.tuning else "held-out seeds")
    if not given.years:
        chosen = [seed for seed in seeds if given.fault in (None, draw.random_fault(seed))]
        chosen = chosen[: math.ceil((given.runs or RUNS) / SITE_RUNS)]
        print_sites(chosen if given.seed is None else [given.seed], given.list)
    if given.years or (given.runs, given.fault, given.seed) == (None, None, None):
        print_years(seeds[:YEARS_SEEDS])


if __name__ == "__main__":
    main(sys.argv[1:])
