"""A gas chromatograph with the flaws of real ones. The same seed and day give the same trace.

The noise's correlation, the tailing and the differences in drift follow laboratory instruments' measurements.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dgamon.core.method import MethodPeak, Recipe
from dgamon.core.runs import Channel, Floats, RunKind
from dgamon.simulators.changes import Changes, begun
from dgamon.simulators.detector import Detector
from dgamon.simulators.shapes import PeakShape, overloaded, peak_shape


class Elution(NamedTuple):
    centre_s: float
    sigma_s: float
    tail: float  # time constant over sigma
    area_per_ppm: float
    drift_share: float  # late, strongly held gases drift most


class TruePeak(NamedTuple):
    """What one gas did in one run. A gas that is absent has a place, and no height."""

    apex_s: float  # as it left the column; this can be after the trace ends
    snr: float  # its height, were it alone and not clipped, over the noise
    clipped: bool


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
STRANGER_PPM = 5.0  # what it would read as C2H2
GHOST_LIFE_DAYS = 120.0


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
    noise_memory_s: float = 0.49  # lag-1 correlation of 0.96 at 50 Hz
    shape: PeakShape = peak_shape
    capacity: float = math.inf  # a peak begins to overload at so many times the standard's ppm
    detector: Detector = field(default_factory=Detector)
    changes: Changes = field(default_factory=Changes)

    def elution(self, gas: str, day: float) -> Elution:
        """Where and how wide the gas elutes on this day."""
        return self._elutions(day)[gas]

    def apex_s(self, gas: str, day: float) -> float:
        """Of a small peak, without the jitter of any one run."""
        return self._apex_s(self.elution(gas, day))

    def trace(self, ppm: Mapping[str, float], day: float, tank: int = 1, kind: RunKind = "sample") -> Channel:
        return self._inject(ppm, day, tank, kind)[0]

    def trace_with_truth(
        self, ppm: Mapping[str, float], day: float, tank: int = 1, kind: RunKind = "sample"
    ) -> tuple[Channel, dict[str, TruePeak]]:
        channel, elutions = self._inject(ppm, day, tank, kind)
        return channel, {gas: self._truth(gas, ppm.get(gas, 0.0), elutions[gas], channel) for gas in elutions}

    def recipe(self) -> Recipe:
        """The method that suits the instrument when it is new."""
        exponent = None if self.detector.exponent == 1 else self.detector.exponent
        return Recipe(
            {
                gas: MethodPeak(
                    round(self._apex_s(new), 1),
                    STANDARD_PPM[gas],
                    response="power" if exponent else "curve",
                    exponent=exponent,
                )
                for gas, new in self.column.items()
            }
        )

    def method_toml(self, standard: str | None = None) -> str:
        lines = [f'standard = "{standard}"', "[peaks]"] if standard else ["[peaks]"]
        for gas, peak in self.recipe().peaks.items():
            law = f', response = "power", exponent = {peak.exponent}' if peak.exponent else ""
            lines.append(f"{gas} = {{ retention_s = {peak.retention_s}, ppm = {peak.ppm:g}{law} }}")
        return "\n".join(lines) + "\n"

    def _elutions(self, day: float) -> dict[str, Elution]:
        elutions = self._aged(self.column, day)
        if (gap_left := self.changes.gap_left(day)) != 1:
            others = self.column.keys() - {"C2H2"}
            nearest = min(
                sorted(others), key=lambda g: abs(self.column[g].centre_s - self.column["C2H2"].centre_s)
            )
            neighbour_s, c2h2 = elutions[nearest].centre_s, elutions["C2H2"]
            elutions["C2H2"] = c2h2._replace(centre_s=neighbour_s + gap_left * (c2h2.centre_s - neighbour_s))
        return elutions

    def _aged[K](self, column: Mapping[K, Elution], day: float) -> dict[K, Elution]:
        age, bottle = 1 - math.exp(-day / self.ageing_days), int(day // self.bottle_days)
        flow = np.random.default_rng([self.seed, 1, bottle]).uniform(-1, 1) * self.step if bottle else 0.0
        weather, jump = self.season * math.sin(math.tau * day / 365.25), self.changes.stretch(day)
        aged = {}
        for name, new in column.items():
            stretch = jump * (1 + flow) * (1 + new.drift_share * (self.drift * age + weather))
            # The detector sees concentration, so a slower flow leaves the height and adds to the area.
            # The gain is put before the detector's law, so it is raised to undo that.
            gain = self.changes.gain(day, 0.8 + 0.25 * new.drift_share) ** (1 / self.detector.exponent)
            aged[name] = new._replace(
                centre_s=new.centre_s * stretch,
                sigma_s=new.sigma_s * stretch * (1 + 0.35 * age),
                area_per_ppm=new.area_per_ppm * jump * gain,
            )
        return aged

    def _inject(
        self, ppm: Mapping[str, float], day: float, tank: int, kind: RunKind
    ) -> tuple[Channel, dict[str, Elution]]:
        random = np.random.default_rng([self.seed, 2, tank, round(day * 86_400)])
        times_s = np.arange(round(self.length_s * self.rate_hz)) / self.rate_hz
        signal, gas_flow = self._baseline(times_s, random), np.zeros(len(times_s))
        jitter, injected = random.normal(1, 0.001), random.normal(1, 0.004)
        elutions = self._elutions(day)
        for _ in range(random.poisson(self.ghosts)):
            signal += self._ghost(times_s, list(elutions.values()), random)
        for index in random.integers(len(signal), size=random.poisson(self.spikes)):
            signal[index : index + random.integers(1, 3)] += (
                random.choice([-1, 1]) * random.uniform(15, 300) * self.noise
            )
        elutions = {
            gas: each._replace(centre_s=each.centre_s * jitter, area_per_ppm=each.area_per_ppm * injected)
            for gas, each in elutions.items()
        }
        peaks = [
            (each, ppm[gas], self._load(gas, ppm[gas])) for gas, each in elutions.items() if ppm.get(gas)
        ]
        if ppm:  # with no gases at all, not even zeros, nothing flows
            peaks += [
                (each, size * random.lognormal(0, 0.1), 0.0)
                for each, size in self._others(elutions, day, kind)
            ]
        for elution, size, load in peaks:
            first, peak = self._peak(elution, load)
            part = gas_flow[first : first + len(peak)]
            part += size * peak[: len(part)]
        signal += self.detector.respond(gas_flow, self.rate_hz)
        return Channel("A", self.rate_hz, np.rint(np.minimum(signal, self.detector.full_scale))), elutions

    def _load(self, gas: str, ppm: float) -> float:
        return ppm / (self.capacity * STANDARD_PPM[gas]) if math.isfinite(self.capacity) else 0.0

    def _peak(self, elution: Elution, load: float) -> tuple[int, Floats]:
        """Of 1 ppm, and the sample at which it begins. Only the span where it can show is computed."""
        centre_s, sigma_s, tail, area_per_ppm, _ = elution
        first = max(0, int((centre_s - (40 if load else 15) * sigma_s) * self.rate_hz))
        reach_s = (10 + 50 * tail) * sigma_s / self.detector.exponent  # a power law lengthens the tail
        end_s = min(centre_s + reach_s, max(self.length_s, centre_s + 3 * sigma_s) + 1 / self.rate_hz)
        times_s = np.arange(first, end_s * self.rate_hz) / self.rate_hz
        shape = self.shape(times_s, centre_s, sigma_s, tail)
        return first, area_per_ppm * (overloaded(shape, self.rate_hz, load) if load else shape)

    def _apex_s(self, elution: Elution) -> float:
        centre_s, sigma_s, tail, *_ = elution
        times_s = centre_s + sigma_s * np.linspace(0, 3, 301)
        return float(times_s[self.shape(times_s, centre_s, sigma_s, tail).argmax()])

    def _truth(self, gas: str, ppm: float, elution: Elution, channel: Channel) -> TruePeak:
        first, peak = self._peak(elution, self._load(gas, ppm))
        apex = first + int(peak.argmax())
        clipped = (
            ppm > 0 and apex < len(channel.signal) and channel.signal[apex] > self.detector.full_scale - 1
        )
        return TruePeak(
            apex / self.rate_hz, self.detector.height(ppm * peak.max()) / self.noise, bool(clipped)
        )

    def _others(
        self, gases: Mapping[str, Elution], day: float, kind: RunKind
    ) -> Iterator[tuple[Elution, float]]:
        """The peaks that come in run after run and are none of the gases, each with its ppm."""
        for size in begun(self.changes.air, day):
            first, second, *_ = sorted(gases.values())
            centre_s, sigma_s = (first.centre_s + second.centre_s) / 2, (first.sigma_s + second.sigma_s) / 2
            yield (
                gases["CO"]._replace(centre_s=centre_s, sigma_s=sigma_s, tail=0.6),
                size * STANDARD_PPM["CO"],
            )
        if kind == "sample":
            for factor in begun(self.changes.stranger, day):
                yield gases["C2H2"]._replace(centre_s=factor * gases["C2H2"].centre_s), STRANGER_PPM
        for series, (first_day, count) in enumerate(self.changes.ghosts):
            for place in range(round(count) if first_day <= day else 0):
                generation, life = divmod((day - first_day) / GHOST_LIFE_DAYS + place / count, 1)
                ghost = self._lasting_ghost(
                    np.random.default_rng([self.seed, 4, series, place, int(generation)])
                )
                yield self._aged({0: ghost}, day)[0], math.sin(math.pi * life) ** 2

    def _lasting_ghost(self, random: np.random.Generator) -> Elution:
        """It drifts as the nearest gas does. Only one of another width may lie on a gas."""
        while True:
            centre_s = random.uniform(0.05, 0.95) * self.length_s
            nearest = min(self.column.values(), key=lambda gas: abs(gas.centre_s - centre_s))
            factor = random.choice(
                [random.uniform(0.25, 0.45), random.uniform(0.7, 1.3), random.uniform(2.5, 4)]
            )
            if not 0.5 < factor < 2 or abs(centre_s - nearest.centre_s) > 3 * nearest.sigma_s:
                sigma_s = factor * nearest.sigma_s
                area = 2.5 * sigma_s * self.noise * random.uniform(15, 300)
                return Elution(centre_s, sigma_s, random.uniform(0.3, 1.5), area, nearest.drift_share)

    def _baseline(self, times_s: Floats, random: np.random.Generator) -> Floats:
        memory = np.exp(
            -np.arange(math.ceil(8 * self.noise_memory_s * self.rate_hz))
            / (self.noise_memory_s * self.rate_hz)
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
