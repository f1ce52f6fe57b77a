"""The least-squares centroid twin parametric-margin SVM, for two classes.

Each class has a plane f(x) = u . (x, 1). With m the centroid of all cases, it minimises

    |u|^2 / 2  +  cost / 2 * (the mean of f^2 over its own class)  +  push * f(m)

where `push` is positive for the first class and negative for the second. The gradient vanishes at
(I + cost / n * H'H) u = -push * (m, 1), H being the own class's n rows (x, 1). The sign of the two planes'
sum decides. In the kernel form, x is a case's kernel values against a set of centres.
"""

import numpy as np

from dgamon.core.runs import Floats


def plane(own: Floats, centroid: Floats, cost: float, push: float) -> Floats:
    """Weights, then the bias."""
    rows = np.column_stack([own, np.ones(len(own))])
    system = np.eye(rows.shape[1]) + cost / len(rows) * rows.T @ rows
    return np.asarray(np.linalg.solve(system, -push * np.append(centroid, 1)), dtype=np.float64)


def decision(first: Floats, second: Floats, cost: float) -> Floats:
    """The sum of the two planes, positive for the first class.

    A plane is proportional to its push. Each is set to put the other class at about 1 from it, so that
    neither the larger nor the tighter class outweighs the other.
    """
    centroid = np.vstack([first, second]).mean(axis=0)
    total = np.zeros(len(centroid) + 1)
    for own, other, push in (first, second, 1), (second, first, -1):
        u = plane(own, centroid, cost, push)
        total += u * len(other) / (len(own) + len(other)) / abs(u[:-1] @ centroid + u[-1])
    return total
