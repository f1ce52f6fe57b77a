"""Tuning a model with a utility's own findings, which join its voters, and the check that this helps."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from dgamon.core.diagnosis import inputs, neighbours
from dgamon.core.diagnosis.cases import Cases
from dgamon.core.diagnosis.evaluate import Score, answers_of, held_out_answers, score
from dgamon.core.diagnosis.faults import SYNONYMS
from dgamon.core.diagnosis.model import FaultModel, Training
from dgamon.core.diagnosis.voters import Voters
from dgamon.core.errors import InputError
from dgamon.core.model_files import sealed

MIN_FINDINGS, MIN_TRANSFORMERS = 20, 10
OWN_WEIGHT = 10  # a utility's own finding votes like so many cases from elsewhere
MOST_WEIGHT = 1.0  # but all of them together for no more than this share of those cases
MAX_OWN_VOTERS = 120  # that fit in the file; more findings are grouped
LEAST_GAIN = 2  # transformers


class Adaptation(NamedTuple):
    model: FaultModel
    before: Score
    after: Score  # each transformer judged by a model that was tuned without it
    gained: int  # transformers whose findings are more often right than before
    lost: int


def adapt(base: FaultModel, findings: Cases) -> Adaptation:
    """Refuses findings that do not make the model better on transformers that were held out."""
    cases = _with_labels(findings, base.labels)
    units = np.unique(cases.groups, return_inverse=True)[1]
    if len(units) < MIN_FINDINGS or units.max() + 1 < MIN_TRANSFORMERS:
        raise InputError(
            t"there are {len(units)} findings from {units.max() + 1} transformers, and a fair check needs"
            t" {MIN_FINDINGS} from {MIN_TRANSFORMERS}"
        )
    old = answers_of(base, cases)
    new = held_out_answers(lambda known: _joined(base, known), cases, "group")
    was_right, is_right = (
        cases.right(np.array([base.labels.index(str(each.fault)) for each in answers]))
        for answers in (old, new)
    )
    change = np.bincount(units, is_right - was_right)
    before, after = score(old, cases), score(new, cases)
    gained, lost = int((change > 0).sum()), int((change < 0).sum())
    # One transformer's samples err together, so the gain counts by transformer. It must beat chance.
    helps = after.accuracy > before.accuracy and gained - lost >= max(LEAST_GAIN, (gained + lost) ** 0.5)
    if not helps or after.played_down > before.played_down:
        raise InputError(
            t"tuning did not clearly help, so no model was written. On findings that it had not seen, it was"
            t" right in {after.accuracy:.0%} against {before.accuracy:.0%} before. It was better for {gained}"
            t" transformers and worse for {lost}. It called {after.played_down} severe faults mild, against"
            t" {before.played_down} before. Keep the shipped model, or try again with more findings"
        )
    training = Training(f"{base.version} adapted", {}, cases.counts, "group", round(after.accuracy, 4))
    return Adaptation(sealed(replace(_joined(base, cases), training=training)), before, after, gained, lost)


def _with_labels(cases: Cases, labels: list[str]) -> Cases:
    names = [SYNONYMS.get(label, label) for label in cases.labels]
    if unknown := [name for name in names if name not in labels]:
        raise InputError(
            t"the model knows only {labels}, and not {unknown}; change or remove those"
            t" findings, or use `dgamon model train`"
        )
    columns = np.array([[name == label for label in labels] for name in names])
    return cases._replace(labels=labels, classes=cases.classes @ columns)


def _joined(base: FaultModel, cases: Cases) -> FaultModel:
    old = base.predictor
    assert isinstance(old, Voters)
    points = inputs.features(cases.ppm)[:, inputs.columns("blend", old.feature_count)] @ old.projection
    all_votes, count = sum(sum(v.votes) for v in old.voters), sum(sum(v.cases) for v in old.voters)
    weight = all_votes * min(OWN_WEIGHT / count, MOST_WEIGHT / len(points)) * neighbours.costs(base.labels)
    voters = neighbours.make_voters(points, cases, MAX_OWN_VOTERS, lambda shares: shares * weight)
    return replace(base, predictor=replace(old, voters=old.voters + voters))
