"""How an alarm explains itself."""

from datetime import datetime

from dgamon.core.alarms.limits import Limit
from dgamon.core.alarms.records import AlarmLevel
from dgamon.core.gases import SATURATION
from dgamon.core.messages import Message
from dgamon.core.messages.alarms import Alarms
from dgamon.core.messages.assessment import Reasons
from dgamon.core.messages.tanks import Tanks


def _rounded(ppm: float) -> float:
    return round(ppm, 2 if ppm < 10 else 1)


def over_limit(
    gas: str, ppm: float, limit: Limit, level: AlarmLevel, since: datetime, *, at_least: bool = False
) -> Message:
    limit_ppm = limit.alarm_ppm if level == "alarm" else limit.caution_ppm
    shown_ppm = ppm if _rounded(ppm) == _rounded(limit_ppm or 0.0) else _rounded(ppm)
    if gas == SATURATION:
        return Tanks.OVER_SATURATION(percent=shown_ppm, level=level, limit=limit_ppm, since=since)
    code = Alarms.OVER_LIMIT_AT_LEAST if at_least else Alarms.OVER_LIMIT
    return code(gas=gas, ppm=shown_ppm, level=level, limit_ppm=limit_ppm, since=since)


def risen(gas: str, ppm: float, baseline_ppm: float, since: datetime, *, at_least: bool) -> Message:
    code = Alarms.RISEN_AT_LEAST if at_least else Alarms.RISEN
    return code(gas=gas, ppm=_rounded(ppm), baseline_ppm=_rounded(baseline_ppm), since=since)


def water_amount(unit: str, value: float) -> Message:
    return Tanks.SATURATION(percent=value) if unit == SATURATION else Tanks.PPM(ppm=value)


def level_of(gas: str, ppm: float, *, at_least: bool) -> Message:
    if gas == SATURATION:
        return Tanks.WATER_AT(amount=water_amount(gas, ppm))
    return (Reasons.AT_LEAST if at_least else Reasons.AT)(gas=gas, ppm=ppm)
