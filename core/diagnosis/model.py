"""The diagnosis model: an NCA projection, then a vote among the nearest class prototypes."""

from functools import cache, cached_property
from importlib.resources import files

import msgspec
import numpy as np

from dgamon.core.runs import Floats

GASES = ("H2", "CH4", "C2H6", "C2H4", "C2H2")

# Which gases each share is taken among: all five, Duval's three, and the hydrocarbons.
_GROUPS = ((0, 1, 2, 3, 4), (1, 3, 4), (1, 2, 3, 4))
_MEMBERS = [gas for group in _GROUPS for gas in group]
_SUMS = np.array([[gas in group for group in _GROUPS for _ in group] for gas in range(5)], dtype=np.float64)


def features(ppm: Floats) -> Floats:
    """Roots of gas shares, and the log of the total. Rows are samples, columns are GASES."""
    # The floor keeps a trace that one laboratory reports and another rounds to 0 from mattering.
    gas = ppm + (0.001 * ppm.sum(axis=1, keepdims=True) + 0.05)
    totals = gas @ _SUMS
    return np.hstack([np.sqrt(gas[:, _MEMBERS] / totals), np.log(totals[:, :1])])


class FaultModel(msgspec.Struct, frozen=True, dict=True):
    format: int
    labels: list[str]
    projection: list[list[float]]  # features x dimensions
    prototypes: list[list[float]]  # in the projected space, each the mean of several cases
    prototype_labels: list[int]
    prototype_cases: list[int]
    neighbours: int
    bandwidth: float  # squared distance over which a vote falls by a factor of e

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        votes = np.eye(len(self.labels))[self.prototype_labels] * np.array(self.prototype_cases)[:, None]
        # Halfway between the table's own class sizes and equal ones: other fleets have other faults.
        return np.array(self.projection), np.array(self.prototypes), votes / np.sqrt(votes.sum(axis=0))

    def probabilities(self, ppm: Floats) -> Floats:
        projection, prototypes, votes = self._arrays
        distances = (prototypes**2).sum(axis=1) - 2 * (features(ppm) @ projection) @ prototypes.T
        ranked = np.sort(distances, axis=1)
        near = distances <= ranked[:, : self.neighbours][:, -1:]
        shares = (near * np.exp((ranked[:, :1] - distances) / self.bandwidth)) @ votes
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


@cache
def default_model() -> FaultModel:
    return msgspec.json.decode(
        files(__package__).joinpath("default_model.json").read_bytes(), type=FaultModel
    )
