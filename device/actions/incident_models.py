"""Changing the incident model in use. Each function returns its version, and the one before."""

from dgamon.core.bursts.model import BurstModel
from dgamon.core.errors import InputError
from dgamon.core.incidents.causes import CAUSES
from dgamon.device.actions.following import explain_again
from dgamon.device.actions.installed_models import install_model, roll_back_model
from dgamon.device.store.database import Database


def install_incident_model(db: Database, model: BurstModel, body: bytes, user: str) -> tuple[str, str]:
    if strangers := [label for label in model.labels if label not in CAUSES]:
        raise InputError(
            t"the model has the label {strangers[0]!r}, which is not a cause of an incident; "
            t"train on the log from `dgamon incidents export`"
        )
    versions = install_model(db, model.version, body, user, "incident_models")
    explain_again(db)
    return versions


def roll_back_incident_model(db: Database, version: str | None, user: str) -> tuple[str, str]:
    versions = roll_back_model(db, version, user, "incident_models")
    explain_again(db)
    return versions
