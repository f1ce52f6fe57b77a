"""The detector beside the SciPy recipe of the shared check: accuracy, the kernel, and the command."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from dgamon.core.peaks import detect_peaks
from dgamon.drivers.files.traces import read_run
from dgamon.drivers.frames import encode_run
from dgamon.simulators.chromatograph import peak_shape
from tests.benchmarks.common import DATA, SHARED, Goal, shared_check
from tests.core.peaks.traces import random_trace
from tests.helpers import DGAMON

SCRIPT = f"""
import sys; sys.path.insert(0, "{SHARED / "checks"}")
from peaks import load, scipy_peaks
print([scipy_peaks(*load(path)) for path in sys.argv[1:]])
"""
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""


def fused_pairs(scipy_peaks):
    """Simulated pairs with known areas, from a shoulder to nearly apart."""
    random, times_s = np.random.default_rng(7), np.arange(0, 120, 0.02)
    errors = {"dgamon": [], "SciPy": []}
    for _ in range(300):
        sigma_s = random.uniform(0.3, 0.8)
        centres_s, areas = (60, 60 + sigma_s * random.uniform(3, 7)), 1e4 * 10 ** random.uniform(-0.5, 0.5, 2)
        shapes = [
            area * peak_shape(times_s, centre_s, sigma_s, 0.5)
            for centre_s, area in zip(centres_s, areas, strict=True)
        ]
        signal = sum(shapes) + random.normal(0, 3, len(times_s)) + random.normal(0, 2) * times_s
        ours = [(peak.apex_s, peak.area) for peak in detect_peaks(signal, 50)]
        for name, found in ("dgamon", ours), ("SciPy", scipy_peaks(signal, 50)):
            for shape, area in zip(shapes, areas, strict=True):
                near = [got for apex_s, got in found if abs(apex_s - times_s[shape.argmax()]) < sigma_s]
                errors[name].append(100 * abs(max(near) / area - 1) if near else np.nan)
    for name, values in errors.items():
        median, p95 = np.nanpercentile(values, [50, 95])
        recall = np.isfinite(values).mean()
        print(f"simulated fused pairs, {name}: recall {recall:.1%}, median {median:.1f} %, p95 {p95:.1f} %")


def random_instruments():
    """Simulated crowds with overload, drift and all kinds of noise, on seeds not used for tuning."""
    found, lone, crowded, extra = [], [], [], 0
    for seed in range(1000, 1400):
        signal, truth = random_trace(seed)
        peaks = detect_peaks(signal, 1)
        extra += sum(all(abs(got.apex_s - peak.apex) > peak.width for peak in truth) for got in peaks)
        for peak in (peak for peak in truth if peak.plain):
            got = min(peaks, key=lambda got: abs(got.apex_s - peak.apex))
            found.append(abs(got.apex_s - peak.apex) < 0.5 * peak.width)
            (lone if peak.lone else crowded).extend([100 * abs(got.area / peak.area - 1)] * int(found[-1]))
    print(f"simulated instruments: recall {np.mean(found):.2%} of {len(found)}, {extra} false peaks")
    for name, errors in ("lone", lone), ("crowded", crowded):
        print(f"  area error of {name} peaks, median and p95:", np.percentile(errors, [50, 95]).round(1))


def real_traces(name):
    return list(map(shared_check("peaks").load, sorted((DATA / "chromatograms" / name).glob("2*.csv"))))


def kernel_ratio(traces):
    """The SciPy recipe's CPU time over ours, the best of five each."""

    def cpu_s(detect):
        start = time.process_time()
        for trace in traces:
            detect(*trace)
        return time.process_time() - start

    peer, ours = np.min(
        [(cpu_s(shared_check("peaks").scipy_peaks), cpu_s(detect_peaks)) for _ in range(5)], 0
    )
    return peer / ours


def command_goal(scratch, count, target):
    traces = sorted((DATA / "chromatograms/micro_gc").glob("2*.csv"))
    files = [scratch / f"{count}-{n}.csv" for n in range(count)]
    for n, link in enumerate(files):
        link.symlink_to(traces[n % len(traces)])
    ours_s, peer_s = (
        usage(DGAMON, "peaks", "--json", *files)[0],
        usage(sys.executable, "-Bc", SCRIPT, *files)[0],
    )
    return Goal(
        f"`peaks` on {count:,} of the real traces (CPU)",
        f"{ours_s:.2f} s, {peer_s / ours_s:.1f} times",
        f"pandas and SciPy {peer_s:.2f} s",
        f"{target} times",
        peer_s >= target * ours_s,
    )


def memory_goal(scratch, measure, blocks, limit_mb, first_row="", cause=""):
    """Each block has 100,000 samples. A `cause` is the refusal that is expected."""
    signal = np.random.default_rng(0).normal(size=100_000) + 1e6 * peak_shape(np.arange(1e5), 5e4, 300, 0.5)
    decimals = 14 if blocks <= 40 else 0  # as many as the limit of a file's size allows
    block = "".join(
        f"@{n:05d},{abs(value) % 10 ** (1 + decimals):.{decimals}f}\n" for n, value in enumerate(signal)
    )
    with (path := scratch / "long.csv").open("w") as file:
        file.write(f"time_s,signal\n{first_row}")
        file.writelines(block.replace("@", str(n + 1)) for n in range(blocks))
    _, peak_mb, said = usage(DGAMON, "peaks", "--json", path)
    as_expected = cause in said if cause else not said
    return Goal(measure, f"{peak_mb:.0f} MB", "", f"{limit_mb} MB", as_expected and peak_mb <= limit_mb)


def usage(*arguments):
    """CPU seconds, peak MB and error text. A small parent starts it, since a child inherits the peak."""
    done = subprocess.run(
        [sys.executable, "-Sc", MEASURE, *arguments], capture_output=True, text=True, check=True
    )
    return *map(float, done.stdout.split()), done.stderr


def goals():
    short = real_traces("micro_gc")
    ratios = {"8,000": kernel_ratio(short), "80,000": kernel_ratio([(np.tile(x, 10), hz) for x, hz in short])}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        return [
            *(
                Goal(
                    f"peak kernel on {size} samples (CPU)",
                    f"{ratio:.1f} times",
                    "the SciPy recipe",
                    "15 times",
                    ratio >= 15,
                )
                for size, ratio in ratios.items()
            ),
            command_goal(scratch, 1, 1),
            command_goal(scratch, 3200, 2),
            memory_goal(
                scratch,
                "refusing a trace of 11 million samples",
                110,
                150,
                cause="over the limit of 4,000,000",
            ),
            memory_goal(
                scratch, "refusing a 100 MB trace with a repeated time", 39, 400, "100001,7\n", "two samples"
            ),
            memory_goal(scratch, "`peaks` on 4 million samples", 40, 400),
        ]


def main():
    check, folder = shared_check("peaks"), DATA / "chromatograms/micro_gc"
    for real in folder, folder.with_name("overloaded"):
        for name, figures in zip(("dgamon", "SciPy"), check.compare(real), strict=False):
            print(f"{real.name}, {name}:", ", ".join(f"{key} {value:.2f}" for key, value in figures.items()))
    random_instruments()
    fused_pairs(check.scipy_peaks)
    for name in "micro_gc", "overloaded", "packed_c2", "negative_h2":
        print(f"kernel on {name}: {kernel_ratio(real_traces(name)):.1f} times SciPy's speed")
    crowds = [(random_trace(seed).signal, 20) for seed in range(1000, 1040)]
    print(f"kernel on simulated crowds: {kernel_ratio(crowds):.1f} times SciPy's speed")
    for name in "micro_gc", "packed_c2":
        runs = [read_run([path]) for path in (DATA / "chromatograms" / name).glob("2*.csv")]
        sizes = [len(encode_run(run)) / len(run.channels[0].signal) for run in runs]
        print(f"stored bytes per sample, {name}: mean {np.mean(sizes):.2f}, worst {max(sizes):.2f}")
