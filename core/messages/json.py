"""JSON of anything that holds messages: as records for the store, and as words for users."""

from collections.abc import Callable
from functools import cache
from string.templatelib import Template
from typing import Any

import msgspec

from dgamon.core.locale import in_utc
from dgamon.core.messages import Message, Plain, tr
from dgamon.core.messages.alarms import Alarms, LimitNotes, Sensor
from dgamon.core.messages.analysis import Analysis
from dgamon.core.messages.assessment import Actions, Reasons
from dgamon.core.messages.device import Device
from dgamon.core.messages.diagnosis import Diagnoses
from dgamon.core.messages.faults import Faults
from dgamon.core.messages.folders import Folders
from dgamon.core.messages.incidents import Causes, Incidents, Origins
from dgamon.core.messages.keeping import Keeping
from dgamon.core.messages.links import Links
from dgamon.core.messages.outputs import Outputs
from dgamon.core.messages.peaks import Peaks
from dgamon.core.messages.readings import Readings
from dgamon.core.messages.tanks import KindLimits, Tanks

CATALOGUES = (
    Plain,
    Sensor,
    Actions,
    Alarms,
    LimitNotes,
    Analysis,
    Device,
    Diagnoses,
    Faults,
    Folders,
    Causes,
    Incidents,
    Origins,
    Keeping,
    KindLimits,
    Tanks,
    Links,
    Outputs,
    Peaks,
    Readings,
    Reasons,
)
_CODES = {str(code): code for catalogue in CATALOGUES for code in catalogue}


def _record(message: object) -> object:
    if not isinstance(message, Message):
        raise NotImplementedError(type(message))
    return {"code": str(message.code), **message.values}


def _words(message: object) -> str:
    if not isinstance(message, Message | Template):
        raise NotImplementedError(type(message))
    return tr(message)


def _value(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(map(_value, stored))
    return _message(Message, stored) if isinstance(stored, dict) else stored


def _message(_: type, stored: Any) -> Message:
    if isinstance(stored, str):
        return Plain.TEXT(text=stored)
    if not isinstance(stored, dict) or (code := _CODES.get(stored.pop("code", ""))) is None:
        raise ValueError(tr(t"not a message"))
    return Message(code, {name: _value(value) for name, value in stored.items()})


encode = msgspec.json.Encoder(enc_hook=_record).encode
encode_local_words = msgspec.json.Encoder(enc_hook=_words).encode  # for the page, which people read


def encode_words(document: object) -> bytes:
    """For programs. Times are in UTC, also those inside a sentence."""
    with in_utc():
        return encode_local_words(document)


@cache
def _decoder(kind: Any) -> Callable[[bytes | str], Any]:
    return msgspec.json.Decoder(kind, dec_hook=_message).decode


def decode[T](body: bytes | str, kind: type[T]) -> T:
    """The reverse of `encode`. A bare sentence in a message's place stays as it is."""
    decoded: T = _decoder(kind)(body)  # type: ignore[arg-type]
    return decoded
