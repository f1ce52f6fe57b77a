"""A column of dates and times, in any usual spelling. What could be read two ways is refused."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from operator import add, attrgetter

from dgamon.core.errors import InputError
from dgamon.drivers.files.cells import plain
from dgamon.drivers.files.days import ORDERS, Fail, not_a_date, read_days
from dgamon.drivers.files.hints import DateOrder

FIRST_YEAR, LAST_YEAR = 1950, 2199

_OFFSET = r"(?:utc|gmt)?\s*([+-])(\d\d?)(?::?(\d\d))?|utc|gmt|z"
_CLOCK = re.compile(
    r"(?:(?<=\d)t|(?<=[a-z]\d{4}):|(?<![\d:]))(上午|下午)?\s*(\d\d?)"
    r"(?:[:时](\d\d?)(?:[:分](\d\d?)(?:[.,](\d+))?)?[分秒]?|时|(?=\s*[ap]\.? ?m\b))\s*(?:([ap])\.? ?m\b\.?)?"
    rf"\s*(?P<zone>(?:{_OFFSET})(?![\w/.-])|(?!uhr|hrs)[a-z]{{3,4}}(?=( \d{{4}})?$))?"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?")
_SERIAL_ZERO = datetime(1899, 12, 30, tzinfo=UTC)


@lru_cache
def zone_of(name: str) -> tzinfo:
    """An IANA name, or an offset such as +08:00."""
    with suppress(ValueError, KeyError, OSError):
        if offset := re.fullmatch(_OFFSET, name.strip().lower()):
            shift = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
            return timezone(-shift if offset[1] == "-" else shift)
        from zoneinfo import ZoneInfo

        return ZoneInfo(name)
    raise InputError(t"{name!r} is not a time zone; give a name like Europe/London, or an offset like +08:00")


def read_times(
    cells: Sequence[str], order: DateOrder | None, zone: tzinfo, fail: Fail, others: Sequence[str] = ()
) -> list[datetime]:
    """Each with the offset that it states, or else in `zone`. The file's `others` may show the order."""
    times = _iso_times(cells, zone) or _spelt_times(cells, order, zone, fail, others)
    if odd := {year for year in set(map(attrgetter("year"), times)) if not FIRST_YEAR <= year <= LAST_YEAR}:
        index = next(index for index, time in enumerate(times) if time.year in odd)
        raise fail(index, t"{cells[index]!r} is not between {FIRST_YEAR} and {LAST_YEAR}")
    return times


def is_time(cell: str) -> bool:
    """In some order of day, month and year."""
    for order in ORDERS:
        with suppress(InputError):
            return bool(read_times([cell], order, UTC, lambda _, why: InputError(why)))
    return False


def states_zone(cell: str) -> bool:
    """Of a cell that has been read as a time."""
    return bool(
        datetime.fromisoformat(cell).tzinfo if _iso_times([cell], UTC) else _split(plain(cell).lower())[1][1]
    )


def _iso_times(cells: Sequence[str], zone: tzinfo) -> list[datetime] | None:
    with suppress(ValueError):
        if all(map(_ISO.fullmatch, cells)):
            times = map(datetime.fromisoformat, cells)
            return [time if time.tzinfo else datetime.combine(time, time.time(), zone) for time in times]
    return None


def _spelt_times(
    cells: Sequence[str], order: DateOrder | None, zone: tzinfo, fail: Fail, others: Sequence[str]
) -> list[datetime]:
    """A long history has few distinct days and fewer clock times, so each is read once."""
    clocks: dict[str, timedelta] = {}  # since midnight, by the text after the day
    spellings, zone_after, zones = dict[str, str](), dict[str, str](), dict[int, str]()
    day_texts, since = [], list[timedelta]()
    for cell in cells:
        day, _, tail = cell.partition(" ")
        if (clock := clocks.get(tail)) is None:
            try:
                rest, (clock, stated) = _split(plain(cell).lower())
            except ValueError, OverflowError:
                raise fail(len(since), not_a_date(cell)) from None
            if rest == day and tail:
                clocks[tail], zone_after[tail] = clock, stated
            day = rest
        else:
            stated = zone_after[tail]
        if stated:
            zones[len(since)] = stated
        day_texts.append(spellings.setdefault(day, day))
        since.append(clock)
    days = read_days(day_texts, cells, order, fail, others)
    midnights = {text: datetime(day.year, day.month, day.day, tzinfo=zone) for text, day in days.items()}
    times: list[datetime] = list(map(add, map(midnights.__getitem__, day_texts), since, strict=True))
    for index, stated in zones.items():
        if (time := _in_stated_zone(times[index], stated)) is None:
            why = t"the zone in {cells[index]!r} is not clear; name it with --timezone, like Europe/Paris"
            raise fail(index, why)
        times[index] = time
    return times


def from_serial(days: str) -> datetime:
    """A spreadsheet's count of days, to the second."""
    return _SERIAL_ZERO + timedelta(seconds=round(float(days.replace(",", ".")) * 86400))


def _in_stated_zone(time: datetime, stated: str) -> datetime | None:
    with suppress(InputError):
        if re.fullmatch(_OFFSET, stated):
            return time.replace(tzinfo=zone_of(stated))
    for candidate in time, time.replace(fold=1):  # CST and BST each name several zones
        if candidate.tzname() == stated.upper():
            return candidate.astimezone(UTC)
    return None


def _split(text: str) -> tuple[str, tuple[timedelta, str]]:
    """The day as it is written; the time since midnight, and the zone."""
    if len(text) > 80:
        raise ValueError(text)
    if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", text):
        text = str(from_serial(text))[:19]
    elif re.fullmatch(r"1\d{9}(\d{3}|\.\d+)?", text) and not re.match(r"19[5-9]", text):  # Unix time
        text = str(datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC))
    elif packed := re.fullmatch(r"(\d{4})(\d\d)(\d\d)(?:[t _-]?(\d\d)(\d\d)(\d\d)?(z|[+-]\d{4})?)?", text):
        text = "{}-{}-{} {}:{}:{}".format(*packed.groups("00")[:6]) + (packed[7] or "")
    text = re.sub(r"(?<=\d\d )(\d\d?)[.h](\d\d)(?:\.(\d\d))?$", lambda m: ":".join(m.groups("00")), text)
    if not (clock := _CLOCK.search(text)):
        return text, (timedelta(), "")
    hour, minute, second = (int(clock[group] or 0) for group in (2, 3, 4))
    if half := clock[1] or clock[6]:
        if hour > 12 and half in ("a", "上午"):
            raise ValueError(text)
        hour = hour % 12 + 12 * (half in ("p", "下午"))
    if minute > 59 or second > 59 or (hour, minute, second) > (24, 0, 0):
        raise ValueError(text)
    since = timedelta(hours=hour, minutes=minute, seconds=second + float(f"0.{clock[5] or 0}"))
    return f"{text[: clock.start()]} {text[clock.end() :]}".strip(), (since, clock["zone"] or "")


def in_utc(times: list[datetime], tanks: Sequence[str], fail: Fail) -> tuple[list[datetime], list[int]]:
    """Also the indices in an hour that came twice, for which the order of the rows does not tell which."""
    if set(map(attrgetter("tzinfo"), times)) <= {UTC}:
        return times, []
    twice: dict[tuple[str, date], list[int]] = {}
    for index, time in enumerate(times):
        if type(time.tzinfo) is not timezone:
            early, late = time.utcoffset() or timedelta(), time.replace(fold=1).utcoffset() or timedelta()
            if early < late:
                raise fail(
                    index,
                    t"{time:%Y-%m-%d %H:%M} did not exist in {time.tzinfo}; if the clock ignores"
                    t" daylight saving, give --timezone as an offset like +01:00",
                )
            if early > late:
                twice.setdefault((tanks[index], time.date()), []).append(index)
    unsure = []
    for indices in twice.values():
        if times[0] > times[-1]:
            indices.reverse()
        turns = (at for at in range(1, len(indices)) if times[indices[at]] <= times[indices[at - 1]])
        if (turn := next(turns, None)) is None:
            unsure += indices
        else:
            for index in indices[turn:]:
                times[index] = times[index].replace(fold=1)
    return [time.astimezone(UTC) for time in times], unsure
