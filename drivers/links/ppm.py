"""From a monitor's registers to a reading, and the signs of a wrong profile. No I/O."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from dgamon.core.gases import MAX_PPM, reads_zero
from dgamon.core.messages import Message
from dgamon.core.messages.faults import with_step
from dgamon.core.messages.links import Links
from dgamon.core.messages.readings import Readings
from dgamon.core.results import OVER_RANGE, Result, Value
from dgamon.core.runs import Health
from dgamon.drivers.links.mailbox import BadReplyError
from dgamon.drivers.links.points import RegisterWords
from dgamon.drivers.links.profiles import EXTRAS, Measurement, PpmProfile, Stamp, StatusRegister

MIN_PPM = 1e-6
EARLIEST_MS, LATEST_MS = -(10**13), 10**14  # the years 1653 and 5138
# The ends of a type's range mean "no value" or "over range" in most monitors, and a true value in none.
MINIMA = {"int16": -(2**15), "int32": -(2**31)}
MAXIMA = {"uint16": 2**16 - 1, "int16": 2**15 - 1, "uint32": 2**32 - 1, "int32": 2**31 - 1}
ASSUMED_RANGE_PPM = 1000.0  # where the profile gives none, and the register's maximum is no possible amount

type Meaning = Literal["value", "over range", "maximum"]


class Snapshot(Struct, frozen=True):
    """What one tank's registers say. Equal snapshots are the same reading."""

    tank: int
    counter: int | None
    time_ms: int | None
    ppm: dict[str, float | None]
    busy: bool = False
    failure: Message | None = None  # why no value can be believed
    doubts: tuple[Message, ...] = ()
    over_range: tuple[str, ...] = ()  # the gases whose ppm is a lower bound
    unmeasured: bool = False  # its stamp and its gases are all still blank

    @property
    def stamp(self) -> int:
        return (self.time_ms if self.counter is None else self.counter) or 0


Extras = dict[str, float | None]  # apart from the snapshot, because they change between readings


def check_constants(profile: PpmProfile, words: RegisterWords) -> None:
    for constant in profile.constants:
        found = profile.point(constant).decode(words)
        if not math.isclose(found, constant.value, rel_tol=1e-6 if "float" in constant.type else 0):
            wrong = Links.WRONG_CONSTANT(register=constant.address, found=found, expected=constant.value)
            raise BadReplyError(with_step(wrong, Links.CHECK_CABLES()))


def decode(profile: PpmProfile, words: RegisterWords) -> list[tuple[Snapshot, Extras]]:
    return [_decode(profile, words, number) for number in range(1, len(profile.tank_offsets) + 1)]


def _measured(profile: PpmProfile, entry: Measurement, raw: float) -> tuple[float | None, Meaning]:
    """Unless it is a plain value, the number is a lower bound."""
    kind, over_range = entry.type or profile.type, profile.over_range_of(entry)
    # Manuals write the maximum of an unsigned type as -1, too.
    codes = {raw, -1} if kind.startswith("uint") and raw == MAXIMA[kind] else {raw}
    if codes.intersection(profile.below_limit if entry.below_limit is None else entry.below_limit):
        return 0.0, "value"
    if codes.intersection(over_range):
        return entry.range_ppm, "over range"
    if codes.intersection(profile.missing if entry.missing is None else entry.missing):
        return None, "value"
    value = float(f"{raw * (entry.scale or profile.scale) + entry.offset:.7g}")
    if raw == MAXIMA.get(kind):
        if over_range:  # the monitor has another code for that
            return None, "value"
        return entry.range_ppm or (value if value <= MAX_PPM else ASSUMED_RANGE_PPM), "maximum"
    if entry.range_ppm and entry.range_ppm <= value and (value <= MAX_PPM or value == math.inf):
        return entry.range_ppm, "over range"
    return (value if math.isfinite(value) and raw != MINIMA.get(kind) else None), "value"


def stamp_zero_s(stamp: Stamp) -> float:
    """The time that a stamp of 0 stands for."""
    year = 1970 if stamp.type == "calendar" else stamp.epoch_year
    return datetime(year, 1, 1, tzinfo=UTC).timestamp() - 3600 * stamp.utc_offset_h


def _time_ms(stamp: Stamp, steps: float) -> int:
    """64 bits reach beyond any calendar. Either end is still plainly a wrong clock."""
    return min(max(round(steps * stamp.step_ms + 1000 * stamp_zero_s(stamp)), EARLIEST_MS), LATEST_MS)


def _decode(profile: PpmProfile, words: RegisterWords, tank: int) -> tuple[Snapshot, Extras]:
    at, entries = profile.tank_offsets[tank - 1], profile.measurements
    raw = {name: profile.point(register, at).decode(words) for name, register in profile.registers.items()}
    read = {name: _measured(profile, entry, raw[name]) for name, entry in entries.items()}
    own_doubts = []
    for name, entry in entries.items():
        if entry.status:
            waits, failed, warned = _status(entry.status, int(raw[f"{name} status"]))
            own_doubts += [Links.ABOUT(name=name, news=news) for news in warned if name not in EXTRAS]
            if waits or (failed and read[name][1] != "over range"):
                read[name] = None, "value"
                if failed and name not in EXTRAS:
                    own_doubts.append(with_step(Links.NOT_VALID(gas=name), Links.TAKE_SAMPLE()))
    values = {name: x if meaning == "value" else None for name, (x, meaning) in read.items()}
    extras = {name: values.pop(name) for name in EXTRAS if name in values}
    bounds = {gas: read[gas][0] for gas in values if read[gas][1] != "value"}
    at_maximum = [gas for gas in bounds if read[gas][1] == "maximum"]
    # No fault drives every gas over range at once. That is how registers look before they are filled.
    if len(bounds) == len(at_maximum) > 1 and not any(values.values()):
        bounds, at_maximum = {}, []
    wholes = [
        int(raw[gas])
        for gas, ppm in values.items()
        if ppm and isinstance(raw[gas], int) and 1 / (entries[gas].scale or profile.scale) % 256
    ]
    said = [_status(status, int(raw[name])) for name, status in profile.statuses.items()]
    failure = next((failed for _, failed, _ in said if failed), None)
    doubts = [doubt for *_, warned in said for doubt in warned] + own_doubts
    stamps = [raw[name] for name in ("counter", "time") if name in raw]
    unmeasured = bool(stamps) and not any([*stamps, *values.values(), *bounds])
    carrier_kpa = extras.get("carrier_kpa")
    wrong = _nonsense(values, wholes)
    if (
        not (wrong or unmeasured)
        and carrier_kpa is not None
        and EXTRAS["carrier_kpa"][0] <= carrier_kpa < profile.carrier_min_kpa
    ):
        failure = Links.NO_CARRIER(least_kpa=profile.carrier_min_kpa)
    blank = Links.NOT_MEASURED() if unmeasured else None
    values |= bounds
    doubts += [with_step(Links.AT_MAXIMUM(gas=gas), Links.NAME_CODE()) for gas in at_maximum]
    snapshot = Snapshot(
        int(raw["tank"]) + 1 - profile.tank.first if profile.tank else tank,
        int(raw["counter"]) if profile.counter else None,
        _time_ms(profile.time, raw["time"]) if profile.time and not unmeasured else None,
        values,
        any(busy for busy, *_ in said),
        failure or blank or (wrong and with_step(wrong, Links.COMPARE_PROFILE())) or _emptiness(values),
        tuple(doubts),
        tuple(bounds),
        unmeasured,
    )
    return snapshot, extras


def _status(status: StatusRegister, value: int) -> tuple[bool, Message | None, list[Message]]:
    def raised(bits: tuple[int, ...]) -> list[int]:
        return [bit for bit in bits if (value ^ status.inverted_mask) >> bit & 1]

    busy, failure = bool(raised(status.busy_bits)) or value in status.busy_values, None
    if bits := raised(status.failed_bits):
        failure = Links.FAILED_BITS(bits=bits)
    elif status.good_values and value not in status.good_values and not busy:
        failure = Links.FAILED_STATUS(status=value)
    bits = raised(status.suspect_bits)
    return busy, failure, [Links.WARNING_BITS(bits=bits)] if bits else []


def _is_sound(ppm: float) -> bool:
    return ppm == 0 or MIN_PPM <= ppm <= MAX_PPM


def _nonsense(values: Mapping[str, float | None], wholes: list[int]) -> Message | None:
    """A wrong profile leaves some values believable, so a sign of one condemns them all."""
    known = {gas: ppm for gas, ppm in values.items() if ppm is not None}
    sound = [ppm for ppm in known.values() if ppm and _is_sound(ppm)]
    absurd = [gas for gas, ppm in known.items() if ppm and not MIN_PPM <= abs(ppm) <= MAX_PPM]
    # One oddity among sound values is an undeclared mark, and must not hide the other gases.
    if absurd and (len(absurd) > 1 or len(sound) < 4):
        return Links.IMPOSSIBLE_PPM(gas=absurd[0], ppm=known[absurd[0]])
    if sum(sound) > MAX_PPM:
        return Links.OVER_A_MILLION()
    # A small integer whose halves are swapped ends in zeros.
    if (wholes and not any(x % 65536 for x in wholes)) or sum(
        x < 65536 and x % 256 == 0 for x in wholes
    ) >= 3:
        return Links.SWAPPED()
    return None


def _emptiness(values: Mapping[str, float | None]) -> Message | None:
    known = {gas: ppm for gas, ppm in values.items() if ppm is not None and _is_sound(ppm)}
    if not known:
        return Links.NO_VALUES()
    return Readings.ALL_ZERO() if reads_zero(known) else None


def result_of(snapshot: Snapshot, extras: Extras) -> tuple[Result, Health]:
    reasons = [Links.OVER_RANGE(gas=gas, ppm=snapshot.ppm[gas]) for gas in snapshot.over_range]
    reasons += snapshot.doubts
    possible = {}
    for name, value in extras.items():
        if value is None or EXTRAS[name][0] <= value <= EXTRAS[name][1]:
            possible[name] = value
        else:
            reasons.append(Links.IMPOSSIBLE(name=name, value=value))
    health = Health(**possible)  # type: ignore[arg-type]
    if snapshot.failure:
        return Result("invalid", (snapshot.failure,), dict.fromkeys(snapshot.ppm, Value(None))), health
    ppm = {gas: x if x is not None and _is_sound(x) else None for gas, x in snapshot.ppm.items()}
    reasons += [
        Links.NO_VALUE(gas=gas) if x is None else Links.IMPOSSIBLE_PPM(gas=gas, ppm=x)
        for gas, x in snapshot.ppm.items()
        if ppm[gas] is None
    ]
    # Oil takes up far more of the second of each pair. The reverse is how shifted addresses look.
    for scarce, plentiful in ("CO", "CO2"), ("O2", "N2"):
        less = None if plentiful in snapshot.over_range else ppm.get(plentiful)
        if less is not None and (ppm.get(scarce) or 0) > less:
            reasons.append(
                with_step(Links.RARE_ORDER(scarce=scarce, plentiful=plentiful), Links.COMPARE_PROFILE())
            )
    values = {gas: Value(x, flags=(OVER_RANGE,) * (gas in snapshot.over_range)) for gas, x in ppm.items()}
    return Result("suspect" if reasons else "good", tuple(reasons), values), health
