"""The sentence in which an alarm explains itself."""

from datetime import datetime

from msgspec import structs

from dgamon.core.alarms.limits import Limit
from dgamon.core.alarms.records import Alarm, Level
from dgamon.core.diagnosis.faults import NAMES
from dgamon.core.diagnosis.words import chances_text
from dgamon.core.results import Diagnosis


def _ppm(ppm: float) -> str:
    return f"{round(ppm, 2 if ppm < 10 else 1):g} ppm"


def over_limit(gas: str, ppm: float, limit: Limit, level: Level, since: datetime) -> str:
    limit_ppm = limit.alarm_ppm if level == "alarm" else limit.caution_ppm
    reached = _ppm(ppm) if _ppm(ppm) != _ppm(limit_ppm or 0.0) else f"{ppm:g} ppm"
    return (
        f"{gas} reached {reached}, over its {level} limit of {limit_ppm:g}"
        f" ppm since {since:%Y-%m-%d %H:%M} UTC"
    )


def risen(gas: str, ppm: float, baseline_ppm: float, since: datetime) -> str:
    return f"{gas} reached {_ppm(ppm)}, up from its baseline of {_ppm(baseline_ppm)} since {since:%Y-%m-%d}"


def unconfirmed(alarm: Alarm) -> Alarm:
    return structs.replace(alarm, reason=f"{alarm.reason}, in one reading after which the monitor failed")


def with_diagnosis(alarm: Alarm, diagnosis: Diagnosis) -> Alarm:
    if diagnosis.fault is None:
        verdict = f"no fault is named: {diagnosis.reason}"
    else:
        subject = "the added gas suggests" if diagnosis.totals else "the gases suggest"
        verdict = f"{subject} {NAMES.get(diagnosis.fault, diagnosis.fault)} ({chances_text(diagnosis)})"
    return structs.replace(alarm, reason=f"{alarm.reason}; {verdict}.")
