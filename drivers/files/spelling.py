"""Gases' names in headers: in any of our languages, and with slips of the pen."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from dgamon.core.gases import SPELLINGS, formula_of
from dgamon.drivers.files import words
from dgamon.drivers.files.cells import plain

_NAMES = {
    gas: words.Vocabulary([*(name for name in SPELLINGS if formula_of(name) == gas), *others.spellings])
    for gas, others in words.GASES.items()
}
GAS = words.Vocabulary(name for each in _NAMES.values() for name in each.spellings)
# A formula typed with Cyrillic letters of the same shape, with zero for O, or with spaces.
_FORMULA = words.whole_words(
    "[c\u0441] ?(2 ?)?[h\u043d] ?[246]|[c\u0441][o\u043e0]( ?2)?|[hn\u043do\u043e]2[o\u043e0]?"
)
_TO_LATIN = str.maketrans("\u0421\u041d\u041e0", "CHOO", " ")
_SURE, _NEAR = 0.85, 0.72  # difflib's ratio


class NearMiss(NamedTuple):
    gas: str
    respelt: str  # the whole header
    sure: bool


def with_latin_formulas(text: str) -> str:
    return _FORMULA.sub(lambda found: found[0].upper().translate(_TO_LATIN), text)


def gases_in(text: str) -> set[str]:
    gases = set()
    while found := GAS.search(text):
        gases.add(words.meaning_of(found[0], _NAMES) or "")
        text = text[found.end() :]
    return gases


@lru_cache(maxsize=1024)
def near_miss(cell: str) -> NearMiss | None:
    """The gas that a header such as `Acethylene` or `C2H22` seems to mean."""
    text, best = plain(cell[:200]), dict[str, tuple[float, str]]()
    for word in re.findall(r"[^\W_]{3,20}", text)[:8]:
        for gas, names in _NAMES.items() if not words.OTHER_SUBSTANCES.are(word) else ():
            if re.fullmatch(rf"{gas}\d|{gas}[^\W\d]{{1,4}}" if gas != "CO" else r"CO\d", word, re.IGNORECASE):
                best[gas] = max(best.get(gas, (0, "")), (_NEAR, word))
            for name in (name for name in names.spellings if len(name) >= 5 and len(word) >= 5):
                matcher = SequenceMatcher(None, word.lower(), name)
                if matcher.quick_ratio() >= _NEAR:
                    best[gas] = max(best.get(gas, (0, "")), (matcher.ratio(), word))
    ranked = sorted(((ratio, gas, word) for gas, (ratio, word) in best.items()), reverse=True)
    if not ranked or ranked[0][0] < _NEAR:
        return None
    (ratio, gas, word), rival = ranked[0], ranked[1][0] if len(ranked) > 1 else 0
    return NearMiss(gas, text.replace(word, gas), ratio >= _SURE and ratio - rival > 0.05)
