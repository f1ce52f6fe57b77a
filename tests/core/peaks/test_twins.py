"""Each compiled kernel against its plain twin, on seeded random input."""

import ast
from dataclasses import astuple
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dgamon.core import peaks
from dgamon.core.areas import shapes
from dgamon.core.peaks import (
    dips,
    glitches,
    groups,
    integrate,
    model,
    noise,
    pyramid,
    saturation,
    search,
    steps,
)
from dgamon.core.peaks.sweep import sweep_trace
from tests.core.peaks.traces import lagged, overloaded
from tests.core.peaks.twins import areas, baselines, signals
from tests.core.peaks.twins import search as plain_search
from tests.core.peaks.twins import steps as plain_steps

DECORATORS = {"kernel", "leaf", "pasted", "inline"}
SEEDS = pytest.mark.parametrize("seed", range(24))


@cache
def unclipped(seed):
    """A short crowd with riders, shoulders, dips, notches and spikes."""
    random, samples = np.random.default_rng(seed), np.arange(1500 + seed)
    signal = lagged(random.normal(size=len(samples)), random.uniform(0.2, 2))
    signal += random.normal(0, 20) * np.sin(samples / random.uniform(200, 900))
    for centre in random.uniform(300, 1400, 12):
        z = (samples - centre) / random.uniform(2, 12)
        shape = lagged(overloaded(z, random.choice([0.01, 0.01, 8])), random.uniform(1, 8))
        shape *= 1 - random.choice([0, 0, 0, 0.3]) * np.exp(-0.5 * ((samples - shape.argmax()) / 1.5) ** 2)
        signal += random.choice([1, 1, 1, 1, -0.3]) * 10 ** random.uniform(1, 3.7) * shape
    for start in [*random.integers(20, 1450, 3), *[2] * (seed % 2)]:
        glitch = random.choice(
            np.array([[-1, 0, 0, 0], [1, 1, 0, 0], [0.4, 1, -0.9, -0.5], [0.5, 1, 0.6, 0.2]])
        )
        signal[start : start + 4] += 200 * glitch
    return signal


def signal_of(seed):
    signal, share = unclipped(seed), [1, 0.6, 0.2][seed % 3]
    return np.clip(signal, min(-50, share * signal.min()), share * signal.max())


def searched(seed):
    """The kernels' pyramid, noises and seeds, and the same trace for the twins."""
    sweep = sweep_trace(signal_of(seed))
    seeds, noises = search.find_seeds(sweep, 0.01)
    marked = saturation.mark_clipped(sweep, noises[0], seeds)
    return sweep.pyramid, noises, marked, signals.Trace(split(sweep.pyramid), noises)


def split(levels):
    length = len(levels) // 2
    return [levels[pyramid.part.py_func(levels, level)] for level in range(length.bit_length())]


def records(seeds):
    return [signals.Seed(*row) for row in seeds.tolist()]


def table(seeds):
    return np.array([astuple(seed) for seed in seeds]).reshape(-1, 8)


def lines(plain_groups):
    return np.array(
        [[g.line.feet[-1], g.line.feet[1], g.line.levels[-1], g.line.levels[1]] for g in plain_groups]
    )


@SEEDS
def test_sweep_trace(seed):
    signal = signal_of(seed)[: 24 + seed**3]
    sweep, (levels, low, high, curve, outline) = sweep_trace(signal), plain_search.sweep_trace(signal)
    assert_allclose(np.concatenate(split(sweep.pyramid)), np.concatenate(levels), atol=2e-3)
    assert_allclose((sweep.low, sweep.high), (low, high), rtol=1e-6)
    assert_allclose(sweep.curve, curve, atol=2e-3)
    assert_allclose(sweep.outline[:-2], outline[:-2], atol=5e-3)
    # At the end of the trace it only has to be wide enough.
    assert ((sweep.outline - outline) * [-1, 1, 1] > -5e-3).all()


@pytest.mark.parametrize("lost", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("length", [24, 31, 127, 515, 640])
def test_the_sweep_meets_a_lost_sample_anywhere(length, lost):
    for place in range(length):
        assert np.isnan(sweep_trace(np.where(np.arange(length) == place, lost, 1.0)).high)


@SEEDS
def test_bridge_lost(seed):
    signal = signal_of(seed)[:seed].copy()
    signal[np.random.default_rng(seed).random(seed) < 0.6] = [np.nan, 9.9e37, -np.inf][seed % 3]
    assert_allclose(glitches.bridge_lost(signal), signals.bridge_lost(signal))


@SEEDS
def test_without_holds(seed):
    signal = np.repeat(signal_of(seed)[:30], np.random.default_rng(seed).integers(3, 9, 30))
    assert_allclose(glitches.without_holds(signal, 3), signals.without_holds(signal, 3))


@SEEDS
def test_rounding_noise(seed):
    quantum = 2.0 ** (seed - 8)
    signal = quantum * np.rint(signal_of(seed) / max(quantum, 0.5))
    assert noise.rounding_noise(signal) == pytest.approx(signals.rounding_noise(signal))


@SEEDS
def test_hold_length(seed):
    random = np.random.default_rng(seed)
    signal = np.repeat(signal_of(seed)[: 10 + seed], random.integers(1 + seed % 4, 7, 10 + seed))
    assert glitches.hold_length(signal) == signals.hold_length(signal)


@SEEDS
def test_find_seeds(seed):
    # On an exactly flat top, rounding alone decides which way the trace bends.
    sweep = sweep_trace(unclipped(seed))
    seeds, noises = search.find_seeds(sweep, 0.01)
    plain, plain_noises = plain_search.find_seeds(signals.Trace(split(sweep.pyramid)), 0.01)
    assert noise.finest_noise(sweep.curve, 0.01) == noises[0]
    assert_allclose(noises, plain_noises, rtol=1e-3)
    assert_allclose(seeds, table(plain), rtol=2e-3)


@SEEDS
def test_mark_clipped(seed):
    _, noises, marked, trace = searched(seed)
    plain = signals.mark_clipped(
        trace, noises[0], records(search.find_seeds(sweep_trace(signal_of(seed)), 0.01)[0])
    )
    assert_allclose(marked, table(plain), rtol=1e-6)


@SEEDS
def test_remove_spikes(seed):
    signal, (_, noises, _, _) = signal_of(seed), searched(seed)
    cleaned, changed = glitches.remove_spikes(signal, sweep_trace(signal), noises[0])
    assert_allclose(cleaned, signals.remove_spikes(signal, noises[0]), atol=1e-6)
    assert changed == (cleaned != signal).any()


@SEEDS
def test_remove_glitches(seed):
    signal, (_, noises, seeds, _) = signal_of(seed), searched(seed)
    cleaned, changed = glitches.remove_glitches(signal, seeds, noises[0])
    assert_allclose(cleaned, signals.remove_glitches(signal, records(seeds), noises[0]), atol=1e-6)
    assert changed == (cleaned != signal).any()


@SEEDS
def test_find_groups(seed):
    levels, noises, candidates, trace = searched(seed)
    wanted = np.random.default_rng(seed).random(len(candidates)) < 0.9
    seeds, lone, found = groups.find_groups(levels, noises, candidates, wanted)
    plain_lone, plain = baselines.find_groups(trace, records(candidates[wanted]))
    assert_allclose(seeds, table(group.largest for group in plain_lone))
    assert_allclose(lone[:, :4], lines(plain_lone), atol=1e-2)
    assert_allclose(lone[:, groups.SIZE :], [(group.size, group.breadth) for group in plain_lone], rtol=1e-3)
    assert_allclose(found[:, :4], lines(plain), atol=1e-2)
    assert_allclose(found[:, groups.LAST] - found[:, groups.FIRST] + 1, [len(group.seeds) for group in plain])


@SEEDS
def test_add_negative_peaks(seed):
    levels, noises, candidates, trace = searched(seed)
    wanted, seeds = candidates[:, 4] > 0, records(candidates)
    found = groups.find_groups(levels, noises, candidates, wanted)[2]
    _, plain = baselines.find_groups(trace, records(candidates[wanted]))
    negative = baselines.add_negative_peaks(trace, seeds, plain)
    assert dips.add_negative_peaks(levels, candidates, found, wanted) == bool(negative)
    assert wanted.tolist() == [seed.sign > 0 or seed in negative for seed in seeds]


@SEEDS
def test_integrate(seed):
    levels, noises, candidates, trace = searched(seed)
    rows = integrate.integrate(
        levels, noises, *groups.find_groups(levels, noises, candidates, candidates[:, 4] != 0)
    )
    assert_allclose(
        rows, areas.integrate(trace, *baselines.find_groups(trace, records(candidates))), rtol=1e-3, atol=1e-2
    )


@pytest.mark.parametrize("seed", range(8))
def test_clean_and_search(seed):
    signal = unclipped(seed).copy()
    signal[200 : 200 + seed % 3] = np.nan
    cleaned, has_lost, _, noises, seeds = steps.clean_and_search(signal)
    plain_cleaned, plain_noises, plain_seeds = plain_steps.clean_and_search(signal)
    assert has_lost == np.isnan(signal).any()
    assert_allclose(cleaned, plain_cleaned, atol=1e-6)
    assert_allclose(noises, plain_noises, rtol=1e-3)
    assert_allclose(seeds, table(plain_seeds), rtol=2e-3)


@pytest.mark.parametrize("seed", range(12))
def test_measure_seeds(seed):
    levels, noises, candidates, trace = searched(seed)
    _, rows, has_clipped = steps.measure_seeds(levels, noises, candidates)
    assert_allclose(rows, plain_steps.measure_seeds(trace, records(candidates)), rtol=1e-3, atol=1e-2)
    assert has_clipped == candidates[:, 7].any()


@SEEDS
def test_in_seconds(seed):
    random = np.random.default_rng(seed)
    arguments = random.integers(-2, 9, (seed, 11)).astype(float), *random.uniform(0.1, 4, 4)
    assert_allclose(integrate.in_seconds(*arguments), areas.in_seconds(*arguments))


def random_peaks(seed):
    """The arguments of `linearise`."""
    random, count = np.random.default_rng(seed), 1 + seed % 4
    peaks = np.column_stack(
        [
            random.uniform([0, 10, 0.5], [5, 30, 2], (count, 3)),
            shapes.plain_shape(1.3) + random.normal(0, 0.3, (count, len(shapes.KNOTS))),
        ]
    )
    signs = random.choice([1.0, 1.0, -1.0], count)
    return np.sort(random.uniform(0, 60, 80)), peaks, signs, shapes.FALLS, random.choice([0.6, 1]), 1e-9


@SEEDS
def test_linearise(seed):
    for ours, plain in zip(
        model.linearise(*random_peaks(seed)), areas.linearise(*random_peaks(seed)), strict=True
    ):
        assert_allclose(ours, plain, rtol=1e-4, atol=1e-4)


@SEEDS
def test_shown_slopes(seed):
    random, slopes = np.random.default_rng(seed), model.linearise(*random_peaks(seed))[1]
    count, size, points = slopes.shape
    modes = np.tril(random.normal(size=(count, size, size)))
    arguments = slopes, modes, random.uniform(1, 9, points), 0.3
    for ours, plain in zip(model.shown_slopes(*arguments), areas.shown_slopes(*arguments), strict=True):
        assert_allclose(ours, plain, atol=1e-9)


def test_the_random_traces_hold_what_the_kernels_look_for():
    found = [peak for seed in range(24) for peak in peaks.detect_peaks(signal_of(seed), 1)]
    assert {flag for peak in found for flag in peak.flags} >= {"fused", "rider", "saturated"}
    assert any(peak.area < 0 and "saturated" in peak.flags for peak in found)


def calls_in(node):
    return {ast.unparse(call.func).split(".")[-1] for call in ast.walk(node) if isinstance(call, ast.Call)}


def test_every_kernel_has_a_twin():
    """Whatever plain Python calls needs a twin and a test here. The rest is checked through its callers."""
    compiled, used_by_python, callable_by_python, folder = {}, set(), set(), Path(peaks.__file__).parent
    for path in folder.parent.rglob("*.py"):
        source = path.read_text()
        assert "import numba" not in source or path == folder / "jit.py", (
            "compile with kernel, leaf or inline"
        )
        for node in ast.parse(source).body:
            if DECORATORS & (ways := set(map(ast.unparse, getattr(node, "decorator_list", [])))):
                callable_by_python |= {node.name} if "kernel" in ways else set()
                compiled[node.name] = calls_in(node)
            elif path.parent == folder:
                used_by_python |= calls_in(node)
            elif isinstance(node, ast.ImportFrom) and node.module.startswith(peaks.__name__):
                used_by_python |= {alias.name for alias in node.names}
    entries = used_by_python & set(compiled)
    assert {"clean_and_search", "measure_seeds", "linearise"} < entries <= callable_by_python
    for name in entries:
        assert any(
            hasattr(twins, name) for twins in (signals, plain_search, baselines, areas, plain_steps)
        ), name
        assert f"test_{name.lstrip('_')}" in globals(), name
    reached = set()
    while entries - reached:
        reached |= entries
        entries = {callee for name in entries for callee in compiled[name] if callee in compiled}
    assert reached == set(compiled)
