"""Stored runs through the analyser and the diagnosis, and back into the store."""

from datetime import datetime

from msgspec import structs

from dgamon.core.analysis import Analyzer, Outcome
from dgamon.core.instrument import InstrumentState
from dgamon.core.messages import Message, Plain
from dgamon.core.messages.analysis import Analysis
from dgamon.core.runs import Run
from dgamon.core.times import to_ms
from dgamon.device.actions.analysis.servicing import ask_for_standard
from dgamon.device.actions.recording import Recorder
from dgamon.device.store import analyses, interventions, models
from dgamon.device.store.browsing import standard_runs
from dgamon.device.store.checkpoints import Checkpoint, save_checkpoint
from dgamon.device.store.database import Database, now_ms, transaction
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.monitors import load_method

MAX_CRASHES = 3  # then the run is given up, so that it cannot block those behind it


def save_outcome(
    db: Database, recorder: Recorder, run: int, outcome: Outcome, method: str, again: bool = False
) -> None:
    result = structs.replace(outcome.result, versions={**outcome.result.versions, "method": method})
    analyses.add_peaks(db, recorder.add_result(run, result, again=again), outcome.peaks)


def checkpoint_after(
    run_id: int, run: Run, before: InstrumentState | None, analyzer: Analyzer
) -> Checkpoint | None:
    """One at the first run of each month and week, where a replay can start, and one after each standard."""
    if state := analyzer.state:
        if not before or before.month != state.month or _week(before) != _week(state):
            return Checkpoint(run_id, state, list(analyzer.cases))
        if run.kind == "standard":
            return Checkpoint(run_id, state, None)
    return None


def _week(state: InstrumentState) -> int | None:
    return state.last_time.isocalendar().week if state.last_time else None


class LivePipeline:
    """One monitor's analysis. Each run's result and the state after it are one transaction."""

    def __init__(self, db: Database, monitor: str) -> None:
        """Raises InputError if the method's standard is unusable."""
        self._db, self._monitor = db, monitor
        self._version, self._basis, self._method = load_method(db, monitor)
        self._restore()

    def _restore(self) -> None:
        self._stored = models.packed_state(self._db, self._monitor)
        state = models.instrument_state(self._db, self._monitor)
        self._analyzer = Analyzer(self._method, state, models.training_cases(self._db, self._monitor))

    def process(self, run_id: int, crashes: int) -> None:
        db, monitor, run = self._db, self._monitor, None
        pending = interventions.interventions_on(db, monitor, pending_by_run=run_id)
        told, before = interventions.due_at(run_id, pending), self._analyzer.state
        if crashes >= MAX_CRASHES:
            self._analyzer.intervene(told)
            outcome = self._analyzer.failure(Analysis.CRASHED(count=crashes))
        else:
            run = analyses.load_run(db, run_id)
            outcome = self._analyzer.analyze(run, told)
        state = self._analyzer.state
        with transaction(db), Recorder(db) as recorder:
            # A technician came between: take that up, and do this run again.
            told_since = interventions.interventions_on(db, monitor, pending_by_run=run_id) != pending
            if told_since or models.packed_state(db, monitor) != self._stored:
                self._restore()
                return
            save_outcome(db, recorder, run_id, outcome, self._version)
            models.save_state(db, monitor, state)
            interventions.mark_taken(db, pending if state else [])  # only the state remembers them
            models.add_training_cases(db, monitor, outcome.cases, len(self._analyzer.cases))
            if checkpoint := run and checkpoint_after(run_id, run, before, self._analyzer):
                save_checkpoint(db, monitor, self._basis, checkpoint)
            time = run.time if run else None
            if outcome.wants_standard:
                self._ask_for_standard(run_id, outcome.wants_standard, time)
            for model in outcome.models:
                models.add_model(db, monitor, to_ms(time) if time else now_ms(), model)
            result, kind = outcome.result, run.kind if run else "sample"
            if kind == "sample":
                fault = Plain.ALL(messages=result.reasons) if result.quality == "invalid" else None
                set_fault(db, monitor, "run", fault, time=time)
            elif result.quality != "good":
                add_event(db, monitor, kind, Analysis.OF_RUN(run=run_id, reasons=result.reasons), time)
            stored = models.packed_state(db, monitor)
        self._stored = stored

    def _ask_for_standard(self, run: int, reason: Message, time: datetime | None) -> None:
        db, monitor = self._db, self._monitor
        if interventions.is_certificate_unconfirmed(db, monitor):
            return
        if monitor in models.chromatographs(db, configured=True) and not standard_runs(db, monitor, run):
            ask_for_standard(db, monitor, automatic=True)
            add_event(db, monitor, "measure", Analysis.STANDARD_WANTED(reason=reason), time)
