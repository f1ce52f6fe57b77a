"""A diagnosis in words. Free of numpy, for the commands that only look."""

from dgamon.core.diagnosis.faults import NAMES
from dgamon.core.results import Diagnosis


def diagnosis_text(diagnosis: Diagnosis | None) -> str:
    """One line."""
    if diagnosis is None:
        return "none: the run is invalid"
    if diagnosis.fault is None:
        zone = diagnosis.methods.get("duval_triangle_1")
        return f"no fault named: {diagnosis.reason}" + (f"; Duval {zone}" if zone else "")
    text = f"{NAMES.get(diagnosis.fault, diagnosis.fault)} ({chances_text(diagnosis)})"
    if diagnosis.totals:
        text += " in the added gas"
    if diagnosis.mixed:
        text += "; signs of both discharge and overheating"
    text += f"; Duval {diagnosis.methods.get('duval_triangle_1') or '-'}"
    if diagnosis.totals:
        text += f"; totals: {diagnosis.totals.fault or 'no fault named'}"
    return f"{text}; but {diagnosis.reason}" if diagnosis.reason else text


def chances_text(diagnosis: Diagnosis) -> str:
    return ", ".join(
        f"{fault} {min(diagnosis.probabilities[fault], 0.99):.0%}" for fault in diagnosis.candidates
    )
