"""The limits and paces for each kind of tank. docs/tanks.md gives their sources."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from dgamon.core.alarms.limits import DEFAULT, Limit
from dgamon.core.alarms.paces import MAIN_TANK, Pace, Pacing, Pacings, trended
from dgamon.core.gases import HEAT, SATURATION, THC, WATER
from dgamon.core.kinds import Equipment, Fluid, TankKind
from dgamon.core.messages import Message
from dgamon.core.messages.tanks import KindLimits
from dgamon.core.water import saturation_ppm


class Rules(NamedTuple):
    limits: Mapping[str, Limit]  # of the fault gases, unless people have set their own
    source: Message
    pacings: Pacings = MAIN_TANK
    harmless: tuple[str, ...] = ()  # gases that alone are only watched
    # The share of each gas's gain that is the energy of a fault. None is all of every gas.
    counted: Mapping[str, float] | None = None
    saturation: Limit | None = Limit(30, 50)  # percent: very wet paper, then oil that loses strength
    cold_c: float = 20  # more water than the oil holds at this would come out when the unit cools
    air: bool = True  # whether it matters, if the tank is sealed
    judged: bool = True
    added: Mapping[str, Limit] = {}  # the limits that hold beside any that people set


def _alarms(**ppm: float) -> dict[str, Limit]:
    return {gas: Limit(alarm_ppm=float(each)) for gas, each in ppm.items()}


def _ester(**typical_ppm: float) -> dict[str, Limit]:
    """Twice the typical level, as in mineral oil. A fault makes as much gas in ester, so none is lower."""
    return {
        gas: Limit(alarm_ppm=max(limit.alarm_ppm or 0.0, 2.0 * typical_ppm.get(gas, 0)))
        for gas, limit in DEFAULT.gases.items()
    }


def _faster(**factors: float) -> Pacings:
    return {
        gas: pacing.times(factors[gas]) if gas in factors else pacing for gas, pacing in MAIN_TANK.items()
    }


_UNJUDGED = Rules(
    {},
    KindLimits.NONE(),
    {gas: trended(pacing.paces[0].margin_ppm) for gas, pacing in MAIN_TANK.items()},
    saturation=None,
    air=False,
    judged=False,
)
_FLUIDS: dict[Fluid, Rules] = {
    "mineral": Rules(DEFAULT.gases, DEFAULT.source),
    "natural-ester": Rules(
        _ester(H2=112, CH4=20, C2H4=18, C2H2=1, CO=161) | {"C2H6": Limit(caution_ppm=2.0 * 232)},
        KindLimits.NATURAL_ESTER(),
        _faster(C2H6=5, THC=3),
        harmless=("C2H6",),
    ),
    "synthetic-ester": Rules(
        _ester(H2=64, CH4=104, C2H6=124, C2H4=150, C2H2=13, CO=1344),
        KindLimits.SYNTHETIC_ESTER(),
        _faster(CO=2),
    ),
    "silicone": Rules(
        DEFAULT.gases | _alarms(CO=3000, CO2=30_000), KindLimits.SILICONE(), _faster(CO=2.5, CO2=2.5)
    ),
    "other": _UNJUDGED,
}

# Switching makes gas by the thousand ppm in one design and none in another. So its gases count only
# against the unit's own history, and heating counts only as far as arcing does not explain it.
# The zone in triangle 2 raises no alarm, because many healthy units lie outside the normal zone.
_SWITCHING = Pacing((Pace(50, 30), Pace(50, 30), Pace(50, 30)), 100, own_times=3)
_TAP_CHANGER = Rules(
    {"H2": Limit(10_000), "C2H4": Limit(6000), "C2H2": Limit(15_000)},
    KindLimits.TAP_CHANGER(),
    {
        **_UNJUDGED.pacings,
        **dict.fromkeys(("H2", "C2H2"), _SWITCHING),
        **dict.fromkeys(("CH4", "C2H4", "C2H6", THC), trended(50)),
        HEAT: Pacing((Pace(100, 5), Pace(150, 2), Pace(300, 0.5)), 200),
    },
    counted={HEAT: 0.2},
    saturation=Limit(50, 75),  # it has no paper to keep dry
    cold_c=30,
    air=False,
    added={HEAT: Limit(500, 2000)},
)
# These take the place of the fluid's rules. Small equipment's limits are the top of its typical range.
_EQUIPMENT: dict[Equipment, Rules] = {
    "tap-changer": _TAP_CHANGER,
    "bushing": Rules(
        _alarms(H2=392, CH4=216, C2H6=121, C2H4=70, CO=927, CO2=11_578) | {"C2H2": Limit(2, 5)},
        KindLimits.BUSHING(),
    ),
    "instrument-transformer": Rules(
        _alarms(H2=300, CH4=120, C2H6=130, C2H4=40, CO=1100, CO2=4000) | {"C2H2": Limit(1, 5)},
        KindLimits.INSTRUMENT_TRANSFORMER(),
    ),
    "other": _UNJUDGED,
}
# Oil that is open to air holds up to about 30,000 ppm. A sample easily takes in a few thousand.
_AIR_LIMIT = Limit(caution_ppm=15_000)
_AIR_PACING = Pacing((Pace(2000, 100), Pace(3000, 30), Pace(6000, 5)), 8000)


@cache
def rules_of(kind: TankKind) -> Rules:
    rules = _FLUIDS[kind.fluid]
    if rules.judged:
        rules = _EQUIPMENT.get(kind.equipment, rules)
    full_ppm = saturation_ppm(kind.fluid, rules.cold_c) or 50.0
    # Water goes in and out of the paper with the temperature, so its rises mean nothing.
    pacings, added = (
        {**rules.pacings, WATER: trended(full_ppm / 15), SATURATION: trended(3)},
        dict(rules.added),
    )
    if wet := rules.saturation:
        added |= {WATER: Limit(alarm_ppm=float(f"{full_ppm:.2g}")), SATURATION: wet}
    if rules.air and kind.breathing == "sealed":  # breathing changes no limit of a fault gas
        pacings["O2"], added["O2"] = _AIR_PACING, _AIR_LIMIT
    return rules._replace(pacings=pacings, added=added)
