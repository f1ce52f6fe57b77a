"""What analysis knows about one instrument between runs, and the models tried. Light to import."""

import math
from datetime import datetime, timedelta

from msgspec import Struct, structs

from dgamon.core.calibration import LINEAR, Calibration
from dgamon.core.interventions import Restart
from dgamon.core.messages import Message
from dgamon.core.messages.analysis import Analysis
from dgamon.core.method import Limits
from dgamon.core.naming.tracks import Track
from dgamon.core.naming.tree import Node, TrainingCase
from dgamon.core.peaks import Peak
from dgamon.core.sensitivity import EARLY_SHARE, STEP, Sensitivity

DUE_SHARE = 0.4  # of a calibration's life: just over a month, so an instrument's own monthly run comes first
FIRST_WAIT, LONGEST_WAIT = timedelta(hours=12), timedelta(days=7)  # each request uses up standard gas
FAR_RATIO, UNLIKE_RATIO = 1.3, 4.0  # of a peak's time and width to its gas's


class Lag(Struct, frozen=True):
    """A share of a sensor's response that comes late."""

    share: float
    recovery_s: float  # its time constant


class Background(Struct, frozen=True, omit_defaults=True):
    """What one channel shows beside its gases."""

    memory: tuple[Lag, ...] | None = None  # None until a standard is fitted; 0.2.0 fitted none
    bend: float = 0.0  # the usual curvature of the baseline, in signal per second squared; 0 until known

    @property
    def prompt_share(self) -> float:
        """Of an area that the detector has summed. A fit, and so the calibration, counts only this."""
        return math.prod(1 - lag.share for lag in self.memory or ())


class InstrumentState(Struct, frozen=True):
    tracks: dict[str, tuple[Track, ...]]  # by channel
    tree: Node
    calibration: Calibration
    last_time: datetime | None = None
    month: str | None = None  # of the last run; a run in any other month brings retraining
    refused_standard: Message | None = None  # why the latest standard run was refused
    certificate_ppm: dict[str, float] = {}  # where it differs from the method's
    restart: Restart | None = None  # which waits for a standard run
    corrected: tuple[TrainingCase, ...] = ()  # every later tree learns these
    calibrated: datetime | None = None  # the time of the last standard run that passed
    sensitivity: Sensitivity = Sensitivity()
    asked: datetime | None = None  # when a standard run was last asked for
    unanswered: int = 0  # such requests since one passed
    backgrounds: dict[str, Background] = {}  # by channel

    @property
    def has_fitted_standard(self) -> bool:
        return any(background.memory is not None for background in self.backgrounds.values())

    @property
    def least_exponent(self) -> float:
        return min(1.0, *(response.exponent for response in self.calibration.values()))

    def calibration_days(self, time: datetime | None) -> float:
        return abs(time - self.calibrated) / timedelta(days=1) if time and self.calibrated else 0.0

    def calibration_doubts(self, time: datetime | None, limits: Limits) -> list[Message]:
        """What only a standard run can settle."""
        doubts = [Analysis.STANDARD_REFUSED(reason=self.refused_standard)] if self.refused_standard else []
        if self.least_exponent < LINEAR and not self.has_fitted_standard:
            doubts.append(Analysis.MEMORY_UNKNOWN())
        if step := self.sensitivity.step:
            doubts.append(Analysis.COMMON_STEP(change=round(math.expm1(step), 3)))
        if self.calibration_days(time) > limits.max_calibration_days:
            doubts.append(Analysis.CALIBRATION_OLD(days=limits.max_calibration_days))
        elif not doubts and abs(change := self._drifted(time)) > STEP:
            doubts.append(Analysis.DRIFTING(change=round(math.expm1(change), 3)))
        return doubts

    def wants_standard(self, time: datetime, limits: Limits) -> Message | None:
        """Why to ask for a standard run now. Requests grow rarer while they bring none that passes."""
        wait = min(FIRST_WAIT * 2 ** min(max(self.unanswered - 1, 0), 10), LONGEST_WAIT)
        if self.asked and abs(time - self.asked) < wait:
            return None
        if doubts := self.calibration_doubts(time, limits):
            return doubts[0]
        if self.sensitivity.unchecked:
            return Analysis.ALL_ROSE()
        if abs(change := self._drifted(time)) > EARLY_SHARE * STEP:
            return Analysis.DRIFTING(change=round(math.expm1(change), 3))
        days = self.calibration_days(time)
        return Analysis.STANDARD_DUE(days=days) if days > DUE_SHARE * limits.max_calibration_days else None

    def _drifted(self, time: datetime | None) -> float:
        """The change in log ppm since the last standard run, if the gain still drifts as it did before."""
        return self.sensitivity.drift * self.calibration_days(time)

    def doubt_of_name(self, gas: str, peak: Peak, method_s: float) -> Message | None:
        """Why this peak is unlikely to be that gas. A track can stray, so the method's time counts too."""
        track = self.track(gas)
        if not any(
            1 / FAR_RATIO < peak.apex_s / near_s < FAR_RATIO for near_s in (track.retention_s, method_s)
        ):
            return Analysis.FAR_FROM_GAS(apex_s=peak.apex_s, gas=gas, retention_s=track.retention_s)
        if peak.height * track.sign < 0:
            return Analysis.WRONG_SIGN(gas=gas)
        if not 1 / UNLIKE_RATIO < peak.width_s / track.width_s < UNLIKE_RATIO:
            return Analysis.UNLIKE_GAS(width_s=peak.width_s, gas=gas, usual_s=track.width_s)
        return None

    def track(self, gas: str) -> Track:
        return {track.name: track for tracks in self.tracks.values() for track in tracks}[gas]

    def using(self, model: Model) -> InstrumentState:
        if isinstance(model, TreeModel):
            return structs.replace(self, tree=model.body)
        return structs.replace(self, calibration=model.body or self.calibration)


class _Tried(Struct, frozen=True, tag_field="kind"):
    adopted: bool
    reason: Message


class TreeModel(_Tried, frozen=True, tag="tree"):
    body: Node
    scores: dict[str, float] = {}


class CalibrationModel(_Tried, frozen=True, tag="calibration"):
    body: Calibration | None = None  # None if it was refused
    scores: dict[str, float] = {}  # the relative change in each gas's response


Model = TreeModel | CalibrationModel
