"""Every published value, once, with its address in each protocol. See docs/scada.md.

Masters are configured by address, so new points go at the end of their list and none is ever removed.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from dgamon.core.gases import AIR_GASES, FAULT_GASES

MAX_SLOT = 300  # Modbus has no addresses for more
ROOM = 40  # per tank, for analog points and again for flags
TEST_FLOAT = 1234.5
MAP_VERSION = 1
MAX_VALUE = 3.4e38  # of a 32-bit float

STATES = ("unknown", "normal", "caution", "alarm")  # a master that reads 0 must not see a healthy tank
ACTIONS = ("none", "watch", "sample", "plan", "urgent")
ORIGIN_CODES = ("none", "unsure", "transformer", "instrument", "work", "site")
QUALITIES = ("none", "good", "suspect", "invalid")
FAULT_CODES = ("none", "PD", "D1", "D2", "T1", "T2", "T3", "other", "S")  # other: from a user's own model


class ScadaPoint(NamedTuple):
    name: str
    meaning: str
    unit: str = ""
    siml: str = ""  # its data object in IEC 61850's SIML, where there is one
    codes: tuple[str, ...] = ()  # the meanings of 0, 1, 2...
    events: bool = True  # whether a change is reported unasked
    flag: bool = False
    data_set: str = ""  # in IEC 61850, if not the one of its class. A client knows members by their places.
    number: int = 0  # its place among the analog points, or among the flags

    def register(self, slot: int) -> int:
        return 200 * slot + (2 * ROOM + self.number if self.flag else 2 * self.number)

    def dnp3_index(self, slot: int) -> int:
        return ROOM * (slot - 1) + self.number

    @property
    def dnp3_scale(self) -> int:
        """py1815 sends events as integers only. 16 bits would end at 32.767 ppm, so all requests get 32."""
        return 1 if self.flag or self.codes else 1000

    @property
    def dnp3_class(self) -> int:
        return 0 if not self.events else 1 if self.flag or self.codes else 2

    def ioa(self, slot: int) -> int:
        return 1000 * slot + 100 * self.flag + self.number

    @property
    def data_object(self) -> str:
        if self.siml:
            return f"SIML1.{self.siml}"
        return f"GGIO1.{'Ind' if self.flag else 'IntIn' if self.codes else 'AnIn'}{self.number + 1}"

    @property
    def description(self) -> str:
        codes = ", ".join(f"{number} {code}" for number, code in enumerate(self.codes))
        return f"{self.meaning}: {codes}" if codes else self.meaning


_ANALOG = (
    *(ScadaPoint(gas, f"{gas} in the oil", "ppm", f"{gas}ppm") for gas in (*FAULT_GASES, *AIR_GASES)),
    ScadaPoint("H2O", "Water in the oil", "ppm", "H2O"),
    ScadaPoint("TDCG", "Total dissolved combustible gas", "ppm", "CmbuGas"),
    *(ScadaPoint(f"{gas}_rate", f"Rate of change of {gas}", "ppm/day") for gas in FAULT_GASES),
    ScadaPoint("days_to_limit", "Until the first rising gas reaches a limit", "day"),
    ScadaPoint("state", "State of the tank", codes=STATES),
    ScadaPoint("fault", "Diagnosed fault", codes=FAULT_CODES),
    ScadaPoint("confidence", "Probability of the diagnosed fault", "%"),
    ScadaPoint("quality", "Quality of the latest reading", codes=QUALITIES),
    ScadaPoint("age", "Age of the latest reading", "h", events=False),
    ScadaPoint("oil_temperature", "Oil temperature", "C", "Tmp"),
    ScadaPoint("oven_temperature", "Column oven temperature", "C"),
    ScadaPoint("carrier_pressure", "Carrier gas pressure", "kPa"),
    ScadaPoint("action", "What to do", codes=ACTIONS, data_set="Advice"),
    ScadaPoint("saturation", "Water, as a share of what the oil can hold", "%", data_set="Condition"),
    ScadaPoint("load", "Load of the transformer, in its source's unit", data_set="Condition"),
    ScadaPoint("origin", "Origin of the tank's leading incident", codes=ORIGIN_CODES, data_set="Advice"),
)
_FLAGS = (
    ScadaPoint("alarm", "A gas is in alarm"),
    ScadaPoint("caution", "A gas is in caution or alarm"),
    ScadaPoint("rising", "A caution or alarm stands for a rise"),
    ScadaPoint("unacknowledged", "A caution or alarm is not acknowledged"),
    ScadaPoint("data_ok", "The data is fresh, and no doubt stands on it"),
    ScadaPoint("stale", "There is no recent reading"),
    ScadaPoint("instrument_fault", "The monitor or its link has a fault"),
    ScadaPoint("site_fault", "This computer has a fault, such as a full disk"),
    ScadaPoint("test", "A point of this tank is forced"),
    *(ScadaPoint(f"{gas}_alarm", f"{gas} is in alarm", siml="H2Alm" * (gas == "H2")) for gas in FAULT_GASES),
    *(
        ScadaPoint(f"{gas}_caution", f"{gas} is in caution or alarm", siml="H2Wrn" * (gas == "H2"))
        for gas in FAULT_GASES
    ),
    ScadaPoint("pending", "A gas waits for a second reading", data_set="Advice"),
    ScadaPoint("H2O_alarm", "Water is in alarm", data_set="Advice"),
    ScadaPoint("H2O_caution", "Water is in caution or alarm", data_set="Advice"),
    ScadaPoint("O2_caution", "Air is entering a sealed tank", data_set="Advice"),
)
POINTS = (
    *(point._replace(number=number) for number, point in enumerate(_ANALOG)),
    *(point._replace(number=number, flag=True) for number, point in enumerate(_FLAGS)),
)

Validity = Literal["good", "suspect", "stale", "invalid"]


class PointValue(NamedTuple):
    value: float | None  # None when invalid; a flag is 0 or 1
    validity: Validity
    forced: bool
    time: datetime  # of the reading behind it, or else of its last change
    synchronised: bool = False  # whether the clock that gave the time is known to be


class TankPoints(NamedTuple):
    name: str
    points: dict[str, PointValue]  # by the name of each of POINTS
    read_at: datetime | None = None  # the time of its latest reading
    in_use: bool = True  # False for an empty slot, or a tank that has left the settings


SitePoints = dict[int, TankPoints]  # by slot
Placed = tuple[int, ScadaPoint, PointValue]


class Server(Protocol):
    """Made with a first snapshot, it answers masters from threads of its own."""

    def publish(self, snapshot: SitePoints) -> None:
        """Raises if the server has failed. It is called every few seconds at least, changed or not."""

    def close(self) -> None: ...


def points_of(snapshot: SitePoints) -> Iterator[Placed]:
    return ((slot, point, tank.points[point.name]) for slot, tank in snapshot.items() for point in POINTS)


def changes(old: SitePoints, new: SitePoints) -> Iterator[Placed]:
    for slot, point, shown in points_of(new):
        if slot not in old or old[slot].points[point.name] != shown:
            yield slot, point, shown
