"""Rebuilding what analysis remembers, when the stored copy cannot be read."""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from dgamon.core.analysis import Analyzer
from dgamon.core.errors import InputError
from dgamon.core.instrument import State
from dgamon.core.method import Method
from dgamon.core.results import Model
from dgamon.core.times import to_ms
from dgamon.device.store import analyses, models
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.monitors import load_method

UNREADABLE = msgspec.MsgspecError, UnicodeError, TypeError


def mend_analysis(db: Database, monitor: str, still_working: Callable[[], None]) -> None:
    try:
        method = load_method(db, monitor)[1]
    except UNREADABLE as error:
        raise InputError(f"the stored method is damaged ({error}); restart the daemon") from error
    try:
        analyses.load_lessons(db, monitor)
    except UNREADABLE:
        with transaction(db):
            db.execute("DELETE FROM lessons WHERE monitor = ?", (monitor,))
            add_event(db, monitor, "store", "the cases for the next tree were damaged; collecting new ones")
    try:
        if (stored := models.read_state(db, monitor)) is not None:
            msgspec.json.decode(stored, type=State)
    except UNREADABLE as error:
        state = _replayed(db, monitor, method, still_working)
        with transaction(db):
            models.write_state(db, monitor, msgspec.json.encode(state) if state else None)
            text = f"the analyser's state was damaged ({error}); rebuilt from the stored traces and models"
            add_event(db, monitor, "store", text)


def _replayed(db: Database, monitor: str, method: Method, still_working: Callable[[], None]) -> State | None:
    """Tracking follows the traces; the tree and the calibration are the ones last adopted, by anyone."""
    adopted, start_ms = {}, to_ms(method.standard.time) if method.standard and method.standard.time else 0
    for time_ms, body in db.execute("SELECT time_ms, body FROM models WHERE monitor = ?", (monitor,)):
        with suppress(*UNREADABLE):
            if (model := msgspec.json.decode(body, type=Model)).adopted:
                adopted[model.kind] = model.body
                start_ms = time_ms if model.reason == "from the first standard" else start_ms
    analyzer = Analyzer(method)
    query = "SELECT id FROM runs JOIN traces ON run = id"
    query += " WHERE monitor = ? AND result IS NOT NULL AND NOT crashes AND time_ms >= ? ORDER BY id"
    for (run,) in db.execute(query, (monitor, start_ms)).fetchall():
        with suppress(InputError):
            analyzer.analyze(analyses.load_run(db, run))
        still_working()
    state = analyzer.state
    for kind, body in adopted.items():
        with suppress(*UNREADABLE):
            state = msgspec.convert(msgspec.to_builtins(state) | {kind: body}, State)
    return state
