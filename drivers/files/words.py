"""The words of words.toml, as patterns."""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, lru_cache
from pathlib import Path

# Apart, and in both cases: one set of both alphabets takes far longer to compile.
_LATIN, _CYRILLIC = "A-Za-zÀ-ÖØ-ÿ", "\u0400-\u045f"
_NO_WORD_BEFORE = f"(?<![{_LATIN}0-9])(?<![{_CYRILLIC}])"
_NO_WORD_AFTER = f"(?![{_LATIN}0-9])(?![{_CYRILLIC}])"
_NO_LETTER_AFTER = f"(?![{_LATIN}])(?![{_CYRILLIC}])"
_ACCENT = re.compile("[\u0300-\u036f]")
_TABLES: dict[str, dict[str, str]] = tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))


class LazyPattern:
    """It ignores case. Compiling all the patterns would take longer than reading most files."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self._pattern, re.IGNORECASE)

    def search(self, text: str) -> re.Match[str] | None:
        return self._compiled.search(text)

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return self._compiled.fullmatch(text)

    def sub(self, new: str | Callable[[re.Match[str]], str], text: str) -> str:
        return self._compiled.sub(new, text)


def whole_words(pattern: str) -> LazyPattern:
    """Chinese puts no space between its words, so it may touch anything."""
    return LazyPattern(
        f"(?-i:{_NO_WORD_BEFORE}|{_NO_LETTER_AFTER})(?:{pattern})(?-i:{_NO_WORD_AFTER}|{_NO_WORD_BEFORE})"
    )


@cache
def _pattern_of(character: str) -> str:
    if (bare := unicodedata.normalize("NFD", character)[0]) != character:
        return f"[{character}{bare}]"
    return {" ": r"[\s_.()-]*", "*": r"[^\W\d_]*", "'": "['\u2019 ]"}.get(character) or re.escape(character)


class Vocabulary:
    """Words of one meaning."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.spellings = [word.strip() for line in lines for word in line.split(",")]

    @cached_property
    def pattern(self) -> str:
        longest_first = sorted(self.spellings, key=len, reverse=True)
        return "(?:{})".format("|".join("".join(map(_pattern_of, word)) for word in longest_first))

    @cached_property
    def _whole(self) -> LazyPattern:
        return whole_words(self.pattern)

    @cached_property
    def _stems(self) -> set[str]:
        return {
            max(re.split("[ *']", word), key=len) for word in _folded("\n".join(self.spellings)).split("\n")
        }

    def may_be_in(self, text: str) -> bool:
        """A quick look, which spares most patterns from being compiled."""
        return any(map(_folded(text).__contains__, self._stems))

    def search(self, text: str) -> re.Match[str] | None:
        return self._whole.search(text) if self.may_be_in(text) else None

    def are(self, text: str) -> bool:
        """The text is one of these words, and no more."""
        return self.may_be_in(text) and bool(self._whole.fullmatch(text))

    def remove(self, text: str) -> str:
        return self._whole.sub(" ", text) if self.may_be_in(text) else text


@lru_cache(maxsize=64)
def _folded(text: str) -> str:
    """Without case and accents."""
    return _ACCENT.sub("", unicodedata.normalize("NFD", text.upper().casefold()))


def _words(table: str) -> Vocabulary:
    return Vocabulary(_TABLES[table].values())


def _meanings(table: str) -> dict[str, Vocabulary]:
    return {meaning: Vocabulary([line]) for meaning, line in _TABLES[table].items()}


def meaning_of(text: str, meanings: Mapping[str, Vocabulary]) -> str | None:
    return next((meaning for meaning, words in meanings.items() if words.are(text)), None)


def meaning_in(text: str, meanings: Mapping[str, Vocabulary]) -> str | None:
    return next((meaning for meaning, words in meanings.items() if words.search(text)), None)


GASES = _meanings("gases")
OTHER_SUBSTANCES = _words("other_substances")
WATER = _words("water")
OIL_TEMPERATURE = _words("oil_temperature")
SATURATION = _words("saturation")
LOAD = _words("load")
AMOUNT = _words("amount")
VOLUME_PERCENT = _words("volume_percent")
LOOK_ALIKE = _words("look_alike")

DATE = _words("date")
CLOCK = _words("clock")
SAMPLING = _words("sampling")
ANALYSIS = _words("analysis")
NOT_SAMPLING = _words("not_sampling")
JOINING = _words("joining")
TIME_PARTS = _meanings("time_parts")
MONTHS = _meanings("months")
WITHIN_DATES = _words("within_dates")

SITE = _words("site")
TRANSFORMER = _meanings("transformer")
SERIAL = _words("serial")
PHASE = _words("phase")
COMPARTMENT = _words("compartment")
IDENTIFIER = _words("identifier")
PLACE = _words("place")
NO_TANK = _words("no_tank")
PART_NAME = _words("part_name")
EQUIPMENT_HEADER = _words("equipment_header")
VAGUE_EQUIPMENT_HEADER = _words("vague_equipment_header")
EQUIPMENT = _meanings("equipment")
PLAIN_TRANSFORMER = _words("plain_transformer")
LABORATORY_EXPORT = _words("laboratory_export")
FLUID_HEADER = _words("fluid_header")
FLUID = _meanings("fluid")
BREATHING_HEADER = _words("breathing_header")
BREATHING = _meanings("breathing")

GAS_HEADER = _words("gas_header")
VALUE_HEADER = _words("value_header")
UNIT_HEADER = _words("unit_header")
NO_SAMPLE = _words("no_sample")
SUMMARY_ROW = _words("summary_row")
UNNAMED_SHEET = _words("unnamed_sheet")
MISSING = _words("missing")
NOT_DETECTED = _words("not_detected")
LABEL_HEADER = _words("label_header")
LABELS = _meanings("labels")
