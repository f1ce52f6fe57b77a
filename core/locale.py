"""The reader's language and time zone. They shape words only: nothing stored or judged depends on them."""

import gettext
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from datetime import UTC, tzinfo
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

Language = Literal["en", "zh"]
TRANSLATIONS = Path(__file__).with_name("translations")


class Locale(NamedTuple):
    language: Language = "en"
    zone: tzinfo = UTC


_of_process = Locale()
_of_task: ContextVar[Locale | None] = ContextVar("locale", default=None)


def language_of(name: str) -> Language | None:
    """From a name such as `zh`, `zh_CN.UTF-8` or `en-GB`."""
    languages: dict[str, Language] = {"en": "en", "zh": "zh"}
    return languages.get(re.split(r"[-_.]", name.strip().lower())[0])


def current_locale() -> Locale:
    return _of_task.get() or _of_process


def set_locale(locale: Locale) -> None:
    """For the whole process, threads included."""
    global _of_process
    _of_process = locale


@contextmanager
def in_locale(locale: Locale) -> Iterator[None]:
    """For one request or document."""
    token = _of_task.set(locale)
    try:
        yield
    finally:
        _of_task.reset(token)


def in_utc() -> AbstractContextManager[None]:
    """For JSON, CSV and SCADA."""
    return in_locale(current_locale()._replace(zone=UTC))


@cache
def translations(language: Language, domain: str = "dgamon") -> gettext.NullTranslations:
    if language == "en":
        return gettext.NullTranslations()
    return gettext.translation(domain, TRANSLATIONS, [language])


def translated(english: str, context: str | None = None) -> str:
    """In the reader's language. What has no translation stays as it is."""
    language = current_locale().language
    if language == "en" or not english:  # which gettext answers with the catalogue's header
        return english
    words = translations(language)
    return words.pgettext(context, english) if context else words.gettext(english)
