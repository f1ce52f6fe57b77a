"""How a detector answers to the gas that reaches it."""

import math
from dataclasses import dataclass

import numpy as np

from dgamon.core.runs import Floats

FULL_SCALE = 2**23 - 1
PIVOT = 5000.0  # the signal that a power law leaves as it is


@dataclass(frozen=True)
class Detector:
    """Linear and instant by default. A metal-oxide sensor has an exponent under 1, and some memory."""

    exponent: float = 1.0
    memory: float = 0.0  # the share of the response that comes late
    recovery_s: float = 30.0  # the time constant of that share
    full_scale: float = FULL_SCALE

    def respond(self, gas: Floats, rate_hz: float) -> Floats:
        """The law acts on all the gas present, so a peak on another's tail comes out too small."""
        signal = self._law(gas)
        if not self.memory:
            return signal
        decay = math.exp(-1 / (self.recovery_s * rate_hz))
        return (1 - self.memory) * signal + self.memory * _lagged(signal, decay)

    def height(self, gas: float) -> float:
        """Of a peak that stands alone, without its late share."""
        return (1 - self.memory) * float(self._law(np.array(gas)))

    def _law(self, gas: Floats) -> Floats:
        return gas if self.exponent == 1 else PIVOT * (gas / PIVOT) ** self.exponent


def _lagged(signal: Floats, decay: float) -> Floats:
    """A first-order lag, summed by doubling."""
    lagged, reach = (1 - decay) * signal, 1
    while reach < len(lagged):
        lagged[reach:] += decay**reach * lagged[:-reach]
        reach *= 2
    return lagged
