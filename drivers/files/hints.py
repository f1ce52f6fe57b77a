"""What a user may say about a table that does not say it itself."""

from typing import Literal, NamedTuple

DateOrder = Literal["dmy", "mdy", "ymd"]


class TableHints(NamedTuple):
    columns: tuple[str, ...] = ()  # each like HEADER=MEANING
    encoding: str | None = None
    site_zone: str | None = None  # for times that state none; a note says when it was used


NO_HINTS = TableHints()
