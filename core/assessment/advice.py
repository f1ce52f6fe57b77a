"""What to do about the gases in alarm, from their amount, pace and kind. docs/verdicts.md has the table."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from dgamon.core.assessment.rules import Rules
from dgamon.core.assessment.verdict import Action, Advice
from dgamon.core.gases import HEAT
from dgamon.core.messages import Message
from dgamon.core.messages.assessment import Reasons
from dgamon.core.messages.tanks import Tanks

WEEK_DAYS, QUARTER_DAYS, YEAR_DAYS = 7, 91, 365
# Heats of formation, for the energy that a fault has put into the oil. Healthy oil makes ethane too.
KJ_PER_KL_PPM = {"CH4": 77.7 / 22_400, "C2H4": 104.1 / 22_400, "C2H2": 278.3 / 22_400, HEAT: 104.1 / 22_400}
UNDATED_SHARE = 0.2  # of gas that may be older than the period, at least this much counts for it
AGEING_GASES = ("CO", "CO2", "C2H6")  # oil and paper give these with no fault
ACTIVE_DAYS, ACETYLENE_ACTIVE_DAYS = 14, 60  # since a rise last reached a new high
KNOWN_DAYS = 30  # of readings, before a level is taken for old gas
RISEN_SHARE, GROWN_SHARE = 0.1, 0.25  # of its level, for a gain to count with and without a rise alarm


def energy_kj_kl(ppm: Mapping[str, float]) -> float:
    return sum([kj * ppm.get(gas, 0.0) for gas, kj in KJ_PER_KL_PPM.items()])


class Gain(NamedTuple):
    """Any one of the three is enough: heat, an arc, or partial discharge."""

    action: Action
    days: int
    energy_kj_kl: float
    c2h2_ppm: float
    h2_ppm: float

    def is_reached(self, ppm: Mapping[str, float]) -> bool:
        arc, partial = ppm.get("C2H2", 0.0) >= self.c2h2_ppm, ppm.get("H2", 0.0) >= self.h2_ppm
        return arc or partial or energy_kj_kl(ppm) >= self.energy_kj_kl


URGENT, PLAN = Gain("urgent", WEEK_DAYS, 1.0, 20, 1000), Gain("plan", QUARTER_DAYS, 0.3, 5, 300)


class GasInAlarm(Struct, frozen=True):
    gas: str
    ppm: float  # that the readings agree on
    earlier: Sequence[tuple[float, float]]  # days ago and ppm, the oldest first
    excess_ppm: float  # over its lowest limit
    origin_ppm: float | None  # if a rise stands: where it began,
    is_steep: bool  # whether it is an alarm and not a caution,
    paused_days: float  # and how long ago it last reached a new high
    least_ppm: float  # the smallest change that matters
    is_raised: bool = True  # or else it only creeps towards an alarm
    flat_sisters: Sequence[str] = ()  # the monitor's other tanks, if it grew over the year and they did not
    is_watched: bool = True  # by a monitor
    at_least: bool = False  # it is over the measuring range

    @property
    def is_new(self) -> bool:
        return self.earlier[0][0] < KNOWN_DAYS

    def before(self, days: float) -> tuple[float, float]:
        later = bisect_right(self.earlier, -days, key=lambda each: -each[0])
        return self.earlier[max(later - 1, 0)]

    def seen_gain_ppm(self, days: float) -> float:
        # A reading that was too low would pass for a gain; a rise knows where the gas really was.
        then_ppm = max(self.before(days)[1], self.origin_ppm or 0.0)
        share = GROWN_SHARE if self.origin_ppm is None else RISEN_SHARE
        return self.ppm - then_ppm if self.ppm - then_ppm > max(self.least_ppm, share * then_ppm) else 0.0

    def gain_ppm(self, days: float) -> float:
        """What counts for the last so many days."""
        seen_ppm = self.seen_gain_ppm(days) * max(days / max(self.before(days)[0], days), UNDATED_SHARE)
        first_days = self.earlier[0][0]
        return max(seen_ppm, UNDATED_SHARE * self.excess_ppm if first_days < min(days, KNOWN_DAYS) else 0.0)


def advise(gases: Sequence[GasInAlarm], rules: Rules) -> list[Advice]:
    shares = {each.gas: 1.0 if rules.counted is None else rules.counted.get(each.gas, 0.0) for each in gases}
    for enough in URGENT, PLAN:
        gains = {each.gas: shares[each.gas] * each.gain_ppm(enough.days) for each in gases if each.is_raised}
        if any(gains.values()) and enough.is_reached(gains):
            facts = [_fact(each, enough.days) for each in gases if gains.get(each.gas)]
            others = [_unless_harmless(each, rules) for each in gases if not gains.get(each.gas)]
            return [Advice(enough.action, Reasons.ACTIVE(facts=facts)), *others]
    return [_unless_harmless(each, rules) for each in gases]


def _unless_harmless(gas: GasInAlarm, rules: Rules) -> Advice:
    advice = _alone(gas)
    return (
        Advice("watch", Tanks.HARMLESS(reason=advice.reason, gas=gas.gas))
        if gas.gas in rules.harmless
        else advice
    )


def _fact(gas: GasInAlarm, days: int) -> Message:
    if gas.seen_gain_ppm(days) < gas.gain_ppm(days):
        return (Reasons.OVER_RANGE if gas.at_least else Reasons.OF_UNKNOWN_AGE)(gas=gas.gas, ppm=gas.ppm)
    then_ppm = gas.before(days)[1]
    # From when it was last as low, so that a step is not spread over the quiet weeks before it.
    ago_days = min(ago for ago, ppm in gas.earlier if ppm <= then_ppm + 0.05 * max(0.0, gas.ppm - then_ppm))
    code = Reasons.ROSE_AT_LEAST if gas.at_least else Reasons.ROSE
    return code(gas=gas.gas, from_ppm=then_ppm, ppm=gas.ppm, days=max(2, round(ago_days)))


def _alone(gas: GasInAlarm) -> Advice:
    def say(action: Action, code: Reasons, **values: float) -> Advice:
        return Advice(action, code(gas=gas.gas, ppm=gas.ppm, **values))

    if gas.at_least:  # a value that has stopped at the top of the range says nothing of the gas's pace
        return say("sample", Reasons.OVER_RANGE)
    ageing = gas.gas in AGEING_GASES
    if gas.origin_ppm is not None and gas.ppm > gas.origin_ppm + gas.least_ppm:
        if gas.paused_days > (ACETYLENE_ACTIVE_DAYS if gas.gas == "C2H2" else ACTIVE_DAYS):
            return say("watch", Reasons.PAUSED, from_ppm=gas.origin_ppm)
        if not gas.flat_sisters:
            return say(
                "sample" if gas.is_steep or not ageing else "watch", Reasons.RISEN, from_ppm=gas.origin_ppm
            )
    if (
        gas.flat_sisters
        or not gas.is_raised
        or (not gas.is_new and gas.origin_ppm is None and gas.seen_gain_ppm(YEAR_DAYS))
    ):
        grown = (Reasons.GROWS_ALONE if gas.flat_sisters else Reasons.GROWS)(
            growth=_fact(gas, YEAR_DAYS), tanks=gas.flat_sisters
        )
        return Advice("sample" if gas.is_raised and (gas.is_steep or not ageing) else "watch", grown)
    if gas.excess_ppm <= 0:
        return say("watch", Reasons.FALLEN_BACK)
    if gas.is_new:
        return say("sample", Reasons.NEW)
    if PLAN.is_reached({gas.gas: UNDATED_SHARE * gas.excess_ppm}):
        return say("sample", Reasons.LARGE)
    if gas.gas == "C2H2" and not gas.is_watched:  # an arc would not wait for the yearly sample
        return Advice("sample", Tanks.ACETYLENE_STAYS(ppm=gas.ppm))
    return say("watch", Reasons.STEADY)
