"""A diagnosis in words. Free of numpy, for the commands that only look."""

from dgamon.core.diagnosis.faults import FAMILIES, STRAY
from dgamon.core.diagnosis.other_tanks import rule_words
from dgamon.core.messages import Message, tr
from dgamon.core.messages.diagnosis import Diagnoses
from dgamon.core.results import Diagnosis

MOST_SHOWN = 0.99  # no chance is shown as certain


def diagnosis_text(diagnosis: Diagnosis | None) -> str:
    """One line."""
    if diagnosis is None:
        return tr(t"none: there is no reliable reading")
    if rule_words(diagnosis):
        return str(finding(diagnosis))
    zone, doubt = diagnosis.methods.get("duval_triangle_1"), doubt_of(diagnosis)
    if not (said := named(diagnosis)):
        unnamed = t"no fault named: {diagnosis.reason}"
        return tr(t"{unnamed}; Duval {zone}" if zone else unnamed)
    parts = [t"{said} in the added gas" if diagnosis.totals else t"{said}"]
    if diagnosis.mixed:
        parts.append(t"signs of both discharge and overheating")
    if diagnosis.fault != STRAY:  # triangle 1 sees neither hydrogen nor ethane
        parts.append(t"Duval {zone or '-'}")
    if totals := diagnosis.totals:
        parts.append(t"totals: {totals.named}" if totals.named else t"totals: no fault named")
    if doubt:
        parts.append(t"but {doubt}")
    return tr(t"{parts:; }")


def finding(diagnosis: Diagnosis) -> Message:
    """For an alarm's reason."""
    if not (said := named(diagnosis)):
        return Diagnoses.UNNAMED(reason=diagnosis.reason)
    found = (Diagnoses.OF_ADDED if diagnosis.added_ppm else Diagnoses.OF_TOTALS)(named=said)
    return Diagnoses.DOUBTED(finding=found, reason=doubt) if (doubt := doubt_of(diagnosis)) else found


def named(diagnosis: Diagnosis) -> Message | None:
    """The family and then the grade, as far as they are known."""
    if by_rule := rule_words(diagnosis):
        return by_rule
    if (fault := diagnosis.fault) == STRAY and not diagnosis.probabilities:
        return Diagnoses.STRAY()
    family, chances = (
        diagnosis.family or FAMILIES.get(fault or ""),
        chances_of(diagnosis),
    )  # 0.2.0 stored none
    share = min(family_chances(diagnosis).get(family or "", 0.0), MOST_SHOWN)
    if fault is None:
        return Diagnoses.UNGRADED(family=family, share=share, chances=chances) if family else None
    grade = Diagnoses.NAMED(fault=fault, chances=chances)
    return grade if family in (None, fault) else Diagnoses.GRADED(family=family, share=share, named=grade)


def doubt_of(diagnosis: Diagnosis) -> Message | None:
    """What must be said beside `named`, which itself tells of an unclear grade."""
    return None if diagnosis.reason and diagnosis.reason.code is Diagnoses.NO_GRADE else diagnosis.reason


def family_chances(diagnosis: Diagnosis) -> dict[str, float]:
    chances: dict[str, float] = {}
    for fault, chance in diagnosis.probabilities.items():
        if family := FAMILIES.get(fault):
            chances[family] = chances.get(family, 0.0) + chance
    return chances


def family_text(diagnosis: Diagnosis) -> str:
    """For a table's cell. Empty where the family says no more than the fault."""
    if (family := diagnosis.family) is None or family == diagnosis.fault:
        return ""
    return tr(t"{family:fault} {min(family_chances(diagnosis)[family], MOST_SHOWN):.0%}")


def chances_of(diagnosis: Diagnosis) -> list[Message]:
    chances = diagnosis.probabilities
    return [
        Diagnoses.CHANCE(fault=fault, share=min(chances[fault], MOST_SHOWN))
        for fault in diagnosis.candidates
        if fault in chances
    ]


def chances_text(diagnosis: Diagnosis) -> str:
    return tr(t"{chances_of(diagnosis)}")
