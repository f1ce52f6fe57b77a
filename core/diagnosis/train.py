"""Training the diagnosis model. The constants were chosen by leaving one source out at a time."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from dgamon.core.diagnosis import nca
from dgamon.core.diagnosis.faults import FAULTS
from dgamon.core.diagnosis.model import FaultModel, features
from dgamon.core.errors import InputError
from dgamon.core.runs import Floats

RANK, RIDGE, ITERATIONS = 4, 0.015, 40
NEIGHBOURS, BANDWIDTH = 25, 2.0
CASES_PER_PROTOTYPE = 15
MIN_CASES = 5  # so that no prototype gives a case away
MAX_CASES = 20_000
MEANINGS = {fault: (fault,) for fault in FAULTS} | {"T12": ("T1", "T2")}


def train(ppm: Floats, labels: Sequence[str]) -> FaultModel:
    """`labels` are keys of MEANINGS. A T12 case shapes the projection and joins no prototype."""
    if len(labels) > MAX_CASES:
        raise InputError(f"{len(labels):,} cases are over the limit of {MAX_CASES:,}")
    faults = list(FAULTS)
    if few := [fault for fault in FAULTS if labels.count(fault) < MIN_CASES]:
        raise InputError(f"training needs at least {MIN_CASES} cases of {few[0]}")
    classes = np.array([[fault in MEANINGS[label] for fault in faults] for label in labels], dtype=np.float64)
    shares = classes / classes.sum(axis=1, keepdims=True)
    x = features(ppm)
    scale = np.maximum(x.std(axis=0), 1e-6)
    weights = shares @ (1 / shares.sum(axis=0))
    projection = (
        nca.fit((x - x.mean(axis=0)) / scale, classes, weights, RANK, RIDGE, ITERATIONS) / scale[:, None]
    )
    clusters = [
        (index, cluster)
        for index in range(len(faults))
        for cluster in _clusters(x[shares[:, index] == 1] @ projection)
    ]
    return FaultModel(
        format=1,
        labels=faults,
        projection=projection.round(4).tolist(),
        prototypes=[cluster.mean(axis=0).round(3).tolist() for _, cluster in clusters],
        prototype_labels=[index for index, _ in clusters],
        prototype_cases=[len(cluster) for _, cluster in clusters],
        neighbours=NEIGHBOURS,
        bandwidth=BANDWIDTH,
    )


def _clusters(points: Floats) -> list[Floats]:
    """Ward's clusters. Those too small to hide their cases are stray labels, and are left out."""
    members = fcluster(ward(points), max(1, len(points) // CASES_PER_PROTOTYPE), "maxclust")
    clusters = [points[members == member] for member in np.unique(members)]
    return [cluster for cluster in clusters if len(cluster) >= MIN_CASES]
