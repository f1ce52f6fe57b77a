"""What is wrong with the board: its clock, its disk or its store."""

from datetime import UTC, datetime
from pathlib import Path

from dgamon.core.messages import Message
from dgamon.core.messages.device import Device
from dgamon.core.messages.faults import with_step
from dgamon.core.times import DAY_MS, to_ms, zone_name
from dgamon.device.settings.file import StorageSettings
from dgamon.device.settings.locale import named_zone
from dgamon.device.store.database import Database, now_ms
from dgamon.device.store.intake import last_arrival_ms
from dgamon.device.store.repair import DAMAGED
from dgamon.device.store.space import Space

EARLIEST_MS = to_ms(datetime(2025, 1, 1, tzinfo=UTC))  # before any release
TOLERANCE_MS = 300_000
MB, FULL_MB = 1_000_000, 0.1


def clock_command() -> str:
    """It takes the time that a watch shows in the reader's zone, whatever the system's zone is."""
    zone = zone_name()
    date = "date -u" if zone == "UTC" else f"env TZ={zone} date" if named_zone(zone) else "date"
    return f"sudo {date} -s 'YYYY-MM-DD hh:mm' && sudo hwclock --systohc"


def clock_problem(db: Database | None) -> Message | None:
    """Many boards have no battery, and no network to ask."""
    if (now := now_ms()) < EARLIEST_MS:
        return Device.CLOCK_UNSET(time=now - now % DAY_MS)  # the same all day, or each look would write
    last_ms = last_arrival_ms(db) if db else 0
    return Device.CLOCK_BEHIND(time=last_ms) if now_ms() < last_ms - TOLERANCE_MS else None


def space_problem(space: Space, settings: StorageSettings) -> Message | None:
    if space.free_bytes < FULL_MB * MB:
        return Device.DISK_FULL()
    if space.free_bytes < settings.min_free_mb * MB:
        return Device.DISK_LOW(free_mb=settings.min_free_mb)
    over = settings.max_mb and space.used_bytes > settings.max_mb * MB
    return Device.OVER_BUDGET(max_mb=settings.max_mb) if over else None


def store_problem(folder: Path) -> Message | None:
    aside = max(folder.glob(f"{DAMAGED}-*"), default=None)
    return with_step(Device.WAS_REBUILT(), Device.AFTER_REBUILD(name=aside.name)) if aside else None
