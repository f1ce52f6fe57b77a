"""Naming a fault where the model does not apply: it knows only main tanks of mineral oil. Free of numpy."""

from collections.abc import Collection
from math import inf
from typing import NamedTuple

from dgamon.core.diagnosis.duval import TRIANGLE_2, TRIANGLES_3, Triangle
from dgamon.core.diagnosis.faults import STRAY, complete_ppm, known_ppm
from dgamon.core.gases import KEY_GASES, Ppm
from dgamon.core.kinds import Equipment, TankKind
from dgamon.core.messages import Message
from dgamon.core.messages.diagnosis import Diagnoses
from dgamon.core.messages.tanks import Tanks
from dgamon.core.results import Diagnosis

RULE_TITLES = {
    "duval_triangle_2": t"Duval triangle 2",
    "duval_triangle_3": t"Duval triangle 3",
    "equipment_ratios": t"Gas ratios",
}
METHOD_WORDS = {
    "duval_triangle_2": Tanks.BY_TRIANGLE_2,
    "duval_triangle_3": Tanks.BY_TRIANGLE_3,
    "equipment_ratios": Tanks.BY_RATIOS,
}


class RatioRule(NamedTuple):
    fault: str
    gas: str  # that the fault makes
    least_ppm: float  # of it, for the ratio to be more than noise
    other: str
    ratio: float  # that gas/other must pass


# The most severe first. For a bushing, CH4/H2 under 0.07; in IEC 60599's short scheme, under 0.2.
_RATIOS: dict[Equipment, tuple[RatioRule, ...]] = {
    "bushing": (
        RatioRule("D", "C2H2", 1, "C2H4", 1),
        RatioRule("T", "C2H4", 10, "C2H6", 1),
        RatioRule("PD", "H2", 50, "CH4", 1 / 0.07),
    ),
    "instrument-transformer": (
        RatioRule("D", "C2H2", 1, "C2H4", 0.2),
        RatioRule("T", "C2H4", 10, "C2H6", 1),
        RatioRule("PD", "H2", 50, "CH4", 1 / 0.2),
        RatioRule("T", "CH4", 30, "H2", 1),
    ),
}


def triangle_of(kind: TankKind) -> Triangle | None:
    """None if no triangle speaks for this kind."""
    if kind.equipment == "tap-changer" and kind.fluid != "other":
        return TRIANGLE_2
    return TRIANGLES_3.get(kind.fluid) if kind.equipment == "transformer" else None


def is_hydrogen_only(ppm: Ppm) -> bool:
    return [gas for gas in KEY_GASES if ppm.get(gas) is not None] == ["H2"]


def suits_model(kind: TankKind) -> bool:
    return kind.fluid == "mineral" and kind.equipment == "transformer"


def diagnose_by_rule(kind: TankKind, ppm: Ppm, high: Collection[str]) -> Diagnosis:
    """`high` has the gases that are over a limit or rising."""
    if "other" in (kind.fluid, kind.equipment):
        return Diagnosis(None, Tanks.NOT_JUDGED())
    if not high:
        return Diagnosis(None, Diagnoses.WITHIN_LIMITS())
    triangle = triangle_of(kind)
    needed = triangle.gases if triangle else KEY_GASES
    if not complete_ppm(ppm, needed):
        missing = [gas for gas, value in zip(needed, known_ppm(ppm, needed), strict=True) if value is None]
        return Diagnosis(None, Diagnoses.MISSING(gases=missing))
    if triangle is None:
        return _answer("equipment_ratios", _by_ratios(_RATIOS[kind.equipment], ppm), Tanks.NO_RATIO_FITS())
    zone = triangle.zone_of(ppm)
    if triangle is TRIANGLE_2:
        why = Tanks.SWITCHING() if zone else Tanks.NO_GAS_TO_PLACE()
        return _answer("duval_triangle_2", zone, why)
    # The triangle sees neither hydrogen nor ethane, so it would answer for older gas.
    if {*high} <= {"H2", "C2H6"}:
        if "C2H6" in high or (ppm.get("C2H6") or 0.0) > (ppm.get("H2") or inf):
            return Diagnosis(STRAY, None, [STRAY], family=STRAY)
        return Diagnosis(None, Tanks.HYDROGEN_ALONE())
    return _answer("duval_triangle_3", zone, Tanks.NO_GAS_TO_PLACE())


def _by_ratios(rules: tuple[RatioRule, ...], ppm: Ppm) -> str | None:
    for fault, gas, least_ppm, other, ratio in rules:
        if (value := ppm[gas] or 0.0) >= least_ppm and value > ratio * (ppm[other] or 0.0):
            return fault
    return None


def _answer(method: str, zone: str | None, otherwise: Message) -> Diagnosis:
    if zone is None or zone == "N":
        return Diagnosis(None, otherwise, methods={method: zone})
    return Diagnosis(zone, None, [zone], methods={method: zone})


def rule_words(diagnosis: Diagnosis) -> Message | None:
    """The fault that one of these methods has named."""
    method = next((method for method in METHOD_WORDS if method in diagnosis.methods), None)
    return METHOD_WORDS[method](fault=diagnosis.fault) if method and diagnosis.fault else None
