"""The pipeline: one instrument's runs in, results out. Every command that analyses comes through here."""

import math
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta

from msgspec import Struct, structs

from dgamon.core import sensitivity
from dgamon.core.calibration import oil_factor
from dgamon.core.errors import InputError, message_of
from dgamon.core.instrument import CalibrationModel, InstrumentState, Model, TreeModel
from dgamon.core.interventions import Certificate, Correction, Intervention, Restart, TreeRollback, Void
from dgamon.core.messages import Message
from dgamon.core.messages.analysis import Analysis
from dgamon.core.method import Limits, Method, Recipe
from dgamon.core.naming import classifier
from dgamon.core.naming.tree import TrainingCase
from dgamon.core.quantify import at_least, quantify
from dgamon.core.results import DOUBTS, NamedPeak, Quality, Result, Value, version_of
from dgamon.core.runs import Health, Run
from dgamon.core.start import start_state
from dgamon.core.survey import Survey, areas_of, standard_areas, survey_run

MEMORY_RUNS = 240  # the most recent of a month's runs teach the next tree
KEPT_CORRECTIONS = 20
PAUSE = timedelta(days=7)  # after this long without a run, a large drift is no surprise
CLEAR_LIMITS = 3  # from so many detection limits on, a gas is steady enough to show the sensitivity
SAME_STANDARD = 0.01  # the run that made the first calibration, measured again, differs by less
UPGRADE_CHANGE = 0.6  # that a response may make from 0.2.0, which counted a sensor's memory as gas
STRONG_SNR = 300  # no ghost is so tall
MAX_BLANK_SHARE = 0.2  # of the standard's area; more is a leak or carry-over, not a background


class Outcome(Struct, frozen=True):
    result: Result
    peaks: list[NamedPeak] = []
    cases: list[TrainingCase] = []
    models: list[Model] = []  # tried during this run
    wants_standard: Message | None = None  # why the instrument should be asked for a standard run


class Analyzer:
    """`state` and `cases` are all it remembers: given them back, it carries on identically."""

    def __init__(
        self, method: Method, state: InstrumentState | None = None, cases: Iterable[list[TrainingCase]] = ()
    ) -> None:
        self.method, self.state = method, state
        self.cases = deque(cases, maxlen=MEMORY_RUNS)
        self._models: list[Model] = []
        self._certified_ppm: dict[str, float] = {}  # for the first standard run, while there is no state
        if state is None and method.standard:
            self._start(method.standard, method, {})

    @property
    def recipe(self) -> Recipe:
        return self.method.recipe

    def analyze(self, run: Run, interventions: Sequence[Intervention] = ()) -> Outcome:
        """`interventions` are those about this run, and those that hold from it on."""
        self.intervene(interventions)
        try:
            if Void() in interventions:
                raise InputError(Analysis.OLD_STANDARD())
            _check_health(run.health, self.recipe.limits)
            state = self.state
            if state is None or state.restart:
                if run.kind != "standard":
                    raise InputError(
                        Analysis.NEW_PART_NOT_CALIBRATED() if state else Analysis.NOT_CALIBRATED()
                    )
                state = (
                    self._restart(run, state) if state else self._start(run, self.method, self._certified_ppm)
                )
            return self._analyze(run, state, [each for each in interventions if isinstance(each, Correction)])
        except InputError as error:
            return self.failure(message_of(error))

    def intervene(self, interventions: Sequence[Intervention]) -> None:
        for each in interventions:
            match self.state, each:
                case None, Certificate(ppm):
                    self._certified_ppm |= ppm
                case InstrumentState() as state, Certificate(ppm):
                    vouched = structs.replace(
                        state.sensitivity, new_bottle=True, disputed=False, disproved=False
                    )
                    self.state = structs.replace(
                        state, certificate_ppm=state.certificate_ppm | ppm, sensitivity=vouched
                    )
                case InstrumentState() as state, Restart(retention_s):
                    earlier_s = state.restart.retention_s if state.restart else {}  # a second try adds to it
                    self.state = structs.replace(state, restart=Restart(earlier_s | retention_s))
                case InstrumentState() as state, TreeRollback(tree):
                    self.state = structs.replace(state, tree=tree)

    def miss_run(self) -> None:
        """A run came here whose trace is lost."""
        if state := self.state:
            self.state = structs.replace(state, sensitivity=sensitivity.after_lost_runs(state.sensitivity))

    def failure(self, reason: Message) -> Outcome:
        unknown = dict.fromkeys(self.recipe.standard_ppm, Value(None))
        return Outcome(Result("invalid", (reason,), unknown), models=self._take_models())

    def _take_models(self) -> list[Model]:
        models, self._models = self._models, []
        return models

    def _restart(self, standard: Run, old: InstrumentState) -> InstrumentState:
        """The method's levels and blank were the old detector's, so this one standard sets the response."""
        assert old.restart
        peaks = {
            name: structs.replace(
                peak,
                retention_s=old.restart.retention_s.get(name, peak.retention_s),
                exponent=peak.exponent
                or (old.calibration[name].exponent if peak.ppm and peak.response == "power" else None),
            )
            for name, peak in self.recipe.peaks.items()
        }
        fresh = self._start(standard, Method(structs.replace(self.recipe, peaks=peaks)), old.certificate_ppm)
        self.cases.clear()
        return fresh

    def _start(self, standard: Run, method: Method, certificate_ppm: dict[str, float]) -> InstrumentState:
        """`certificate_ppm` is what this standard holds, where that differs from the method."""
        peaks = {
            name: structs.replace(peak, ppm=certificate_ppm.get(name, peak.ppm))
            for name, peak in method.recipe.peaks.items()
        }
        certified = structs.replace(method, recipe=structs.replace(method.recipe, peaks=peaks))
        self.state = structs.replace(start_state(certified, standard), certificate_ppm=certificate_ppm)
        self._models += [
            TreeModel(True, Analysis.FIRST_TREE(), self.state.tree),
            CalibrationModel(True, Analysis.FIRST_CALIBRATION(), self.state.calibration),
        ]
        return self.state

    def _analyze(self, run: Run, state: InstrumentState, corrections: list[Correction]) -> Outcome:
        self.state = state = self._turn_month(run, state)
        paused = not (run.time and state.last_time) or abs(run.time - state.last_time) > PAUSE
        surveys = survey_run(self.recipe, state, run, after_pause=paused, corrections=corrections)
        if run.kind == "sample":
            _check_alive(surveys, len(self.recipe.peaks))

        values = self._values(run, state, surveys)
        reasons = [DOUBTS[flag](gas=gas) for gas, v in values.items() for flag in v.flags if flag in DOUBTS]
        oven = _oven_doubts(run.health, self.recipe.limits)
        reasons += oven
        versions = {"tree": version_of(state.tree), "calibration": version_of(state.calibration)}
        cases = [] if run.kind == "blank" else [x for each in surveys.values() for x in each.naming.cases]
        if run.kind == "blank":
            state, findings = self._take_blank(state, surveys, values)
            reasons += findings
        else:
            followed = _followed(state, surveys, run)
            if run.kind == "sample":
                state = self._take_sample(run, followed, values)
                reasons += state.calibration_doubts(run.time, self.recipe.limits)
            elif state.has_fitted_standard:
                state = self._take_standard(run, followed, surveys, oven, self.recipe.limits.response_change)
            else:  # 0.2.0 parted peaks in another way, so its areas and the new ones must not be mixed
                fresh = structs.replace(followed, sensitivity=sensitivity.Sensitivity(new_bottle=True))
                fresh = self._take_standard(run, fresh, surveys, oven, UPGRADE_CHANGE)
                refusal = fresh.refused_standard
                state = structs.replace(state, refused_standard=refusal) if refusal else fresh
            if run.kind == "standard" and state.refused_standard:
                reasons.append(Analysis.STANDARD_REFUSED(reason=state.refused_standard))
        wanted = (
            state.wants_standard(run.time, self.recipe.limits) if run.time and run.kind == "sample" else None
        )
        self.state = (
            structs.replace(state, asked=run.time, unanswered=state.unanswered + 1) if wanted else state
        )
        if cases:
            self.cases.append(cases)
        known = any(value.ppm is not None for value in values.values())
        quality: Quality = "invalid" if values and not known else "suspect" if reasons else "good"
        result = Result(quality, tuple(reasons), values, versions)
        return Outcome(result, _named_peaks(surveys), cases, self._take_models(), wanted)

    def _values(self, run: Run, state: InstrumentState, surveys: Mapping[str, Survey]) -> dict[str, Value]:
        values = {}
        for gas, response in state.calibration.items():
            survey = surveys[self.recipe.peaks[gas].channel]
            factor = oil_factor(gas, self.recipe.headspace) if run.kind == "sample" else 1.0
            certificate = self.recipe.limits.standard_uncertainty
            values[gas] = at_least(gas, survey, response, factor) or quantify(
                gas, survey, response, factor, certificate
            )
        return values

    def _turn_month(self, run: Run, state: InstrumentState) -> InstrumentState:
        month = run.time.strftime("%Y-%m") if run.time else state.month
        if month != state.month and len(self.cases) >= classifier.MIN_RUNS:
            trial = classifier.retrain(state.tree, list(self.cases), state.corrected)
            self._models.append(TreeModel(trial.adopted, trial.reason, trial.tree, trial.scores))
            self.cases.clear()
            state = structs.replace(state, tree=trial.tree if trial.adopted else state.tree)
        return structs.replace(state, month=month)

    def _take_sample(self, run: Run, state: InstrumentState, values: Mapping[str, Value]) -> InstrumentState:
        clear: sensitivity.Levels = {}
        faint: sensitivity.Levels = {}
        for gas, value in values.items():
            if value.ppm is not None and value.limit_ppm and not DOUBTS.keys() & value.flags:
                ppm = max(value.ppm, value.limit_ppm) / oil_factor(gas, self.recipe.headspace)
                levels = clear if value.ppm >= CLEAR_LIMITS * value.limit_ppm else faint
                levels[gas] = math.log(state.calibration[gas].area(ppm))
        sample = sensitivity.SampleLevels(run.tank, clear, faint, state.calibration_days(run.time), run.time)
        detectors = [
            list(values),
            *(list(self.recipe.retention_s(channel)) for channel in self.recipe.channels),
        ]
        known = sensitivity.take_sample(state.sensitivity, sample, detectors, state.least_exponent)
        return structs.replace(state, sensitivity=known, calibrated=state.calibrated or run.time)

    def _take_standard(
        self,
        run: Run,
        state: InstrumentState,
        surveys: Mapping[str, Survey],
        doubts: list[Message],
        limit: float,
    ) -> InstrumentState:
        ppm = self.recipe.standard_ppm | state.certificate_ppm
        try:
            areas = standard_areas(self.recipe, surveys, ppm)
        except InputError as error:
            areas, doubts = {}, [*doubts, message_of(error)]
        areas = {gas: area - state.calibration[gas].blank_area for gas, area in areas.items()}
        changes = {gas: area / state.calibration[gas].area(ppm[gas]) - 1 for gas, area in areas.items()}
        refusal = doubts[0] if doubts else None
        if not refusal:
            logs = {gas: math.log(max(1 + change, 1e-9)) for gas, change in changes.items()}
            known, refusal = sensitivity.take_standard(
                state.sensitivity, logs, state.calibrated, run.time, limit, state.least_exponent
            )
            state = structs.replace(state, sensitivity=known)
        if refusal:
            self._models.append(CalibrationModel(False, refusal, None, changes))
            return structs.replace(state, refused_standard=refusal)
        calibration = {gas: old.through(areas[gas], ppm[gas]) for gas, old in state.calibration.items()}
        largest = max(map(abs, changes.values()), default=0.0)
        if run.time == state.calibrated and largest < SAME_STANDARD:
            calibration = state.calibration
        elif calibration != state.calibration:
            reason = Analysis.RECALIBRATED(change=largest)
            self._models.append(CalibrationModel(True, reason, calibration, changes))
        return structs.replace(
            state, calibration=calibration, refused_standard=None, calibrated=run.time, unanswered=0
        )

    def _take_blank(
        self, state: InstrumentState, surveys: Mapping[str, Survey], values: Mapping[str, Value]
    ) -> tuple[InstrumentState, list[Message]]:
        findings = [Analysis.IN_BLANK(gas=gas, ppm=v.ppm) for gas, v in values.items() if v.ppm]
        areas, ppm = areas_of(surveys), self.recipe.standard_ppm
        slight = all(areas[gas] < MAX_BLANK_SHARE * r.area(ppm[gas]) for gas, r in state.calibration.items())
        # Off by default: subtracting one blank's carry-over would hide a real trace of the same gas.
        if not (self.recipe.subtract_blanks and slight):
            return state, findings
        calibration = {g: structs.replace(r, blank_area=areas[g]) for g, r in state.calibration.items()}
        if calibration != state.calibration:
            self._models.append(CalibrationModel(True, Analysis.BLANK_RUN(), calibration))
        return structs.replace(state, calibration=calibration), findings


def _followed(state: InstrumentState, surveys: Mapping[str, Survey], run: Run) -> InstrumentState:
    corrected = (*state.corrected, *(x for each in surveys.values() for x in each.naming.corrected))
    return structs.replace(
        state,
        tracks={channel: survey.naming.tracks for channel, survey in surveys.items()},
        backgrounds={channel: survey.background for channel, survey in surveys.items()},
        last_time=run.time,
        corrected=corrected[-KEPT_CORRECTIONS:],
    )


def _check_health(health: Health, limits: Limits) -> None:
    if health.failed:
        raise InputError(Analysis.RUN_FAILED())
    if health.carrier_kpa is not None and health.carrier_kpa < limits.carrier_min_kpa:
        raise InputError(Analysis.NO_CARRIER(kpa=health.carrier_kpa, least_kpa=limits.carrier_min_kpa))


def _check_alive(surveys: Mapping[str, Survey], expected: int) -> None:
    """Oil always holds some gas, so an empty trace is a dead instrument, not a healthy transformer."""
    found = [peak.snr for survey in surveys.values() for peak in survey.naming.peaks.values()]
    if not found:
        unmatched = any("unmatched" in survey.naming.doubts.values() for survey in surveys.values())
        raise InputError(Analysis.NO_FIT() if unmatched else Analysis.NO_PEAKS())
    if len(found) < expected / 3 and max(found) < STRONG_SNR:  # a ghost or two
        raise InputError(Analysis.FEW_PEAKS())


def _oven_doubts(health: Health, limits: Limits) -> list[Message]:
    if (
        health.oven_c is None
        or limits.oven_c is None
        or abs(health.oven_c - limits.oven_c) <= limits.oven_tolerance_c
    ):
        return []
    return [Analysis.OVEN(oven_c=health.oven_c, set_c=limits.oven_c)]


def _named_peaks(surveys: Mapping[str, Survey]) -> list[NamedPeak]:
    listed = []
    for channel, (detection, naming, *_) in surveys.items():
        names = {peak: gas for gas, peak in naming.peaks.items()}
        shown = sorted({*detection.clear_peaks, *names}, key=lambda peak: peak.apex_s)
        listed += [NamedPeak(channel, names.get(peak), peak) for peak in shown]
    return listed
