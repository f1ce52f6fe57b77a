"""Grouping similar cases, so that a model holds their means and stays small."""

import numpy as np

from dgamon.core.diagnosis import inputs
from dgamon.core.diagnosis.cases import Cases, Rows, at_most
from dgamon.core.diagnosis.model import Prototype
from dgamon.core.diagnosis.predictors import squared_distances
from dgamon.core.runs import Floats

PROTOTYPES = 66  # about so many stand for a table of any size
HIDING_CASES = 5  # a prototype of a large table stands for at least so many, and gives none of them away
MAX_LINKED = 2000  # the work of Ward's method grows with the square of the points


def cluster(points: Floats, cases_each: float) -> Rows:
    """Each point's cluster, numbered from 0. One too small is shared out among its neighbours."""
    if cases_each <= 1 or len(points) < 2:
        return np.arange(len(points))
    linked = points[at_most(MAX_LINKED, len(points))]
    members = _cut(_ward_merges(linked), max(1, round(len(points) / cases_each)))
    if len(linked) < len(points):
        members = _numbered(_nearest(points, means(linked, members)))
    while (sizes := np.bincount(members)).min() < min(HIDING_CASES, cases_each / 2.5) and len(sizes) > 1:
        strays, kept = members == sizes.argmin(), np.delete(np.arange(len(sizes)), sizes.argmin())
        members[strays] = kept[_nearest(points[strays], means(points, members)[kept])]
        members = _numbered(members)
    return members


def _ward_merges(points: Floats) -> list[tuple[float, int, int]]:
    """Each merge's cost and a point of each side, cheapest first. It follows chains of nearest neighbours."""
    centres, inverse_sizes = points.T.copy(), np.ones(len(points))
    merges, chain = list[tuple[float, int, int]](), list[int]()
    while len(merges) < len(points) - 1:
        chain = chain or [int(np.isfinite(centres[0]).argmax())]
        last = chain[-1]
        apart = centres - centres[:, last, None]
        costs = np.einsum("ij,ij->j", apart, apart) / (inverse_sizes + inverse_sizes[last])
        costs[last] = np.inf
        if len(chain) < 2 or costs.min() < costs[chain[-2]]:
            chain.append(int(costs.argmin()))
            continue
        merges.append((float(costs[chain[-2]]), last, chain[-2]))
        pair = gone, kept = sorted([chain.pop(), chain.pop()])
        sizes = 1 / inverse_sizes[pair]
        centres[:, kept] += (centres[:, gone] - centres[:, kept]) * sizes[0] / sizes.sum()
        centres[:, gone], inverse_sizes[kept] = np.inf, 1 / sizes.sum()
    return sorted(merges, key=lambda merge: merge[0])


def _cut(merges: list[tuple[float, int, int]], count: int) -> Rows:
    """At most `count` clusters, numbered in the order of the tree's branches."""
    size = len(merges) + 1
    highest = merges[size - count - 1][0] if count < size else -1.0
    tops, clusters = np.arange(size), np.arange(size)
    branches = {point: [point] for point in range(size)}  # the clusters under each top
    for node, (cost, one, other) in enumerate(merges, size):
        first, second = sorted(tops[[one, other]].tolist(), key=lambda top: (top < size, top))
        tops[under := (tops == first) | (tops == second)] = node
        branches[node] = branches.pop(first) + branches.pop(second)
        if cost <= highest:
            clusters[under], branches[node] = node, [node]
    numbers = {cluster: number for number, cluster in enumerate(branches[2 * size - 2])}
    return np.array([numbers[cluster] for cluster in clusters.tolist()])


def _nearest(points: Floats, centres: Floats) -> Rows:
    blocks = np.array_split(points, 1 + len(points) // 1000)
    return np.concatenate([squared_distances(block, centres).argmin(axis=1) for block in blocks])


def _numbered(members: np.ndarray) -> Rows:
    return np.unique(members, return_inverse=True)[1]


def sums(values: Floats, members: Rows) -> Floats:
    return np.column_stack([np.bincount(members, column) for column in values.T]).astype(np.float64)


def means(values: Floats, members: Rows) -> Floats:
    return sums(values, members) / np.bincount(members)[:, None]


def class_means(points: Floats, cases: Cases, cases_each: float) -> list[tuple[int, int, Floats]]:
    """Label, size and mean of each cluster within a label. Cases of uncertain label join none."""
    found = []
    for label, certain in enumerate(cases.shares.T == 1):
        if certain.any():
            members = cluster(points[certain], cases_each)
            clusters = zip(np.bincount(members).tolist(), means(points[certain], members), strict=True)
            found += [(label, size, mean) for size, mean in clusters]
    return found


def percent_of(roots: Floats) -> list[float]:
    """Each gas's share, from the mean roots of the shares in a group of cases."""
    return [round(float(share), 1) for share in 100 * roots**2 / (roots @ roots)]


def gas_prototypes(cases: Cases) -> list[Prototype]:
    roots = inputs.features(cases.ppm)[:, inputs.FIVE_ROOTS]
    return [
        Prototype(label, size, percent_of(mean))
        for label, size, mean in class_means(roots, cases, len(roots) / PROTOTYPES)
    ]
