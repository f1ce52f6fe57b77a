"""One run's peaks, their names and their areas; and how a method's standard starts the analysis."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import structs

from dgamon.core.areas.measure import measure_areas
from dgamon.core.areas.shapes import Area, follow_shapes, learn_profiles
from dgamon.core.calibration import Calibration, fit_response
from dgamon.core.errors import InputError
from dgamon.core.instrument import InstrumentState
from dgamon.core.interventions import Correction
from dgamon.core.messages.analysis import Analysis
from dgamon.core.method import Method, Recipe
from dgamon.core.naming.classifier import first_tree
from dgamon.core.naming.namer import Naming, name_peaks, start_tracks
from dgamon.core.naming.tracks import SETTLED
from dgamon.core.peaks import CLEAR_SNR, Detection, detect
from dgamon.core.results import DOUBTS
from dgamon.core.runs import Run


def _detect_run(recipe: Recipe, run: Run) -> dict[str, Detection]:
    return {name: detect(channel) for name, channel in recipe.channels_of(run).items()}


class Survey(NamedTuple):
    """One channel of one run: its peaks, their names, and the gases' areas."""

    detection: Detection
    naming: Naming
    areas: dict[str, Area]


def _survey(
    detection: Detection,
    naming: Naming,
    exponents: Mapping[str, float],
    last_areas: Mapping[str, float],
    shape_weight: float,
) -> Survey:
    areas = measure_areas(naming, detection, exponents, last_areas)
    doubts = {gas: flag for gas, flag in naming.doubts.items() if not areas[gas].confirmed}
    naming = structs.replace(naming, doubts=doubts)
    return Survey(detection, follow_shapes(naming, areas, shape_weight), areas)


def _exponents(recipe: Recipe, calibration: Calibration) -> dict[str, float]:
    stated = {gas: peak.exponent for gas, peak in recipe.peaks.items() if peak.exponent}
    return stated | {gas: response.exponent for gas, response in calibration.items()}


def _first_survey(
    detection: Detection, retention_s: Mapping[str, float], exponents: Mapping[str, float]
) -> Survey:
    """Areas rest on each gas's usual shape. So one pass finds the shapes, and the next one the areas."""
    naming = learn_profiles(start_tracks(retention_s, detection.peaks), detection)
    return _survey(detection, _survey(detection, naming, {}, {}, 1.0).naming, exponents, {}, 1.0)


def survey_run(
    recipe: Recipe,
    state: InstrumentState,
    run: Run,
    *,
    after_pause: bool = True,
    corrections: Sequence[Correction] = (),
) -> dict[str, Survey]:
    return {
        channel: _survey(
            found,
            name_peaks(
                state.tracks[channel],
                state.tree,
                found.peaks,
                after_pause=after_pause,
                standard=run.kind == "standard",
                corrections=[c for c in corrections if c.channel == channel],
            ),
            _exponents(recipe, state.calibration),
            {t.name: t.area for t in state.tracks[channel] if t.streak == SETTLED and run.kind == "sample"},
            shape_weight=0.25 if run.kind == "standard" else 0.02,
        )
        for channel, found in _detect_run(recipe, run).items()
    }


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
    recipe = method.recipe
    surveys = {
        channel: _first_survey(found, recipe.retention_s(channel), _exponents(recipe, {}))
        for channel, found in _detect_run(recipe, standard).items()
    }
    tree = first_tree([case for survey in surveys.values() for case in survey.naming.cases])
    state = InstrumentState(
        {channel: survey.naming.tracks for channel, survey in surveys.items()}, tree, {}, standard.time
    )
    blank = areas_of(survey_run(recipe, state, method.blank)) if method.blank else {}
    levels = [(survey_run(recipe, state, level.run), level.ppm) for level in method.levels]
    points: dict[str, list[tuple[float, float]]] = {gas: [] for gas in recipe.standard_ppm}
    for each, ppm in [(surveys, recipe.standard_ppm), *levels]:
        for gas, area in standard_areas(recipe, each, ppm).items():
            points[gas].append((ppm[gas], area - blank.get(gas, 0.0)))
    calibration = {
        gas: structs.replace(fit_response(gas, recipe.peaks[gas], measured), blank_area=blank.get(gas, 0.0))
        for gas, measured in points.items()
    }
    return structs.replace(state, calibration=calibration, calibrated=standard.time)
