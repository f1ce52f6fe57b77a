"""Neighbourhood components analysis (Goldberger and others, 2004) with a weight for each case."""

import numpy as np
from scipy.optimize import minimize

from dgamon.core.runs import Floats

BLOCK_CELLS = 2**17  # of the distance matrix at a time, so that memory grows only with the cases


def objective(projection: Floats, x: Floats, classes: Floats, weights: Floats) -> tuple[float, Floats]:
    """The weighted chance that a case's random near neighbour shares its class, and the gradient.

    `classes` has a row per case, with 1 under each class that the case may belong to.
    """
    z = x @ projection
    norms, value = (z * z).sum(axis=1), 0.0
    pull = np.zeros_like(z)
    rows = max(1, BLOCK_CELLS // len(x))
    for start in range(0, len(x), rows):
        block = slice(start, start + rows)
        chance = 2 * z[block] @ z.T - norms
        np.fill_diagonal(chance[:, block], -np.inf)
        chance = np.exp(chance - chance.max(axis=1, keepdims=True))
        chance /= chance.sum(axis=1, keepdims=True)
        right = chance * (classes[block] @ classes.T > 0)
        score = right.sum(axis=1)
        value += float(weights[block] @ score)
        surplus = (right - chance * score[:, None]) * weights[block, None]  # each row sums to 0
        pull[block] += surplus @ z
        pull += surplus.T @ z[block] - surplus.sum(axis=0)[:, None] * z
    return value, 2 * x.T @ pull


def fit(x: Floats, classes: Floats, weights: Floats, rank: int, ridge: float, iterations: int) -> Floats:
    """A features x rank projection, started from the principal components of the centred `x`."""
    start = 0.7 * np.linalg.svd(x, full_matrices=False)[2][:rank].T

    def loss(flat: Floats) -> tuple[float, Floats]:
        value, gradient = objective(flat.reshape(start.shape), x, classes, weights / weights.sum())
        return ridge * float(flat @ flat) - value, 2 * ridge * flat - gradient.ravel()

    best = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": iterations})
    return best.x.reshape(start.shape)
