"""Which diagnosis model a store uses."""

from functools import cache

from dgamon.core.diagnosis.model import FaultModel, default_model
from dgamon.core.results import version_of
from dgamon.device.store.database import Database


@cache
def _shipped() -> tuple[str, FaultModel]:
    return version_of(default_model()), default_model()


def model_in_use(db: Database) -> tuple[str, FaultModel]:
    return _shipped()
