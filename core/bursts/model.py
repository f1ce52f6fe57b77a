"""An incident model: its answers, and its file."""

from functools import cached_property
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from dgamon.core.bursts.inputs import kept_lines, term_numbers, timings
from dgamon.core.bursts.network import Networks
from dgamon.core.bursts.records import Burst, BurstLine
from dgamon.core.bursts.words import split_words
from dgamon.core.diagnosis.predictors import softmax
from dgamon.core.errors import InputError
from dgamon.core.fusion import winners
from dgamon.core.messages import tr
from dgamon.core.model_files import ModelHead, check_seal, format_of, refusing_damage
from dgamon.core.runs import Floats

FORMAT: Literal[1] = 1
MAX_MODEL_BYTES = 1_000_000
MAX_LABELS, MAX_LABEL_LENGTH = 64, 64
FAMILIAR_SHARE = 0.5  # with fewer of its words known, a burst's probabilities move towards even

_Label = Annotated[str, Meta(max_length=MAX_LABEL_LENGTH, pattern=r"^[^\x00-\x1f\x7f-\x9f]+\Z")]


class LossFusion(Struct, frozen=True):
    """How the answers of the two losses become one, as learnt from held-out bursts."""

    trusted: list[Annotated[int, Meta(ge=0, le=1)]]  # by label
    precision: list[float]
    tilt: list[float]  # added to each label's log odds, in favour of the rare ones
    lift: float  # added for the fusion rule's winner, where the two losses disagree
    sharpness: Annotated[float, Meta(gt=0, le=10)]

    def winners(self, chances: Floats) -> Floats:
        """The paper's rule alone: 1 for each burst's winner. `chances` are by loss, burst and label."""
        return np.eye(len(self.trusted))[winners(chances.argmax(axis=2), self.trusted, self.precision)]

    def fuse(self, chances: Floats) -> Floats:
        first, second = chances.argmax(axis=2, keepdims=True)
        lifts = self.lift * (first != second) * self.winners(chances)
        odds = np.log(chances.mean(axis=0) + 1e-9) + self.tilt + lifts
        return softmax(self.sharpness * odds)


class BurstModel(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    format: Literal[1]
    labels: Annotated[list[_Label], Meta(min_length=2, max_length=MAX_LABELS)]
    terms: list[str]
    networks: Networks
    fusion: LossFusion
    version: str = ""

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms, 1)}

    def probabilities(self, burst: Burst) -> dict[str, float]:
        """They are even for a burst that is empty, or has no word that the model knows."""
        trust = min(1, self.known_share(burst) / FAMILIAR_SHARE)
        fused = self.fusion.fuse(self.chances_by_loss(burst)[:, None])[0]
        return dict(zip(self.labels, (trust * fused + (1 - trust) / len(fused)).tolist(), strict=True))

    def known_share(self, burst: Burst) -> float:
        """Of the burst's different words. Numbers count only where there is nothing else."""
        words = {word for line in kept_lines(burst) for word in split_words(line.text)}
        words = {word for word in words if not word.isdigit()} or words
        return sum(word in self._vocabulary for word in words) / max(len(words), 1)

    def chances_by_loss(self, burst: Burst) -> Floats:
        """By loss and label, as the mean of the folds."""
        lines = kept_lines(burst) or [BurstLine("", 0, 1)]
        terms = np.array([term_numbers(line.text, self._vocabulary) for line in lines])
        scores = self.networks.scores(terms, timings(lines))
        return np.asarray(softmax(scores.reshape(-1, len(self.labels))).reshape(scores.shape).mean(axis=0))


class _BurstModelHead(ModelHead):
    terms: msgspec.Raw


def encode(model: BurstModel) -> bytes:
    return msgspec.json.encode(model) + b"\n"


def decode(body: bytes, name: object) -> BurstModel:
    """Refuses whatever could not answer, so that it never reaches the daemon."""
    if len(body) > MAX_MODEL_BYTES:
        raise InputError(t"{name} is not an incident model: those are at most {MAX_MODEL_BYTES:,} bytes")
    format_of(body, name, _BurstModelHead, FORMAT, "an incident model", "dgamon incidents train")
    with refusing_damage(name):
        model = msgspec.json.decode(body, type=BurstModel)
        check_seal(body, model.version)
        _try_out(model)
    return model


def _try_out(model: BurstModel) -> None:
    if model.networks.vectors.multiples.shape[1] != len(model.terms) + 1:
        raise ValueError(tr(t"its words do not match its vectors"))
    with np.errstate(all="raise", under="ignore"):
        answer = model.probabilities([BurstLine(model.terms[0], 60, 1), BurstLine(model.terms[-1], 0, 2)])
    by_label = answer, model.fusion.trusted, model.fusion.precision, model.fusion.tilt
    if {*map(len, by_label), model.networks.verdict.shape[-1]} != {len(model.labels)}:
        raise ValueError(tr(t"its labels do not match its answers"))
