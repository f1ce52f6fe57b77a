"""What is learnt from held-out answers: how sure to be, how many faults to list, and whom to trust."""

from math import exp

import numpy as np
from msgspec.structs import replace

from dgamon.core.diagnosis.cases import Cases
from dgamon.core.diagnosis.minimise import minimise
from dgamon.core.diagnosis.model import Calibration
from dgamon.core.diagnosis.predictors import Fusion, Member, softmax
from dgamon.core.fusion import entrust
from dgamon.core.runs import Floats

COVERAGE = 0.9
MIN_SOURCE_CASES = 30  # a smaller source says too little about its own coverage
LIST_BUDGET = 2.3  # mean entries up to which lists grow for the sake of the hardest source
STRANGE_SHARE = 0.002  # of held-out cases are called unlike the training cases
ALWAYS_LIKE = 0.95  # a likeness that two laboratories' results for one oil may fall to


def _weights(cases: Cases) -> Floats:
    """A large source counts for more than a small one, but not in proportion: its cases err together."""
    _, members, sizes = np.unique(cases.sources, return_inverse=True, return_counts=True)
    weights = sizes[members] ** -0.5
    return np.asarray(weights / weights.mean())


def fit_sharpness(scores: Floats, cases: Cases) -> Calibration:
    """The sharpness and spread that make the true labels likeliest."""
    weights, blind = _weights(cases), cases.classes.mean(axis=1)
    # A small table that is easy to sort must not make the model certain.
    spreads = np.geomspace(min(2 / len(scores), 0.3), 0.3, 12)
    losses = {}
    for sharpness in np.geomspace(0.05, 8, 60):
        truth = (softmax(sharpness * scores) * cases.classes).sum(axis=1)
        for spread in spreads:
            losses[sharpness, spread] = -weights @ np.log((1 - spread) * truth + spread * blind)
    sharpness, spread = min(losses, key=losses.__getitem__)
    return Calibration(round(float(sharpness), 3), round(float(spread), 5))


def _fit_lead(calibration: Calibration, scores: Floats, cases: Cases) -> Calibration:
    lead = np.array([max(calibration.chances(row)) for row in scores.tolist()])
    right, weights = cases.right(scores.argmax(axis=1)), _weights(cases)
    log_odds = np.log(lead / np.maximum(1 - lead, 1e-12))

    def loss(theta: Floats) -> tuple[float, Floats]:
        """With a prior that changes nothing, for tables too small to say otherwise."""
        powered = np.exp(theta[1]) * log_odds
        share = 1 / (1 + np.exp(-theta[0] - powered))
        p = np.clip(theta[2] * share, 1e-9, 1 - 1e-9)
        value = -weights @ np.log(np.where(right, p, 1 - p)) + theta[:2] @ theta[:2] + 3 * (1 - theta[2])
        by_p, by_odds = weights * (p - right) / (p * (1 - p)), p * (1 - share)
        return float(value), np.array([by_odds, by_odds * powered, share]) @ by_p + [*2 * theta[:2], -3]

    bounds = (-3, 3), (-1, 1.5), (0.5, 1 - min(1 / len(lead), 0.1))
    factor, power, ceiling = minimise(loss, np.array([0, 0, 0.9]), bounds).tolist()
    return replace(
        calibration,
        lead_factor=round(exp(factor), 3),
        lead_power=round(exp(power), 3),
        ceiling=round(ceiling, 4),
    )


def calibrate(scores: Floats, likeness: Floats, cases: Cases) -> Calibration:
    calibration = _fit_lead(fit_sharpness(scores, cases), scores, cases)
    chances = np.array([calibration.chances(row) for row in scores.tolist()])
    return replace(
        calibration,
        least_candidate=round(_least_candidate(chances, cases), 4),
        least_likeness=round(min(float(np.quantile(likeness, STRANGE_SHARE)), ALWAYS_LIKE), 4),
    )


def _least_candidate(chances: Floats, cases: Cases) -> float:
    """Lists hold the truth nine times in ten overall, and in each source as far as the budget allows.

    A user's fleet is one more source, and may be as hard as the hardest that we know.
    """
    truth = (chances * cases.classes).max(axis=1)
    truth[cases.right(chances.argmax(axis=1)) > 0] = 1  # the likeliest is always listed
    parts = [truth[cases.sources == source] for source in np.unique(cases.sources)]
    overall, *each = (
        float(np.quantile(part, 1 - COVERAGE, method="lower"))
        for part in [truth, *(part for part in parts if len(part) >= MIN_SOURCE_CASES)]
    )
    affordable = float(np.quantile(chances, max(0, 1 - LIST_BUDGET / chances.shape[1])))
    return min(overall, max(min(each, default=1), affordable), 0.15)


def fit_fusion(members: list[Member], scores: list[Floats], cases: Cases) -> Fusion:
    """`scores` are each member's on cases that it was not trained on."""
    recall, precision = [], []
    for each in scores:
        guessed = np.eye(len(cases.labels))[each.argmax(axis=1)]
        right = cases.right(each.argmax(axis=1))
        recall.append(right @ cases.shares / cases.shares.sum(axis=0).clip(min=1e-9))
        precision.append(right @ guessed / guessed.sum(axis=0).clip(min=1))
    sharpness = [fit_sharpness(each, cases).sharpness for each in scores]
    return Fusion(members, sharpness, *entrust(recall, precision))
