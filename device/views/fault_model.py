"""Which diagnosis model a store uses, and what a model holds."""

import logging
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import json, structs

from dgamon.core.diagnosis.faults import GASES
from dgamon.core.errors import InputError
from dgamon.device.store.database import Database
from dgamon.device.store.installed_models import SHIPPED, body_of, version_in_use

if TYPE_CHECKING:
    from dgamon.core.diagnosis.model import FaultModel

log = logging.getLogger("dgamon")


def model_in_use(db: Database) -> tuple[str, FaultModel]:
    from dgamon.core.diagnosis.model import default_model  # numpy, which the daemon does without

    version = version_in_use(db)
    body = None if version == SHIPPED else body_of(db, version)
    model = default_model() if body is None else _opened(version, body)
    return model.version, model


def model_facts(model: FaultModel, file: Path | None) -> dict[str, Any]:
    return {
        "version": model.version,
        "format": model.format,
        "bytes": file.stat().st_size if file else len(json.encode(model)) + 1,
        "labels": model.labels,
        "gases": model.gases,
        **(structs.asdict(model.training) if model.training else {}),
        "calibration": model.calibration,
        "prototypes": [
            {
                "fault": model.labels[p.label],
                "cases": p.cases,
                "percent": dict(zip(GASES, p.percent, strict=True)),
            }
            for p in model.prototypes
        ],
    }


@lru_cache(maxsize=2)
def _opened(version: str, body: bytes) -> FaultModel:
    from dgamon.core.diagnosis.model import default_model
    from dgamon.core.diagnosis.model_file import decode

    try:
        return decode(body, version)
    except InputError as error:  # readings and alarms must go on; each result names the model that made it
        log.error("The stored diagnosis model %s. The shipped model is used.", error)
        return default_model()
