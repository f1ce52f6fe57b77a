"""How a method's standard runs start the analysis: the first tracks, tree and calibration."""

from collections.abc import Mapping, Sequence
from functools import partial

from msgspec import structs

from dgamon.core.areas.learning import with_true_widths
from dgamon.core.calibration import LINEAR, fit_response
from dgamon.core.instrument import Background, InstrumentState
from dgamon.core.method import Method
from dgamon.core.naming.classifier import first_tree
from dgamon.core.naming.namer import Naming, start_tracks
from dgamon.core.peaks import Detection, Peak
from dgamon.core.runs import Run
from dgamon.core.survey import (
    Exponents,
    Survey,
    areas_of,
    detect_run,
    exponents_of,
    model_of,
    standard_areas,
    survey_channel,
    survey_run,
)


def start_state(method: Method, standard: Run) -> InstrumentState:
    stated = exponents_of(method.recipe, {})
    state = _start_state(method, standard, stated)
    found = exponents_of(method.recipe, state.calibration)
    # Areas depend on the detector's law, which only the areas of several levels may have shown.
    is_news = any(gas not in stated and exponent < LINEAR for gas, exponent in found.items())
    return _start_state(method, standard, found) if is_news else state


def _start_state(method: Method, standard: Run, exponents: Exponents) -> InstrumentState:
    recipe = method.recipe
    surveys = {
        channel: _first_survey(found, recipe.retention_s(channel), exponents)
        for channel, found in detect_run(recipe, standard).items()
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


def _first_survey(detection: Detection, retention_s: Mapping[str, float], exponents: Exponents) -> Survey:
    def name(peaks: Sequence[Peak]) -> Naming:
        naming, found = start_tracks(retention_s, peaks), structs.replace(detection, peaks=list(peaks))
        model = model_of(naming, found, exponents, Background(()))
        return with_true_widths(naming, model) if model else naming

    return survey_channel(detection, name, exponents, Background(), standard=True)
