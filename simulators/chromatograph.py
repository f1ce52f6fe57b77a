"""A gas chromatograph with the flaws of real ones. The same seed and day give the same trace."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from dgamon.core.runs import Channel, Floats


class Elution(NamedTuple):
    centre_s: float
    sigma_s: float
    tail: float  # time constant over sigma
    area_per_ppm: float
    drift_share: float  # late, strongly held gases drift most


COLUMN = {
    "H2": Elution(42.0, 1.5, 0.4, 420.0, 0.15),
    "CO": Elution(68.0, 2.0, 1.1, 60.0, 0.9),
    "CH4": Elution(98.0, 2.5, 0.6, 900.0, 0.55),
    "CO2": Elution(165.0, 3.8, 1.3, 25.0, 0.7),
    "C2H4": Elution(245.0, 4.8, 0.7, 2200.0, 0.85),
    "C2H6": Elution(292.0, 5.5, 0.6, 2000.0, 0.8),
    "C2H2": Elution(340.0, 6.0, 0.9, 3800.0, 1.0),
}
STANDARD_PPM = {
    "H2": 100.0,
    "CO": 500.0,
    "CO2": 2000.0,
    "CH4": 50.0,
    "C2H4": 50.0,
    "C2H6": 50.0,
    "C2H2": 20.0,
}
FULL_SCALE = 2**23 - 1
NOISE_MEMORY_S = 0.49  # lag-1 correlation of 0.96 at 50 Hz


def peak_shape(times_s: Floats, centre_s: float, sigma_s: float, tail: float) -> Floats:
    """An exponentially modified Gaussian of area 1."""
    z = (times_s - centre_s) / sigma_s
    return np.asarray(np.exp(0.5 / tail**2 - z / tail + log_ndtr(z - 1 / tail)) / (tail * sigma_s))


@dataclass(frozen=True)
class Chromatograph:
    seed: int = 0
    column: Mapping[str, Elution] = field(default_factory=lambda: COLUMN)
    rate_hz: float = 5.0
    length_s: float = 480.0
    noise: float = 3.0
    drift: float = -0.12  # of retention, that ageing tends to
    ageing_days: float = 700.0
    season: float = 0.015
    step: float = 0.025  # the spread of retention between one carrier bottle and the next
    bottle_days: float = 200.0
    ghosts: float = 1.0  # per run, on average
    spikes: float = 3.0

    def elution(self, gas: str, day: float) -> Elution:
        """Where and how wide the gas elutes on this day."""
        new = self.column[gas]
        age, bottle = 1 - math.exp(-day / self.ageing_days), int(day // self.bottle_days)
        flow = np.random.default_rng([self.seed, 1, bottle]).uniform(-1, 1) * self.step if bottle else 0.0
        weather = self.season * math.sin(math.tau * day / 365.25)
        stretch = (1 + flow) * (1 + new.drift_share * (self.drift * age + weather))
        return new._replace(centre_s=new.centre_s * stretch, sigma_s=new.sigma_s * stretch * (1 + 0.35 * age))

    def apex_s(self, gas: str, day: float) -> float:
        centre_s, sigma_s, tail, *_ = self.elution(gas, day)
        times_s = centre_s + sigma_s * np.linspace(0, 3, 301)
        return float(times_s[peak_shape(times_s, centre_s, sigma_s, tail).argmax()])

    def trace(self, ppm: Mapping[str, float], day: float, tank: int = 1) -> Channel:
        random = np.random.default_rng([self.seed, 2, tank, round(day * 86_400)])
        times_s = np.arange(round(self.length_s * self.rate_hz)) / self.rate_hz
        signal = self._baseline(times_s, random)
        jitter, injected = random.normal(1, 0.001), random.normal(1, 0.004)
        elutions = {gas: self.elution(gas, day) for gas in self.column}
        for gas, (centre_s, sigma_s, tail, area_per_ppm, _) in elutions.items():
            area = injected * area_per_ppm * ppm.get(gas, 0.0)
            signal += area * peak_shape(times_s, centre_s * jitter, sigma_s, tail)
        for _ in range(random.poisson(self.ghosts)):
            signal += self._ghost(times_s, list(elutions.values()), random)
        for index in random.integers(len(signal), size=random.poisson(self.spikes)):
            signal[index : index + random.integers(1, 3)] += (
                random.choice([-1, 1]) * random.uniform(15, 300) * self.noise
            )
        return Channel("A", self.rate_hz, np.rint(np.minimum(signal, FULL_SCALE)))

    def _baseline(self, times_s: Floats, random: np.random.Generator) -> Floats:
        memory = np.exp(
            -np.arange(math.ceil(8 * NOISE_MEMORY_S * self.rate_hz)) / (NOISE_MEMORY_S * self.rate_hz)
        )
        noise = np.convolve(
            random.normal(size=len(times_s) + len(memory) - 1), memory / np.linalg.norm(memory), "valid"
        )
        phases, periods_s = random.uniform(0, math.tau, (2, 1)), random.uniform(300, 900, (2, 1))
        wander = (
            8 * np.sin(math.tau * times_s / periods_s + phases).sum(axis=0) + random.normal(0, 0.03) * times_s
        )
        hump = 4000 * peak_shape(times_s, 6.0, 2.5, 1.0)
        swing = (times_s - 0.27 * self.length_s) / 0.3
        valve = -60 * swing * np.exp(-0.5 * swing**2)
        return np.asarray(random.normal(-4000, 100) + self.noise * (noise + wander + hump + valve))

    def _ghost(self, times_s: Floats, gases: list[Elution], random: np.random.Generator) -> Floats:
        centre_s = random.uniform(20, self.length_s - 10)
        nearest = min(gases, key=lambda gas: abs(gas.centre_s - centre_s))
        factor = random.choice([random.uniform(0.1, 0.35), random.uniform(0.7, 1.3)], p=[0.6, 0.4])
        # A ghost with a gas's shape at that gas's time is that gas, to any software. Make none.
        if factor > 0.5 and abs(centre_s - nearest.centre_s) < max(0.08 * centre_s, 6 * nearest.sigma_s):
            return np.zeros(len(times_s))
        sigma_s = factor * nearest.sigma_s
        area: float = 2.5 * sigma_s * self.noise * random.uniform(5, 60)
        return area * peak_shape(times_s, centre_s, sigma_s, 0.5)

    def method_toml(self, standard: str | None = None) -> str:
        lines = [f'standard = "{standard}"'] if standard else []
        lines += ["[peaks]"] + [
            f"{gas} = {{ retention_s = {self.apex_s(gas, 0):.1f}, ppm = {STANDARD_PPM[gas]:g} }}"
            for gas in self.column
        ]
        return "\n".join(lines) + "\n"
