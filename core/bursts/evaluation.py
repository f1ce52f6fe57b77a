"""How well an incident model names bursts that it has not seen."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from dgamon.core.bursts.answers import BurstAnswer, name_burst
from dgamon.core.bursts.model import BurstModel
from dgamon.core.bursts.network import LOSSES
from dgamon.core.bursts.records import Burst
from dgamon.core.bursts.training import Progress, check_trainable, deal, train
from dgamon.core.errors import InputError

METHODS = (*LOSSES, "fusion rule", "model")
NO_ANSWER = ""


class BurstTrial(NamedTuple):
    guesses: list[str]  # by method
    answer: BurstAnswer


class MethodScore(Struct, frozen=True):
    macro_f1: float
    accuracy: float
    recall: dict[str, float]  # by true label


class BurstScore(Struct, frozen=True):
    bursts: dict[str, int]  # by true label, the rarest last
    methods: dict[str, MethodScore]
    confusion: dict[str, dict[str, int]]  # the model's, by true label and then by answer
    sure_share: float
    sure_accuracy: float | None
    calibration_error: float  # the mean gap between the likeliest label's chance and how often it is right


def try_model(model: BurstModel, burst: Burst) -> BurstTrial:
    chances, answer = model.chances_by_loss(burst), name_burst(model, burst)
    picks = [*chances.argmax(axis=1), model.fusion.winners(chances[:, None]).argmax()]
    guesses = [model.labels[pick] if answer.cause else NO_ANSWER for pick in picks]
    return BurstTrial([*guesses, answer.cause or NO_ANSWER], answer)


def held_out_trials(
    bursts: Sequence[Burst], labels: Sequence[str], groups: Sequence[str], folds: int, progress: Progress
) -> list[BurstTrial]:
    """All of training, words and fusion too, is done again without each fold."""
    check_trainable(bursts, labels)
    fold_of = deal(np.unique(labels, return_inverse=True)[1], groups, folds)
    count, trials = int(fold_of.max()) + 1, dict[int, BurstTrial]()
    parts = [np.flatnonzero(fold_of != fold).tolist() for fold in range(count)]
    if any(len({labels[row] for row in known}) < 2 for known in parts):
        raise InputError(t"without one of the groups, fewer than two labels are left; add bursts of others")
    for fold, known in enumerate(parts):

        def overall(done: int, total: int, fold: int = fold) -> None:
            progress(100 * (fold * total + done) // (count * total), 100)

        model = train(
            [bursts[i] for i in known], [labels[i] for i in known], [groups[i] for i in known], overall
        )
        trials |= {row: try_model(model, bursts[row]) for row in np.flatnonzero(fold_of == fold).tolist()}
    return [trials[row] for row in range(len(bursts))]


def score_method(guesses: Sequence[str], labels: Sequence[str]) -> MethodScore:
    sizes, guessed = Counter(labels), Counter(guesses)
    hits = Counter(label for label, guess in zip(labels, guesses, strict=True) if label == guess)
    return MethodScore(
        sum(2 * hits[label] / (size + guessed[label]) for label, size in sizes.items()) / len(sizes),
        hits.total() / len(labels),
        {label: hits[label] / size for label, size in sizes.most_common()},
    )


def score_trials(trials: Sequence[BurstTrial], labels: Sequence[str]) -> BurstScore:
    guesses = dict(zip(METHODS, zip(*(trial.guesses for trial in trials), strict=True), strict=True))
    pairs = list(zip(labels, guesses["model"], strict=True))
    right = np.array([label == guess for label, guess in pairs])
    sure = np.array([trial.answer.sure for trial in trials])
    stated = np.array([max(trial.answer.probabilities.values()) for trial in trials])
    sizes = dict(Counter(labels).most_common())
    return BurstScore(
        sizes,
        {method: score_method(each, labels) for method, each in guesses.items()},
        {label: dict(Counter(guess for truth, guess in pairs if truth == label)) for label in sizes},
        float(sure.mean()),
        float(right[sure].mean()) if sure.any() else None,
        float(np.abs(np.bincount((10 * stated).astype(int).clip(max=9), stated - right)).sum() / len(right)),
    )
