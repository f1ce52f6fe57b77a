"""Deriving results again from the raw traces."""

from functools import cache, partial

from dgamon.core.instrument import CalibrationModel, Model, TreeModel
from dgamon.core.interventions import TreeRollback
from dgamon.core.messages.analysis import Analysis
from dgamon.core.method import WhichMethod
from dgamon.device.actions.analysis.replay import AnalysisReplay
from dgamon.device.actions.assessing import reassess_outdated
from dgamon.device.host.progress import Progress
from dgamon.device.store import analyses, interventions, models
from dgamon.device.store.database import Database, now_ms, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.monitors import load_method, method_by_version
from dgamon.device.store.results import Selection, check_tank, tank_names


def reprocess_period(
    db: Database, period: Selection, which: WhichMethod, user: str, progress: Progress
) -> tuple[int, int]:
    """Of every chromatograph. Returns the number of results, and of others that have no trace."""
    check_tank(db, period.tank)
    began = Analysis.REPROCESSING(user=user, tanks=[period.tank] if period.tank else tank_names(db))
    began = Analysis.SINCE(work=began, time=period.since) if period.since else began
    began = Analysis.UNTIL(work=began, time=period.until) if period.until else began
    began = began if which == "same" else Analysis.WITH_METHOD(work=began, option=which)
    add_event(db, None, "reprocess", began)
    monitors = models.chromatographs(db)
    count = sum(reprocess(db, monitor, period, progress, which) for monitor in monitors)
    add_event(db, None, "reprocess", Analysis.REPROCESSED(user=user, count=count))
    return count, sum(analyses.untraced_count(db, monitor, period) for monitor in monitors)


def reprocess_from(db: Database, monitor: str, run: int, progress: Progress) -> int:
    return reprocess(db, monitor, Selection(), progress, first_run=run)


def reprocess(
    db: Database,
    monitor: str,
    period: Selection,
    progress: Progress,
    which: WhichMethod = "same",
    first_run: int = 0,
) -> int:
    """Returns the number of results.

    With no end and no tank, this takes in the runs that the daemon analyses meanwhile, and the daemon
    carries on from the replay.
    """
    present, method_of = load_method(db, monitor), cache(partial(method_by_version, db))
    replays: dict[str, AnalysisReplay] = {}
    count, is_whole = 0, not (period.tank or period.until)
    while True:
        with transaction(db):
            runs = [run for run in analyses.analysed_runs(db, monitor, period, first_run) if run.has_trace]
            if not runs:
                if present.basis in replays:
                    _hand_over(db, monitor, replays[present.basis])
                break
        wanted: dict[str, dict[int, str]] = {}
        for run in runs:
            version = {"same": run.method, "present": present.version, "original": run.first_method}[which]
            wanted.setdefault(method_of(version).basis, {})[run.id] = version
        for basis, versions in wanted.items():
            if basis not in replays:
                replays[basis] = AnalysisReplay(
                    db, monitor, method_of(versions[min(versions)]), min(versions)
                )
            count += replays[basis].derive(versions, max(versions), progress)
        if not is_whole:
            break
        first_run = runs[-1].id + 1
    reassess_outdated(db, progress=progress)
    return count


def _hand_over(db: Database, monitor: str, replay: AnalysisReplay) -> None:
    live, analyzer = models.instrument_state(db, monitor), replay.analyzer
    if not live or analyses.analysed_runs(db, monitor, Selection(), replay.last_run + 1):
        return
    told = interventions.interventions_on(db, monitor)
    # The live state has had these since they were entered.
    analyzer.intervene(
        [x.intervention for x in told if x.run > replay.last_run and isinstance(x.intervention, TreeRollback)]
    )
    if not (state := analyzer.state):
        return
    interventions.mark_taken(db, [each for each in told if each.run <= replay.last_run])
    models.save_state(db, monitor, state)
    if list(analyzer.cases) != models.training_cases(db, monitor):
        for number, cases in enumerate([[], *analyzer.cases]):
            models.add_training_cases(db, monitor, cases, keep_runs=number)
    changes = {gas: new.area(1) / live.calibration[gas].area(1) - 1 for gas, new in state.calibration.items()}
    derived: list[Model] = [
        TreeModel(True, Analysis.DERIVED_AGAIN(), state.tree),
        CalibrationModel(True, Analysis.DERIVED_AGAIN(), state.calibration, changes),
    ]
    for model in derived:
        if live.using(model) != live:
            models.add_model(db, monitor, now_ms(), model)
