"""What analysis makes of a run. Light to import: every reading command needs these."""

from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct, field, structs

from dgamon.core.messages import Message
from dgamon.core.messages.analysis import Analysis
from dgamon.core.peaks import Peak

Quality = Literal["good", "suspect", "invalid"]

OVER_RANGE = "over_range"
AT_LEAST = frozenset({OVER_RANGE, "saturated"})  # the flags of a value that is a lower bound
NAMING_DOUBTS = frozenset({"uncertain", "second_look", "hidden", "unmatched", "misshapen"})  # another peak's?

# The flags that lower a run's quality.
DOUBTS = {
    "saturated": Analysis.SATURATED,
    "gap": Analysis.GAP,
    "cut_off": Analysis.CUT_OFF,
    "uncertain": Analysis.UNCERTAIN,
    "hidden": Analysis.HIDDEN,
    "second_look": Analysis.SECOND_LOOK,
    "stray": Analysis.STRAY,
    "unmatched": Analysis.UNMATCHED,
    "misshapen": Analysis.MISSHAPEN,
    "imprecise": Analysis.IMPRECISE,
    "unrecorded": Analysis.UNRECORDED,
}


class Value(Struct, frozen=True, omit_defaults=True):
    """One gas. ppm is 0 below the detection limit, None when unknown, and a lower bound when flagged so."""

    ppm: float | None
    limit_ppm: float | None = None
    uncertainty_ppm: float | None = None  # at about 95 %
    flags: tuple[str, ...] = ()


class Result(Struct, frozen=True):
    quality: Quality
    reasons: tuple[Message, ...]
    values: dict[str, Value]
    versions: dict[str, str] = {}  # of the method, tree, calibration and diagnosis model

    @property
    def ppm(self) -> dict[str, float | None]:
        return {gas: value.ppm for gas, value in self.values.items()}


class Diagnosis(Struct, frozen=True, omit_defaults=True):
    """One is stored with every reading, so whatever the ppm alone can give again is left out."""

    fault: str | None
    reason: Message | None  # why no fault is named, or why the named one is in doubt
    # msgspec never omits the default of a factory of our own, and programs count on these three keys.
    candidates: list[str] = field(default_factory=lambda: [])
    probabilities: dict[str, float] = field(default_factory=lambda: {})
    methods: dict[str, str | None] = field(default_factory=lambda: {})
    mixed: bool = False  # the gas points to discharge and overheating together
    # If the answer is for the gas added since the tank's baseline: that gas, and the answer for all of it.
    added_ppm: dict[str, float] | None = None
    totals: Diagnosis | None = None
    family: str | None = None  # of the fault, as in FAMILIES; it may be clear where the fault is not

    @property
    def named(self) -> str | None:
        """The fault, or else its family."""
        return self.fault or self.family


class NamedPeak(NamedTuple):
    channel: str
    name: str | None
    peak: Peak

    def flat(self) -> dict[str, object]:
        """As users' JSON has it."""
        return {"channel": self.channel, "name": self.name, **structs.asdict(self.peak)}


def version_of(model: object) -> str:
    """Models are named by content, so a version means the same in every store and every replay."""
    import hashlib  # takes 3 ms, which `status` need not spend

    return hashlib.sha256(msgspec.json.encode(model, order="sorted")).hexdigest()[:8]
