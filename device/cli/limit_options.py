"""The options that describe absolute limits, for `limits` and `alarms replay`."""

import math
from typing import Any, NamedTuple

import click
from msgspec import structs

from dgamon.core.alarms.limits import NO_LIMIT, PRESETS, Limit, TankLimits, ieee
from dgamon.core.gases import CONDITION, FAULT_GASES, HEAT, THC
from dgamon.core.messages.alarms import LimitNotes
from dgamon.device.cli import options


class LimitOptions(NamedTuple):
    preset: str | None
    oxygen: Any
    age_years: float | None
    caution: tuple[tuple[str, float], ...]
    alarm: tuple[tuple[str, float], ...]
    oil_t: float | None

    def applied_to(self, old: TankLimits) -> TankLimits:
        if self.preset != "ieee" and (self.oxygen or self.age_years is not None):
            raise options.Misuse(t"--oxygen and --age-years go with --preset ieee")
        # High O2/N2 is the guide's own choice for an unknown ratio.
        base = (
            ieee(self.oxygen or "high", self.age_years)
            if self.preset == "ieee"
            else PRESETS.get(self.preset or "", old)
        )
        gases = dict(base.gases)
        for field, changes in ("caution_ppm", self.caution), ("alarm_ppm", self.alarm):
            for gas, ppm in changes:
                gases[gas] = structs.replace(
                    gases.get(gas, NO_LIMIT), **{field: None if math.isinf(ppm) else ppm}
                )
        for gas, _ in self.caution + self.alarm:
            _check(gas, gases[gas])
        source = base.source
        if gases != base.gases and source.code is not LimitNotes.OWN:
            source = LimitNotes.OWN(source=source)
        return TankLimits(gases, source, self.oil_t or old.oil_t)


def _check(gas: str, limit: Limit) -> None:
    if limit.caution_ppm is not None and limit.alarm_ppm is not None and limit.caution_ppm >= limit.alarm_ppm:
        raise options.Misuse(
            t"the caution limit of {gas} ({limit.caution_ppm:g}) must be under"
            t" its alarm limit ({limit.alarm_ppm:g})"
        )


def limit_options(command: options.Handler) -> options.Handler:
    """Adds the fields of LimitOptions."""
    amount = options.GasAmount((*FAULT_GASES, THC, HEAT, *CONDITION), may_be_off=True)
    for option in reversed(
        [
            click.option(
                "--preset",
                type=click.Choice(["ieee", *PRESETS], case_sensitive=False),
                help="Start from these limits.",
            ),
            click.option(
                "--oxygen",
                type=click.Choice(["low", "high"]),
                help="For ieee: low is O2/N2 up to 0.2, a sealed tank.  [default: high]",
            ),
            click.option("--age-years", type=options.Range(0, 150), help="For ieee: the transformer's age."),
            click.option(
                "--caution",
                type=amount,
                multiple=True,
                help="A caution limit, or GAS=off. Repeat for each gas.",
            ),
            click.option(
                "--alarm", type=amount, multiple=True, help="An alarm limit, or GAS=off. Repeat for each gas."
            ),
            click.option(
                "--oil-t", type=options.Range(0.01, 1000), help="Tonnes of oil, for rates in mL/day."
            ),
        ]
    ):
        command = option(command)
    return command
