"""Matching peaks to tracks in elution order, with gaps for absent gases.

Between two runs, log retention moves by a part that all gases share, a part that grows along the
chromatogram, and a part of each gas's own. A beam search walks the tracks in order; a two-state
Kalman filter carries the shared parts, so each match sharpens the prediction for the next. Summing
over the surviving paths gives each name its probability.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from dgamon.core.naming.tracks import SETTLED, Track
from dgamon.core.peaks import Peak


class Regime(NamedTuple):
    """Standard deviations of the move in log retention, and how often a move of that size occurs."""

    shared: float
    tilt: float
    own: float
    prior: float
    prior_after_pause: float


REGIMES = (
    Regime(0.003, 0.002, 0.0015, 0.9, 0.3),  # run to run
    Regime(0.015, 0.008, 0.005, 0.09, 0.35),  # weather, flow
    Regime(0.05, 0.02, 0.012, 0.01, 0.35),  # a new bottle, a service visit, months of silence
)
GHOSTS_PER_LOG_TIME = 1.0  # peaks that look like a gas and are not one
STRAY_SIGMA, LOG_STRAY = 0.02, math.log(0.01)
GATE_SIGMAS = 4.0
BEAM_PATHS = 40
BEAM_SCORE = 22.0


class Match(NamedTuple):
    peak: int | None  # index into the candidates; None if the gas is absent
    probability: float


class _Path(NamedTuple):
    score: float
    chosen: tuple[int | None, ...]
    last: int
    drift: tuple[float, float, float, float, float]  # shared, tilt, and their covariance


def align(tracks: Sequence[Track], peaks: Sequence[Peak], *, after_pause: bool) -> list[Match]:
    """The likeliest peak for each track. Both are in order of time."""
    log_times = [math.log(track.retention_s) for track in tracks]
    middle, half_span = (log_times[0] + log_times[-1]) / 2, max(0.3, (log_times[-1] - log_times[0]) / 2)
    options = [_options(track, peaks) for track in tracks]
    paths: list[_Path] = []
    for regime in REGIMES:
        prior = regime.prior_after_pause if after_pause else regime.prior
        beam = [_Path(math.log(prior), (), -1, (0.0, 0.0, regime.shared**2, 0.0, regime.tilt**2))]
        for track, log_time, choices in zip(tracks, log_times, options, strict=True):
            beam = _extend(beam, track, (log_time - middle) / half_span, regime.own, choices)
        paths += beam
    top = max(path.score for path in paths)
    weights: dict[tuple[int | None, ...], float] = defaultdict(float)
    for path in paths:
        weights[path.chosen] += math.exp(path.score - top)
    best, total = max(weights, key=weights.__getitem__), sum(weights.values())
    return [
        Match(peak, sum(weight for chosen, weight in weights.items() if chosen[i] == peak) / total)
        for i, peak in enumerate(best)
    ]


def _density(value: float, sigma: float) -> float:
    return math.exp(-0.5 * (value / sigma) ** 2) / sigma


def _log_density(value: float, variance: float) -> float:
    return -0.5 * (value * value / variance + math.log(math.tau * variance))


def _chance_present(track: Track) -> float:
    if not track.is_named:
        return 0.9 if track.area else 0.05
    # Far above the true rate of first appearances: a missed one costs more than a doubtful one.
    return 0.99 if track.streak == SETTLED else 0.8 if track.area else 0.25


def _options(track: Track, peaks: Sequence[Peak]) -> list[tuple[int, float, float, float]]:
    """Each peak within reach: its index, its move, that move's variance, and its looks as log odds."""
    options = []
    for index, peak in enumerate(peaks):
        move = math.log(peak.apex_s / track.retention_s)
        if abs(move) > 0.3 or (track.width_s and peak.height * track.sign < 0):
            continue
        odds = _chance_present(track) / GHOSTS_PER_LOG_TIME * (min(peak.snr, 1e4) / 40) ** 0.5
        if track.width_s:
            widening = math.log(peak.width_s / track.width_s)
            sigma = 0.1 + 2 / peak.snr + 0.15 * bool(peak.flags)
            odds *= 0.1 + 0.9 * _density(widening, sigma) / _density(widening, 0.7)
        if track.width_s and not peak.flags:
            skew = math.log(peak.tailing / track.tailing)
            odds *= 0.3 + 0.7 * _density(skew, 0.07 + 4 / peak.snr) / _density(skew, 0.3 + 4 / peak.snr)
        if track.area:
            growth = math.log(abs(peak.area) / track.area)
            odds *= 0.3 + 0.7 * _density(growth, 0.25 + 3 / peak.snr) * 3
        # The top of a faint or overloaded peak wanders.
        jitter_s = peak.width_s * (0.03 + 1.5 / peak.snr) + 0.3 * max(0, peak.width_s - 1.3 * track.width_s)
        options.append((index, move, (jitter_s / peak.apex_s) ** 2 + track.doubt**2, math.log(odds)))
    return options


def _extend(
    beam: list[_Path], track: Track, x: float, own: float, options: list[tuple[int, float, float, float]]
) -> list[_Path]:
    absent = math.log(1 - _chance_present(track))
    longer = []
    for score, chosen, last, drift in beam:
        longer.append(_Path(score + absent, (*chosen, None), last, drift))
        shared, tilt, var_shared, covariance, var_tilt = drift
        pull_shared, pull_tilt = var_shared + x * covariance, covariance + x * var_tilt
        for index, move, jitter, looks in options:
            miss = move - shared - x * tilt
            if index <= last:
                continue
            variance = pull_shared + x * pull_tilt + own * own + jitter
            # Now and then one gas alone is out of step, if only because a ghost has bent its top.
            astray = variance + STRAY_SIGMA**2 + 3 * track.doubt**2
            if miss * miss > GATE_SIGMAS**2 * astray:
                continue
            fit, variance = max(
                (_log_density(miss, variance), variance), (_log_density(miss, astray) + LOG_STRAY, astray)
            )
            gain_shared, gain_tilt = pull_shared / variance, pull_tilt / variance
            updated = (
                shared + gain_shared * miss,
                tilt + gain_tilt * miss,
                var_shared - gain_shared * pull_shared,
                covariance - gain_shared * pull_tilt,
                var_tilt - gain_tilt * pull_tilt,
            )
            longer.append(_Path(score + looks + fit, (*chosen, index), index, updated))
    longer.sort(key=lambda path: -path.score)
    return [path for path in longer[:BEAM_PATHS] if path.score > longer[0].score - BEAM_SCORE]
