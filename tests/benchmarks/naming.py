"""What the tree and its retraining add on random simulated sites, and naming on five real years of tables.

`python -m tests.benchmarks.naming --tuning` takes the seeds that may be tuned on.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace
from unittest.mock import patch

import pandas as pd
from msgspec import structs

from dgamon.core.analysis import Analyzer
from dgamon.core.method import Method
from dgamon.core.naming import classifier
from dgamon.core.naming.namer import name_peaks, start_tracks
from dgamon.core.naming.tree import Node
from dgamon.core.peaks import Peak
from dgamon.simulators import draw
from tests import years
from tests.benchmarks.common import DATA
from tests.benchmarks.measurement import (
    HELD_OUT_SEEDS,
    INTERVAL_H,
    PLAIN_SNR,
    SITE_RUNS,
    TUNING_SEEDS,
    is_off,
)

SITES = 48  # of each group; 16 seeds in a row cover every fault
WINDOW = 0.05
NO_TREE = Node((0, 3))  # the same odds for every peak; of 1, 3 and 10, these erred least in tuning
NAMING_DOUBTS = {"uncertain", "stray", "unmatched", "misshapen", "hidden", "second_look"}
VARIANTS = {
    "dgamon": (None, classifier.MIN_RUNS),
    "first tree, no retraining": (None, 10**9),
    "no tree": (NO_TREE, 10**9),
}


def count_errors(outcome, true_ppm, true_peaks):
    """A naming error is one that the gas's own flags do not admit: a false name, or a plain gas read as 0."""
    counts, named = Counter(runs=1), {each.name: each.peak for each in outcome.peaks}
    for gas, value in outcome.result.values.items():
        peak, true = named.get(gas), true_peaks[gas]
        if value.ppm is None or NAMING_DOUBTS & set(value.flags):
            counts["in doubt"] += 1
        elif value.ppm and peak and (not true_ppm[gas] or abs(peak.apex_s - true.apex_s) > peak.width_s):
            counts["false name"] += 1
        elif not value.ppm and true.snr >= PLAIN_SNR:
            counts["read as 0"] += 1
        elif outcome.result.quality == "good":
            counts["named rightly but off"] += is_off(value, true_ppm[gas])
    return counts


def ablate(title, faults):
    totals = defaultdict(Counter)
    for seed, fault in faults.items():
        site = draw.random_site(seed, years.START, fault)
        site = replace(site, interval_h=INTERVAL_H, last_day=SITE_RUNS * INTERVAL_H / 24)
        runs = [(site.run(slot), site.truth(slot), site.true_peaks(slot)) for slot in site.slots()]
        for variant, (tree, min_runs) in VARIANTS.items():
            analyzer, counts = Analyzer(Method(site.chromatograph.recipe())), Counter()
            with patch.object(classifier, "MIN_RUNS", min_runs):
                for run, true_ppm, true_peaks in runs:
                    outcome = analyzer.analyze(run)
                    if tree and analyzer.state:
                        analyzer.state = structs.replace(analyzer.state, tree=tree)
                    if run.kind == "sample":
                        counts += count_errors(outcome, true_ppm, true_peaks)
            totals[variant] += counts + Counter(
                sites_with_errors=bool(counts["false name"] + counts["read as 0"])
            )
    for variant, counts in totals.items():
        print(f"{title}, {variant}:", dict(sorted(counts.items())), flush=True)


def real_tables():
    """The tables have no traces, so every peak gets one width and is taken as clear."""
    table = pd.read_csv(DATA / "chromatograms/retention_five_years.csv.gz").query(
        "area > 0 and retention_s > 0"
    )
    counts = Counter()
    for _, rows in table.groupby("channel"):
        runs = {}
        for row in rows.sort_values(["date", "run", "retention_s"]).itertuples():
            width_s = 0.02 * row.retention_s
            peak = Peak(row.retention_s, 0, 0, row.area / width_s, row.area, width_s, 1.1, 0, 0, 1000, ())
            runs.setdefault((row.date, row.run), {})[row.name] = peak
        first = next(run for run in runs.values() if len(run) == max(map(len, runs.values())))
        expected_s = {name: peak.apex_s for name, peak in first.items()}
        start = start_tracks(expected_s, list(first.values()))
        tracks, tree, last = start.tracks, classifier.first_tree(start.cases), None
        for (date, _), run in runs.items():
            paused = last is None or (pd.Timestamp(date) - pd.Timestamp(last)).days > 7
            naming = name_peaks(tracks, tree, list(run.values()), after_pause=paused)
            tracks, last = naming.tracks, date
            for name, seconds in expected_s.items():
                near = [peak for peak in run.values() if abs(peak.apex_s / seconds - 1) < WINDOW]
                counts["names"] += 1
                counts["dgamon"] += naming.peaks.get(name) == run.get(name)
                counts["wrong, and not in doubt"] += (
                    naming.peaks.get(name) != run.get(name) and name not in naming.doubts
                )
                counts["fixed windows"] += max(near, key=lambda peak: peak.area, default=None) == run.get(
                    name
                )
    print("five real years, names right:", dict(counts))


def main(arguments=()):
    seeds = (TUNING_SEEDS if "--tuning" in arguments else HELD_OUT_SEEDS)[: 2 * SITES]
    ablate("lasting ghosts", dict.fromkeys(seeds[SITES:], "ghosts"))
    ablate("every fault in turn", {seed: draw.random_fault(seed) for seed in seeds[:SITES]})
    real_tables()


if __name__ == "__main__":
    main(sys.argv[1:])
