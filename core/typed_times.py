"""Times that people type. They are in the reader's zone unless they state an offset."""

import re
from datetime import UTC, datetime, tzinfo

from dgamon.core.locale import current_locale
from dgamon.core.messages import tr
from dgamon.core.text import half_width
from dgamon.core.times import END

_START = datetime(2, 1, 1, tzinfo=UTC)
# The year comes first, so these have one meaning: 2026/3/31 8:00, or with the Chinese words for the three.
_YEAR_FIRST = r"(\d{4})[-/.\u5e74](\d\d?)[-/.\u6708](\d\d?)(?:\u65e5|(?!\d))(?:[T ]*(\d\d?)(:.*))?"


def _as_iso(text: str) -> str:
    text = half_width(text).strip()
    if not (found := re.fullmatch(_YEAR_FIRST, text)):
        return text
    year, month, day, hour, rest = found.groups()
    return f"{year}-{month:0>2}-{day:0>2}" + (f"T{hour:0>2}{rest}" if hour else "")


def parse_time(text: str, zone: tzinfo | None = None) -> datetime:
    """A date alone means the start of that day."""
    try:
        time = datetime.fromisoformat(iso := _as_iso(text))
    except ValueError:
        raise ValueError(tr(t"{text!r} is not a date like 2026-03-31 or 2026-03-31T08:00")) from None
    if not _START.year <= time.year < END.year:  # where an offset could overflow
        return END if time.year >= END.year else _START
    if time.tzinfo:
        return time.astimezone(UTC)
    zone = zone or current_locale().zone
    before, after = time.replace(tzinfo=zone), time.replace(tzinfo=zone, fold=1)  # a change of the clocks
    if before.utcoffset() == after.utcoffset() or len(iso) <= len("2026-03-31"):
        return before.astimezone(UTC)
    if before.timestamp() > after.timestamp():
        raise ValueError(tr(t"{text} does not exist in {zone}, because the clocks go forward in that hour"))
    first, second = before.isoformat(), after.isoformat()
    raise ValueError(
        tr(
            t"{text} comes twice in {zone}, because the clocks go back in that hour."
            t" Type {first} for the first, or {second} for the second"
        )
    )


def typed_text(moment: datetime) -> str:
    """For a command that we suggest. It states its offset, so it is right in any zone."""
    local = moment.astimezone(current_locale().zone)
    return local.isoformat(timespec="auto" if local.second or local.microsecond else "minutes")
