"""A technician's changes to a chromatograph's analysis. Each runs inside the caller's transaction."""

from collections.abc import Mapping
from typing import Any

import msgspec

from dgamon.core.calibration import Response
from dgamon.core.errors import InputError
from dgamon.core.interventions import Certificate, Restart, Void
from dgamon.core.method import Recipe
from dgamon.core.results import Model
from dgamon.core.times import to_ms
from dgamon.device.store import interventions, models, requests
from dgamon.device.store.database import Database, now_ms
from dgamon.device.store.events import add_event
from dgamon.device.store.results import tanks_of


def recipe_of(db: Database, monitor: str) -> Recipe:
    query = "SELECT body FROM methods JOIN monitors ON method = version WHERE name = ?"
    if (row := db.execute(query, (monitor,)).fetchone()) is None:
        raise InputError(f"{monitor} gives only ppm; it is serviced with its maker's tools")
    return msgspec.convert(msgspec.json.decode(row[0])["recipe"], Recipe)


def state_of(db: Database, monitor: str) -> dict[str, Any]:
    """As plain data, because the record that it stands for brings numba with it."""
    recipe_of(db, monitor)
    if (packed := models.read_state(db, monitor)) is None:
        raise InputError(f"{monitor} has no calibration yet; its first comes from the method file")
    return dict(msgspec.json.decode(packed))


def check_names(given: Mapping[str, object], known: Mapping[str, object]) -> None:
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{unknown[0]} is not among the method's {', '.join(known)}")


def certificate_of(db: Database, monitor: str) -> dict[str, float]:
    ppm = recipe_of(db, monitor).standard_ppm
    for stored in interventions.interventions_on(db, monitor):
        ppm |= stored.intervention.ppm if isinstance(stored.intervention, Certificate) else {}
    return ppm


def ask_for_standard(db: Database, monitor: str) -> None:
    requests.add_request(db, tanks_of(db, monitor)[1][0], "standard")


def set_certificate(db: Database, monitor: str, ppm: dict[str, float], user: str) -> None:
    state_of(db, monitor)
    old = certificate_of(db, monitor)
    check_names(ppm, old)
    interventions.add_intervention(db, monitor, Certificate(ppm))
    changes = ", ".join(f"{gas} from {old[gas]:g} to {new:g} ppm" for gas, new in ppm.items())
    add_event(db, monitor, "certificate", f"{user} changed {changes}")


def restart_analysis(db: Database, monitor: str, retention_s: dict[str, float]) -> None:
    state_of(db, monitor)
    check_names(retention_s, recipe_of(db, monitor).peaks)
    interventions.add_intervention(db, monitor, Restart(retention_s))
    ask_for_standard(db, monitor)


def restore_calibration(db: Database, monitor: str, version: str, user: str) -> None:
    """Undoes the standard runs and certificates since, for reprocessing too."""
    state, listed = state_of(db, monitor), models.list_models(db, "calibration")
    target = next(
        (m for m in listed if (m.monitor, m.version, m.model.adopted) == (monitor, version, True)), None
    )
    if target is None:
        raise InputError(f"{monitor} has no calibration {version}; `dgamon calibrations` shows them")
    query = "SELECT id, time_ms FROM runs WHERE monitor = ? AND kind = 'standard' ORDER BY id"
    standards = db.execute(query, (monitor,)).fetchall()
    made_by = max((run for run, time_ms in standards if time_ms <= to_ms(target.time)), default=0)
    since = [stored for stored in interventions.interventions_on(db, monitor) if stored.run > made_by]
    restarted = any(isinstance(stored.intervention, Restart) for stored in since)
    if restarted or target.model.body.keys() != state["calibration"].keys():
        raise InputError(f"{version} belongs to an earlier column, detector or method")
    interventions.remove_interventions(db, [x for x in since if isinstance(x.intervention, Certificate)])
    for run, _ in standards:
        if run > made_by:
            interventions.add_intervention(db, monitor, Void(), run)
    state |= {
        "calibration": target.model.body,
        "certificate_ppm": certificate_of(db, monitor),
        "refused_standard": None,
    }
    models.write_state(db, monitor, msgspec.json.encode(state))
    models.add_model(
        db, monitor, now_ms(), Model("calibration", True, f"rolled back by {user}", target.model.body)
    )


def factors_of(calibration: object, certificate_ppm: Mapping[str, float]) -> dict[str, float]:
    """ppm per unit of area, at the standard's level."""
    responses = msgspec.convert(calibration or {}, dict[str, Response])
    return {
        gas: certificate_ppm[gas] / response.area(certificate_ppm[gas]) for gas, response in responses.items()
    }
