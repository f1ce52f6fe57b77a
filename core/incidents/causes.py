"""The causes that an incident can have, each with its origin."""

from typing import Literal, NamedTuple

from dgamon.core.messages.incidents import Causes, Origins

type IncidentOrigin = Literal["transformer", "instrument", "work", "site"]

ORIGINS: dict[IncidentOrigin, Origins] = {
    "transformer": Origins.TRANSFORMER,
    "instrument": Origins.INSTRUMENT,
    "work": Origins.WORK,
    "site": Origins.SITE,
}


class Cause(NamedTuple):
    origin: IncidentOrigin
    says: Causes
    families: tuple[str | None, ...] = (None,)  # of a transformer's fault: the diagnoses that agree with it


CAUSES = {
    "discharge": Cause("transformer", Causes.DISCHARGE, ("D", "DT")),
    "partial-discharge": Cause("transformer", Causes.PARTIAL_DISCHARGE, ("PD",)),
    "overheating": Cause("transformer", Causes.OVERHEATING, ("T",)),
    "paper": Cause("transformer", Causes.PAPER),
    "stray-gas": Cause("transformer", Causes.STRAY_GAS, ("S", None)),
    "calibration-step": Cause("instrument", Causes.CALIBRATION_STEP),
    "lost-gain": Cause("instrument", Causes.LOST_GAIN),
    "bad-standard": Cause("instrument", Causes.BAD_STANDARD),
    "flow-change": Cause("instrument", Causes.FLOW_CHANGE),
    "no-carrier": Cause("instrument", Causes.NO_CARRIER),
    "air": Cause("instrument", Causes.AIR),
    "frozen": Cause("instrument", Causes.FROZEN),
    "failed-runs": Cause("instrument", Causes.FAILED_RUNS),
    "lost-peak": Cause("instrument", Causes.LOST_PEAK),
    "degassing": Cause("work", Causes.DEGASSING),
    "service": Cause("work", Causes.SERVICE),
    "lost-link": Cause("site", Causes.LOST_LINK),
    "power-cut": Cause("site", Causes.POWER_CUT),
    "stopped": Cause("site", Causes.STOPPED),
}
