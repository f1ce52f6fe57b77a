"""Monitors and their methods. The store keeps both, so that analysis needs no other file."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from dgamon.core.errors import InputError
from dgamon.core.interventions import Certificate, NewMethod, Void
from dgamon.core.messages.analysis import Analysis
from dgamon.core.method import Level, Method, Recipe
from dgamon.core.results import version_of
from dgamon.core.times import HOUR_MS
from dgamon.device.settings.file import Monitor
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.interventions import add_intervention, first_unanalysed, interventions_on
from dgamon.device.store.models import add_training_cases
from dgamon.device.store.places import place_tanks
from dgamon.device.store.recipes import stored_recipe
from dgamon.drivers.frames import decode_run, encode_run


class _PackedMethod(msgspec.Struct, frozen=True):
    recipe: Recipe
    standard: bytes | None
    levels: list[tuple[bytes, dict[str, float]]]
    blank: bytes | None


class StoredMethod(NamedTuple):
    version: str
    basis: str  # the version of the parts that tracking and calibration start from
    method: Method


def _basis_of(method: Method) -> str:
    # By the samples, not the packed bytes, which another zlib may pack differently.
    runs = [method.standard, method.blank, *(level.run for level in method.levels)]
    traces = [
        run and [(c.name, c.rate_hz, c.start_s, c.signal.tobytes()) for c in run.channels] for run in runs
    ]
    return version_of((method.recipe.peaks, [level.ppm for level in method.levels], traces))


def save_method(db: Database, method: Method) -> tuple[str, str]:
    """Its version and its basis."""
    standard, blank = (encode_run(run) if run else None for run in (method.standard, method.blank))
    stored = _PackedMethod(
        method.recipe, standard, [(encode_run(x.run), x.ppm) for x in method.levels], blank
    )
    basis = _basis_of(method)
    version = version_of((basis, method.recipe))
    query = "INSERT INTO methods VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2 WHERE body != ?2"
    db.execute(query, (version, msgspec.json.encode(stored)))  # which repairs a damaged one
    return version, basis


def load_method(db: Database, monitor: str) -> StoredMethod:
    return method_by_version(
        db, db.execute("SELECT method FROM monitors WHERE name = ?", (monitor,)).fetchone()[0]
    )


def method_by_version(db: Database, version: str) -> StoredMethod:
    if not (row := db.execute("SELECT body FROM methods WHERE version = ?", (version,)).fetchone()):
        raise InputError(Analysis.METHOD_LOST(version=version))
    stored = msgspec.json.decode(row[0], type=_PackedMethod)
    standard, blank = (decode_run(frame) if frame else None for frame in (stored.standard, stored.blank))
    levels = tuple(Level(decode_run(frame), ppm) for frame, ppm in stored.levels)
    method = Method(stored.recipe, standard, levels, blank)
    # Packing keeps the samples' values but not all their bytes, as of -0.0, so a basis on record comes first.
    known = db.execute("SELECT basis FROM monitors UNION SELECT basis FROM interventions").fetchall()
    bases = [basis for (basis,) in known if version_of((basis, stored.recipe)) == version]
    return StoredMethod(version, bases[0] if bases else _basis_of(method), method)


def register(db: Database, monitors: Sequence[Monitor]) -> None:
    """Make the store match the settings. Nothing that was measured is removed."""
    with transaction(db):
        db.execute("UPDATE monitors SET configured = 0")
        for settings, *_ in monitors:
            query = "INSERT INTO monitors (name, configured, basis, stale_after_ms) VALUES (?1, 1, '', ?2)"
            query += " ON CONFLICT DO UPDATE SET configured = 1, stale_after_ms = ?2"
            db.execute(query, (settings.name, round(settings.stale_after_h * HOUR_MS)))
        place_tanks(db, [monitor.settings for monitor in monitors])
        for settings, method, *_ in monitors:
            if method:
                _set_method(db, settings.name, method)
            else:
                _drop_method(db, settings.name)


def _set_method(db: Database, name: str, method: Method) -> None:
    version, basis = save_method(db, method)
    query = "SELECT method, basis, state FROM monitors WHERE name = ?"
    old_version, old_basis, state = db.execute(query, (name,)).fetchone()
    carried = []
    if old_basis != basis:
        state, carried = None, _lasting_interventions(db, name, method.recipe)
    if old_version and old_version != version:
        news = Analysis.METHOD_EDITED if old_basis == basis else Analysis.METHOD_REPLACED
        add_event(db, name, "method", news(old=old_version, new=version))
    if state is None:
        add_training_cases(db, name, [], keep_runs=0)
    query = "UPDATE monitors SET method = ?, basis = ?, state = ? WHERE name = ?"
    db.execute(query, (version, basis, state, name))
    if old_version and old_basis != basis:
        add_intervention(db, name, NewMethod(), first_unanalysed(db, name))
    for run, lasting in carried:
        add_intervention(db, name, lasting, run, pending=True)
    db.execute("DELETE FROM faults WHERE monitor = ? AND kind = 'registers'", (name,))


def _lasting_interventions(db: Database, name: str, new: Recipe) -> list[tuple[int, Certificate | Void]]:
    """Editing a method does not change the bottle, except for the gases that it gives a new ppm."""
    old = stored_recipe(db, name)
    same = {gas for gas, _ in new.standard_ppm.items() & old.standard_ppm.items()} if old else set()
    return [
        (
            run,
            Certificate({gas: ppm for gas, ppm in each.ppm.items() if gas in same})
            if isinstance(each, Certificate)
            else each,
        )
        for _, run, each in interventions_on(db, name)
        if isinstance(each, Certificate | Void)
    ]


def _drop_method(db: Database, name: str) -> None:
    """A monitor of ppm may have taken a chromatograph's place, whose waiting runs still need the method."""
    if not db.execute("SELECT 1 FROM runs WHERE result IS NULL AND monitor = ?", (name,)).fetchone():
        db.execute("UPDATE monitors SET method = NULL, basis = '', state = NULL WHERE name = ?", (name,))
        db.execute("DELETE FROM faults WHERE monitor = ? AND kind IN ('method', 'run', 'frame')", (name,))
