"""From alarms, faults and events to signs. Their words are codes and coarse values, never sentences."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from operator import itemgetter
from statistics import median
from typing import cast

from dgamon.core.alarms.records import Alarm
from dgamon.core.assessment.verdict import Verdict
from dgamon.core.diagnosis.faults import FAMILIES
from dgamon.core.gases import Ppm
from dgamon.core.incidents.records import Sign, SignKind
from dgamon.core.instrument_faults import InstrumentFault
from dgamon.core.messages import Code, Field, Message, Plain
from dgamon.core.messages.alarms import Alarms, Sensor
from dgamon.core.messages.analysis import Analysis
from dgamon.core.messages.device import Device
from dgamon.core.messages.faults import Faults
from dgamon.core.messages.incidents import Incidents
from dgamon.core.messages.links import Links
from dgamon.core.messages.readings import Readings
from dgamon.core.results import DOUBTS, Quality
from dgamon.core.times import to_time

SILENT = Sign("contact", "silent", Incidents.SILENT())
STOPPED = Sign("contact", "stopped", Incidents.NOT_RUNNING())  # in its place, if nobody was listening
EVENT_KINDS = "reading", "calibration", "sequence", "daemon", "work"  # those that `event_signs` may take

# A wrong clock spoils no value, and an invalid run has given its reasons already.
_FAULT_KINDS: dict[str, SignKind] = {
    "link": "contact",
    "frame": "contact",
    "reading": "fault",
    "registers": "fault",
    "method": "fault",
}
_MUCH_GAS = Analysis.SATURATED, Links.OVER_RANGE, Links.AT_MAXIMUM  # which raises an alarm of its own
_UPSETS = {*DOUBTS.values(), Analysis.NO_FIT, Analysis.FEW_PEAKS, Links.RARE_ORDER} - {Analysis.GAP}
_UPSETS |= {Sensor.BLANK, Sensor.UNSTEADY}  # what the assessment makes of those
_WRAPPERS = Plain.ALL, Faults.WITH_STEP, Analysis.REFUSED, Analysis.ADOPTED
_CHANGES = (-0.85, -0.6, -0.3, 0.0, 0.4), ("gone", "plunged", "halved", "lower", "higher", "leapt")
_SIZEABLE = 0.1  # a smaller change of the calibration is routine


def words_of(message: Message) -> str:
    words = [] if message.code in _WRAPPERS else [message.code.name.lower().replace("_", "")]
    for name, value in message.values.items():
        if name == "change" and isinstance(value, int | float):
            words.append(_change_word(value))
        elif name != "step":
            words += map(words_of, _messages_in(value))
    return " ".join(dict.fromkeys(words))


def _messages_in(value: Field) -> list[Message]:
    return [each for each in (value if isinstance(value, tuple) else [value]) if isinstance(each, Message)]


def _change_word(change: float) -> str:
    return _CHANGES[1][bisect(_CHANGES[0], change)]


def gas_signs(alarms: Sequence[Alarm], verdict: Verdict | None) -> Iterator[Sign]:
    for each in alarms:
        words = f"{each.gas} {each.rule} {each.level}" + " lab" * each.lab
        explained = each.reason.code is Alarms.EXPLAINED  # an incident gives the diagnosis once
        reason = cast("Message", each.reason.values["alarm"]) if explained else each.reason
        yield Sign("alarm", words, reason, each.time, each.gas, each.level)
    if alarms and (family := family_in(verdict)):
        yield Sign("finding", f"finding {family}", Incidents.FINDING(family=family))


def family_in(verdict: Verdict | None) -> str | None:
    """Of the fault. Its grade may change from one reading to the next."""
    named = verdict.diagnosis.named if verdict and verdict.diagnosis else None
    return named and FAMILIES.get(named, named)


def fault_signs(faults: Iterable[InstrumentFault]) -> Iterator[Sign]:
    for fault in faults:
        if kind := _FAULT_KINDS.get(fault.kind):
            words = fault.kind if kind == "contact" else words_of(fault.text)
            yield Sign("upset" if fault.text.code in _UPSETS else kind, words, fault.text, fault.time)


def doubt_signs(quality: Quality, reasons: Iterable[Message], before: Quality) -> Iterator[Sign]:
    """Of a monitor's latest reading. One suspect reading among good ones is no incident."""
    if quality == "good" or (quality, before) == ("suspect", "good"):
        return
    by_code: dict[Code, list[Message]] = {}
    for reason in reasons:
        if reason.code not in _MUCH_GAS:
            by_code.setdefault(reason.code, []).append(reason)
    for code, (first, *others) in by_code.items():
        change = first.values.get("change")
        rose = code is Analysis.COMMON_STEP and isinstance(change, int | float) and change > 0
        words = words_of(first) + " many" * (len(others) > 1)
        message = Plain.ALL(messages=[first, *others]) if others else first
        yield Sign("upset" if rose or code in _UPSETS else "fault", words, message)


def fall_signs(ppm: Ppm, former_ppm: Mapping[str, float]) -> Iterator[Sign]:
    """How deep a fall is tells air from degassing, and both from a lost gain."""
    if shares := [
        now / then for gas, then in former_ppm.items() if then >= 1 and (now := ppm.get(gas)) is not None
    ]:
        share = median(shares)
        depth = ("nothing", "little", "some", "much")[bisect((0.03, 0.12, 0.25), share)]
        evenly = max(shares) - min(shares) < 0.5
        yield Sign(
            "note", f"{depth} left" + " unevenly" * (not evenly), Incidents.FELL_TO(share=round(share, 3))
        )


def notice_sign(notice: Message, time: datetime) -> Sign:
    """A gap, or baselines that restarted."""
    return Sign("note", words_of(notice), notice, time)


def event_signs(event: Message, time: datetime) -> Iterator[tuple[list[str] | None, Sign]]:
    """With the tanks that it is of. None stands for all those of the event's monitor, or of the site."""
    values = event.values
    match event.code, *values.values():
        case Faults.OF_TANK, str(tank), Message(code=Alarms()) as notice:
            yield [tank], notice_sign(notice, time)
        case Analysis.REFUSED, _:
            yield None, Sign("fault", f"refused {words_of(event)}", event, time)
        case Analysis.ADOPTED, _, Message(values={"change": float(change)}):
            yield None, Sign("note", "recalibrated" + " much" * (change > _SIZEABLE), event, time)
        case Links.MISSED | Links.WENT_BACK, *_:
            yield None, Sign("note", words_of(event), event, time)
        case (Device.STARTED_AFTER_CRASH,):
            yield None, Sign("contact", words_of(event), event, time)
        case Readings.LOGGED, _, Message() as work:
            kind, tanks, ms = cast(
                "tuple[str, list[str], int]", itemgetter("kind", "tanks", "time")(work.values)
            )
            sign = Sign("note" if kind == "note" else "work", f"logged {kind}", event, to_time(ms))
            yield list(tanks), sign
