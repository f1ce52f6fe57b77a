"""Is the instrument as sensitive as its calibration says? Samples and standard runs check each other.

The gases in oil change one by one, and mostly upwards. A detector's gain moves them all together. So a
common change in the samples is a doubt, which only a standard run settles; and a change in the standard
that the samples do not share is a bad bottle. A growing fault can hide a slow change of the gain, but not
a jump: each gas has its own pace, and all leave it at once. Nothing here rescales a result.

Levels are logarithms of peak areas, so they hold through a new calibration. Changes are their differences.
"""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median, median_low
from typing import NamedTuple

from msgspec import Struct, structs

from dgamon.core.messages import Message
from dgamon.core.messages.analysis import Analysis

STEP = 0.13  # with a calibration's own error, more would take a good result past 20 %
AGREEMENT = 0.03  # two gases that fall alike to within this have one cause
PAIR_MARGIN = 1.2  # on STEP, since two gases are weaker evidence than all
MIN_GASES = 3
SETTLING_RUNS = 3
SMOOTHING = 0.4  # the weight of the newest run in a tank's level
JUMP_AGREEMENT, PACE_DOUBT = 0.045, 0.5  # gases jump alike to within this, and this share of their growth
JUMP_SHARE = 0.7  # of the gases
PACE_DAYS, RISE_DAYS, DRIFT_DAYS = 1.0, 5.0, 15.0  # over less time than this, each of them is mostly noise
EARLY_SHARE = 0.6  # of STEP: from here a standard run is asked for, so that it comes before the doubt
NEAR_STANDARD_DAYS = 7  # a tank first seen later cannot tell what the gain did since the standard
DEGASSED = -0.4  # a common fall that a standard run has shown to be the oil's
RETURN_STANDARDS, RETURN_STEP = 3, 0.28  # after it, only a larger rise from one run to the next is a doubt

# How far a standard's response may move without the samples
UNSHARED = 0.10
UNCHECKED = 0.18  # in all, while a fault raises every gas; the bottle and the gain then look alike
OIL_PER_YEAR = 0.08  # ageing raises all gases, and hides so much of a fading gain
SHARED_DOUBT = 0.15  # of the part that they do share
OIL_FALL, OIL_RISE = 0.12, 0.06  # samples that move further by themselves show the oil, and not the gain
LEAST_SENSITIVITY = 0.25  # of the first calibration's; below it, a trace of gas would go unseen
KEPT_STANDARDS, KEPT_APART = 9, timedelta(days=90)

type Levels = dict[str, float]


class TankLevels(Struct, frozen=True):
    reference: Levels = {}  # at the last standard run, or in the tank's first runs
    recent: Levels = {}
    clear: tuple[str, ...] = ()  # the gases of `recent` that were measured well
    runs: int = 0  # up to SETTLING_RUNS
    near_standard: bool = True
    returning: int = 0  # for so many more standard runs, gas may seep back from the paper after degassing
    time: datetime | None = None  # of the last run before any jump
    last: Levels = {}  # its clear gases
    paces: Levels = {}  # their growth per day
    rise: float = 0.0  # per day, that all gases had before the last standard run, and that it did not share
    jump: float = 0.0  # by which they have since moved at once

    def changes(self, levels: Levels) -> Levels:
        return {gas: level - self.reference[gas] for gas, level in levels.items() if gas in self.reference}


class PastStandard(Struct, frozen=True):
    """Each gas's change since the first calibration: in the standard runs, and as the samples showed it."""

    time: datetime | None
    response: Levels = {}
    shown: Levels = {}


class Sensitivity(Struct, frozen=True, omit_defaults=True):
    tanks: dict[int, TankLevels] = {}
    step: float = 0.0  # the common change that puts the latest sample in doubt
    standards: tuple[PastStandard, ...] = ()  # of this bottle: two years of them, thinned, and the latest
    new_bottle: bool = False
    disputed: bool = False  # the samples have spoken against this bottle
    disproved: bool = False  # and then stayed as they were; so if they fall later, that is degassing
    unchecked: bool = False  # every gas of the latest sample has risen, so none can vouch for the gain
    drift: float = 0.0  # of log ppm per day, between the last standard runs


class SampleLevels(NamedTuple):
    tank: int
    clear: Levels  # of the gases that were measured well
    faint: Levels  # the others, each no lower than its detection limit
    standard_days: float  # since the last standard run
    time: datetime | None = None


def common_change(changes: Levels) -> float | None:
    """What the gases share, leaving out those that rose above the rest, as a fault's do. None if nothing."""
    if len(changes) < MIN_GASES:
        return None
    ordered = sorted(changes.values())
    rest = [change for change in ordered if change <= max(ordered[0], 0.0) + STEP]
    return median_low(rest) if len(rest) > 1 or rest[0] < 0 else None


def _step(changes: Levels, least: float) -> float | None:
    """A change of more than `least` that the gain may have made, or 0. None if the gases cannot tell."""
    if (common := common_change(changes)) is None:
        return None
    ordered = sorted(changes.values())
    if abs(common) > least and not any(abs(change) < least / 2 for change in ordered):
        return common
    # Growth can cancel a fall in some gases. Then two others that fall alike show it.
    alike = [high for low, high in pairwise(ordered) if high - low < AGREEMENT]
    return next((change for change in alike if change < -PAIR_MARGIN * least), 0.0)


def _jump(moves: Levels, growth: Levels, least: float, standing: float) -> float:
    """A move of more than `least` that the gases share, beside their own growth. One may be `standing`."""
    if len(moves) < MIN_GASES:
        return standing
    extra = {gas: move - growth[gas] for gas, move in moves.items()}
    common = max(median(extra.values()), min(0.0, *moves.values()))  # growth that stops is no fall
    # A fault that starts changes the pace of some gases, and leaves another where it was.
    if abs(common) < least or (common > 0 and min(moves.values()) < least / 2):
        return 0.0
    alike = sum(abs(extra[gas] - common) < JUMP_AGREEMENT + PACE_DOUBT * growth[gas] for gas in moves)
    return round(common, 4) if alike >= max(MIN_GASES, JUMP_SHARE * len(moves)) else standing


def _paced(tank: TankLevels, sample: SampleLevels, least: float) -> TankLevels:
    """Follows each gas's own pace. After a jump, runs are compared with the last one before it."""
    days = _days(tank.time, sample.time)
    moves = {gas: level - tank.last[gas] for gas, level in sample.clear.items() if gas in tank.last}
    paces = {gas: tank.paces.get(gas, 0.0) for gas in moves}
    growth = {gas: math.log1p(max(pace, 0.0) * days) for gas, pace in paces.items()}
    if jump := _jump(moves, growth, least, tank.jump):
        return structs.replace(tank, jump=jump)
    paces = {
        gas: (pace * PACE_DAYS - math.expm1(-moves[gas])) / (PACE_DAYS + days) for gas, pace in paces.items()
    }
    return structs.replace(
        tank, time=sample.time, last=_rounded(sample.clear), paces=_rounded(paces), jump=0.0
    )


def _rounded(levels: Levels) -> Levels:
    return {gas: round(level, 4) for gas, level in levels.items()}


def take_sample(
    known: Sensitivity, sample: SampleLevels, detectors: Sequence[Sequence[str]], exponent: float
) -> Sensitivity:
    """`detectors` lists the gases that share a gain. Under an `exponent` of 1, ppm move more than areas."""
    tank = known.tanks.get(sample.tank, TankLevels(near_standard=sample.standard_days <= NEAR_STANDARD_DAYS))
    tank = _paced(tank, sample, RETURN_STEP if tank.returning else STEP * exponent)
    levels = {gas: level for gas, level in sample.faint.items() if gas in tank.reference} | sample.clear
    changes = tank.changes(levels)
    steps = [
        _step({gas: changes[gas] for gas in gases if gas in changes}, STEP * exponent) for gases in detectors
    ]
    # A tank that cannot tell shares the doubt of the run before.
    step = max((each for each in steps if each is not None), key=abs, default=known.step)
    oil_rise = RETURN_STEP if tank.returning else STEP * exponent + tank.rise * sample.standard_days
    step = tank.jump or (0.0 if 0 < step < oil_rise else step)
    unchecked = len(changes) >= MIN_GASES and min(changes.values()) > oil_rise and not tank.returning
    recent = {gas: _followed(tank.recent.get(gas, level), level) for gas, level in levels.items()}
    if not step and (tank.runs < SETTLING_RUNS or len(tank.reference) < MIN_GASES):
        reference = tank.reference | {gas: recent[gas] for gas in sample.clear}
        # A drift that has already begun must not carry the reference along.
        if abs(common_change(changes) or 0.0) > AGREEMENT:
            reference |= tank.reference
        tank = structs.replace(tank, reference=reference)
    if tank.returning and not step:
        risen = {gas: max(level, recent.get(gas, level)) for gas, level in tank.reference.items()}
        tank = structs.replace(tank, reference=risen)
    tank = structs.replace(
        tank, recent=recent, runs=min(tank.runs + 1, SETTLING_RUNS), clear=tuple(sample.clear)
    )
    disproved = known.disproved or (known.disputed and not step and any(each is not None for each in steps))
    tanks = known.tanks | {sample.tank: tank}
    return structs.replace(known, tanks=tanks, step=round(step, 4), unchecked=unchecked, disproved=disproved)


def _followed(old: float, new: float) -> float:
    return round(new if abs(new - old) > STEP / 2 else old + SMOOTHING * (new - old), 4)


def after_lost_runs(known: Sensitivity) -> Sensitivity:
    """Levels from before samples that were not seen say nothing about the next standard."""
    return structs.replace(
        known, tanks={n: structs.replace(x, recent={}, last={}, jump=0.0) for n, x in known.tanks.items()}
    )


def take_standard(
    known: Sensitivity,
    changes: Levels,
    since: datetime | None,
    time: datetime | None,
    limit: float,
    exponent: float,
) -> tuple[Sensitivity, Message | None]:
    """Judges each gas's change in response `since` the last standard, and returns any reason to refuse it.

    `limit` is the largest share by which a response may jump while the samples do not.
    """
    common, disputed = median(changes.values()), structs.replace(known, disputed=True)
    witness, shared = _witness(known, common)
    confirmed = shared is not None and not _is_unshared(common, shared, 0.0, exponent)
    for gas, change in changes.items():
        beyond = change - shared if shared and confirmed else change
        if min(abs(math.expm1(change)), abs(math.expm1(beyond))) > limit:
            return disputed, Analysis.RESPONSE_CHANGED(gas=gas, change=math.expm1(change))

    # Where the samples cannot tell, changes may add up to what a good result can bear, and no further.
    trust = (
        max(0.0, 1 + UNSHARED / math.log1p(-min(limit, UNCHECKED)))
        / (1 + SHARED_DOUBT)
        * (not known.disputed)
    )
    last = known.standards[-1] if known.standards else PastStandard(since)
    response, shown = {}, {}
    for gas, change in changes.items():
        if shared is None:
            seen = trust * change
        else:
            seen = max(witness.get(gas, shared + trust * (change - common)), min(common, 0.0) - OIL_FALL)
        response[gas] = round(last.response.get(gas, 0.0) + change, 4)
        shown[gas] = round(last.shown.get(gas, 0.0) + seen, 4)
    now, past = PastStandard(time, response, shown), () if known.new_bottle else known.standards or (last,)
    if math.exp(median(response.values())) < LEAST_SENSITIVITY:
        return known, Analysis.INSENSITIVE(share=math.exp(median(response.values())))
    if reason := _dispute(now, past, exponent):
        return disputed, reason

    if len(past) > 1 and _days(past[-2].time, past[-1].time) < KEPT_APART.days:
        past = past[:-1]
    tanks = {number: _renewed(tank, common, since, time) for number, tank in known.tanks.items()}
    drift = 0.0 if known.new_bottle else _drift(known, common, _days(since, time), exponent)
    return Sensitivity(tanks, standards=(*past, now)[-KEPT_STANDARDS:], drift=round(drift, 5)), None


def _drift(known: Sensitivity, common: float, days: float, exponent: float) -> float:
    """A jump is no drift. But it may have been the oil's, and then the standard does not show it."""
    gradual = min([common, *(common - tank.jump for tank in known.tanks.values())], key=abs) / exponent
    expected = known.drift * days
    if abs(expected) > AGREEMENT and abs(gradual) < abs(expected):
        return gradual / days
    return known.drift + (gradual - expected) / max(days, DRIFT_DAYS)


def _witness(known: Sensitivity, common: float) -> tuple[Levels, float | None]:
    """The changes in the tank that agrees best with the standard, and what they share."""
    low, high = min(common, 0.0) - OIL_FALL, max(common, 0.0) + OIL_RISE + SHARED_DOUBT * abs(common)
    low, witnesses = max(low, -STEP) if known.disproved else low, []
    for tank in known.tanks.values():
        changes = tank.changes(tank.recent)
        if not tank.near_standard or tank.runs < SETTLING_RUNS or len(changes) < MIN_GASES:
            continue
        # Beside a fault, one gas alone may be steady. Two that fell further show degassing.
        least, second, *_ = sorted(changes.values())
        views = [(changes, x) for x in (common_change(changes), least) if x is not None and second >= low]
        views += [(dict.fromkeys(changes, tank.jump), tank.jump)] * bool(tank.jump)
        witnesses += [
            (shown, shared)
            for shown, shared in views
            if low <= shared <= high and not (tank.returning and abs(shared) < STEP)
        ]
    return min(witnesses, key=lambda each: abs(each[1] - common)) if witnesses else ({}, None)


def _part_of(change: float, shown: float) -> float:
    return median([0.0, change, shown])


def _is_unshared(change: float, shown: float, years: float, exponent: float) -> bool:
    shared = _part_of(change, shown)
    return abs(change - shared) > exponent * (UNSHARED + OIL_PER_YEAR * years) + SHARED_DOUBT * abs(shared)


def _days(then: datetime | None, now: datetime | None) -> float:
    return abs(now - then) / timedelta(days=1) if now and then else 0.0


def _dispute(now: PastStandard, past: Sequence[PastStandard], exponent: float) -> Message | None:
    """Against every earlier standard, so that a slow leak cannot pass in small steps."""
    for then in reversed(past):
        shown = {gas: level - then.shown.get(gas, 0.0) for gas, level in now.shown.items()}
        for gas, response in now.response.items():
            change, years = response - then.response.get(gas, 0.0), _days(then.time, now.time) / 365
            if all(_is_unshared(change, each, years, exponent) for each in (shown[gas], min(shown.values()))):
                return Analysis.NOT_IN_SAMPLES(gas=gas, change=math.expm1(change), since=then.time)
    return None


def _renewed(tank: TankLevels, common: float, since: datetime | None, time: datetime | None) -> TankLevels:
    """A tank that has not shown the standard's change yet starts again from its next run."""
    shown = tank.jump or common_change(tank.changes(tank.recent)) or 0.0
    if not tank.recent or abs(common - _part_of(common, shown)) > STEP:
        return TankLevels()
    reference = {gas: tank.recent[gas] for gas in tank.clear}
    returning = RETURN_STANDARDS if shown - common < DEGASSED else max(tank.returning - 1, 0)
    days, least = _days(since, time), min(tank.changes(tank.recent).values(), default=0.0)
    gradual = least - max(common, tank.jump, 0.0)
    rise = max(0.0, tank.rise + (gradual - tank.rise * days) / max(days, RISE_DAYS))
    if tank.jump:
        tank = structs.replace(tank, time=time, last=reference, jump=0.0)
    return structs.replace(
        tank, reference=reference, near_standard=True, returning=returning, rise=round(rise, 5)
    )
