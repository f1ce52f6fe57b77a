"""One run's peaks, their names and their areas; and how a method's standard starts the analysis."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import median
from typing import NamedTuple

from msgspec import structs

from dgamon.core.areas.fit import Model
from dgamon.core.areas.learning import with_bend, with_shapes, with_true_widths
from dgamon.core.areas.measure import Area, measure_areas
from dgamon.core.areas.memory import learn_memory, prompt_signal
from dgamon.core.areas.peaks import peak_of, with_peaks
from dgamon.core.areas.resolve import first_model, resolve
from dgamon.core.areas.window import window_of
from dgamon.core.calibration import Calibration, fit_response
from dgamon.core.errors import InputError
from dgamon.core.instrument import Background, InstrumentState
from dgamon.core.interventions import Correction
from dgamon.core.messages.analysis import Analysis
from dgamon.core.method import Method, Recipe
from dgamon.core.naming.classifier import first_tree
from dgamon.core.naming.namer import Naming, name_peaks, start_tracks
from dgamon.core.peaks import CLEAR_SNR, Detection, Peak, detect
from dgamon.core.results import DOUBTS
from dgamon.core.runs import Run

LINEAR = 0.97  # from this exponent on, peaks simply add up

type Exponents = Mapping[str, float]  # of the gases' responses, where they are known


class Survey(NamedTuple):
    """One channel of one run: its peaks, their names, and the gases' areas."""

    detection: Detection
    naming: Naming
    areas: dict[str, Area]
    background: Background  # for the next run


def _detect_run(recipe: Recipe, run: Run) -> dict[str, Detection]:
    return {name: detect(channel) for name, channel in recipe.channels_of(run).items()}


def _exponents(recipe: Recipe, calibration: Calibration) -> Exponents:
    stated = {gas: peak.exponent for gas, peak in recipe.peaks.items() if peak.exponent}
    return stated | {gas: response.exponent for gas, response in calibration.items()}


def _model(
    naming: Naming, detection: Detection, exponents: Exponents, background: Background
) -> Model | None:
    tracks = list(naming.gases.values())
    window = window_of(detection, prompt_signal(detection, tracks[0], background.memory), tracks)
    exponent = median([exponents[gas] for gas in naming.gases if gas in exponents] or [1.0])
    return window and first_model(
        naming, detection, window, exponent if exponent < LINEAR else 1.0, background.bend
    )


def _survey(
    detection: Detection,
    name: Callable[[Sequence[Peak]], Naming],
    exponents: Exponents,
    background: Background,
    *,
    standard: bool,
) -> Survey:
    """Names the detector's peaks, and fits them. If the fit sees other peaks, those are named instead."""
    naming = name(detection.peaks)
    model = _model(naming, detection, exponents, background)
    if model and model.exponent < 1 and standard and not naming.has_shapes:
        background = Background(learn_memory(model, detection, list(naming.gases.values())))
        model = _model(naming, detection, exponents, background)
    if not model:
        return Survey(detection, naming, dict.fromkeys(naming.gases, Area(0.0, ("unrecorded",))), background)

    found = resolve(model, naming, detection)
    parts = found.fit.parts
    peaks = [peak_of(part, found.fit, naming.tracks, detection) for part in parts]
    pairs = list(zip(parts, peaks, strict=True))
    unseen = {peak for part, peak in pairs if peak and not part.peak}
    if any(peak is not part.peak for part, peak in pairs):
        detection = with_peaks(detection, parts, peaks)
        naming = name(detection.peaks)
        if naming.peaks == {
            part.gas: peak for part, peak in pairs if part.gas and peak in detection.clear_peaks
        }:
            renamed = [replace(p, peak=naming.peaks.get(p.gas) if p.gas else peak) for p, peak in pairs]
            found = found._replace(fit=replace(found.fit, model=found.fit.model._replace(parts=renamed)))
        else:
            found = resolve(_model(naming, detection, exponents, background) or model, naming, detection)
    naming = with_shapes(naming, found.fit, standard=standard)
    areas = measure_areas(found, naming, exponents, unseen, standard)
    return Survey(detection, naming, areas, with_bend(background, found.fit))


def _first_survey(detection: Detection, retention_s: Mapping[str, float], exponents: Exponents) -> Survey:
    def name(peaks: Sequence[Peak]) -> Naming:
        naming, found = start_tracks(retention_s, peaks), structs.replace(detection, peaks=list(peaks))
        model = _model(naming, found, exponents, Background())
        return with_true_widths(naming, model) if model else naming

    return _survey(detection, name, exponents, Background(), standard=True)


def survey_run(
    recipe: Recipe,
    state: InstrumentState,
    run: Run,
    *,
    after_pause: bool = True,
    corrections: Sequence[Correction] = (),
) -> dict[str, Survey]:
    surveys, standard = {}, run.kind == "standard"
    for channel, detection in _detect_run(recipe, run).items():
        name = partial(
            name_peaks,
            state.tracks[channel],
            state.tree,
            after_pause=after_pause,
            standard=standard,
            corrections=[each for each in corrections if each.channel == channel],
        )
        exponents, background = (
            _exponents(recipe, state.calibration),
            state.backgrounds.get(channel, Background()),
        )
        surveys[channel] = _survey(detection, name, exponents, background, standard=standard)
    return surveys


def areas_of(surveys: Mapping[str, Survey]) -> dict[str, float]:
    return {gas: area.value for survey in surveys.values() for gas, area in survey.areas.items()}


def standard_areas(
    recipe: Recipe, surveys: Mapping[str, Survey], ppm: Mapping[str, float]
) -> dict[str, float]:
    """The area of each gas in a standard, provided that every one is fit to calibrate with."""
    for gas in ppm:
        naming = surveys[recipe.peaks[gas].channel].naming
        peak = naming.peaks.get(gas)
        if peak is None or peak.snr < CLEAR_SNR:
            raise InputError(Analysis.STANDARD_LACKS(gas=gas, retention_s=recipe.peaks[gas].retention_s))
        flags = surveys[recipe.peaks[gas].channel].areas[gas].flags + naming.flags(gas)
        if doubts := [DOUBTS[flag](gas=gas) for flag in flags if flag in DOUBTS]:
            raise InputError(Analysis.STANDARD_IN_DOUBT(doubt=doubts[0]))
    return {gas: area for gas, area in areas_of(surveys).items() if gas in ppm}


def start_state(method: Method, standard: Run) -> InstrumentState:
    stated = _exponents(method.recipe, {})
    state = _start_state(method, standard, stated)
    found = _exponents(method.recipe, state.calibration)
    # Areas depend on the detector's law, which only the areas of several levels may have shown.
    is_news = any(gas not in stated and exponent < LINEAR for gas, exponent in found.items())
    return _start_state(method, standard, found) if is_news else state


def _start_state(method: Method, standard: Run, exponents: Exponents) -> InstrumentState:
    recipe = method.recipe
    surveys = {
        channel: _first_survey(found, recipe.retention_s(channel), exponents)
        for channel, found in _detect_run(recipe, standard).items()
    }
    state = InstrumentState(
        {channel: survey.naming.tracks for channel, survey in surveys.items()},
        first_tree([case for survey in surveys.values() for case in survey.naming.cases]),
        {},
        standard.time,
        backgrounds={channel: survey.background for channel, survey in surveys.items()},
    )
    peaks = {gas: structs.replace(peak, exponent=exponents.get(gas)) for gas, peak in recipe.peaks.items()}
    survey_of = partial(survey_run, structs.replace(recipe, peaks=peaks), state)
    blank = areas_of(survey_of(method.blank)) if method.blank else {}
    levels = [(survey_of(level.run), level.ppm) for level in method.levels]
    points: dict[str, list[tuple[float, float]]] = {gas: [] for gas in recipe.standard_ppm}
    for each, ppm in [(surveys, recipe.standard_ppm), *levels]:
        for gas, area in standard_areas(recipe, each, ppm).items():
            points[gas].append((ppm[gas], area - blank.get(gas, 0.0)))
    calibration = {
        gas: structs.replace(fit_response(gas, recipe.peaks[gas], measured), blank_area=blank.get(gas, 0.0))
        for gas, measured in points.items()
    }
    return structs.replace(state, calibration=calibration, calibrated=standard.time)
