"""Times that people type. They are in the reader's zone unless they state an offset."""

from datetime import UTC, datetime, tzinfo

from dgamon.core.locale import current_locale
from dgamon.core.messages import tr
from dgamon.core.times import END

_START = datetime(2, 1, 1, tzinfo=UTC)


def parse_time(text: str, zone: tzinfo | None = None) -> datetime:
    """A date alone means the start of that day."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(tr(t"{text!r} is not a date like 2026-03-31 or 2026-03-31T08:00")) from None
    if not _START.year <= time.year < END.year:  # where an offset could overflow
        return END if time.year >= END.year else _START
    if time.tzinfo:
        return time.astimezone(UTC)
    zone = zone or current_locale().zone
    before, after = time.replace(tzinfo=zone), time.replace(tzinfo=zone, fold=1)  # a change of the clocks
    if before.utcoffset() == after.utcoffset() or len(text) <= len("2026-03-31"):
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
