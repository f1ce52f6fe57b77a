"""A metal-oxide sensor gives a share of its response late.

Its power law acts on the gas that is there, and the late share is only added. So a fit must know them apart.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dgamon.core.areas.fit import Fit, Model, solve
from dgamon.core.areas.window import window_of
from dgamon.core.instrument import Background
from dgamon.core.naming.tracks import Track
from dgamon.core.peaks import Detection
from dgamon.core.runs import Floats

MAX_SHARE, SHARE_DOUBT = 0.6, 0.3
RECOVERIES_S = 9.0, 18.0, 32.0, 52.0
STIFFER = 0.3  # times the ground's doubts; a loose one would pass for a slow memory
WORSE = 25.0  # in surprise; past the best share, the signal dips under the ground and all is worse


class _Guess(NamedTuple):
    surprise: float
    background: Background
    fit: Fit


def prompt_signal(detection: Detection, first: Track, background: Background) -> Floats:
    """Without the late share of what came from the first gas on. The injection's hump may not be gas."""
    channel, signal = detection.channel, detection.cleaned
    start = max(0, int((first.retention_s - 2 * first.width_s - channel.start_s) * channel.rate_hz))
    if not background.memory or start >= len(signal):
        return signal
    # The inverse of such a sensor is a lag too, a shorter one. It is summed by doubling.
    samples = (1 - background.memory) * background.recovery_s * channel.rate_hz
    decay, reach = np.exp(-1 / samples), 1
    late = (1 - decay) * (signal[start:] - signal[start])
    while reach < min(len(late), 40 * samples):
        late[reach:] += decay**reach * late[:-reach]
        reach *= 2
    return np.concatenate([signal[:start], signal[start:] - background.memory * late])


def learn_memory(model: Model, detection: Detection, tracks: Sequence[Track]) -> Background:
    """From a standard. A column's tails grow with its peaks' widths, and a sensor's do not."""

    def guess(start: Model, share: float, recovery_s: float) -> _Guess:
        background = Background(round(share, 3), round(recovery_s, 1))
        window = window_of(detection, prompt_signal(detection, tracks[0], background), tracks)
        fit = solve(start._replace(window=window or start.window))
        return _Guess(fit.surprise + (share / SHARE_DOUBT) ** 2, background, fit)

    def climb(start: _Guess, recovery_s: float, least: float, step: float) -> _Guess:
        best = last = guess(start.fit.model, least, recovery_s)
        for share in np.arange(least + step, MAX_SHARE, step).tolist():
            last = guess(last.fit.model, share, recovery_s)
            if last.surprise > best.surprise + WORSE:
                break
            best = _likeliest(best, last)
        return best

    none = guess(model._replace(bend_doubts=STIFFER * model.bend_doubts), 0.0, 0.0)
    best = _likeliest(none, *(climb(none, recovery_s, 0.05, 0.06) for recovery_s in RECOVERIES_S))
    if share := best.background.memory:
        around_s = [times * best.background.recovery_s for times in (0.8, 1, 1.22)]
        best = _likeliest(best, *(climb(best, recovery_s, share - 0.04, 0.02) for recovery_s in around_s))
    return best.background


def _likeliest(*guesses: _Guess) -> _Guess:
    return min(guesses, key=lambda guess: guess.surprise)
