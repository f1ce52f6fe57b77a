"""One run's peaks, their names and their areas."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import median
from typing import NamedTuple

from dgamon.core.areas.fit import Model
from dgamon.core.areas.learning import with_bend, with_shapes
from dgamon.core.areas.measure import Area, measure_areas
from dgamon.core.areas.memory import learn_memory, prompt_signal
from dgamon.core.areas.peaks import peak_of, with_names, with_peaks
from dgamon.core.areas.resolve import first_model, resolve
from dgamon.core.areas.window import window_of
from dgamon.core.calibration import LINEAR, Calibration
from dgamon.core.errors import InputError
from dgamon.core.instrument import Background, InstrumentState
from dgamon.core.interventions import Correction
from dgamon.core.messages.analysis import Analysis
from dgamon.core.method import Recipe
from dgamon.core.naming.namer import Naming, name_peaks
from dgamon.core.peaks import CLEAR_SNR, Detection, Peak, detect
from dgamon.core.results import DOUBTS
from dgamon.core.runs import Run

type Exponents = Mapping[str, float]  # of the gases' responses, where they are known


class Survey(NamedTuple):
    """One channel of one run: its peaks, their names, and the gases' areas."""

    detection: Detection
    naming: Naming
    areas: dict[str, Area]
    background: Background  # for the next run


def detect_run(recipe: Recipe, run: Run) -> dict[str, Detection]:
    return {name: detect(channel) for name, channel in recipe.channels_of(run).items()}


def exponents_of(recipe: Recipe, calibration: Calibration) -> Exponents:
    stated = {gas: peak.exponent for gas, peak in recipe.peaks.items() if peak.exponent}
    return stated | {gas: response.exponent for gas, response in calibration.items()}


def model_of(
    naming: Naming, detection: Detection, exponents: Exponents, background: Background
) -> Model | None:
    tracks = list(naming.gases.values())
    window = window_of(detection, prompt_signal(detection, tracks[0], background.memory or ()), tracks)
    exponent = median([exponents[gas] for gas in naming.gases if gas in exponents] or [1.0])
    # The law does not act on a sensor's memory. While that is unknown, any tail may be memory.
    law = exponent if exponent < LINEAR and background.memory is not None else 1.0
    return window and first_model(naming, detection, window, law, background.bend)


def survey_channel(
    detection: Detection,
    name: Callable[[Sequence[Peak]], Naming],
    exponents: Exponents,
    background: Background,
    *,
    standard: bool,
) -> Survey:
    """Names the detector's peaks, and fits them. If the fit sees other peaks, those are named instead."""
    naming, is_first = name(detection.peaks), standard and background.memory is None
    background = Background(()) if is_first else background
    model = model_of(naming, detection, exponents, background)
    if is_first and model and model.exponent < 1:
        background = Background(learn_memory(model, detection, list(naming.gases.values())))
        model = model_of(naming, detection, exponents, background)
    if not model:
        return Survey(detection, naming, dict.fromkeys(naming.gases, Area(0.0, ("unrecorded",))), background)

    found = resolve(model, naming, detection)
    peaks = {part: peak_of(part, found.fit, naming.tracks, detection) for part in found.fit.parts}
    unseen = {peak for part, peak in peaks.items() if peak and not part.peak}
    if any(peak is not part.peak for part, peak in peaks.items()):
        detection = with_peaks(detection, peaks)
        naming = name(detection.peaks)
        if fit := with_names(found.fit, peaks, naming.peaks):
            found = found._replace(fit=fit)
        else:
            found = resolve(model_of(naming, detection, exponents, background) or model, naming, detection)
    naming = with_shapes(naming, found.fit, standard=standard, first=is_first)
    areas = measure_areas(found, naming, exponents, background, unseen, standard)
    return Survey(detection, naming, areas, with_bend(background, found.fit))


def survey_run(
    recipe: Recipe,
    state: InstrumentState,
    run: Run,
    *,
    after_pause: bool = True,
    corrections: Sequence[Correction] = (),
) -> dict[str, Survey]:
    surveys, standard = {}, run.kind == "standard"
    for channel, detection in detect_run(recipe, run).items():
        name = partial(
            name_peaks,
            state.tracks[channel],
            state.tree,
            after_pause=after_pause,
            standard=standard,
            corrections=[each for each in corrections if each.channel == channel],
        )
        exponents, background = (
            exponents_of(recipe, state.calibration),
            state.backgrounds.get(channel, Background()),
        )
        surveys[channel] = survey_channel(detection, name, exponents, background, standard=standard)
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
