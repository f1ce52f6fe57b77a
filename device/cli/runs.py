"""Commands on stored runs: seeing a trace, correcting a name, and deriving results again."""

import sys
from datetime import datetime
from pathlib import Path

import click
from msgspec import structs

from dgamon.core.errors import InputError
from dgamon.core.gases import formula_of
from dgamon.core.messages import Words, paragraph, term, tr
from dgamon.core.method import WhichMethod
from dgamon.core.results import NamedPeak
from dgamon.core.text import ppm_text
from dgamon.device.cli import options
from dgamon.device.cli.output import (
    derived_text,
    if_stopped,
    print_json,
    print_table,
    print_wrapped,
    progress_bar,
    wrapped,
)
from dgamon.device.store.browsing import StoredRun, peaks_of
from dgamon.device.store.database import open_database
from dgamon.device.store.results import Selection


def _title(run: StoredRun, channel: str | None) -> str:
    quality = term(run.result.quality, "quality") if run.result else t"not yet analysed"
    title = t"Run {run.id}: {run.kind:@run} of {run.tank}, {run.time:time}, {quality}"
    return tr(t"{title}, channel {channel}" if channel else title)


def _row(number: int, named: NamedPeak, runs: list[StoredRun]) -> list[str]:
    _, gas, peak = named
    ppms = [
        ppm_text(run.result.ppm[gas]) if gas and run.result and gas in run.result.values else ""
        for run in runs
    ]
    sizes = f"{peak.apex_s:.1f}", f"{peak.height:.5g}", f"{peak.area:.5g}"
    return [str(number), gas or "-", *sizes, *ppms, " ".join(term(flag, "flag") for flag in peak.flags)]


@click.command()
@click.argument("run", type=options.COUNT, required=False)
@click.option(
    "--gas", metavar="GAS", shell_complete=options.complete_gas, help="Magnify the trace around this gas."
)
@click.option(
    "--against",
    type=options.COUNT,
    metavar="RUN",
    help="The run to draw below.  [default: the last good one before this, and before any standing alarm]",
)
@options.tank
@options.data
@options.as_json
def trace(
    run: int | None, gas: str | None, against: int | None, tank: str | None, data: Path, as_json: bool
) -> None:
    """Draw a run's chromatogram over the last good one.

    RUN is a number from `dgamon history`; by default the tank's latest.

    Example: dgamon trace --gas C2H2
    """
    from dgamon.device.cli.plots import traces_text
    from dgamon.device.views import traces

    with open_database(data) as db:
        runs = traces.compared_runs(db, run, against, tank)
        peaks = peaks_of(db, runs[0].id)
        if as_json:
            channels = [
                structs.asdict(each) | {"signal": each.signal.tolist()}
                for each in traces.channels_of(db, runs[0].id)
            ]
            more = {"peaks": [peak.flat() for peak in peaks], "against": runs[1].id if runs[1:] else None}
            print_json(structs.asdict(runs[0]) | more | {"channels": channels})
            return
        for panels in traces.panels_of(db, runs, gas and (formula_of(gas) or gas)):
            click.echo(
                traces_text([(_title(each.run, each.name), each.channel, each.marks) for each in panels])
            )
    header: list[Words] = [
        t"peak",
        t"gas",
        t"apex s",
        t"height",
        t"area",
        "ppm",
        *(t"run {x.id}" for x in runs[1:]),
        t"flags",
    ]
    print_table(
        header, [_row(n, peak, runs) for n, peak in enumerate(peaks, 1)], "><" + ">" * (3 + len(runs)) + "<"
    )
    for reason in runs[0].result.reasons if runs[0].result else ():
        print_wrapped(reason)


@click.command()
@click.argument("run", type=options.COUNT)
@click.argument("peak", type=options.COUNT)
@click.argument("gas", shell_complete=options.complete_gas)
@click.option("--yes", is_flag=True, help="Take a peak that is unlike the gas, with no question.")
@options.data
@options.as_json
def correct(run: int, peak: int, gas: str, yes: bool, data: Path, as_json: bool) -> None:
    """Give a misnamed peak its right name, or `none`.

    PEAK is its number in `dgamon trace RUN`. Correct the first run that is wrong: the runs from there
    on are calculated again, the daemon follows the corrected peak, and the next tree learns it.

    Example: dgamon correct 412 7 C2H2
    """
    from dgamon.device.actions.analysis.correcting import correct_peak, doubt_of_correction

    name = None if gas.lower() == "none" else formula_of(gas) or gas
    advice = t"Not all results are corrected. See `dgamon trace {run}`, and correct the peak again."
    with open_database(data) as db:
        if not yes and (doubt := doubt_of_correction(db, run, peak, name)):
            if as_json or not sys.stdin.isatty():
                raise InputError(t"{doubt}; check its number in `dgamon trace {run}`, or insist with --yes")
            click.confirm(wrapped(t"Careful: {doubt}. Name it {name} anyway?"), abort=True)
        with if_stopped(advice), progress_bar(t"Reprocessing") as progress:
            change, count, untraced, old, new = correct_peak(db, run, peak, name, options.user(), progress)
    if as_json:
        print_json({"run": run, "reprocessed": count, "without_trace": untraced, "old_ppm": old, "ppm": new})
        return
    print_table(
        [t"gas", t"ppm before", t"ppm now"], [[g, ppm_text(old.get(g)), ppm_text(new[g])] for g in new], "<>"
    )
    print_wrapped(paragraph(t"{change}.", derived_text(count, untraced)))
    print_wrapped(t"`dgamon alarms clear` ends any alarm that the wrong name caused.")


@click.command()
@options.data
@options.tank
@options.period
@click.option(
    "--method",
    type=click.Choice(["same", "present", "original"]),
    default="same",
    help="Which method: the one that each result has, the one in the settings, or each run's first.",
)
@options.as_json
def reprocess(
    data: Path,
    tank: str | None,
    since: datetime | None,
    until: datetime | None,
    method: WhichMethod,
    as_json: bool,
) -> None:
    """Calculate results again from the raw traces.

    Each run keeps the method of its own time. After you have corrected a mistake in the method and
    restarted the daemon, give --method present. Earlier results are kept: `dgamon export --superseded`.

    Example: dgamon reprocess --since 2026-03-01
    """
    from dgamon.device.actions.analysis.reprocessing import reprocess_period

    advice = t"Only some results were calculated again; repeat the command to finish."
    with open_database(data) as db, if_stopped(advice), progress_bar(t"Reprocessing") as progress:
        count, untraced = reprocess_period(
            db, Selection(tank, since, until), method, options.user(), progress
        )
    if as_json:
        print_json({"reprocessed": count, "without_trace": untraced})
    else:
        print_wrapped(derived_text(count, untraced))
