"""The answer for a sample: a fault and how sure it is, or the reason for naming none."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from dgamon.core.diagnosis.duval import TRIANGLE_1
from dgamon.core.diagnosis.faults import GASES, known_ppm
from dgamon.core.diagnosis.ieee import levels_ppm
from dgamon.core.diagnosis.model import FaultModel
from dgamon.core.gases import Ppm
from dgamon.core.results import Diagnosis

TYPICAL_PPM = [levels_ppm(1, "low", None)[gas] for gas in GASES]
CANDIDATE_COVERAGE = 0.85


def diagnose(
    samples: Sequence[Ppm],
    model: FaultModel,
    *,
    assume_fault: bool = False,
    added: Sequence[Ppm | None] | None = None,
) -> list[Diagnosis]:
    """With `assume_fault` a fault is always named, and `reason` holds the doubt.

    `added` gives, for each sample, None or the gas added since the tank's baseline.
    """
    answers = [_answer(known_ppm(sample), model, assume_fault) for sample in samples]
    for index, rise in enumerate(added or ()):
        if rise and any(ppm := [value or 0.0 for value in known_ppm(rise)]):
            new = _answer([1000 * value / sum(ppm) for value in ppm], model, True)
            answers[index] = replace(new, added_ppm=dict(zip(GASES, ppm, strict=True)), totals=answers[index])
    return answers


def _answer(ppm: Sequence[float | None], model: FaultModel, assume_fault: bool) -> Diagnosis:
    reason = None
    if missing := [gas for gas, value in zip(GASES, ppm, strict=True) if value is None]:
        reason = f"no value for {', '.join(missing)}" + ("; taken as absent" if assume_fault else "")
    elif all((value or 0) <= typical for value, typical in zip(ppm, TYPICAL_PPM, strict=True)):
        reason = "every fault gas is within its typical level"
    if reason and not assume_fault:
        return Diagnosis(None, reason, methods={"duval_triangle_1": None})
    filled = [value or 0.0 for value in ppm]
    shares = model.probabilities(np.array([filled]))[0].round(4).tolist()
    probabilities = dict(zip(model.labels, shares, strict=True))
    candidates, covered = [], 0.0
    for fault in sorted(probabilities, key=probabilities.__getitem__, reverse=True):
        if covered < CANDIDATE_COVERAGE:
            candidates.append(fault)
            covered += probabilities[fault]
    zone = TRIANGLE_1.zone(filled[1], filled[3], filled[4])
    return Diagnosis(candidates[0], reason, candidates, probabilities, {"duval_triangle_1": zone})
