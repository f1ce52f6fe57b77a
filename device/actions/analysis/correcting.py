"""Giving a misnamed peak its right name."""

from typing import NamedTuple

from dgamon.core.errors import InputError
from dgamon.core.gases import Ppm
from dgamon.core.interventions import Correction
from dgamon.core.messages import Message
from dgamon.core.messages.analysis import Analysis
from dgamon.core.method import check_names
from dgamon.core.results import NamedPeak
from dgamon.device.actions.analysis.reprocessing import reprocess_from
from dgamon.device.host.progress import Progress
from dgamon.device.store import analyses, browsing, models
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.interventions import add_intervention
from dgamon.device.store.monitors import load_method, method_by_version
from dgamon.device.store.recipes import need_recipe
from dgamon.device.store.results import Selection


class Corrected(NamedTuple):
    change: Message
    reprocessed: int
    without_trace: int
    old_ppm: Ppm
    ppm: Ppm


def doubt_of_correction(db: Database, run: int, number: int, name: str | None) -> Message | None:
    """Why the peak is unlikely to be that gas."""
    monitor, (_, _, peak) = _chosen(db, run, number, name)
    if not name or not (state := models.instrument_state(db, monitor)):
        return None
    return state.doubt_of_name(name, peak, need_recipe(db, monitor).peaks[name].retention_s)


def _chosen(db: Database, run: int, number: int, name: str | None) -> tuple[str, NamedPeak]:
    """The run's monitor, and the peak."""
    found, peaks = browsing.find_run(db, run), browsing.peaks_of(db, run)
    browsing.need_frame(db, run)
    recipe = need_recipe(db, monitor := browsing.monitor_of(db, run))
    if number > len(peaks):
        raise InputError(t"run {run} has {len(peaks)} peaks; `dgamon trace {run}` lists them")
    if (
        found.result
        and method_by_version(db, found.result.versions["method"]).basis != load_method(db, monitor).basis
    ):
        raise InputError(
            t"run {run} was analysed with an earlier method; if the present one fits it, first run "
            t"`dgamon reprocess --method present --since {found.time:%Y-%m-%dT%H:%MZ}`"
        )
    check_names([name] if name else [], recipe.retention_s(peaks[number - 1].channel))
    return monitor, peaks[number - 1]


def correct_peak(
    db: Database, run: int, number: int, name: str | None, user: str, progress: Progress
) -> Corrected:
    """`number` counts the run's peaks from 1. With no `name`, the peak is no gas."""
    with transaction(db):
        before, (monitor, (channel, old, peak)) = browsing.find_run(db, run), _chosen(db, run, number, name)
        add_intervention(db, monitor, Correction(channel, peak.apex_s, name), run)
        change = Analysis.RENAMED(
            user=user, apex_s=peak.apex_s, run=run, old=old or "none", new=name or "none"
        )
        add_event(db, monitor, "correction", change)
    count = reprocess_from(db, monitor, run, progress)
    old_ppm, ppm = (each.result.ppm if each.result else {} for each in (before, browsing.find_run(db, run)))
    return Corrected(
        change, count, analyses.untraced_count(db, monitor, Selection(since=before.time)), old_ppm, ppm
    )
