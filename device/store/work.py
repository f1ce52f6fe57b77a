"""Work on a transformer or its monitor, as people log it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from dgamon.core.times import to_ms, to_time
from dgamon.device.store.database import Database

WorkKind = Literal["degassed", "oil-changed", "bottle-changed", "column-replaced", "note"]
OIL_WORK = ("degassed", "oil-changed")


class Work(Struct, frozen=True):
    time: datetime
    tank: str
    kind: WorkKind
    user: str
    note: str


def add_work(db: Database, work: Work) -> None:
    row = to_ms(work.time), work.tank, work.kind, work.user, work.note
    db.execute("INSERT INTO work VALUES (NULL, ?, ?, ?, ?, ?)", row)


def work_on(db: Database, tank: str) -> list[Work]:
    rows = db.execute(
        "SELECT time_ms, tank, kind, user, note FROM work WHERE tank = ? ORDER BY time_ms", (tank,)
    )
    return [Work(to_time(time_ms), *rest) for time_ms, *rest in rows]


def oil_work_on(db: Database, tank: str) -> list[datetime]:
    return [work.time for work in work_on(db, tank) if work.kind in OIL_WORK]
