"""The page's own words, and the site's clock. The browser's language and zone tables play no part."""

from bisect import bisect_left
from datetime import datetime, tzinfo
from functools import cache
from itertools import pairwise

from dgamon.core.locale import Language, current_locale, translations
from dgamon.core.times import zone_name

WEEK_S = 7 * 86_400  # no zone changes its clocks twice within one
YEARS = 100  # from 1970


def page_locale() -> dict[str, object]:
    language, zone = current_locale()
    terms = {key: word for key, word in _entries(language, "dgamon").items() if "\x04" in key}  # in a context
    words = terms | _entries(language, "page")
    return {"language": language, "words": words, "zone": zone_name(), "offsets": _offsets(zone)}


def _entries(language: Language, domain: str) -> dict[str, str]:
    return getattr(translations(language, domain), "_catalog", {})  # gettext has no public list of them


@cache
def _offsets(zone: tzinfo) -> list[tuple[int, int]]:
    """From which time on each offset from UTC holds, both in seconds."""

    def offset_s(time_s: int) -> int:
        offset = datetime.fromtimestamp(time_s, zone).utcoffset()
        return int(offset.total_seconds()) if offset else 0

    def change_s(since_s: int) -> int:
        old_s = offset_s(since_s)
        return since_s + bisect_left(range(WEEK_S), True, key=lambda i: offset_s(since_s + i) != old_s)

    weeks = ((at_s, offset_s(at_s)) for at_s in range(0, YEARS * 52 * WEEK_S, WEEK_S))
    changes = ((change_s(at_s), new_s) for (at_s, old_s), (_, new_s) in pairwise(weeks) if new_s != old_s)
    return [(0, offset_s(0)), *changes]
