"""How fast each quantity may grow in a healthy tank."""

from collections.abc import Mapping

from msgspec import Struct

from dgamon.core.diagnosis.ieee import rises_ppm
from dgamon.core.gases import THC


class Pace(Struct, frozen=True, array_like=True):
    margin_ppm: float  # above the baseline, for a caution
    climb_ppm_day: float  # the fastest that the baseline may climb


class Pacing(Struct, frozen=True, omit_defaults=True):
    paces: tuple[Pace, Pace, Pace]  # for steps and fast ramps, for slow ramps, and for years of creep
    sample_ppm: float  # the least rise that counts from one laboratory sample to another
    # If set, the gas scatters widely with use, and a rise is to so many times the unit's own level.
    own_times: float = 0.0
    alarms: bool = True  # or else it is only trended

    def times(self, factor: float) -> Pacing:
        step, ramp, creep = (Pace(factor * p.margin_ppm, factor * p.climb_ppm_day) for p in self.paces)
        return Pacing((step, ramp, creep), factor * self.sample_ppm)


type Pacings = Mapping[str, Pacing]  # a quantity that is not here is not followed

_SAMPLE_PPM = rises_ppm("low") | {"C2H2": 1.0, THC: 50.0}  # IEEE C57.104 table 3, and C2H2's detection limit
# Of a main tank of mineral oil. Chosen on real histories.
_PACES = {
    "H2": (Pace(9, 1.2), Pace(50, 0.5), Pace(120, 0.12)),
    "CH4": (Pace(15, 1.0), Pace(25, 0.3), Pace(70, 0.06)),
    "C2H6": (Pace(30, 2.0), Pace(60, 0.6), Pace(120, 0.12)),
    "C2H4": (Pace(4.5, 0.35), Pace(6, 0.08), Pace(25, 0.02)),
    "C2H2": (Pace(0.5, 0.03), Pace(1, 0.004), Pace(1, 0.001)),
    THC: (Pace(50, 3.5), Pace(90, 1.0), Pace(200, 0.2)),
    "CO": (Pace(100, 10), Pace(250, 2.5), Pace(600, 0.5)),
    "CO2": (Pace(1500, 100), Pace(2500, 25), Pace(6000, 5)),
}
MAIN_TANK: Pacings = {gas: Pacing(paces, _SAMPLE_PPM[gas]) for gas, paces in _PACES.items()}


def trended(least_ppm: float) -> Pacing:
    """No rise raises an alarm. `least_ppm` is the smallest change that matters."""
    pace = Pace(least_ppm, least_ppm)
    return Pacing((pace, pace, pace), least_ppm, alarms=False)
