"""How each calibration has changed the ppm that a peak gives, so that a step in them is not taken for gas."""

from contextlib import suppress

from msgspec import Raw, Struct, json

from dgamon.device.store.database import READ_ERRORS, Database


class _Adopted(Struct):
    scores: dict[str, float] = {}  # the relative change in each gas's response
    body: dict[str, Raw] = {}


def calibration_scales(db: Database) -> dict[str, dict[str, float]]:
    """By calibration and gas, against the monitor's first calibration."""
    query = "SELECT monitor, version, body FROM models"
    query += """ WHERE CAST(body AS TEXT) LIKE '{"kind":"calibration","adopted":true,%' ORDER BY id"""
    scales: dict[str, dict[str, float]] = {}
    latest: dict[str, dict[str, float]] = {}
    for monitor, version, body in db.execute(query):
        with suppress(ZeroDivisionError, *READ_ERRORS):
            model, old = json.decode(body, type=_Adopted), latest.get(monitor, {})
            new = {gas: old.get(gas, 1.0) / (1 + model.scores.get(gas, 0.0)) for gas in model.body}
            latest[monitor] = scales.setdefault(version, new)  # a rollback returns to an earlier one
    return scales
