"""Model files: JSON of at most 64 KiB, with a checksum."""

from typing import Final, Literal

import msgspec
import numpy as np

from dgamon.core.diagnosis.model import FaultModel
from dgamon.core.diagnosis.predictors import Index, Matrix, Nearest, Positive
from dgamon.core.errors import InputError
from dgamon.core.messages import tr
from dgamon.core.model_files import ModelHead, check_seal, format_of, refusing_damage
from dgamon.core.results import version_of

FORMAT: Final = 3
MAX_MODEL_BYTES = 64 * 2**10


class _Format1(msgspec.Struct, forbid_unknown_fields=True):
    format: Literal[1]
    labels: list[str]
    projection: Matrix
    prototypes: Matrix
    prototype_labels: list[Index]
    prototype_cases: list[int]
    neighbours: int
    bandwidth: Positive


def encode(model: FaultModel) -> bytes:
    body = msgspec.json.encode(model) + b"\n"
    if len(body) > MAX_MODEL_BYTES:
        raise InputError(
            t"the model takes {len(body):,} bytes, over {MAX_MODEL_BYTES:,}; combine fewer methods"
        )
    return body


def decode(body: bytes, name: object) -> FaultModel:
    """Refuses whatever could not answer, so that it never reaches the daemon."""
    number = format_of(body, name, ModelHead, FORMAT, "a diagnosis model", "dgamon model train")
    with refusing_damage(name):
        model = _from_format_1(body) if number == 1 else msgspec.json.decode(body, type=FaultModel)
        if number > 1:
            check_seal(body, model.version)
        _try_out(model)
    return model


def _from_format_1(body: bytes) -> FaultModel:
    old = msgspec.json.decode(body, type=_Format1)
    pairs = list(zip(old.prototype_labels, old.prototype_cases, strict=True))
    sizes = [sum(cases for label, cases in pairs if label == index) for index in range(len(old.labels))]
    weights = [cases / sizes[label] ** 0.5 for label, cases in pairs]
    vote = old.prototypes, old.prototype_labels, weights, old.neighbours, old.bandwidth
    predictor = Nearest(len(old.labels), "shares", old.projection, *vote)
    model = FaultModel(1, old.labels, False, predictor, version=version_of(old))
    return msgspec.convert(msgspec.to_builtins(model), FaultModel)  # checks the limits of each field


def _try_out(model: FaultModel) -> None:
    count = len(model.gases)
    samples = np.vstack([np.zeros(count), np.full(count, 100.0), 1e6 * np.eye(count)])
    with np.errstate(all="raise", under="ignore"):
        chances = np.array([by_label for by_label, _ in model.estimates(samples)])
    if chances.shape[1] != len(set(model.labels)) or chances.shape[1] != len(model.labels):
        raise ValueError(tr(t"its labels do not match its answers"))
    if not np.isfinite(chances).all() or any(each.label >= len(model.labels) for each in model.prototypes):
        raise ValueError(tr(t"it gives no answer"))
