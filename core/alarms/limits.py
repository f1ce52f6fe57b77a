"""Absolute limits. The presets follow public implementations, not the standards' own texts."""

import math
from functools import cached_property

from msgspec import Struct

from dgamon.core.alarms.records import AlarmLevel
from dgamon.core.diagnosis.ieee import Oxygen, levels_ppm
from dgamon.core.gases import THC, Ppm
from dgamon.core.messages import Message
from dgamon.core.messages.alarms import LimitNotes


class Limit(Struct, frozen=True):
    caution_ppm: float | None = None
    alarm_ppm: float | None = None

    def level_of(self, ppm: float) -> AlarmLevel | None:
        """A value equal to a limit passes."""
        if self.alarm_ppm is not None and ppm > self.alarm_ppm:
            return "alarm"
        return "caution" if self.caution_ppm is not None and ppm > self.caution_ppm else None

    @property
    def words(self) -> list[Message]:
        ppms = self.caution_ppm, self.alarm_ppm
        return [LimitNotes.OFF() if ppm is None else LimitNotes.PPM(ppm=ppm) for ppm in ppms]

    @property
    def texts(self) -> list[str]:
        return list(map(str, self.words))

    def excess_ppm(self, ppm: float) -> float:
        return max(0.0, ppm - (self.caution_ppm or self.alarm_ppm or ppm))


NO_LIMIT = Limit()


class TankLimits(Struct, frozen=True, dict=True):
    gases: dict[str, Limit]
    source: Message
    oil_t: float | None = None

    @cached_property
    def lowest_ppm(self) -> dict[str, float]:
        """Of each gas's two limits."""
        return {
            gas: min(math.inf if ppm is None else ppm for ppm in (limit.caution_ppm, limit.alarm_ppm))
            for gas, limit in self.gases.items()
        }

    def gases_over(self, ppm: Ppm) -> list[str]:
        return [gas for gas, lowest in self.lowest_ppm.items() if (x := ppm.get(gas)) and x > lowest]


DEFAULT = TankLimits(
    {gas: Limit(alarm_ppm=ppm) for gas, ppm in levels_ppm(2, "low", None).items()},
    LimitNotes.DEFAULT(),
)

# The two ends of each range of 90 % typical values.
_IEC = {
    "H2": Limit(50, 150),
    "CH4": Limit(30, 130),
    "C2H6": Limit(20, 90),
    "C2H4": Limit(60, 280),
    "C2H2": Limit(2, 20),
    "CO": Limit(400, 600),
    "CO2": Limit(3800, 14000),
}
_DLT = {"H2": Limit(None, 150), THC: Limit(None, 150)}
PRESETS = {
    "default": DEFAULT,
    "iec": TankLimits(_IEC, LimitNotes.IEC()),
    "iec-oltc": TankLimits(_IEC | {"C2H2": Limit(60, 280)}, LimitNotes.IEC_OLTC()),
    "dlt-220kv": TankLimits(_DLT | {"C2H2": Limit(None, 5)}, LimitNotes.DLT_220()),
    "dlt-330kv": TankLimits(_DLT | {"C2H2": Limit(None, 1)}, LimitNotes.DLT_330()),
}


def ieee(oxygen: Oxygen, age_years: float | None) -> TankLimits:
    """Table 1 for a caution, table 2 for an alarm."""
    cautions, alarms = levels_ppm(1, oxygen, age_years), levels_ppm(2, oxygen, age_years)
    source = LimitNotes.IEEE_ANY_AGE if age_years is None else LimitNotes.IEEE
    return TankLimits(
        {gas: Limit(cautions[gas], ppm) for gas, ppm in alarms.items()},
        source(oxygen=oxygen, age_years=age_years),
    )
