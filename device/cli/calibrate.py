"""Calibrating on site."""

import time
from pathlib import Path

import click

from dgamon.core.errors import InputError
from dgamon.core.messages import sentence
from dgamon.core.messages.readings import Readings
from dgamon.device.actions.analysis import servicing
from dgamon.device.cli import options
from dgamon.device.cli.output import (
    ATTENTION,
    if_stopped,
    print_answer,
    print_json,
    print_table,
    print_wrapped,
    progress_bar,
)
from dgamon.device.store.database import Database, open_database, transaction
from dgamon.device.store.results import stored_count, tanks_of
from dgamon.device.views.calibration import CalibrationChange, CalibrationWatch, standard_since

POLL_S = 0.25


@click.command()
@click.option(
    "--certificate",
    type=options.GasAmount(),
    multiple=True,
    help="What a new bottle of standard gas holds. Repeat for each gas that has changed.",
)
@click.option("--rollback", "version", metavar="VERSION", help="Go back to this calibration; run nothing.")
@click.option("--wait-min", type=options.Range(0, 1440), default=90, help="For the run; 0 only asks for it.")
@options.monitor
@options.data
@options.as_json
def calibrate(
    certificate: tuple[tuple[str, float], ...],
    version: str | None,
    wait_min: float,
    monitor: str | None,
    data: Path,
    as_json: bool,
) -> None:
    """Run the standard gas, and show the old and new factors.

    A bad run is refused, the old calibration stays, and the exit status is 3.

    \b
    Examples:
      dgamon calibrate --certificate H2=101.5 --certificate C2H2=9.8
      dgamon calibrate --rollback 1a2b3c4d
    """
    if version and certificate:
        raise options.Misuse(t"give --certificate or --rollback, not both")
    with open_database(data) as db:
        with transaction(db):
            name, user, last_run = tanks_of(db, monitor)[0], options.user(), stored_count(db)
            watch = CalibrationWatch(db, name)
            if version:
                outdated = servicing.restore_calibration(db, name, version, user)
            else:
                options.need_daemon(data)
                servicing.start_calibration(db, name, dict(certificate), user)
        if version:
            _reprocess(db, name, outdated)
        elif not wait_min:
            print_answer(as_json, {"monitor": name, "requested": True}, t"A standard run is asked for.")
            return
        change = watch.change(None if version else _wait_for_standard(db, name, last_run, wait_min))
    print_json(change) if as_json else _print_change(change, watch.certificate_ppm)
    if not change.adopted:
        raise SystemExit(ATTENTION)


def _reprocess(db: Database, monitor: str, first_run: int) -> None:
    from dgamon.device.actions.analysis.reprocessing import reprocess_from  # numba

    advice = t"It is rolled back, but later results are not all corrected yet. Run `dgamon reprocess`."
    with if_stopped(advice), progress_bar(t"Reprocessing") as progress:
        reprocess_from(db, monitor, first_run, progress)


def _print_change(change: CalibrationChange, certified_ppm: dict[str, float]) -> None:
    old, new = change.old_ppm_per_area, change.new_ppm_per_area
    rows = [
        [
            gas,
            f"{ppm:g}",
            *(f"{each[gas]:.5g}" if gas in each else "-" for each in (old, new)),
            f"{new[gas] / old[gas] - 1:+.1%}" if gas in old and gas in new else "-",
        ]
        for gas, ppm in change.certificate_ppm.items()
    ]
    print_table([t"gas", t"certificate ppm", t"old ppm/area", t"new ppm/area", t"change"], rows, "<>")
    if change.run is None:
        print_wrapped(t"Rolled back. The later results were calculated again.")
        if change.certificate_ppm != certified_ppm:
            print_wrapped(sentence(Readings.WHICH_BOTTLE()), colour="yellow")
    elif change.adopted:
        print_wrapped(t"Adopted: {change.reason}.")
    else:
        print_wrapped(
            t"REFUSED: {change.reason}. The old calibration stays. Check the bottle and its valve, and "
            t"calibrate again. For a new bottle, or one that you know is good, give --certificate. "
            t"After a new detector, use `dgamon log column-replaced`.",
            colour="red",
        )


def _wait_for_standard(db: Database, monitor: str, after_run: int, wait_min: float) -> int:
    started_s, wait_s = time.monotonic(), 60 * wait_min
    advice = t"The standard run is still asked for; `dgamon calibrations` will show it."
    with if_stopped(advice), progress_bar(t"Seconds waited for the standard run") as progress:
        while (waited_s := time.monotonic() - started_s) < wait_s:
            if done := standard_since(db, monitor, after_run):
                return done
            progress(round(waited_s), round(wait_s))
            time.sleep(POLL_S)
    raise InputError(
        t"no standard run came in {wait_min:g} min. `dgamon status` shows any fault of the link. "
        t"If the run comes later, `dgamon calibrations` shows it"
    )
