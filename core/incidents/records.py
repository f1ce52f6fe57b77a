"""An incident, and the signs that it is made of. Light to import: `status` shows these."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from dgamon.core.alarms.records import AlarmLevel
from dgamon.core.incidents.causes import IncidentOrigin
from dgamon.core.messages import Message

# What an incident is about. Signs of different subjects make different incidents.
type Subject = Literal["gas", "readings", "contact"]
type SignKind = Literal[
    "alarm",
    "finding",  # the diagnosis of the gas in alarm
    "upset",  # trouble with the runs that new gas can make too, such as a peak that cannot be named
    "fault",  # trouble that no gas can make
    "contact",  # readings do not arrive
    "work",
    "note",  # it only adds to an incident that is there
]


class Sign(Struct, frozen=True, omit_defaults=True):
    """One thing that is wrong with a tank or its monitor, or that happened to them."""

    kind: SignKind
    words: str  # for the model. Two signs of a tank with the same words are one that repeats.
    message: Message
    time: datetime | None = None  # when it began, if that is known
    gas: str = ""
    level: AlarmLevel | None = None


class Entry(Struct):
    """A sign's place in an incident."""

    tank: str
    sign: Sign
    since: datetime  # when it first came,
    began: datetime  # and last
    until: datetime | None = None
    count: int = 1


class Explanation(Struct, frozen=True):
    """None is "not sure"."""

    origin: IncidentOrigin | None = None
    cause: str | None = None
    probability: float | None = None  # of the cause, or with none, of the origin
    model: str | None = None  # the version that gave it
    recorded_by: str | None = None  # if a person gave it
    look_alike: str | None = None  # a cause that the signs cannot tell from this one


class Incident(Struct):
    id: int
    subject: Subject
    entries: list[Entry]  # never none
    explanation: Explanation = Explanation()
    acknowledged_by: str | None = None  # of one with no gas alarm; alarms have their own

    @property
    def tanks(self) -> list[str]:
        return list(dict.fromkeys(entry.tank for entry in self.entries))

    @property
    def standing(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.until is None]

    @property
    def since(self) -> datetime:
        own = [entry for entry in self.entries if entry.sign.kind != "note"]
        return min(entry.since for entry in own or self.entries)

    @property
    def until(self) -> datetime | None:
        return None if self.standing else max(entry.until or entry.began for entry in self.entries)

    def of_kind(self, *kinds: SignKind) -> list[Entry]:
        return [entry for entry in self.entries if entry.sign.kind in kinds]
