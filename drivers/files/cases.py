"""Labelled fault cases, for training."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgamon.core.diagnosis.model import GASES
from dgamon.core.diagnosis.train import MEANINGS
from dgamon.core.errors import InputError
from dgamon.core.runs import Floats
from dgamon.drivers.files.tables import read_samples

NO_FAULT = "N"


class Cases(NamedTuple):
    ppm: Floats  # columns are GASES
    labels: list[str]
    sources: list[str]


def read_cases(path: Path) -> Cases:
    """The faulty cases of a table with a `label` column. Published tables leave an absent gas blank."""
    rows, labels, sources = [], [], []
    for sample in read_samples(path):
        label = sample.other.get("label", "").upper()
        if label in MEANINGS:
            rows.append([max(sample.ppm[gas] or 0.0, 0.0) for gas in GASES])
            labels.append(label)
            sources.append(sample.other.get("source", ""))
        elif label != NO_FAULT:
            known = ", ".join([*MEANINGS, NO_FAULT])
            raise InputError(
                f"{path}, line {sample.line}: the `label` column holds {label!r}, not one of {known}"
            )
    return Cases(np.array(rows), labels, sources)
