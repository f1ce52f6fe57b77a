"""Messages as records: a code and its values. `str(message)` makes the words, so call it only to show them.

Each module here is the catalogue of one subject. Codes and the names of their values are stored, so
changing either needs a migration; a sentence may be reworded freely.

A sentence that is shown and never stored is a template string, and `tr` makes its words. Every template
string in the source is therefore a message that needs a translation.
"""

from collections.abc import Iterable
from datetime import datetime
from enum import Enum
from functools import cache
from string.templatelib import Template, convert
from typing import Any

from dgamon.core.diagnosis.faults import NAMES
from dgamon.core.locale import translated
from dgamon.core.text import ppm_text
from dgamon.core.times import date_text, to_ms, to_time, zoned_text

type Field = str | float | Message | tuple[Field, ...] | None
type Given = str | float | Message | datetime | Iterable[Given] | None
type Words = Template | Message | str  # a str is already in the reader's language, or has none

_WIDE_STOPS = ("\u3002", "\uff1f", "\uff01")


class Code(Enum):
    """A member's value is its English sentence, with a `{field}` for each value.

    Besides Python's formats there are `{x:time}`, which names its zone, `{x:date}`, `{x:ppm}`, `{x:fault}`,
    and `{x:@level}` for a `term`. Several values are joined by commas, or by the format: `{reasons:; }`.
    Chinese has one comma for lists and another between clauses, which `{x:clauses}` asks for.
    """

    def __call__(self, **values: Given) -> Message:
        return Message(self, {name: _field(value) for name, value in values.items()})


class Message:
    """No Struct, so that each JSON encoder has to choose: the store keeps the record, and users get words."""

    __slots__ = ("code", "values")

    def __init__(self, code: Code, values: dict[str, Field]) -> None:
        self.code, self.values = code, values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self.code, self.values) == (other.code, other.values)

    def __hash__(self) -> int:
        return hash(self.code)

    def __repr__(self) -> str:
        return f"{self.code}({self.values})"

    def __str__(self) -> str:
        return translated(self.code.value).format_map(
            {name: _Value(each) for name, each in self.values.items()}
        )


class Plain(Code):
    TEXT = "{text}"  # not ours to translate: a person's note, a library's error, a sentence that 0.2.0 stored
    ALL = "{messages:; }"


def _field(value: Given) -> Field:
    if value is None or isinstance(value, str | int | float | Message):
        return value
    return to_ms(value) if isinstance(value, datetime) else tuple(map(_field, value))


def term(code: str, kind: str) -> str:
    """The word for a code such as `caution`, whose kind is `level`. In English it is the code."""
    return translated(code, kind)


@cache
def message_id(strings: tuple[str, ...]) -> str:
    """A template's text as translators see it, with `{0}`, `{1}` and so on for its values."""
    first, *rest = (each.replace("{", "{{").replace("}", "}}") for each in strings)
    return first + "".join(f"{{{number}}}{each}" for number, each in enumerate(rest))


def tr(words: Words) -> str:
    """In the reader's language and time zone. A template takes the same formats as a `Code`."""
    if not isinstance(words, Template):
        return str(words)
    if len(strings := words.strings) == 1:
        return translated(message_id(strings)).format()
    values = [_shown(convert(each.value, each.conversion), each.format_spec) for each in words.interpolations]
    return translated(message_id(strings)).format(*values)


def sentence(words: Words) -> str:
    """A message or a phrase, made to stand alone: with a capital letter and a full stop."""
    text = tr(words)
    text = text[:1].upper() + text[1:]
    return text if text.endswith((*".?!", *_WIDE_STOPS)) else tr(t"{text}.")


def paragraph(*sentences: Words | None) -> str:
    """Whole sentences in a row, without those that are empty. Chinese puts no space between them."""
    texts = [text for each in sentences if each and (text := tr(each))]
    return "".join(text if text.endswith(_WIDE_STOPS) else f"{text} " for text in texts).rstrip()


def _shown(value: Any, spec: str) -> str:
    if type(value) is str and not spec:  # by far the most common
        return value
    match value, spec:
        case None, _:
            return "?"
        case Template(), _:
            return tr(value)
        case tuple() | list(), "clauses":
            return translated(", ", "clauses").join(_shown(each, "") for each in value)
        case tuple() | list(), _:
            separator, spec = (", ", spec) if spec[:1] in ("", "@") else (spec, "")
            return translated(separator, "separator").join(_shown(each, spec) for each in value)
        case _, "time" | "date":
            moment = value if isinstance(value, datetime) else to_time(value)
            return zoned_text(moment) if spec == "time" else date_text(moment)
        case _, "fault":
            return term(str(NAMES.get(value, value)), "fault")
        case _, "ppm":
            return ppm_text(value)
        case str(), _ if spec.startswith("@"):
            return term(value, spec[1:])
        case _ if spec.startswith("@"):
            return str(value)
    return format(value, spec)


class _Value:
    __slots__ = ("value",)

    def __init__(self, value: Field) -> None:
        self.value = value

    def __format__(self, spec: str) -> str:
        return _shown(self.value, spec)

    def __repr__(self) -> str:
        return repr(self.value)
