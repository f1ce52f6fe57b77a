"""The words of words.toml, as patterns."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cached_property
from importlib.resources import files

_LETTER = "a-zà-ÿ\u0430-\u044f\u0451"
_TABLES: dict[str, dict[str, str]] = tomllib.loads(
    files("dgamon.drivers.files").joinpath("words.toml").read_text("utf-8")
)


def whole_words(pattern: str) -> re.Pattern[str]:
    """Chinese puts no space between its words, so it may touch anything."""
    before, after = rf"(?<![{_LETTER}0-9])|(?![{_LETTER}])", rf"(?![{_LETTER}0-9])|(?<![{_LETTER}0-9])"
    return re.compile(f"(?:{before})(?:{pattern})(?:{after})", re.IGNORECASE)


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
    def _compiled(self) -> re.Pattern[str]:
        return whole_words(self.pattern)

    def search(self, text: str) -> re.Match[str] | None:
        return self._compiled.search(text)

    def are(self, text: str) -> bool:
        """The text is one of these words, and no more."""
        return bool(self._compiled.fullmatch(text))

    def remove(self, text: str) -> str:
        return self._compiled.sub(" ", text)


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
