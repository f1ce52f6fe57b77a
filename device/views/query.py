"""What a request may ask for."""

from collections.abc import Mapping
from typing import Annotated

import msgspec
from msgspec import Meta

from dgamon.core.errors import InputError
from dgamon.core.locale import in_utc
from dgamon.core.times import DAY_MS, to_ms
from dgamon.core.typed_times import parse_time
from dgamon.device.store.database import Database, now_ms
from dgamon.device.store.extremes import first_and_last_ms
from dgamon.device.store.results import check_tank
from dgamon.device.store.work import work_on

MAX_DAYS = 36_500
MAX_ROWS = 1000
LAST_MS = 253_402_000_000_000  # in the year 9999


class NotFoundError(InputError):
    pass


class Query(msgspec.Struct, frozen=True):
    tank: str | None = None
    since: str | None = None
    until: str | None = None
    days: Annotated[int, Meta(ge=1, le=MAX_DAYS)] = 90
    points: Annotated[int, Meta(ge=10, le=2000)] = 750
    time: str | None = None
    before: str | None = None
    id: Annotated[int, Meta(ge=1, lt=2**62)] | None = None
    rows: Annotated[int, Meta(ge=0, le=MAX_ROWS)] | None = None
    page: Annotated[int, Meta(ge=1, le=1_000_000)] = 1
    kind: str | None = None  # of events
    own: bool = False  # leaves out the events of other tanks and monitors
    local: bool = False  # the times inside sentences are in the site's zone


def read_query(db: Database, parameters: Mapping[str, str]) -> Query:
    if unknown := sorted(parameters.keys() - Query.__struct_fields__):
        raise InputError(t"unknown parameter `{unknown[0]}`")
    try:
        query = msgspec.convert(dict(parameters), Query, strict=False)
    except msgspec.ValidationError as error:
        cause, _, name = str(error).removesuffix("`").partition(" - at `$.")
        raise InputError(t"`{name}` cannot be {parameters.get(name)!r} ({cause})") from error
    try:
        check_tank(db, query.tank)
    except InputError as error:
        raise NotFoundError(str(error)) from error
    return query


def tank_of(query: Query) -> str:
    if query.tank is None:
        raise InputError(t"name a tank, as in ?tank=T1; /api/overview lists them")
    return query.tank


def parse_ms(text: str) -> int:
    try:
        with in_utc():
            return min(max(to_ms(parse_time(text)), 0), LAST_MS)
    except ValueError as error:
        raise InputError(str(error)) from error


def period_ms(db: Database, query: Query) -> tuple[int, int]:
    """By default `days` up to now, so that silence shows; or up to the last reading, if that is old."""
    first_ms, last_ms = first_and_last_ms(db, tank_of(query)) or (0, now_ms())
    span_ms, work_ms = query.days * DAY_MS, [to_ms(work.time) for work in work_on(db, tank_of(query))]
    recent = query.since or now_ms() - last_ms < min(span_ms, 30 * DAY_MS)
    end_ms = max(last_ms, now_ms()) if recent else last_ms
    # Logged work widens the period, but may not push the last readings out of it.
    until_ms = max([end_ms, *(ms for ms in work_ms if ms < end_ms + span_ms / 2)]) + 1
    if query.until:
        until_ms = parse_ms(query.until)
    since_ms = max(until_ms - span_ms, min(first_ms, *work_ms, until_ms - DAY_MS))
    if query.since:
        since_ms = parse_ms(query.since)
    if since_ms >= until_ms:
        raise InputError(t"`since` must be before `until`")
    return since_ms, until_ms
