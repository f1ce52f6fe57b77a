"""How far a tank's readings can be believed: the sensor's states, and what each allows."""

import math
from collections.abc import Mapping
from copy import deepcopy
from enum import StrEnum, auto
from typing import Literal

from msgspec import Struct, field

from dgamon.core.alarms import soundness
from dgamon.core.alarms.baseline import Baseline
from dgamon.core.messages import Message
from dgamon.core.messages.alarms import Sensor

LASTING_DAYS, LASTING_READINGS = 2, 3  # a fall that lasts this long restarts the baselines
DOUBTED_DAYS = 30  # and is not taken for degassing before this
EPISODE_DAYS = 90  # falls closer together than this are one spell of trouble
RELAPSE_DAYS = 3  # a fault that comes back this soon stands until it has stayed away as long
FROZEN_READINGS, FROZEN_DAYS = 6, 0.5
LEAST_HOLD_DAYS, MOST_HOLD_DAYS, KEPT_HOLDS = 0.25, 1.5, 5


class SensorState(StrEnum):
    """A reading is in the first state that fits."""

    NO_VALUES = auto()
    ALL_ZERO = auto()
    PARTLY_DOWN = auto()  # most gases fell and stayed low, but one did not: a failed column
    FALLING = auto()  # most gases fell, less than two days ago
    AIR = auto()
    FROZEN = auto()
    VANISHED = auto()
    BLANK = auto()
    DOWN_WITH_SISTERS = auto()  # they stayed low, and so did the monitor's other tanks
    DOWN = auto()  # they stayed low, as after degassing that nobody logged
    UNSTEADY = auto()  # between the bouts of a fault that keeps coming back
    INCOMPLETE = auto()
    SUSPECT = auto()
    OTHER_OIL = auto()  # from logged work on the oil until the next reading
    SETTLING = auto()  # just after a fault
    SOUND = auto()


type Signs = dict[SensorState, list[str] | None]  # each state that a reading fits, with the gases concerned


class Trust(Struct, frozen=True):
    says: Sensor | None  # None if the reading is evidence of a normal tank
    is_fault: bool  # of the instrument
    teaches: bool  # the baselines
    names_fault: bool  # of the transformer
    confirming: int = 2  # readings
    pressing_days: float = math.inf  # for this long it calls for a sample; then it is only watched


_S = SensorState
# Any values may raise an alarm. Only SOUND ones may ease or clear one.
TRUST = {
    _S.NO_VALUES: Trust(Sensor.NO_VALUES, True, False, False),
    _S.ALL_ZERO: Trust(Sensor.ALL_ZERO, True, False, False),
    _S.PARTLY_DOWN: Trust(Sensor.PARTLY_DOWN, True, False, False, confirming=3),
    _S.FALLING: Trust(Sensor.FELL, True, False, False),
    _S.AIR: Trust(Sensor.AIR, True, False, False),
    _S.FROZEN: Trust(Sensor.FROZEN, True, True, False),
    _S.VANISHED: Trust(Sensor.VANISHED, True, True, False),
    _S.BLANK: Trust(Sensor.BLANK, True, True, True),
    _S.DOWN_WITH_SISTERS: Trust(Sensor.STAYS_LOW, True, True, True, pressing_days=DOUBTED_DAYS),
    _S.DOWN: Trust(Sensor.STAYS_LOW, True, True, True),
    _S.UNSTEADY: Trust(Sensor.UNSTEADY, True, True, False),
    _S.INCOMPLETE: Trust(Sensor.BLANK, False, True, True),
    _S.SUSPECT: Trust(Sensor.SUSPECT, False, True, True),
    _S.OTHER_OIL: Trust(Sensor.OTHER_OIL, False, True, True),
    _S.SETTLING: Trust(None, False, True, True),
    _S.SOUND: Trust(None, False, True, True),
}
FALLS = _S.PARTLY_DOWN, _S.FALLING, _S.AIR, _S.DOWN_WITH_SISTERS, _S.DOWN
_MONITORS_FALLS = frozenset({_S.PARTLY_DOWN, _S.AIR})


class Repeats(Struct, omit_defaults=True):
    """Runs of identical readings. A register may hold its value, and a coarse monitor repeats itself."""

    ppm: dict[str, float] = {}
    readings: int = 0
    first_day: float = 0.0
    usual_readings: float = 1.0
    holds_days: list[float] = []  # how long the last values were each held; 0 for a single reading
    step_ppm: float = 0.0  # the least change that a sensor of one gas has shown

    def take(self, day: float, ppm: dict[str, float]) -> None:
        if ppm != self.ppm:
            if self.readings:
                is_run = self.readings > 1
                readings, held_days = (
                    (min(self.readings, self._most()), day - self.first_day) if is_run else (1, 0.0)
                )
                self.usual_readings += (readings - self.usual_readings) / 10
                self.holds_days.append(held_days if held_days <= MOST_HOLD_DAYS else 0.0)
                del self.holds_days[:-KEPT_HOLDS]
                if len(ppm) == 1 and (step_ppm := abs(sum(ppm.values()) - sum(self.ppm.values()))):
                    self.step_ppm = min(self.step_ppm or step_ppm, step_ppm)
            self.ppm, self.readings, self.first_day = ppm, 1, day
        else:
            self.readings += 1

    def is_held(self, days: float) -> bool:
        """Whether values that come again after so many days may still be from one analysis."""
        if self.readings < 2:
            return False
        if len(self.holds_days) == KEPT_HOLDS and self.usual_readings < 1.05:  # it never repeats by chance
            return days < 1 and self.readings < FROZEN_READINGS
        return days < max(LEAST_HOLD_DAYS, 1.5 * min(self.holds_days, default=0.0))

    def is_frozen(self, day: float) -> bool:
        return day - self.first_day >= FROZEN_DAYS and self.readings >= round(self._most())

    def _most(self) -> float:
        return FROZEN_READINGS * self.usual_readings**2


class Fall(Struct, omit_defaults=True):
    """A fall of most gases that nobody logged: degassing, or a failing monitor."""

    day: float = 0.0
    last_day: float = 0.0  # of a fallen reading
    readings: int = 0  # in a row, under baselines that have not yet restarted
    former: dict[str, Baseline] = {}  # from before it; monitors have come back after more than a year
    taken_for: SensorState | None = None  # once it has lasted
    low_ppm: dict[str, float] = {}  # the gases then

    @property
    def is_monitors(self) -> bool:
        return self.taken_for in _MONITORS_FALLS

    def take(
        self, day: float, ppm: Mapping[str, float], baselines: dict[str, Baseline], with_sisters: bool
    ) -> Literal["lasted", "undone"] | None:
        if self.former:
            # Baselines that have just restarted have no level yet.
            low_ppm = {gas: baselines[gas].top_ppm or self.low_ppm.get(gas, 0.0) for gas in self.former}
            if soundness.have_returned(ppm, low_ppm, self.former):
                self.readings = 0
                return "undone"
        is_monitors = self.is_monitors and day - self.last_day <= EPISODE_DAYS
        if not soundness.have_fallen(ppm, self.former if is_monitors else baselines):
            was_down, self.readings = self.readings, 0
            return "undone" if was_down and is_monitors else None
        if not self.readings:
            if not self.former or day - self.last_day > EPISODE_DAYS:
                self.former, self.taken_for = deepcopy(baselines), None
            self.day = day
        self.readings, self.last_day = self.readings + 1, day
        if self.readings < LASTING_READINGS or day - self.day < LASTING_DAYS:
            return None
        if self.taken_for is _S.PARTLY_DOWN or soundness.is_any_spared(ppm, baselines):
            self.taken_for = _S.PARTLY_DOWN
        elif soundness.is_air(ppm, baselines):
            self.taken_for = _S.AIR
        else:  # only this may be the oil's doing
            self.taken_for, self.readings = _S.DOWN_WITH_SISTERS if with_sisters else _S.DOWN, 0
            self.low_ppm = dict(ppm)
            return "lasted"
        return None

    def state(self, day: float, ppm: Mapping[str, float]) -> SensorState | None:
        if self.readings:
            return self.taken_for if self.is_monitors else _S.FALLING
        if not self.taken_for or self.is_monitors or not soundness.have_fallen(ppm, self.former):
            return None
        believed = self.taken_for is _S.DOWN or soundness.has_regrown(ppm, self.low_ppm)
        return None if believed and day - self.day >= DOUBTED_DAYS else self.taken_for


class SensorHistory(Struct, omit_defaults=True):
    """What a tank's readings have shown of their monitor."""

    state: SensorState = _S.SOUND
    doubt: Message | None = None
    doubt_day: float = 0.0  # since when there has been one
    fault_day: float | None = None  # when a fault was last seen,
    bouts: int = 0  # and how often it has come in this spell
    repeats: Repeats = field(default_factory=Repeats)
    fall: Fall = field(default_factory=Fall)

    @property
    def trust(self) -> Trust:
        return TRUST[self.state]

    def await_reading(self, day: float) -> None:
        """The last reading was of other oil."""
        self.state, self.doubt, self.doubt_day = _S.OTHER_OIL, Sensor.OTHER_OIL(), day

    def enter(self, day: float, signs: Signs) -> None:
        self.doubt_day = self.doubt_day if self.doubt else day
        lately = self.fault_day is not None and day - self.fault_day < RELAPSE_DAYS
        if not (signs or lately):
            self.state, self.doubt, self.bouts = _S.SOUND, None, 0
            return
        self.bouts *= lately
        if any(TRUST[state].is_fault for state in signs):
            self.fault_day = day
            self.bouts += not self.trust.is_fault or self.state is _S.UNSTEADY
        elif lately:
            signs[_S.UNSTEADY if self.bouts > 1 else _S.SETTLING] = None
        self.state = next(state for state in TRUST if state in signs)
        says, gases = self.trust.says, signs[self.state]
        self.doubt = (says(gases=gases) if gases else says()) if says else None
