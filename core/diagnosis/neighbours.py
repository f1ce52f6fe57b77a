"""Training NCA-kNN: our recipe and the paper's. Our constants were chosen leaving out a source at a time."""

from collections.abc import Sequence

import numpy as np

from dgamon.core.diagnosis import clusters, inputs, nca
from dgamon.core.diagnosis.cases import Cases, at_most
from dgamon.core.diagnosis.predictors import Matrix, Nearest, View, Views, closeness, squared_distances
from dgamon.core.runs import Floats

RANK = 4
INPUT_SETS: tuple[inputs.InputSet, ...] = ("dlt", "iec", "blend", "shares")
MAX_PROJECTED = 2000  # cases that shape one projection; all of them join the prototypes
MAX_POINTS = 1000  # that fit in a model file


def fit_views(
    cases: Cases,
    ridge: float = 0.02,
    bandwidth: float = 2.0,
    exponent: float = 1.0,
    balance: float = 0.9,
    iterations: float = 30,
    prototypes: float = clusters.PROTOTYPES,
    input_sets: Sequence[inputs.InputSet] = INPUT_SETS,
) -> Views:
    """`exponent` is that of the class weights in NCA, and `balance` that in the vote."""
    features, views = inputs.features(cases.ppm), []
    for seed, name in enumerate(input_sets):
        x = features[:, inputs.columns(name, features.shape[1])]
        scale = spread_of(x)
        rows = at_most(MAX_PROJECTED, len(x), seed)
        scaled, weights = x[rows] / scale, cases.weights(exponent)[rows]
        start = nca.principal_start(scaled, RANK)
        fitted = nca.fit(scaled, cases.classes[rows], weights, start, ridge, round(iterations))
        projection = (fitted / scale[:, None] / np.sqrt(bandwidth)).round(4)
        views.append(View(name, projection.tolist(), *_prototypes(x @ projection, cases, prototypes)))
    return Views(len(cases.labels), features.shape[1], balance, views)


def spread_of(x: Floats) -> Floats:
    """Floored, so that an input which hardly varies in training is not blown up."""
    return np.asarray(np.maximum(x.std(axis=0), 0.05))


def _prototypes(z: Floats, cases: Cases, count: float) -> tuple[Matrix, list[list[tuple[int, float]]]]:
    members = clusters.cluster(z, len(z) / count)
    centres, shares = clusters.means(z, members), cases.shares
    # A case that is either of two labels is divided between them as its neighbours are.
    unsure = shares.max(axis=1) < 1
    near = closeness(squared_distances(z[unsure], centres))
    for _ in range(3):
        votes = clusters.sums(shares, members)
        odds = cases.classes[unsure] * (near @ votes / np.maximum(votes.sum(axis=0), 1) + 1e-30)
        shares[unsure] = odds / odds.sum(axis=1, keepdims=True)
    counts = clusters.sums(shares, members).round(1).tolist()
    return centres.round(3).tolist(), [[(i, n) for i, n in enumerate(row) if n] for row in counts]


def fit_paper(cases: Cases, neighbours: float = 7, iterations: float = 30, exponent: float = 2.0) -> Nearest:
    """Log-scaled gases, class weights, the association-rule start, and a plain vote among cases."""
    quantities = inputs.with_hydrocarbons(cases.ppm)
    scale = np.maximum(np.log1p(quantities.max(axis=0)), 1e-3)
    x, rows = np.log1p(quantities) / scale, at_most(MAX_PROJECTED, len(quantities))
    start = nca.association_start(quantities, RANK)
    fitted = nca.fit(x[rows], cases.classes[rows], cases.weights(exponent)[rows], start, 0, round(iterations))
    fitted /= max(float((x @ fitted).std(axis=0).max()), 1e-6)  # the vote does not care, and rounding does
    projection = (fitted / scale[:, None]).round(5)
    points = clusters.class_means(np.log1p(quantities) @ projection, cases, len(x) / MAX_POINTS)
    return Nearest(
        len(cases.labels),
        "logs",
        projection.tolist(),
        [mean.round(3).tolist() for _, _, mean in points],
        [label for label, _, _ in points],
        [float(size) for _, size, _ in points],
        round(neighbours),
        bandwidth=1000.0,  # so wide that nearness only breaks ties
    )
