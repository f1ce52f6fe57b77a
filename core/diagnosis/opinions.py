"""Every rule method's answer for a sample, and which of them differ from a fault. Free of numpy."""

from collections.abc import Mapping
from functools import cache

from dgamon.core.diagnosis import duval, ratios
from dgamon.core.diagnosis.faults import FAULTS, SYNONYMS, complete_ppm, known_ppm
from dgamon.core.gases import Ppm
from dgamon.core.results import Diagnosis

TITLES = {
    "duval_triangle_1": t"Duval triangle 1",
    "duval_triangle_4": t"Duval triangle 4",
    "duval_triangle_5": t"Duval triangle 5",
    "duval_pentagon_1": t"Duval pentagon 1",
    "duval_pentagon_2": t"Duval pentagon 2",
    "iec_60599": t"IEC 60599 ratios",
    "rogers": t"Rogers ratios",
    "doernenburg": t"Doernenburg ratios",
    "key_gas": t"Key gas",
    "dlt_722": t"DL/T 722 code",
}

# The faults of the six that each answer allows. ND, and a label of a user's own, say nothing either way.
ALLOWS = {fault: {fault} for fault in FAULTS} | {
    "D": {"D1", "D2"},
    "T": {"T1", "T2", "T3"},
    "DT": {"D1", "D2", "T1", "T2", "T3"},
    "D1T": {"D1", "T1", "T2", "T3"},
    "D2T": {"D2", "T1", "T2", "T3"},
    "T12": {"T1", "T2"},
    "T3-H": {"T3"},
    "S": {"PD", "T1"},
    "O": {"T1"},
    "C": {"T1", "T2", "T3"},
    "P": {"T1", "T2", "T3"},
    "N": set(),
}
ALLOWS |= {synonym: ALLOWS[code] for synonym, code in SYNONYMS.items()}


def opinions(sample: Ppm, diagnosis: Diagnosis | None = None) -> dict[str, str | None]:
    """Keys are those of TITLES. None means that a method does not apply or lacks a gas.

    These methods name a type of fault even for a healthy tank, so show them only beside a diagnosis
    that names one. Given that diagnosis, they judge the same gas as it did: the added gas, if any.
    """
    if diagnosis and diagnosis.added_ppm:
        sample = diagnosis.added_ppm
    found: dict[str, str | None] = dict.fromkeys(TITLES)
    found["duval_triangle_1"] = zone = duval.TRIANGLE_1.zone_of(sample)
    if zone in duval.REFINED_BY_4:
        found["duval_triangle_4"] = duval.TRIANGLE_4.zone_of(sample)
    if zone in duval.REFINED_BY_5:
        found["duval_triangle_5"] = duval.TRIANGLE_5.zone_of(sample)
    if (ppm := complete_ppm(sample)) and any(ppm):
        point, three, (co_ppm,) = duval.centroid(sample), ratios.three_ratios(ppm), known_ppm(sample, ("CO",))
        found["duval_pentagon_1"] = zone = duval.pentagon_zone(duval.PENTAGON_1, point)
        found["duval_pentagon_2"] = (
            zone if zone in duval.PENTAGON_2 else duval.pentagon_zone(duval.PENTAGON_2, point)
        )
        found["iec_60599"] = ratios.look_up(ratios.IEC_60599, three)
        found["rogers"] = ratios.look_up(ratios.ROGERS, three)
        found["doernenburg"] = ratios.doernenburg(ppm, co_ppm)
        found["key_gas"] = ratios.key_gas(ppm, co_ppm)
        found["dlt_722"] = ratios.dlt_fault(ratios.dlt_code(three))
    return found


def disagreeing(fault: str | None, methods: Mapping[str, str | None]) -> list[str]:
    """The methods whose answer rules the fault out."""
    if fault not in ALLOWS:
        return []
    return [method for method, answer in methods.items() if answer and _rules_out(answer, fault)]


@cache
def _rules_out(answer: str, fault: str) -> bool:
    return answer != fault and all(
        each in ALLOWS and not ALLOWS[each] & ALLOWS[fault] for each in answer.split("|")
    )
