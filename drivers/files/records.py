"""What a table of ppm holds."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache

from msgspec import Struct

from dgamon.core.gases import Ppm
from dgamon.core.kinds import Stated
from dgamon.core.messages import Message
from dgamon.core.messages.links import Links
from dgamon.core.results import AT_LEAST, OVER_RANGE, Quality
from dgamon.core.runs import Health


class TableRow(Struct, gc=False):
    """One tank's reading. Its values are as written: a negative one too, though it means unknown."""

    line: int
    ppm: dict[str, float | None]  # every fault gas, and any other that the table has
    other: dict[str, str]  # the other cells that the caller wants, by header in lower case
    tank: str = ""  # empty if the file names none
    health: Health = Health()
    time: datetime | None = None  # UTC
    quality: Quality = "good"
    reasons: tuple[Message, ...] = ()
    limit_ppm: dict[str, float] | None = None  # detection limits, as from <0.5
    sheet: str = ""  # if the workbook has several tables
    flags: dict[str, tuple[str, ...]] | None = None
    kind: Stated | None = None  # what the row says that its tank is
    # Only our own exports have these.
    uncertainty_ppm: dict[str, float] | None = None
    lab: bool | None = None  # a laboratory's export has this too

    @property
    def lower_bounds(self) -> list[str]:
        """The gases of which there is at least so much."""
        return [gas for gas, flags in (self.flags or {}).items() if AT_LEAST.intersection(flags)]

    def differing_gas(self, other: Ppm) -> str | None:
        """The first. A gas that the row does not give is no difference."""
        for gas, value in self.ppm.items():
            if value is not None and value >= 0 and value != other.get(gas):
                return gas
        return None

    def mark_over_range(self, gas: str) -> None:
        if gas not in self.lower_bounds:
            flags = self.flags or {}
            self.flags = flags | {gas: (*flags.get(gas, ()), OVER_RANGE)}
            self.reasons += (Links.OVER_RANGE(gas=gas, ppm=self.ppm[gas]),)
            self.quality = "invalid" if self.quality == "invalid" else "suspect"


def shared_by_gas(gases: Sequence[str]) -> Callable[[tuple[float | None, ...]], dict[str, float]]:
    """Turns a value for each gas into a dictionary of the known ones. Rows that repeat them share it."""

    @lru_cache(maxsize=1024)
    def known(values: tuple[float | None, ...]) -> dict[str, float]:
        return {gas: value for gas, value in zip(gases, values, strict=True) if value is not None}

    return known


def stated_kinds(rows: Sequence[TableRow]) -> dict[str, Stated]:
    """For each tank. The newest row counts, since a tank may be filled with another fluid."""
    kinds: dict[str, Stated] = {tank: {} for tank in dict.fromkeys(row.tank for row in rows)}
    for row in sorted(
        (row for row in rows if row.kind), key=lambda row: row.time.timestamp() if row.time else 0
    ):
        kinds[row.tank] |= row.kind or {}
    return kinds
