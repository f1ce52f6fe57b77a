"""Absolute limits."""

from msgspec import Struct


class Limit(Struct, frozen=True):
    caution_ppm: float | None = None
    alarm_ppm: float | None = None


class TankLimits(Struct, frozen=True):
    gases: dict[str, Limit]
    source: str  # in words
    oil_t: float | None = None


DEFAULT = TankLimits(
    {
        gas: Limit(alarm_ppm=ppm)
        for gas, ppm in {
            "H2": 200,
            "CH4": 150,
            "C2H6": 175,
            "C2H4": 100,
            "C2H2": 2,
            "CO": 1100,
            "CO2": 12500,
        }.items()
    },
    "IEEE C57.104-2019 table 2, low O2/N2, age unknown",
)
