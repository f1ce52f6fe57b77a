"""Changing the diagnosis or incident model in use. Each function returns its version, and the one before."""

from dgamon.core.errors import InputError
from dgamon.core.messages.incidents import Incidents
from dgamon.core.messages.readings import Readings
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.installed_models import (
    ModelTable,
    add_model,
    body_of,
    version_in_use,
    withdraw_model,
)

_NEWS: dict[ModelTable, type[Readings | Incidents]] = {"fault_models": Readings, "incident_models": Incidents}


def install_model(
    db: Database, version: str, body: bytes | None, user: str, table: ModelTable = "fault_models"
) -> tuple[str, str]:
    with transaction(db):
        previous = version_in_use(db, table)
        if (version, body) != (previous, body_of(db, previous, table)):
            add_model(db, version, body, user, table)
            add_event(
                db, None, "model", _NEWS[table].MODEL_IN_USE(user=user, version=version, previous=previous)
            )
    return version, previous


def roll_back_model(
    db: Database, version: str | None, user: str, table: ModelTable = "fault_models"
) -> tuple[str, str]:
    """By default to the model that was in use before this one."""
    if version:
        return install_model(db, version, body_of(db, version, table), user, table)
    with transaction(db):
        previous = version_in_use(db, table)
        if not withdraw_model(db, table):
            raise InputError(t"the shipped model is in use, and there is none before it to go back to")
        version = version_in_use(db, table)
        add_event(
            db, None, "model", _NEWS[table].MODEL_ROLLED_BACK(user=user, version=version, previous=previous)
        )
    return version, previous
