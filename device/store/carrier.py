"""The carrier gas pressure that came with each run."""

from collections.abc import Iterator

import msgspec

from dgamon.core.runs import Health
from dgamon.device.store.database import Database

_health = msgspec.json.Decoder(Health).decode


def latest_pressures(db: Database, monitor: str, runs: int) -> Iterator[tuple[int, float]]:
    """Time in ms and kPa, the last to arrive first."""
    query = "SELECT time_ms, health FROM runs INDEXED BY runs_by_monitor WHERE monitor = ? ORDER BY id DESC"
    for time_ms, health in db.execute(f"{query} LIMIT ?", (monitor, runs)):
        if (kpa := _health(health).carrier_kpa) is not None:
            yield time_ms, kpa


def bottle_changed_ms(db: Database, monitor: str) -> int:
    query = "SELECT max(time_ms) FROM work JOIN tanks ON name = tank WHERE monitor = ? AND kind = ?"
    return db.execute(query, (monitor, "bottle-changed")).fetchone()[0] or 0
