"""Training the second opinions: softmax with plain or cost-sensitive loss, twin SVMs, and the GP."""

from itertools import combinations
from math import comb

import numpy as np

from dgamon.core.diagnosis import clusters, gp, inputs, twin
from dgamon.core.diagnosis.cases import Cases, Rows, at_most
from dgamon.core.diagnosis.minimise import minimise
from dgamon.core.diagnosis.neighbours import spread_of
from dgamon.core.diagnosis.predictors import Machine, Unit, gaussian, softmax
from dgamon.core.runs import Floats

CENTRES = 100
MAX_NUMBERS = 4500  # in all units together, so that the model fits its file
FOCUS = 2  # the focal loss's exponent
MAX_PRIOR_CASES, MAX_GP_CASES = 200, 800  # the GP's work grows with the cube of the cases
TWIN_ODDS = 3.0  # log odds at a decision value of 1, before calibration


def _inputs(cases: Cases) -> tuple[Floats, Floats, Floats]:
    """Standardised, with the mean and spread that undo it."""
    x = inputs.features(cases.ppm)
    x = x[:, inputs.columns("blend", x.shape[1])]
    return (x - x.mean(axis=0)) / spread_of(x), x.mean(axis=0), spread_of(x)


def _centres(x: Floats, mean: Floats, spread: Floats, units: int) -> tuple[Floats, list[list[float]]]:
    """Standardised, and as they are stored. Whatever is fitted to them must see them rounded."""
    count = min(CENTRES, MAX_NUMBERS // units - x.shape[1])
    stored = (clusters.means(x, clusters.cluster(x, len(x) / count)) * spread + mean).round(2)
    return (stored - mean) / spread, stored.tolist()


def _digits(values: Floats) -> list[float]:
    return [float(f"{value:.5g}") for value in values]


def _linear(label: int, against: int | None, u: Floats, mean: Floats, spread: Floats) -> Unit:
    weights = u[:-1] / spread
    return Unit(label, against, [], _digits(weights), round(float(u[-1] - weights @ mean), 4))


def blended_loss(scores: Floats, classes: Floats, costs: Floats, beta: float) -> tuple[float, Floats]:
    """`beta` of cross-entropy, and the rest a focal loss weighted by each case's cost; with its gradient."""
    chances = softmax(scores)
    p = np.maximum((chances * classes).sum(axis=1), 1e-300)
    focal = (1 - beta) * costs
    weight = beta + focal * (1 - p) ** FOCUS
    by_log_p = focal * FOCUS * (1 - p) ** (FOCUS - 1) * p * np.log(p) - weight
    gradient = by_log_p[:, None] * chances * (classes / p[:, None] - 1)
    return float(-(weight * np.log(p)).mean()), gradient / len(p)


def fit_softmax(cases: Cases, ridge: float = 0.003, beta: float = 1.0) -> Machine:
    x, mean, spread = _inputs(cases)
    rows, costs = np.column_stack([x, np.ones(len(x))]), cases.weights(1)
    shape = rows.shape[1], len(cases.labels)

    def loss(flat: Floats) -> tuple[float, Floats]:
        value, gradient = blended_loss(rows @ flat.reshape(shape), cases.classes, costs / costs.mean(), beta)
        return value + ridge * float(flat @ flat), (rows.T @ gradient).ravel() + 2 * ridge * flat

    best = minimise(loss, np.zeros(shape).ravel()).reshape(shape)
    return Machine(shape[1], False, [], [_linear(i, None, u, mean, spread) for i, u in enumerate(best.T)])


def fit_twin(cases: Cases, cost: float = 10.0, width: float | None = None) -> Machine:
    """A pair of planes for each pair of labels. With a `width`, in the space of a Gaussian kernel."""
    x, mean, spread = _inputs(cases)
    stored: list[list[float]] = []
    if width:
        scales = np.full(len(mean), 1 / (width * np.sqrt(len(mean))))
        centres, stored = _centres(x, mean, spread, comb(len(cases.labels), 2))
        x = gaussian(x, centres, scales)
    members = {label: x[certain] for label, certain in enumerate(cases.shares.T == 1) if certain.any()}
    units = []
    for first, second in combinations(members, 2):
        u = TWIN_ODDS * twin.decision(members[first], members[second], cost)
        units.append(
            Unit(first, second, _digits(scales / spread), _digits(u[:-1]), round(float(u[-1]), 4))
            if width
            else _linear(first, second, u, mean, spread)
        )
    return Machine(len(cases.labels), True, stored, units)


def fit_gp(cases: Cases, iterations: float = 12) -> Machine:
    """One classifier for each label against the rest.

    An exact one needs every case and a matrix of all their pairs. What is stored is a least-squares fit
    to its log odds, in its own kernel around the centres.
    """
    x, mean, spread = _inputs(cases)
    centres, stored = _centres(x, mean, spread, len(cases.labels))
    everywhere, units = x[at_most(4 * MAX_GP_CASES, len(x))], []
    for label, share in enumerate(cases.shares.T):
        if not (share == 1).any():
            continue
        y, few, many = 2 * share - 1, _sides(share, MAX_PRIOR_CASES), _sides(share, MAX_GP_CASES)
        prior = gp.fit_prior(x[few], y[few], round(iterations))
        odds = gp.log_odds(prior, x[many], y[many], everywhere)
        basis = np.column_stack([gaussian(everywhere, centres, prior.scales), np.ones(len(odds))])
        u = np.linalg.solve(basis.T @ basis + 1e-3 * np.eye(basis.shape[1]), basis.T @ odds)
        units.append(
            Unit(label, None, _digits(prior.scales / spread), _digits(u[:-1]), round(float(u[-1]), 4))
        )
    return Machine(len(cases.labels), True, stored, units)


def _sides(share: Floats, count: int) -> Rows:
    """At most `count` cases that are surely of a label or surely not. A rare label keeps all of its own."""
    ayes, noes = np.flatnonzero(share == 1), np.flatnonzero(share == 0)
    ayes = ayes[at_most(count // 4, len(ayes))] if len(ayes) + len(noes) > count else ayes
    return np.concatenate([ayes, noes[at_most(count - len(ayes), len(noes))]])
