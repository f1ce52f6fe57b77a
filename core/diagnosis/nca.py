"""Neighbourhood components analysis (Goldberger and others, 2004) with a weight for each case."""

from collections.abc import Callable

import numpy as np

from dgamon.core.diagnosis.minimise import minimise
from dgamon.core.runs import Floats

# Of the distance matrix at a time: it stays in the cache, and memory grows with the cases.
BLOCK_CELLS = 2**16
_FAINTEST = np.float32(-40)  # exponents below this add nothing, and subnormal numbers are slow


def objective(x: Floats, classes: Floats, weights: Floats) -> Callable[[Floats], tuple[float, Floats]]:
    """The weighted chance that a case's random near neighbour shares its class, and its gradient.

    `classes` has a row per case, with 1 under each class that the case may belong to.
    """
    kinds, kind = np.unique(classes, axis=0, return_inverse=True)
    order = np.argsort(kind, kind="stable")
    x, weights, kind = (x - x.mean(axis=0))[order], weights[order], kind[order]
    alike = (kinds @ kinds.T > 0)[:, kind, None].astype(np.float32)
    ends, rows = np.cumsum(np.bincount(kind)), max(16, BLOCK_CELLS // len(x))

    def value_and_gradient(projection: Floats) -> tuple[float, Floats]:
        # The cases of a block are of one kind, so every sum over their pairs is a matrix product.
        z = x @ projection
        size = 1 + z.shape[1]
        moments = np.column_stack([np.ones(len(z)), z]).astype(np.float32)
        others = np.vstack([-(z * z).sum(axis=1), 2 * z.T]).astype(np.float32)
        value, pull, pushed = 0.0, np.zeros_like(z), np.zeros((len(z), size))
        for same, first, end in zip(alike, [0, *ends], ends, strict=False):
            both = np.hstack([moments, same * moments])
            back = np.zeros((2 * size, len(z)), np.float32)
            for start in range(first, end, rows):
                block = slice(start, min(start + rows, end))
                near = moments[block] @ others
                np.fill_diagonal(near[:, block], -np.inf)
                near -= near.max(axis=1, keepdims=True)
                np.exp(np.maximum(near, _FAINTEST, out=near), out=near)
                sums = near @ both
                score, weight = sums[:, size, None] / sums[:, :1], weights[block, None] / sums[:, :1]
                value += float(weights[block] @ score[:, 0])
                pull[block] = weight * (sums[:, size + 1 :] - score * sums[:, 1:size])
                own = weight * moments[block]
                back += np.hstack([score * own, own], dtype=np.float32).T @ near
            pushed += same * back[size:].T - back[:size].T
        return value, 2 * x.T @ (pull + pushed[:, 1:] - pushed[:, :1] * z)

    return value_and_gradient


def fit(x: Floats, classes: Floats, weights: Floats, start: Floats, ridge: float, iterations: int) -> Floats:
    """A projection of the shape of `start`: inputs x dimensions."""
    gain = objective(x, classes, weights / weights.sum())

    def loss(flat: Floats) -> tuple[float, Floats]:
        value, gradient = gain(flat.reshape(start.shape))
        return ridge * float(flat @ flat) - value, 2 * ridge * flat - gradient.ravel()

    return minimise(loss, start.ravel(), iterations=iterations, least_gain=1e-7).reshape(start.shape)


def leading_factor(matrix: Floats, rank: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues of a symmetric matrix, and their vectors as columns."""
    values, vectors = np.linalg.eigh(matrix)
    return np.maximum(values[::-1][:rank], 0), vectors[:, ::-1][:, :rank]


def principal_start(x: Floats, rank: int) -> Floats:
    return 0.7 * leading_factor(np.cov(x.T), rank)[1]


def association_start(quantities: Floats, rank: int) -> Floats:
    """A factor of the supports: the shares of cases in which two gases are both above their means."""
    high = (quantities > quantities.mean(axis=0)).astype(np.float64)
    values, vectors = leading_factor(high.T @ high / len(high), rank)
    return vectors * np.sqrt(values)
