"""What all model files share: JSON with a format number, and a checksum that is the model's version."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from dgamon.core.errors import InputError
from dgamon.core.messages import Words, tr
from dgamon.core.results import version_of


def sealed[Model: msgspec.Struct](model: Model) -> Model:
    return msgspec.structs.replace(model, version=_checksum(msgspec.json.encode(model)))


def _checksum(body: bytes) -> str:
    return version_of(msgspec.json.decode(body) | {"version": ""})


def check_seal(body: bytes, version: str) -> None:
    if version != _checksum(body):
        raise ValueError(tr(t"its checksum does not match"))


class ModelHead(msgspec.Struct):
    format: int
    labels: list[str]


def format_of(
    body: bytes, name: object, head: type[ModelHead], newest: int, kind: Words, command: str
) -> int:
    """`head` has the fields that every format of this `kind` of model has."""
    try:
        number = msgspec.json.decode(body, type=head).format
    except ValueError, RecursionError:
        raise InputError(t"{name} is not {kind}, or is cut short; `{command}` makes one") from None
    if number > newest:
        raise InputError(t"{name} was made by a newer dgamon (format {number}); upgrade this one")
    return number


@contextmanager
def refusing_damage(name: object) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, ArithmeticError) as error:
        raise InputError(t"{name} is damaged ({error}); copy it again, or train it again") from None
