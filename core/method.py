"""A method: which peaks an instrument makes, and what its standard gas holds."""

from collections.abc import Collection, Iterable
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from dgamon.core.errors import InputError
from dgamon.core.messages.analysis import Analysis
from dgamon.core.runs import Channel, Run

Positive = Annotated[float, Meta(gt=0, le=1e9)]
Celsius = Annotated[float, Meta(ge=-60, le=450)]
# For reprocessing: the method that a result has now, the one in the settings, or the run's first.
WhichMethod = Literal["same", "present", "original"]

CALIBRATION_DAYS = 92.0  # a quarter: three monthly standard runs have been missed or refused


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a TOML file. An unknown key is an error, so that a typo cannot leave a default."""


class MethodPeak(Table, frozen=True):
    retention_s: Positive
    ppm: Positive | None = None  # in the standard; None is named and tracked, not measured
    channel: str = ""
    response: Literal["curve", "linear", "power"] = "curve"
    exponent: Annotated[float, Meta(ge=0.1, le=3)] | None = None  # area grows as ppm ** exponent


class Headspace(Table, frozen=True):
    """How gas over the oil relates to gas in it."""

    gas_to_oil_ratio: Annotated[float, Meta(ge=0, le=1000)]
    ostwald: dict[str, Positive]  # in oil over in gas, at equilibrium_c
    equilibrium_c: Celsius = 50.0
    reference_c: Celsius = 20.0
    pressure_kpa: Positive = 101.325


class Limits(Table, frozen=True):
    """What a sound instrument stays within."""

    carrier_min_kpa: Annotated[float, Meta(ge=0)] = 100.0
    oven_c: Celsius | None = None
    oven_tolerance_c: Positive = 3.0
    response_change: Annotated[float, Meta(gt=0, lt=1)] = (
        0.25  # between two standard runs, unless the samples share it
    )
    standard_uncertainty: Positive = 0.02  # of the certificate
    # Unset, it is not stored, so a method that does not name it keeps its version.
    calibration_days: Annotated[float, Meta(ge=1, le=36_500)] | UnsetType = UNSET

    @property
    def max_calibration_days(self) -> float:
        return self.calibration_days or CALIBRATION_DAYS


class Recipe(Table, frozen=True):
    """The part of a method that is not traces."""

    peaks: Annotated[dict[str, MethodPeak], Meta(min_length=1, max_length=32)]
    headspace: Headspace | None = None
    limits: Limits = Limits()
    subtract_blanks: bool = False

    @property
    def standard_ppm(self) -> dict[str, float]:
        return {name: peak.ppm for name, peak in self.peaks.items() if peak.ppm}

    @property
    def channels(self) -> list[str]:
        return sorted({peak.channel for peak in self.peaks.values()})

    @property
    def last_peak_s(self) -> float:
        return max(peak.retention_s for peak in self.peaks.values())

    def channels_of(self, run: Run) -> dict[str, Channel]:
        """A lone channel needs no name, in the method or in the run."""
        by_name = {channel.name: channel for channel in run.channels}
        if len(self.channels) == 1 and (len(run.channels) == 1 or self.channels == [""]):
            by_name[self.channels[0]] = run.channels[0]
        if missing := [name for name in self.channels if name not in by_name]:
            raise InputError(Analysis.NO_CHANNEL(channel=missing[0]))
        return {name: by_name[name] for name in self.channels}

    def retention_s(self, channel: str) -> dict[str, float]:
        return {name: peak.retention_s for name, peak in self.peaks.items() if peak.channel == channel}


class Level(Struct, frozen=True):
    """A further standard of another strength."""

    run: Run
    ppm: dict[str, float]


class Method(Struct, frozen=True):
    recipe: Recipe
    standard: Run | None = None  # None waits for the instrument's first standard run
    levels: tuple[Level, ...] = ()
    blank: Run | None = None


def check_names(given: Iterable[str], known: Collection[str]) -> None:
    if unknown := [name for name in given if name not in known]:
        raise InputError(t"{unknown[0]} is not among the method's {', '.join(known)}")
