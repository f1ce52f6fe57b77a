"""What a tank is assessed on."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from dgamon.core.gases import HYDROCARBONS, KEY_GASES, THC, Ppm
from dgamon.core.results import AT_LEAST, Quality, Result
from dgamon.core.runs import Health


class Reading(NamedTuple):
    """One tank's gases at one time."""

    time: datetime
    ppm: Ppm
    quality: Quality = "good"
    flags: Mapping[str, tuple[str, ...]] = {}  # by gas
    lab: bool = False  # a laboratory's sample, and not a monitor's
    health: Health = Health()
    # By gas: how the chromatograph's calibrations so far have changed its ppm for the same peak.
    scales: Mapping[str, float] = {}

    @property
    def lower_bounds(self) -> list[str]:
        """The gases of which there is at least so much."""
        if not self.flags:
            return []
        gases = [gas for gas, flags in self.flags.items() if AT_LEAST.intersection(flags)]
        return gases + [THC] * any(gas in HYDROCARBONS for gas in gases)


def reading_of(
    time: datetime, result: Result, health: Health, scales: Mapping[str, float], *, lab: bool
) -> Reading:
    flags = {gas: value.flags for gas, value in result.values.items() if value.flags}
    return Reading(time, result.ppm, result.quality, flags, lab, health, scales)


def missing_gases(known: Mapping[str, float], expected: Collection[str]) -> list[str]:
    """The key gases that a complete reading would have. Whatever sees a hydrocarbon must see acetylene."""
    if "C2H2" not in known and any(gas in known for gas in HYDROCARBONS):
        expected = [*expected, "C2H2"]
    return [gas for gas in KEY_GASES if gas in expected and gas not in known] if expected else []
