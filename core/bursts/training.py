"""Training an incident model.

The groups are dealt into folds, and a pair of networks is trained without each fold. Their answers on those
folds set the fusion and the probabilities. The model keeps all the pairs, and takes their mean.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from msgspec.structs import replace

from dgamon.core.bursts.inputs import MAX_LINES, Indices, kept_lines, term_numbers, timings
from dgamon.core.bursts.model import FORMAT, MAX_LABEL_LENGTH, MAX_LABELS, BurstModel, LossFusion
from dgamon.core.bursts.records import Burst
from dgamon.core.bursts.words import split_words, terms_of
from dgamon.core.diagnosis.predictors import softmax
from dgamon.core.errors import InputError
from dgamon.core.fusion import entrust
from dgamon.core.model_files import sealed
from dgamon.core.runs import Floats

FOLDS = 5
MIN_GROUPS = 3  # with two, a label that only one of them has would get half the vote
EPOCHS, MIN_STEPS, MAX_STEPS = 12, 200, 2000
MAX_BURSTS = 100_000
VOCABULARY_BYTES = 680_000  # what the largest networks and labels leave of a model file
COST_POWER = 0.75  # a label's cost falls with this power of its count
TILTS, LIFTS = (0, 0.1, 0.2, 0.3, 0.4), (1.5, 0.5, 0)

Progress = Callable[[int, int], None]  # of (done, total)


def train(
    bursts: Sequence[Burst],
    labels: Sequence[str],
    groups: Sequence[str],
    progress: Progress = lambda done, total: None,
) -> BurstModel:
    """A group, such as one substation, stays in one fold. A burst whose group is empty stands alone."""
    check_trainable(bursts, labels)
    try:
        from dgamon.core.bursts import fitting
    except ImportError:
        raise InputError(
            t"training needs the `train` extra (pip install"
            t" '.[train]' in the source); use a PC, not the board"
        ) from None
    names, classes = np.unique(labels, return_inverse=True)
    lines = [kept_lines(burst) for burst in bursts]
    terms = _vocabulary(lines, FOLDS * fitting.WIDTH * 4 / 3)
    vocabulary = {term: number for number, term in enumerate(terms, 1)}
    numbers = cache(lambda text: term_numbers(text, vocabulary))
    corpus = fitting.Corpus(
        np.array([numbers(line.text) for burst in lines for line in burst], np.int32),
        np.concatenate([timings(burst) for burst in lines]),
        np.cumsum([0, *map(len, lines)]),
        classes,
    )
    fold_of = deal(classes, groups if len(set(groups)) >= MIN_GROUPS else [""] * len(groups), FOLDS)
    count = int(fold_of.max()) + 1
    steps = EPOCHS * len(corpus.terms) * (count - 1) // (count * fitting.ROWS * MAX_LINES)
    steps = min(max(steps, MIN_STEPS), MAX_STEPS)
    costs = np.bincount(classes) ** -COST_POWER
    costs = (costs / costs[classes].mean()).astype(np.float32)

    progress(0, count * steps)
    done = iter(range(1, count * steps + 1))
    random = np.random.default_rng(0)
    vectors = fitting.word2vec(corpus, len(terms) + 1, random)
    folds: list[fitting.FoldWeights] = []
    held_out = np.zeros((2, len(lines), len(names)))
    for fold in range(count):
        first, known = fitting.first_weights(vectors, len(names), random), np.flatnonzero(fold_of != fold)
        folds.append(
            fitting.fit(
                first, corpus, known, costs, steps, random, lambda: progress(next(done), count * steps)
            )
        )
        pair = fitting.packed(folds[-1:])
        for burst in np.flatnonzero(fold_of == fold):
            own = slice(*corpus.starts[burst : burst + 2])
            held_out[:, burst] = softmax(pair.scores(corpus.terms[own], corpus.timings[own])[0])
    fusion = fit_loss_fusion(held_out, classes)
    return sealed(BurstModel(FORMAT, names.tolist(), terms, fitting.packed(folds), fusion))


def check_trainable(bursts: Sequence[Burst], labels: Sequence[str]) -> None:
    names = set(labels)
    if len(bursts) > MAX_BURSTS:
        raise InputError(t"{len(bursts):,} bursts are over the limit of {MAX_BURSTS:,}; train on a part")
    if not all(bursts):
        raise InputError(t"a burst has no messages; leave it out")
    if len(names) < 2:
        found = t"every burst has the label {min(names)!r}" if names else t"there are no labelled bursts"
        raise InputError(t"{found}; training needs at least two different labels")
    if len(names) > MAX_LABELS:
        raise InputError(t"{len(names):,} different labels are over the limit of {MAX_LABELS}; merge some")
    if len(longest := max(names, key=len)) > MAX_LABEL_LENGTH:
        raise InputError(t"the label {longest[:30]!r}... is over the limit of {MAX_LABEL_LENGTH} characters")


def _vocabulary(bursts: Sequence[Burst], vector_bytes: float) -> list[str]:
    """The terms that most bursts have, as far as the file has room. One seen once would only be memorised."""
    terms = cache(lambda text: terms_of(split_words(text)))
    seen = Counter(term for burst in bursts for term in {t for line in burst for t in terms(line.text)})
    common = sorted((term for term in seen if seen[term] > 1), key=lambda term: (-seen[term], term))
    if not common:
        raise InputError(t"no word comes in more than one burst, so there is nothing to learn; add bursts")
    sizes = np.cumsum([len(term.encode()) + 3 + vector_bytes for term in common])
    return common[: np.searchsorted(sizes, VOCABULARY_BYTES)]


def deal(classes: Indices, groups: Sequence[str], count: int) -> Indices:
    """Each burst's fold. Groups are dealt in turn, by label and the largest first, so folds are alike."""
    several = len(set(groups)) > 1
    keys = [f"+{group}" if group and several else f"-{index}" for index, group in enumerate(groups)]
    _, first, members, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    order = np.lexsort((np.random.default_rng(0).random(len(sizes)), -sizes, classes[first]))
    return np.asarray((np.argsort(order) % count)[members])


def fit_loss_fusion(chances: Floats, classes: Indices) -> LossFusion:
    """`chances` are by loss, burst and label, each from networks that were trained without that burst."""
    truth = np.eye(chances.shape[2])[classes]
    guessed = np.eye(chances.shape[2])[chances.argmax(axis=2)]
    hits = (guessed * truth).sum(axis=1)
    sizes = truth.sum(axis=0)
    trusted, precision = entrust(hits / sizes, hits / guessed.sum(axis=1).clip(min=1))

    def macro_f1(fusion: LossFusion) -> float:
        """Near ties count in part, so that a few lucky bursts do not decide."""
        votes = replace(fusion, sharpness=10).fuse(chances)
        return float(np.mean(2 * (votes * truth).sum(axis=0) / (votes.sum(axis=0) + sizes)))

    def honesty(fusion: LossFusion) -> float:
        """The log likelihood of being right or wrong, given the likeliest label's probability."""
        fused = fusion.fuse(chances)
        stated, right = fused.max(axis=1), fused.argmax(axis=1) == classes
        return float(np.log(np.where(right, stated, 1 - stated) + 1e-3).sum())

    rarity = np.log(sizes.max() / sizes)
    tilts = [(tilt * rarity).round(3).tolist() for tilt in TILTS]
    best = max(
        (LossFusion(trusted, precision, tilt, lift, 1) for tilt in tilts for lift in LIFTS), key=macro_f1
    )
    return max((replace(best, sharpness=tenths / 10) for tenths in range(2, 16)), key=honesty)
