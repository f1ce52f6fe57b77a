"""A technician's changes to a chromatograph's analysis. Each runs inside the caller's transaction."""

from datetime import datetime

from msgspec import structs

from dgamon.core.errors import InputError
from dgamon.core.instrument import InstrumentState, TreeModel
from dgamon.core.interventions import Certificate, Restart, TreeRollback, Void
from dgamon.core.messages.analysis import Analysis
from dgamon.core.messages.readings import Readings
from dgamon.core.method import check_names
from dgamon.core.sensitivity import Sensitivity
from dgamon.core.times import DAY_MS, to_ms, to_time
from dgamon.device.store import browsing, interventions, models, requests
from dgamon.device.store.browsing import StoredRun
from dgamon.device.store.checkpoints import drop_checkpoints
from dgamon.device.store.database import Database, now_ms
from dgamon.device.store.events import add_event, set_fault, standing_faults
from dgamon.device.store.models import StoredModel
from dgamon.device.store.recipes import has_own_standard, need_recipe
from dgamon.device.store.results import tanks_of

MAX_BACKDATING_DAYS = 7


def ask_for_standard(db: Database, monitor: str, *, automatic: bool = False) -> None:
    if not automatic:  # a person vouches for the bottle
        set_fault(db, monitor, interventions.UNCONFIRMED, None)
    requests.add_request(db, tanks_of(db, monitor)[1][0], "standard", automatic=automatic)


def start_calibration(db: Database, monitor: str, certificate_ppm: dict[str, float], user: str) -> None:
    if certificate_ppm:
        set_certificate(db, monitor, certificate_ppm, user)
    ask_for_standard(db, monitor)
    add_event(db, monitor, "measure", Analysis.STANDARD_ASKED(user=user))


def set_certificate(db: Database, monitor: str, ppm: dict[str, float], user: str) -> None:
    models.need_state(db, monitor)
    old = interventions.certificate_of(db, monitor)
    check_names(ppm, old)
    if any(fault.kind == "link" for fault in standing_faults(db, monitor)):
        raise InputError(t"{monitor} does not answer; repair the link first, as `dgamon doctor` tells")
    interventions.add_intervention(db, monitor, Certificate(ppm))
    interventions.begin_backlog(db, monitor, to_time(now_ms()))
    changes = [Analysis.GAS_CERTIFIED(gas=gas, old_ppm=old[gas], ppm=new) for gas, new in ppm.items()]
    add_event(db, monitor, "certificate", Analysis.CERTIFIED(user=user, changes=changes))


def restart_analysis(
    db: Database, monitor: str, retention_s: dict[str, float], time: datetime | None
) -> int | None:
    """`time` is that of the work, if not now. Returns the first run since, which must be derived again."""
    models.need_state(db, monitor)
    check_names(retention_s, need_recipe(db, monitor).peaks)
    # A slip must not void a year.
    if time and browsing.last_time_ms(db, monitor) - to_ms(time) > MAX_BACKDATING_DAYS * DAY_MS:
        raise InputError(t"--time is over {MAX_BACKDATING_DAYS} days back; correct the date, or leave it out")
    if not (first_run := browsing.first_run_since(db, monitor, time) if time else None):
        interventions.begin_backlog(db, monitor, time or to_time(now_ms()))
    # The worker must take up a back-dated one too.
    interventions.add_intervention(db, monitor, Restart(retention_s), first_run, pending=True)
    ask_for_standard(db, monitor)
    return first_run


def _last_run_in(db: Database, target: StoredModel, standards: list[StoredRun], renewed: bool) -> int:
    """The last run whose standard gas went into this calibration."""
    run = browsing.last_run_at(db, target.monitor, target.time)
    if _is_first(target) and not renewed and has_own_standard(db, target.monitor):
        return run - 1  # it is the method's own, and only bears that run's time
    return run or max((each.id for each in standards if each.time <= target.time), default=0)


def _is_first(stored: StoredModel) -> bool:
    return stored.model.reason.code is Analysis.FIRST_CALIBRATION


def restore_calibration(db: Database, monitor: str, version: str, user: str) -> int:
    """Undoes the standard runs and certificates since. Returns the first run that must be derived again."""
    state = models.need_state(db, monitor)
    listed = [each for each in models.list_models(db, "calibration", monitor) if each.model.adopted]
    if version not in [each.version for each in listed]:
        raise InputError(t"{monitor} has no calibration {version}; `dgamon calibrations` shows them")
    standards = browsing.standard_runs(db, monitor)
    if not all(each.result for each in standards):
        raise InputError(
            t"a standard run waits for analysis; try again when `dgamon status` shows none waiting"
        )
    outdated = InputError(t"{version} belongs to an earlier column, detector or method")
    start = max((i for i, each in enumerate(listed) if _is_first(each)), default=0)
    if (target := next((each for each in listed[start:] if each.version == version), None)) is None:
        raise outdated
    told = interventions.interventions_on(db, monitor)
    restarts = [stored.run for stored in told if isinstance(stored.intervention, Restart)]
    made_by = _last_run_in(db, target, standards, bool(restarts))
    if max(restarts, default=made_by) > made_by:
        raise outdated
    if any(stored.run == made_by and isinstance(stored.intervention, Void) for stored in told):
        raise InputError(t"{version} was itself rolled back; calibrate again in its place")
    since = [stored for stored in told if stored.run > made_by]
    certified_ppm = interventions.certificate_of(db, monitor)
    interventions.remove_interventions(db, [x for x in since if isinstance(x.intervention, Certificate)])
    for run in standards:
        if run.id > made_by:
            interventions.add_intervention(db, monitor, Void(), run.id)
    if (ppm := interventions.certificate_of(db, monitor)) != certified_ppm:
        set_fault(db, monitor, interventions.UNCONFIRMED, Readings.WHICH_BOTTLE())
    state = structs.replace(
        state, certificate_ppm=ppm, refused_standard=None, calibrated=target.time, sensitivity=Sensitivity()
    )
    _restore(db, target, state, user)
    drop_checkpoints(db, monitor, made_by + 1)
    return made_by + 1


def restore_tree(db: Database, tree: StoredModel, user: str) -> None:
    """Put an earlier tree back in use, until retraining finds a better one."""
    if (state := models.instrument_state(db, tree.monitor)) is None:
        raise InputError(t"{tree.monitor} has a new method and has not analysed a run with it yet")
    assert isinstance(tree.model, TreeModel)
    run = interventions.first_unanalysed(db, tree.monitor)
    interventions.add_intervention(db, tree.monitor, TreeRollback(tree.model.body), run)
    _restore(db, tree, state, user)


def _restore(db: Database, stored: StoredModel, state: InstrumentState, user: str) -> None:
    model = structs.replace(stored.model, adopted=True, reason=Analysis.ROLLED_BACK(user=user), scores={})
    models.save_state(db, stored.monitor, state.using(model))
    models.add_model(db, stored.monitor, now_ms(), model)
