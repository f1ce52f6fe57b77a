"""Which of a date's numbers is the day? All of a file's dates must agree, and leave one answer."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime
from string.templatelib import Template

from dgamon.core.errors import InputError
from dgamon.drivers.files.hints import DateOrder
from dgamon.drivers.files.words import MONTHS, WITHIN_DATES, meaning_of

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
Fail = Callable[[int, Template], InputError]  # makes the error for an index


def read_days(
    texts: list[str], cells: Sequence[str], order: DateOrder | None, fail: Fail, others: Sequence[str]
) -> dict[str, date]:
    """`texts` has the day of each of the `cells`."""
    ways = {text: _ways(text, order) for text in dict.fromkeys(texts)}
    orders = [order] if order else ORDERS
    fitting = [each for each in orders if all(each in way for way in ways.values())]
    if not fitting:
        likeliest = max(orders, key=lambda each: sum(each in way for way in ways.values()))
        text = next(text for text, way in ways.items() if likeliest not in way)
        if not ways[text]:
            raise fail(texts.index(text), not_a_date(cells[texts.index(text)]))
        given = t"{text!r} is not in the order that --dates gives ({likeliest})"
        raise fail(
            texts.index(text),
            given if order else t"{text!r} is not in the order of the other dates ({likeliest})",
        )
    for other in dict.fromkeys(cell.partition(" ")[0] for cell in others) if len(fitting) > 1 else ():
        shown = _ways(other[:80], order)
        fitting = [each for each in fitting if each in shown] or fitting
    if "ymd" in fitting[1:] and _far_ahead(way["ymd"] for way in ways.values()):
        fitting.remove("ymd")  # 31/03/15 is not a reading from 2031
    for text, way in ways.items() if len(fitting) > 1 else ():
        if len({way[each] for each in fitting}) > 1:
            choices = [f"{way[each]} (--dates {each})" for each in fitting]
            raise fail(texts.index(text), t"{text!r} can be read in several ways; choose one: {choices}")
    return {text: way[fitting[0]] for text, way in ways.items()}


def not_a_date(cell: str) -> Template:
    return t"{cell[:40]!r} is not a date; write it like 2026-03-31 08:00" if cell else t"the date is missing"


def _far_ahead(days: Iterable[date]) -> bool:
    # A board's clock may be years behind, but it is never before this was written.
    return max(days, default=date.min).year > max(datetime.now(UTC).year, 2027) + 1


def _ways(text: str, order: DateOrder | None) -> dict[DateOrder, date]:
    """The day that this text means in a file of each order."""
    if usual := _YEAR_LAST.fullmatch(text):  # as in most files, and quicker
        first, second, year = map(int, usual.groups())
        both: dict[DateOrder, date | None] = {
            "dmy": _date(year, second, first),
            "mdy": _date(year, first, second),
        }
        return {each: day for each, day in both.items() if day}
    parts = re.findall(r"\d+|[^\W\d]+|[#?~<>*]", text)  # such a mark doubts or strikes out the row
    numbers = [part for part in parts if part.isdecimal()]
    fixed = "ymd" if "年" in parts or (numbers and len(numbers[0]) == 4) else None
    if words := [part for part in parts if not part.isdecimal() and not WITHIN_DATES.are(part)]:
        from dateutil.parser import parserinfo

        names = parserinfo()
        months = [
            names.month(word) or meaning_of(word, MONTHS) for word in words if names.weekday(word) is None
        ]
        if months:
            numbers.insert(1, str(months[0] or 0) if len(months) == 1 else "0")
            fixed = fixed or ("ymd" if order == "ymd" and len(numbers[-1]) < 4 else "dmy")
    return {each: day for each in ORDERS if len(numbers) == 3 and (day := _day(numbers, fixed or each))}


def _day(numbers: list[str], order: str) -> date | None:
    year, month, day = numbers[order.index("y")], numbers[order.index("m")], numbers[order.index("d")]
    if len(year) == 2:
        year = f"{19 if int(year) >= 70 else 20}{year}"
    return _date(int(year), int(month), int(day)) if len(year) == 4 else None


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if month <= 12 else None
    except ValueError, OverflowError:
        return None
