"""Stored runs through the analyser and the diagnosis, and back into the store."""

from collections.abc import Callable

import msgspec
from msgspec import structs

from dgamon.core.analysis import Analyzer, Outcome
from dgamon.core.errors import InputError
from dgamon.core.instrument import State
from dgamon.core.times import to_ms
from dgamon.device.recording import Recorder
from dgamon.device.store import analyses, models
from dgamon.device.store.database import Database, now_ms, transaction
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.monitors import load_method
from dgamon.device.store.results import Selection

MAX_CRASHES = 3  # then the run is given up, so that it cannot block those behind it
BATCH_RUNS = 50  # of reprocessing per transaction; the daemon must get its turn to write


def _save(
    db: Database, recorder: Recorder, run: int, outcome: Outcome, method: str, again: bool = False
) -> None:
    result = structs.replace(outcome.result, versions={**outcome.result.versions, "method": method})
    analyses.add_peaks(db, recorder.add_result(run, result, again=again), outcome)


class LivePipeline:
    """One monitor's analysis. Each run's result and the state after it are one transaction."""

    def __init__(self, db: Database, monitor: str) -> None:
        """Raises InputError if the method's standard is unusable."""
        self._db, self._monitor = db, monitor
        self._version, self._method = load_method(db, monitor)
        self._restore()

    def _restore(self) -> None:
        self._stored = models.read_state(self._db, self._monitor)
        state = msgspec.json.decode(self._stored, type=State) if self._stored else None
        self._analyzer = Analyzer(self._method, state, analyses.load_lessons(self._db, self._monitor))

    def process(self, run_id: int, crashes: int) -> None:
        db, monitor, run = self._db, self._monitor, None
        if crashes >= MAX_CRASHES:
            outcome = self._analyzer.failure(f"analysis crashed {crashes} times on this run")
        else:
            run = analyses.load_run(db, run_id)
            outcome = self._analyzer.analyze(run)
        state = msgspec.json.encode(self._analyzer.state) if self._analyzer.state else None
        with transaction(db), Recorder(db) as recorder:
            # A rollback came between: take it up, and do this run again.
            if models.read_state(db, monitor) != self._stored:
                self._restore()
                return
            _save(db, recorder, run_id, outcome, self._version)
            models.write_state(db, monitor, state)
            analyses.add_lessons(db, monitor, outcome.lessons, len(self._analyzer.lessons))
            for model in outcome.models:
                models.add_model(db, monitor, to_ms(run.time) if run and run.time else now_ms(), model)
            result, kind = outcome.result, run.kind if run else "sample"
            if kind == "sample":
                set_fault(
                    db, monitor, "run", "; ".join(result.reasons) if result.quality == "invalid" else None
                )
            elif result.quality != "good":
                add_event(db, monitor, kind, "; ".join(result.reasons))
        self._stored = state


def reprocess(db: Database, monitor: str, period: Selection, progress: Callable[[int, int], None]) -> int:
    """Derive a period again with the monitor's present method. Returns the number of new results.

    Tracking and calibration depend on all earlier runs, so those are replayed too, and not saved.
    """
    version, method = load_method(db, monitor)
    analyzer = Analyzer(method)
    where, values = period.where()
    query = (
        f"SELECT id FROM runs JOIN traces ON run = id WHERE monitor = ? AND result IS NOT NULL AND {where}"
    )
    wanted = {run for (run,) in db.execute(query, [monitor, *values])}
    # Runs from before the standard may be another column's.
    start_ms = to_ms(method.standard.time) if method.standard and method.standard.time else 0
    query = "SELECT id, time_ms, crashes FROM runs JOIN traces ON run = id"
    query += " WHERE monitor = ? AND id <= ? ORDER BY id"
    rows = db.execute(query, (monitor, max(wanted, default=0))).fetchall()
    replayed = [
        run
        for run, time_ms, crashes in rows
        if run in wanted or (time_ms >= start_ms and crashes < MAX_CRASHES)
    ]
    for first in range(0, len(replayed), BATCH_RUNS):
        done = []
        for run_id in replayed[first : first + BATCH_RUNS]:
            try:
                run = analyses.load_run(db, run_id)
            except InputError as error:
                raise InputError(f"the stored trace of run {run_id} is damaged: {error}") from error
            done.append((run_id, analyzer.analyze(run)))
        with transaction(db), Recorder(db) as recorder:
            for run_id, outcome in done:
                if run_id in wanted:
                    _save(db, recorder, run_id, outcome, version, again=True)
        progress(first + len(done), len(replayed))
    return len(wanted)
