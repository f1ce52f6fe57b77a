"""Training a diagnosis model: search, fit, then calibrate on cases held out a part at a time."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from dgamon.core.diagnosis import inputs, machines, neighbours
from dgamon.core.diagnosis.calibrate import calibrate, fit_fusion
from dgamon.core.diagnosis.cases import Cases, best_split, check_trainable, folds
from dgamon.core.diagnosis.clusters import gas_prototypes
from dgamon.core.diagnosis.model import FaultModel, Training, prototype_roots
from dgamon.core.diagnosis.model_file import FORMAT
from dgamon.core.diagnosis.predictors import Member, Predictor
from dgamon.core.diagnosis.search import Space, maximise
from dgamon.core.model_files import sealed
from dgamon.core.runs import Floats

Fit = Callable[..., Member]


class Learner(NamedTuple):
    fit: Fit
    space: Space  # what a search may change


METHODS = {
    "nca": Learner(
        neighbours.fit_voters, {"ridge": (0.003, 0.06), "bandwidth": (0.5, 5), "exponent": (0, 2)}
    ),
    "paper": Learner(
        neighbours.fit_paper, {"neighbours": (1, 30), "iterations": (5, 60), "exponent": (0, 2)}
    ),
    "gp": Learner(machines.fit_gp, {}),  # it finds its own by the marginal likelihood
    "twin": Learner(machines.fit_twin, {"cost": (0.1, 1000)}),
    "twin-kernel": Learner(
        partial(machines.fit_twin, cost=100.0, width=0.6), {"cost": (1, 100_000), "width": (0.3, 3)}
    ),
    "softmax": Learner(machines.fit_softmax, {"ridge": (0.0001, 0.1)}),
    "cost-sensitive": Learner(partial(machines.fit_softmax, beta=0.1), {"ridge": (0.0001, 0.1)}),
}


class TrainingPlan(NamedTuple):
    methods: Sequence[str] = ("nca",)  # keys of METHODS; several are fused, and the first breaks ties
    trials: int = 0  # of Bayesian search, for each method


def held_out_scores(fit: Fit, cases: Cases) -> Floats:
    """Each case's scores from a predictor that saw nothing of its source or group."""
    scores, x = np.zeros_like(cases.classes), inputs.features(cases.ppm)
    for known, unseen in folds(cases, best_split(cases)):
        predictor = fit(cases.take(known))
        for rows in np.array_split(unseen, 1 + len(unseen) // 1000):
            scores[rows] = predictor.scores(cases.ppm[rows], x[rows])
    return scores


def search(method: Learner, cases: Cases, trials: int) -> dict[str, float]:
    """The settings with the best mean of accuracy and mean recall, on folds of these cases alone."""

    def merit(settings: Mapping[str, float]) -> float:
        right = cases.right(held_out_scores(partial(method.fit, **settings), cases).argmax(axis=1))
        return float(right.mean() + np.average(right, weights=cases.weights(1))) / 2

    if not trials or not method.space:
        return {}
    best, value = maximise(merit, method.space, trials)
    return best if value > merit({}) else {}


def train(
    cases: Cases,
    plan: TrainingPlan = TrainingPlan(),  # noqa: B008
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> FaultModel:
    check_trainable(cases)
    return fit_model(cases, plan, progress)


def _reporting(cases: Cases, plan: TrainingPlan, progress: Callable[[int, int], None]) -> dict[str, Learner]:
    """The plan's learners, which tell of each fit."""
    searched = sum(bool(plan.trials and METHODS[name].space) for name in plan.methods)
    rounds, done = len(plan.methods) + searched * (plan.trials + 1), count()
    total = len(plan.methods) + rounds * len(folds(cases, best_split(cases)))

    def fit(name: str, known: Cases, **settings: float) -> Member:
        progress(next(done), total)
        return METHODS[name].fit(known, **settings)

    return {name: METHODS[name]._replace(fit=partial(fit, name)) for name in plan.methods}


def fit_model(
    cases: Cases, plan: TrainingPlan, progress: Callable[[int, int], None] = lambda done, total: None
) -> FaultModel:
    """As `train`, for a fold, in which a label may be rare or missing."""
    members, held_out, settings = [], [], dict[str, float]()
    for name, learner in _reporting(cases, plan, progress).items():
        found = search(learner, cases, plan.trials)
        fit = partial(learner.fit, **found)
        members.append(fit(cases))
        held_out.append(held_out_scores(fit, cases))
        settings |= {f"{name} {setting}": value for setting, value in found.items()}
    predictor: Predictor = members[0]
    scores = held_out[0]
    if len(members) > 1:
        predictor = fit_fusion(members, held_out, cases)
        scores = predictor.fuse(held_out)
    split, x, likeness = best_split(cases), inputs.features(cases.ppm), np.zeros(len(scores))
    for known, unseen in folds(cases, split):
        roots = prototype_roots(gas_prototypes(cases.take(known)), cases.ppm.shape[1])
        likeness[unseen] = (x[unseen] @ roots).max(axis=1, initial=0)
    accuracy = round(float(cases.right(scores.argmax(axis=1)).mean()), 4)
    return sealed(
        FaultModel(
            format=FORMAT,
            labels=cases.labels,
            carbon_oxides=cases.ppm.shape[1] > 5,
            predictor=predictor,
            calibration=calibrate(scores, likeness, cases),
            prototypes=gas_prototypes(cases),
            training=Training(" + ".join(plan.methods), settings, cases.counts, split, accuracy),
        )
    )
