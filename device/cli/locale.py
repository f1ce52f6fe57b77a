"""The language and time zone of a command."""

import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise, takewhile
from pathlib import Path

import click

from dgamon.core.locale import Locale, current_locale, set_locale
from dgamon.core.times import zone_name
from dgamon.device.cli.output import print_wrapped
from dgamon.device.settings.locale import StatedLocale, locale_of, named_zone
from dgamon.device.settings.place import SYSTEM_DATA, stated_locale


def stated_for(args: Sequence[str]) -> StatedLocale:
    """Looks ahead of click, whose help and errors need the language before any option has its value."""
    words = [part for arg in takewhile("--".__ne__, args) for part in _split(arg)]
    given = {option: Path(value) for option, value in pairwise(words) if option in ("--data", "--config")}
    folder = given.get("--data") or Path(os.environ.get("DGAMON_DATA") or SYSTEM_DATA)
    return stated_locale(folder, given.get("--config"))


def _split(arg: str) -> list[str]:
    return arg.split("=", 1) if arg.startswith("--") else [arg]


def _stated() -> StatedLocale:
    return click.get_current_context().find_object(StatedLocale) or StatedLocale()


def stated_zone() -> str | None:
    """The `time_zone` of the running command's site, if its settings state one."""
    return _stated().time_zone


def site_locale() -> Locale:
    """For what is not shown on this console, which may lack the site's characters."""
    return locale_of(_stated())


@contextmanager
def speaking(stated: StatedLocale) -> Iterator[None]:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # a tank's name must not stop an ASCII console
            plain = stream.isatty() and _has_ascii_locale()
            stream.reconfigure(encoding="ascii" if plain else None, errors="replace")
    before = current_locale()
    speak(locale_of(stated))
    if (name := stated.time_zone) is not None and not named_zone(
        name
    ):  # a look at the alarms must still work
        print_wrapped(
            t"Warning: `time_zone` in the settings cannot be {name!r}. Times are in {zone_name()}.", err=True
        )
    try:
        yield
    finally:
        set_locale(before)


def speak(locale: Locale) -> None:
    """English, where the console would show Chinese as question marks."""
    set_locale(locale if locale.language == "en" or _shows_chinese() else locale._replace(language="en"))


def _has_ascii_locale() -> bool:
    """Python speaks UTF-8 in the C locale, but a serial console that is set so does not."""
    named = os.environ.get("LC_ALL") or os.environ.get("LANG", "")
    return bool(sys.flags.utf8_mode) and "utf" not in named.lower()


def _shows_chinese() -> bool:
    encodings = (getattr(stream, "encoding", None) or "utf-8" for stream in (sys.stdout, sys.stderr))
    return all("\u6cb9".encode(encoding, "ignore") for encoding in encodings)
