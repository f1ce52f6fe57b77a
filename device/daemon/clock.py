"""Whether the board's clock can be believed. Many boards have no battery, and no network to ask."""

import time
from datetime import UTC, datetime

from dgamon.core.times import time_text, to_ms, to_time
from dgamon.device.store.database import Database, now_ms

EARLIEST = datetime(2025, 1, 1, tzinfo=UTC)  # before any release
TOLERANCE_S = 300
HOW_TO_SET = "sudo date -u -s 'YYYY-MM-DD hh:mm' && sudo hwclock --systohc"


def is_set() -> bool:
    return now_ms() >= to_ms(EARLIEST)


def clock_problem(db: Database | None) -> str | None:
    if not is_set():
        return f"the board's clock is not set: it says {datetime.now(UTC):%Y-%m-%d}"
    last = db and db.execute("SELECT received_ms FROM runs ORDER BY id DESC LIMIT 1").fetchone()
    if last and now_ms() < last[0] - 1000 * TOLERANCE_S:
        return f"the board's clock is behind the arrival of the last run, {time_text(to_time(last[0]))}"
    return None


class JumpWatch:
    """The wall clock against one that nobody can set."""

    def __init__(self) -> None:
        self._offset_s = _offset_s()

    def jump(self) -> str | None:
        before_s, self._offset_s = self._offset_s, _offset_s()
        if abs(jump_s := self._offset_s - before_s) < TOLERANCE_S:
            return None
        was, now = (to_time(now_ms() - round(1000 * back_s)) for back_s in (jump_s, 0))
        return f"the board's clock jumped from {time_text(was)} to {time_text(now)}"


def _offset_s() -> float:
    return time.time() - time.monotonic()
