"""A metal-oxide sensor gives a share of its response late.

Its power law acts on the gas that is there, and the late share is only added. So a fit must know them apart.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dgamon.core.areas.fit import Fit, Model, solve
from dgamon.core.areas.window import window_of
from dgamon.core.instrument import Lag
from dgamon.core.naming.tracks import Track
from dgamon.core.peaks import Detection
from dgamon.core.runs import Floats

MAX_SHARE, SHARE_DOUBT = 0.6, 0.3
# Where to start looking for the main lag, and for a faster or slower one: recoveries, and a step of the share
STARTS = ((9.0, 18.0, 32.0, 52.0), 0.06), ((10.0, 90.0), 0.04)
STIFFER = 0.3  # times the ground's doubts; a loose one would pass for a slow memory
WORSE = 25.0  # in surprise; past the best share, the signal dips under the ground and all is worse


class _Guess(NamedTuple):
    surprise: float
    memory: tuple[Lag, ...]
    fit: Fit


def prompt_signal(detection: Detection, first: Track, memory: Sequence[Lag]) -> Floats:
    """Without the late shares of what came from the first gas on. The injection's hump may not be gas."""
    channel, signal = detection.channel, detection.cleaned
    start = max(0, int((first.retention_s - 2 * first.width_s - channel.start_s) * channel.rate_hz))
    for lag in memory if start < len(signal) else ():
        # The inverse of such a sensor is a lag too, a shorter one. It is summed by doubling.
        samples = (1 - lag.share) * lag.recovery_s * channel.rate_hz
        decay, reach = np.exp(-1 / samples), 1
        late = (1 - decay) * (signal[start:] - signal[start])
        while reach < min(len(late), 40 * samples):
            late[reach:] += decay**reach * late[:-reach]
            reach *= 2
        signal = np.concatenate([signal[:start], signal[start:] - lag.share * late])
    return signal


def learn_memory(model: Model, detection: Detection, tracks: Sequence[Track]) -> tuple[Lag, ...]:
    """From a standard. A column's tails grow with its peaks' widths, and a sensor's do not."""

    def guess(start: Model, memory: tuple[Lag, ...]) -> _Guess:
        window = window_of(detection, prompt_signal(detection, tracks[0], memory), tracks)
        fit = solve(start._replace(window=window or start.window))
        return _Guess(fit.surprise + sum((lag.share / SHARE_DOUBT) ** 2 for lag in memory), memory, fit)

    def climb(start: _Guess, others: tuple[Lag, ...], recovery_s: float, least: float, step: float) -> _Guess:
        best = last = guess(start.fit.model, (*others, Lag(round(least, 3), round(recovery_s, 1))))
        for share in np.arange(least + step, MAX_SHARE, step).tolist():
            last = guess(last.fit.model, (*others, Lag(round(share, 3), round(recovery_s, 1))))
            if last.surprise > best.surprise + WORSE:
                break
            best = _likeliest(best, last)
        return best

    def refined(start: _Guess) -> _Guess:
        """Its oldest lag, which then becomes the newest."""
        lag, others = start.memory[0], start.memory[1:]
        least = max(lag.share - 0.04, 0.01)
        return _likeliest(*(climb(start, others, x * lag.recovery_s, least, 0.02) for x in (0.8, 1, 1.22)))

    best = guess(model._replace(bend_doubts=STIFFER * model.bend_doubts), ())
    for recoveries_s, step in STARTS:
        more = _likeliest(*(climb(best, best.memory, each, step, step) for each in recoveries_s))
        for _ in more.memory:
            more = refined(more)
        best = _likeliest(best, more)
    return best.memory


def _likeliest(*guesses: _Guess) -> _Guess:
    return min(guesses, key=lambda guess: guess.surprise)
