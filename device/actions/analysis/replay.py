"""The analyser over stored runs again, as the worker went through them."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from itertools import batched

from dgamon.core.analysis import Analyzer, Outcome
from dgamon.core.errors import InputError
from dgamon.core.interventions import NewMethod, Void
from dgamon.core.times import to_ms
from dgamon.device.actions.analysis.pipeline import MAX_CRASHES, checkpoint_after, save_outcome
from dgamon.device.actions.recording import Recorder
from dgamon.device.host.progress import Progress
from dgamon.device.store import analyses, checkpoints
from dgamon.device.store.analyses import AnalysedRun
from dgamon.device.store.checkpoints import Checkpoint
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.interventions import StoredIntervention, due_at, interventions_on
from dgamon.device.store.models import UNREADABLE
from dgamon.device.store.monitors import StoredMethod, method_by_version
from dgamon.device.store.results import Selection

BATCH_RUNS = 50  # per transaction; the daemon must get its turn to write


class AnalysisReplay:
    """One monitor's runs under one basis: the methods that share their tracking and calibration.

    It starts at the last checkpoint before `first_run`, and repeats all that technicians have told it.
    """

    def __init__(self, db: Database, monitor: str, method: StoredMethod, first_run: int) -> None:
        self._db, self._monitor, self._method = db, monitor, method
        self._method_of = cache(partial(method_by_version, db))
        start = checkpoints.whole_checkpoint_before(db, monitor, method.basis, first_run)
        self.last_run, self._is_exact, self._was_own = start.run if start else 0, True, True
        self.analyzer = (
            Analyzer(method.method, start.state, start.cases or ()) if start else Analyzer(method.method)
        )
        self._all_told = interventions_on(db, monitor, basis=method.basis)
        self._told = deque(each for each in self._all_told if each.run > self.last_run)

    def derive(self, wanted: Mapping[int, str], last_run: int, progress: Progress) -> int:
        """Goes on to `last_run`. Saves the `wanted` runs' results, each by that version of the method."""
        db, count = self._db, 0
        runs = [
            run
            for run in analyses.analysed_runs(db, self._monitor, Selection(), self.last_run + 1)
            if run.id <= last_run
        ]
        for number, batch in enumerate(batched(runs, BATCH_RUNS, strict=False)):
            steps = [step for run in batch for step in self._step(run, wanted.get(run.id))]
            with transaction(db), Recorder(db) as recorder:
                for run, outcome, checkpoint in steps:
                    if outcome and run in wanted:
                        save_outcome(db, recorder, run, outcome, wanted[run], again=True)
                        count += 1
                    if checkpoint:
                        checkpoints.save_checkpoint(db, self._monitor, self._method.basis, checkpoint)
            progress(number * BATCH_RUNS + len(batch), len(runs))
        self.last_run = max(self.last_run, last_run)
        return count

    def _step(
        self, row: AnalysedRun, wanted: str | None
    ) -> Iterator[tuple[int, Outcome | None, Checkpoint | None]]:
        own = next((v for v in (wanted, row.method, row.first_method) if v and self._is_own(v)), None)
        self._follow_method(row)
        if (not wanted and row.crashes >= MAX_CRASHES) or not (own or self._calibrates(row)):
            return
        if any(each.run == row.id and isinstance(each.intervention, Void) for each in self._told):
            return
        try:
            run = analyses.load_run(self._db, row.id) if row.has_trace else None
        except InputError as error:
            if wanted:
                raise InputError(t"the stored trace of run {row.id} is damaged: {error}") from error
            run = None
        outcome, before = None, self.analyzer.state
        if run:
            self.analyzer.method = self._method_of(own).method if own else self._method.method
            outcome = self.analyzer.analyze(run, due_at(row.id, self._take_told(row.id)))
        else:
            self.analyzer.miss_run()
            self._is_exact = False
        # Where traces are lost, the worker knew more than a replay can.
        kept = (
            None
            if self._is_exact
            else checkpoints.checkpoint_at(self._db, self._monitor, self._method.basis, row.id)
        )
        if kept:
            self._take_told(row.id)
            self._is_exact = kept.cases is not None
            self.analyzer = Analyzer(self.analyzer.method, kept.state, kept.cases or self.analyzer.cases)
            yield row.id, None if row.kind == "standard" else outcome, None
        elif run:
            yield row.id, outcome, checkpoint_after(row.id, run, before, self.analyzer)

    def _is_own(self, version: str) -> bool:
        with suppress(InputError, *UNREADABLE):  # an old method that is damaged must not block this one
            return self._method_of(version).basis == self._method.basis
        return False

    def _calibrates(self, row: AnalysedRun) -> bool:
        """Of another method's runs, this one needs only the standards and blanks since its own standard."""
        standard = self._method.method.standard
        return row.kind != "sample" and not (
            standard and standard.time and row.time_ms < to_ms(standard.time)
        )

    def _follow_method(self, row: AnalysedRun) -> None:
        """Begins afresh where the worker did: earlier runs may be another column's."""
        was_own, self._was_own = self._was_own, self._is_own(row.first_method)
        marks = [x.id for x in self._told if x.run <= row.id and isinstance(x.intervention, NewMethod)]
        if marks or (self._was_own and not was_own):
            since = max(marks, default=0)
            self.analyzer, self._is_exact = Analyzer(self._method.method), True
            self._told = deque(each for each in self._all_told if each.id > since)

    def _take_told(self, run: int) -> list[StoredIntervention]:
        return [self._told.popleft() for _ in range(sum(each.run <= run for each in self._told))]
