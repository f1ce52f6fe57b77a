"""Times as frames and the store keep them: whole milliseconds since 1970, UTC."""

from datetime import UTC, datetime, timedelta

from dgamon.core.locale import current_locale

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS

END = datetime(9999, 1, 1, tzinfo=UTC)  # after every reading
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def to_time(time_ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=time_ms)


def time_text(moment: datetime | None) -> str:
    """In the reader's zone, which a heading nearby has to name."""
    return moment.astimezone(current_locale().zone).strftime("%Y-%m-%d %H:%M") if moment else "-"


def date_text(moment: datetime) -> str:
    return time_text(moment)[:10]


def zoned_text(moment: datetime) -> str:
    return f"{time_text(moment)} {offset_text(moment.astimezone(current_locale().zone))}"


def offset_text(moment: datetime) -> str:
    """As in `UTC+8`. An abbreviation such as CST has several meanings."""
    offset = moment.strftime("%z")
    hours, minutes = offset[1:3].lstrip("0") or "0", offset[3:5]
    shown = "" if offset[1:5] == "0000" else offset[0] + hours + f":{minutes}" * (minutes != "00")
    return f"UTC{shown}"


def zone_name() -> str:
    """For a heading over many times, whose offset may change with the seasons."""
    return str(current_locale().zone)
