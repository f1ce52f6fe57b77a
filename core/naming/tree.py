"""The naming tree and its training cases, as records that load no numpy."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from dgamon.core.messages import term, tr

CLASSES = ("invalid", "valid")


class PeakFeatures(NamedTuple):
    """What the tree sees of a candidate, each relative to the instrument's present state."""

    height: float  # over the noise
    width: float  # over that of the gas it may be
    area: float  # over noise x that gas's width
    position: float  # 0 at the first gas and 1 at the last
    tailing: float  # over that gas's


class TrainingCase(NamedTuple):
    features: PeakFeatures
    valid: bool


class Node(Struct, frozen=True, omit_defaults=True):
    """A leaf, or a test that sends `value <= threshold` to the first branch."""

    counts: tuple[int, ...]  # training cases of each class
    attribute: int = -1
    threshold: float = 0.0
    branches: tuple[Node, ...] = ()

    @property
    def label(self) -> int:
        return self.counts.index(max(self.counts))

    @property
    def errors(self) -> int:
        return sum(self.counts) - max(self.counts)

    def leaves(self) -> Iterator[Node]:
        if not self.branches:
            yield self
        for branch in self.branches:
            yield from branch.leaves()

    def leaf(self, values: Sequence[float]) -> Node:
        node = self
        while node.branches:
            node = node.branches[values[node.attribute] > node.threshold]
        return node


def rules_of(
    tree: Node, attributes: Sequence[str] = PeakFeatures._fields, classes: Sequence[str] = CLASSES
) -> list[str]:
    """One line per leaf, with each attribute's tests merged into a range."""

    def walk(node: Node, bounds: dict[int, tuple[float, float]]) -> Iterator[str]:
        if node.branches:
            low, high = bounds.get(node.attribute, (-math.inf, math.inf))
            yield from walk(node.branches[0], bounds | {node.attribute: (low, min(high, node.threshold))})
            yield from walk(node.branches[1], bounds | {node.attribute: (max(low, node.threshold), high)})
            return
        tests = [
            (f"{low:.4g} < " if low > -math.inf else "")
            + term(attributes[attribute], "peak feature")
            + (f" <= {high:.4g}" if high < math.inf else "")
            for attribute, (low, high) in bounds.items()
        ]
        label, count = classes[node.label], sum(node.counts)
        if tests:
            yield tr(t"if {tests: and }: {label:@peak class} ({count} cases, {node.errors} wrong)")
        else:
            yield tr(t"always {label:@peak class} ({count} cases, {node.errors} wrong)")

    return list(walk(tree, {}))
