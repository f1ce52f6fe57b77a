"""The diagnosis of a tank's reading. It names a fault only for gas that the tank's own alarms point at."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import structs

from dgamon.core.alarms.engine import AlarmState
from dgamon.core.alarms.laboratory import LabState
from dgamon.core.assessment.verdict import TankProfile
from dgamon.core.diagnosis.other_tanks import diagnose_by_rule, is_hydrogen_only, suits_model
from dgamon.core.diagnosis.words import doubt_of
from dgamon.core.gases import CONDITION, HEAT, HYDROCARBONS, KEY_GASES, THC, Ppm
from dgamon.core.messages import Message
from dgamon.core.messages.diagnosis import Diagnoses
from dgamon.core.messages.tanks import Tanks
from dgamon.core.readings import Reading
from dgamon.core.results import Diagnosis

if TYPE_CHECKING:
    from dgamon.core.diagnosis.model import FaultModel

TRACE_PPM = 5.0  # of acetylene alone: the other gases are then older, and their ratios say nothing of it
LITTLE_PPM = 10.0  # of added gas
WITHIN_LIMITS, ONE_READING = Diagnoses.WITHIN_LIMITS(), Diagnoses.ONE_READING()
QUIET = Diagnosis(None, WITHIN_LIMITS, methods={"duval_triangle_1": None})  # the answer for most readings


def diagnose_monitor(
    reading: Reading, monitor: AlarmState, profile: TankProfile, model: FaultModel, *, is_quiet: bool
) -> Diagnosis:
    """`is_quiet` if the monitor's alarms have just found nothing in this reading."""
    if is_quiet and suits_model(profile.kind) and None not in map(reading.ppm.get, model.gases):
        return QUIET
    instrument = monitor.instrument
    if not instrument.trust.names_fault:
        return Diagnosis(None, Diagnoses.BAD_READING())
    alarmed = [gas for gas, each in monitor.gases.items() if each.standing and gas not in CONDITION]
    confirmed = any(
        not standing.unconfirmed for gas in alarmed for standing in monitor.gases[gas].standing.values()
    )
    doubt = Diagnoses.DOUBTED_READING() if instrument.doubt else None if confirmed else ONE_READING
    return _diagnose(reading.ppm, alarmed, monitor.added_ppm() if alarmed else None, doubt, profile, model)


def diagnose_lab(reading: Reading, lab: LabState, profile: TankProfile, model: FaultModel) -> Diagnosis:
    doubt = Diagnoses.DOUBTED_READING() if reading.quality != "good" else None
    return _diagnose(reading.ppm, (alarm.gas for alarm in lab.alarms), lab.added_ppm(), doubt, profile, model)


def _diagnose(
    ppm: Ppm,
    alarmed: Iterable[str],
    added: dict[str, float] | None,
    doubt: Message | None,
    profile: TankProfile,
    model: FaultModel,
) -> Diagnosis:
    high = {
        gas
        for each in alarmed
        for gas in (HYDROCARBONS if each in (THC, HEAT) else (each,))
        if gas in KEY_GASES
    }
    if over := profile.limits.gases_over(ppm):
        high.update(gas for gas in over if gas in KEY_GASES)
    if not suits_model(profile.kind):
        found = diagnose_by_rule(profile.kind, added or ppm, high)
        return structs.replace(found, reason=doubt, added_ppm=added) if found.fault else found
    if not (high or added) and None not in map(ppm.get, model.gases):
        return QUIET
    if is_hydrogen_only(ppm):
        return Diagnosis(None, Tanks.HYDROGEN_ALONE())
    from dgamon.core.diagnosis.answer import TYPICAL, diagnose  # numpy, which the daemon does without

    typical_ppm = [0.0 if gas in high else math.inf for gas in KEY_GASES]
    (found,) = diagnose([ppm], model, added=[added], typical_ppm=typical_ppm)
    if found.reason is TYPICAL:
        return structs.replace(found, reason=WITHIN_LIMITS)
    if not found.added_ppm and high == {"C2H2"} and (ppm.get("C2H2") or 0.0) < TRACE_PPM:
        return Diagnosis(None, Diagnoses.ONLY_A_TRACE(), methods={"duval_triangle_1": None})
    if found.added_ppm and sum(found.added_ppm.get(gas, 0.0) for gas in KEY_GASES) < LITTLE_PPM:
        doubt = doubt or Diagnoses.LITTLE_GAS()
    if doubt and found.named and not doubt_of(found):
        return structs.replace(found, reason=doubt)
    return found
