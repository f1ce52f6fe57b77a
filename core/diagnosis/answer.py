"""The answer for a sample: a fault and how sure it is, or the reason for naming none."""

from collections.abc import Sequence

import numpy as np

from dgamon.core.diagnosis.duval import triangle_1
from dgamon.core.diagnosis.model import GASES, FaultModel
from dgamon.core.gases import Ppm
from dgamon.core.results import Diagnosis

# IEEE C57.104-2019 table 1 (90th percentile), low O2/N2, age unknown, in the order of GASES.
TYPICAL_PPM = (80, 90, 90, 50, 1)
CANDIDATE_COVERAGE = 0.85


def diagnose(samples: Sequence[Ppm], model: FaultModel, *, assume_fault: bool = False) -> list[Diagnosis]:
    """With `assume_fault` a fault is always named, and `reason` holds the doubt."""
    # Some tables mark "not measured" with a negative number.
    known = [
        [None if (ppm := sample.get(gas)) is None or ppm < 0 else ppm for gas in GASES] for sample in samples
    ]
    filled = np.array([[ppm or 0.0 for ppm in row] for row in known]).reshape(-1, len(GASES))
    shares = model.probabilities(filled).round(4).tolist()
    return [
        _answer(row, dict(zip(model.labels, share, strict=True)), assume_fault)
        for row, share in zip(known, shares, strict=True)
    ]


def _answer(ppm: list[float | None], probabilities: dict[str, float], assume_fault: bool) -> Diagnosis:
    reason = None
    if missing := [gas for gas, value in zip(GASES, ppm, strict=True) if value is None]:
        reason = f"no value for {', '.join(missing)}" + ("; taken as absent" if assume_fault else "")
    elif all((value or 0) <= typical for value, typical in zip(ppm, TYPICAL_PPM, strict=True)):
        reason = "every fault gas is within its typical level"
    if reason and not assume_fault:
        return Diagnosis(None, reason, methods={"duval_triangle_1": None})
    candidates, covered = [], 0.0
    for fault in sorted(probabilities, key=probabilities.__getitem__, reverse=True):
        if covered < CANDIDATE_COVERAGE:
            candidates.append(fault)
            covered += probabilities[fault]
    _, ch4, _, c2h4, c2h2 = (value or 0.0 for value in ppm)
    return Diagnosis(
        candidates[0], reason, candidates, probabilities, {"duval_triangle_1": triangle_1(ch4, c2h4, c2h2)}
    )
