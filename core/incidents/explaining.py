"""An incident's origin and cause. The model proposes, within rules that no model can lift."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from dgamon.core.gases import FAULT_GASES
from dgamon.core.incidents.causes import CAUSES, ORIGINS, IncidentOrigin
from dgamon.core.incidents.grouping import BESIDE_GAS, OIL_WORDS
from dgamon.core.incidents.lines import burst_of
from dgamon.core.incidents.records import Explanation, Incident
from dgamon.core.incidents.signs import STOPPED

if TYPE_CHECKING:
    from dgamon.core.bursts.model import BurstModel

SHIPPED_PATH = Path(__file__).with_name("default_model.json")
SURE_ORIGIN, SURE_CAUSE = 0.6, 0.6
MOST_SURE = 0.99  # it has learnt from simulated stories alone
LOOK_ALIKES = {"degassing": "lost-gain", "lost-gain": "degassing"}


@cache
def shipped_model() -> BurstModel:
    from dgamon.core.bursts.model import decode  # numpy, which the daemon does without

    return decode(SHIPPED_PATH.read_bytes(), SHIPPED_PATH)


def explain_incident(incident: Incident, model: BurstModel) -> Explanation:
    if incident.explanation.recorded_by:
        return incident.explanation
    if not incident.of_kind("alarm", "upset", "fault", "contact"):
        of_oil = any(entry.sign.words in OIL_WORDS for entry in incident.entries)
        return Explanation("work", "degassing" if of_oil else "service", 1.0)
    others = [entry for entry in incident.entries if entry.sign.words != STOPPED.words]
    if all(entry.sign.kind == "note" for entry in others):
        return Explanation("site", "stopped", 1.0)
    burst = burst_of(structs.replace(incident, entries=others))
    return explanation_from(incident, model.probabilities(burst), model.version)


def explanation_from(incident: Incident, chances: Mapping[str, float], version: str) -> Explanation:
    totals = {o: sum(p for cause, p in chances.items() if CAUSES[cause].origin == o) for o in ORIGINS}
    origin, cause = max(totals, key=totals.__getitem__), max(chances, key=chances.__getitem__)
    if totals[origin] < SURE_ORIGIN or origin not in _allowed_origins(incident):
        return Explanation(model=version)
    if cause in LOOK_ALIKES and CAUSES[cause].origin == origin and _is_bare_fall(incident):
        return Explanation(origin, cause, SURE_CAUSE, version, look_alike=LOOK_ALIKES[cause])
    if chances[cause] < SURE_CAUSE or not _agrees_with_diagnosis(incident, cause):
        return Explanation(origin, None, round(min(totals[origin], MOST_SURE), 2), version)
    return Explanation(origin, cause, round(min(chances[cause], MOST_SURE), 2), version)


def _allowed_origins(incident: Incident) -> list[IncidentOrigin]:
    """Whatever a transformer's gas may have done is put down to the transformer, or to nothing."""
    beside_gas = any(entry.sign.words == BESIDE_GAS for entry in incident.entries)
    if incident.of_kind("alarm") or (beside_gas and not incident.of_kind("fault")):
        return ["transformer"]
    return list(ORIGINS)


def _is_bare_fall(incident: Incident) -> bool:
    """Of one tank, with no word from a sister, a standard run or the log of work.

    A model that is sure of its cause has only learnt how deep the simulated falls were.
    """
    telling = {"withsisters", "logged", "refused", "recalibrated"}
    return len(incident.tanks) == 1 and all(
        telling.isdisjoint(e.sign.words.split()) for e in incident.entries
    )


def _agrees_with_diagnosis(incident: Incident, cause: str) -> bool:
    if CAUSES[cause].origin != "transformer":
        return True
    if not any(entry.sign.gas in FAULT_GASES for entry in incident.entries):  # water or air, for example
        return False
    latest = max(incident.of_kind("finding"), key=lambda entry: (not entry.until, entry.began), default=None)
    return (latest.sign.message.values["family"] if latest else None) in CAUSES[cause].families
