"""The health of the monitor that reads a tank."""

from datetime import datetime

import msgspec

from dgamon.core.messages import Message
from dgamon.core.method import Recipe
from dgamon.core.times import to_ms
from dgamon.device.store.browsing import peaks_of, runs_across
from dgamon.device.store.database import Database
from dgamon.device.store.models import list_models
from dgamon.device.store.recipes import stored_recipe
from dgamon.device.store.tanks import stored_tanks
from dgamon.device.views.amounts import days_left_text
from dgamon.device.views.carrier import bottle_forecast
from dgamon.device.views.query import Query, period_ms, tank_of

DRIFT_POINTS = 90
MODEL_ROWS = 12


def instrument(db: Database, query: Query) -> dict[str, object]:
    monitor = stored_tanks(db)[tank_of(query)].monitor
    recipe = stored_recipe(db, monitor)
    bottle = bottle_forecast(db, monitor)
    return {
        "monitor": monitor,
        "limits": recipe and recipe.limits,
        "bottle": bottle,
        "bottle_low": bottle is not None and bottle.low,
        "bottle_text": days_left_text(bottle.days_left if bottle else None),
        "drift": recipe and _drift(db, query, recipe),
        "calibrations": models_of(db, monitor, "calibration"),
        "trees": models_of(db, monitor, "tree"),
    }


def _drift(db: Database, query: Query, recipe: Recipe) -> dict[str, object]:
    """How much later than in the method each gas elutes."""
    runs = runs_across(db, tank_of(query), *period_ms(db, query), DRIFT_POINTS)
    apexes_s = [{name: peak.apex_s for _, name, peak in peaks_of(db, run.id)} for run in runs]
    percent = {
        gas: [round(100 * (at[gas] / peak.retention_s - 1), 2) if gas in at else None for at in apexes_s]
        for gas, peak in recipe.peaks.items()
    }
    return {"time_s": [to_ms(run.time) / 1000 for run in runs], "percent": percent}


class ModelRow(msgspec.Struct, frozen=True):
    time: datetime
    version: str
    state: str
    reason: Message
    scores: dict[str, float]


def models_of(db: Database, monitor: str, kind: str) -> list[ModelRow]:
    """The newest first, and the one in use however old it is."""
    listed = reversed(list_models(db, kind, monitor))
    return [
        ModelRow(stored.time, stored.version, stored.state, stored.model.reason, stored.model.scores)
        for i, stored in enumerate(listed)
        if i < MODEL_ROWS or stored.in_use
    ]
