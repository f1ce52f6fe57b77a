"""Each chromatograph's recipe. Light to import, for the commands that only look."""

import msgspec

from dgamon.core.errors import InputError
from dgamon.core.method import Recipe
from dgamon.device.store.database import Database


class _Method(msgspec.Struct):
    recipe: Recipe
    standard: str | None


def _method_of(db: Database, monitor: str) -> _Method | None:
    query = "SELECT body FROM methods JOIN monitors ON method = version WHERE name = ?"
    row = db.execute(query, (monitor,)).fetchone()
    return msgspec.json.decode(row[0], type=_Method) if row else None


def stored_recipe(db: Database, monitor: str) -> Recipe | None:
    """None for a monitor that gives only ppm."""
    return method.recipe if (method := _method_of(db, monitor)) else None


def has_own_standard(db: Database, monitor: str) -> bool:
    """Does the method file name a run of the standard?"""
    return bool((method := _method_of(db, monitor)) and method.standard)


def need_recipe(db: Database, monitor: str) -> Recipe:
    if (recipe := stored_recipe(db, monitor)) is None:
        raise InputError(t"{monitor} gives only ppm; it is serviced with its maker's tools")
    return recipe
