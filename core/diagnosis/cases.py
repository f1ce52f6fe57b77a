"""Labelled cases, and how they are split for an honest test."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dgamon.core.diagnosis.faults import NAMES
from dgamon.core.diagnosis.model import MAX_LABELS
from dgamon.core.errors import InputError
from dgamon.core.runs import Floats

Split = Literal["source", "group"]
Rows = NDArray[np.intp]

NO_FAULT = "N"
EITHER = {"T12": ("T1", "T2")}  # a label that stands for either of two, where the table has both
MIN_CASES, MAX_CASES = 3, 100_000  # of a label, and in all
MIN_SOURCES, MAX_SOURCE_FOLDS, GROUP_FOLDS = 3, 8, 5


class Cases(NamedTuple):
    """Faulty cases."""

    labels: list[str]
    ppm: Floats  # columns are GASES or ALL_GASES
    classes: Floats  # a row per case, with 1 under each label that it may have
    sources: NDArray[np.str_]
    groups: Rows  # cases of one group may be of one transformer

    def take(self, rows: Rows | NDArray[np.bool_]) -> Cases:
        return Cases(self.labels, self.ppm[rows], self.classes[rows], self.sources[rows], self.groups[rows])

    @property
    def shares(self) -> Floats:
        return np.asarray(self.classes / self.classes.sum(axis=1, keepdims=True))

    @property
    def counts(self) -> dict[str, int]:
        return dict(zip(self.labels, self.shares.sum(axis=0).round().astype(int).tolist(), strict=True))

    def weights(self, exponent: float) -> Floats:
        """(largest class / own class) ** exponent"""
        sizes = np.maximum(self.shares.sum(axis=0), 0.5)
        return np.asarray(self.shares @ (sizes.max() / sizes) ** exponent)

    def right(self, guesses: Rows) -> Floats:
        return self.classes[np.arange(len(guesses)), guesses]


def make_cases(
    ppm: Floats,
    labels: Sequence[str],
    sources: Sequence[str],
    groups: Sequence[str],
    known: Sequence[str] = (),
) -> Cases:
    """`known` are the labels of a model that the cases are to test."""
    counts = Counter(labels)
    either = {label: pair for label, pair in EITHER.items() if set(pair) <= set(known or counts)}
    used = {name for label in counts for name in either.get(label, (label,))}
    names = [name for name in dict.fromkeys([*known, *NAMES, *sorted(counts)]) if name in used]
    if len(labels) > MAX_CASES:
        raise InputError(t"{len(labels):,} cases are over the limit of {MAX_CASES:,}")
    if len(names) > MAX_LABELS:
        raise InputError(t"{len(names)} different labels are over the limit of {MAX_LABELS}; merge some")
    rows = {label: [name in either.get(label, (label,)) for name in names] for label in counts}
    classes = np.array([rows[label] for label in labels], dtype=np.float64)
    return Cases(names, ppm, classes, np.array(sources), _join(groups, ppm))


def _join(groups: Sequence[str], ppm: Floats) -> Rows:
    """Rows are linked by a shared group, or by being copies."""
    parents = list(range(len(groups)))

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    first: dict[object, int] = {}
    for row, keys in enumerate(zip(groups, map(np.ndarray.tobytes, ppm), strict=True)):
        for key in filter(None, keys):
            parents[root(row)] = root(first.setdefault(key, row))
    return np.array([root(row) for row in range(len(groups))], dtype=np.intp)


def check_trainable(cases: Cases) -> None:
    if len(cases.labels) < 2:
        raise InputError(t"training needs cases of at least two different faults")
    for label, certain in zip(cases.labels, cases.shares.T == 1, strict=True):
        if (count := len(np.unique(cases.ppm[certain], axis=0))) < MIN_CASES:
            raise InputError(
                t"training needs {MIN_CASES} different cases of each label, and {label!r} has {count};"
                t" correct the label if it is misspelt, or add or remove cases"
            )


def best_split(cases: Cases) -> Split:
    """By source, if there are several and no label would be left without a source to learn it from."""
    spread = min(len(set(cases.sources[column > 0])) for column in cases.classes.T)
    return "source" if len(set(cases.sources)) >= MIN_SOURCES and spread > 1 else "group"


def folds(cases: Cases, split: Split) -> list[tuple[Rows, Rows]]:
    """The rows to train on, and those to test. No group has cases on both sides."""
    _, first, members, sizes = np.unique(
        cases.sources if split == "source" else cases.groups,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    if len(sizes) < 2:
        raise InputError(
            t"all cases have the same `{split}`, so none can be held out; fill or delete that column"
        )
    count = min(len(sizes), MAX_SOURCE_FOLDS if split == "source" else GROUP_FOLDS)
    # Dealt out in turn, label by label and the largest first, which keeps the folds alike.
    labels = cases.classes[first].argmax(axis=1) * (split == "group")
    order = np.lexsort((np.random.default_rng(0).random(len(sizes)), -sizes, labels))
    fold = (np.argsort(order) % count)[members]
    tests = [np.flatnonzero(fold == index) for index in range(count)]
    pairs = [(np.flatnonzero(~np.isin(cases.groups, cases.groups[test])), test) for test in tests]
    if any(len(train) < 2 for train, _ in pairs):
        raise InputError(t"too few cases are left to train on when one `{split}` is held out; add more")
    return pairs


def at_most(count: int, total: int, seed: int = 0) -> Rows:
    """A random choice of rows, which bounds the work of steps that grow faster than the cases."""
    return np.sort(np.random.default_rng(seed).permutation(total)[:count])
