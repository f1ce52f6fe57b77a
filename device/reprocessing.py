"""Deriving results again from the raw traces."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from dgamon.core.analysis import Analyzer
from dgamon.core.errors import InputError
from dgamon.core.instrument import State
from dgamon.core.interventions import Correction, Void
from dgamon.core.times import to_ms
from dgamon.device.pipeline import MAX_CRASHES, save_outcome
from dgamon.device.recording import Recorder
from dgamon.device.store import analyses, models
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.interventions import interventions_on
from dgamon.device.store.monitors import load_method
from dgamon.device.store.results import Selection

BATCH_RUNS = 50  # per transaction; the daemon must get its turn to write


class Reprocessed(NamedTuple):
    results: int
    state: State | None  # after the last of them


def reprocess(
    db: Database, monitor: str, period: Selection, progress: Callable[[int, int], None]
) -> Reprocessed:
    """Derive a period again with the monitor's present method, and all that technicians have told it.

    Tracking and calibration depend on all earlier runs, so those are replayed too, and not saved.
    """
    version, method = load_method(db, monitor)
    analyzer, told = Analyzer(method), deque(interventions_on(db, monitor))
    void = {stored.run for stored in told if isinstance(stored.intervention, Void)}
    traced, (where, values) = "FROM runs JOIN traces ON run = id WHERE monitor = ?", period.where()
    query = f"SELECT id {traced} AND result IS NOT NULL AND {where}"
    wanted = {run for (run,) in db.execute(query, [monitor, *values])} - void
    # Runs from before the standard may be another column's.
    start_ms = to_ms(method.standard.time) if method.standard and method.standard.time else 0
    query = f"SELECT id, time_ms, crashes {traced} AND id <= ? ORDER BY id"
    replayed = [
        run
        for run, time_ms, crashes in db.execute(query, (monitor, max(wanted, default=0)))
        if run in wanted or (time_ms >= start_ms and crashes < MAX_CRASHES and run not in void)
    ]
    for first in range(0, len(replayed), BATCH_RUNS):
        done = []
        for run_id in replayed[first : first + BATCH_RUNS]:
            try:
                run = analyses.load_run(db, run_id)
            except InputError as error:
                if run_id not in wanted:
                    continue
                raise InputError(f"the stored trace of run {run_id} is damaged: {error}") from error
            due = []
            while told and told[0].run <= run_id:
                stored = told.popleft()
                if stored.run == run_id or not isinstance(stored.intervention, Correction):
                    due.append(stored.intervention)
            done.append((run_id, analyzer.analyze(run, due)))
        if done := [(run_id, outcome) for run_id, outcome in done if run_id in wanted]:
            with transaction(db), Recorder(db) as recorder:
                for run_id, outcome in done:
                    save_outcome(db, recorder, run_id, outcome, version, again=True)
        progress(min(first + BATCH_RUNS, len(replayed)), len(replayed))
    return Reprocessed(len(wanted), analyzer.state)


def adopt_naming(db: Database, monitor: str, state: State) -> None:
    """Let the daemon carry on from a replay's tracks and corrections. Its tree and calibration stay."""
    with transaction(db):
        if packed := models.read_state(db, monitor):
            live = msgspec.json.decode(packed, type=State)
            live = msgspec.structs.replace(live, tracks=state.tracks, corrected=state.corrected)
            models.write_state(db, monitor, msgspec.json.encode(live))
