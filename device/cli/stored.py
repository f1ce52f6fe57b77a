"""Commands that show what is stored. They work with the daemon up or down."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import click

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES, formula_of, in_gas_order
from dgamon.core.messages import Words, term
from dgamon.core.text import ppm_text
from dgamon.core.times import time_text
from dgamon.device.cli import options
from dgamon.device.cli.output import (
    counted,
    print_json,
    print_line,
    print_table,
    time_heading,
)
from dgamon.device.store.alarm_state import all_kinds
from dgamon.device.store.database import open_database
from dgamon.device.store.events import Event, event_kinds, latest_events
from dgamon.device.store.results import Selection, StoredReading, count_runs, measured_gases, readings

HISTORY_ROWS = 20
NOTHING = t"No results in this period."


@click.command()
@options.data
@options.selection
@click.option(
    "--last",
    type=options.COUNT,
    help=f"The latest so many.  [default: {HISTORY_ROWS}, or all of a period or plot]",
)
@click.option(
    "--plot",
    "gas",
    metavar="GAS",
    shell_complete=options.complete_gas,
    help="Draw this gas's trend in place of the table.",
)
@options.as_json
def history(data: Path, selection: Selection, last: int | None, gas: str | None, as_json: bool) -> None:
    """List results over time, or draw a trend.

    Example: dgamon history --since 2026-01-01 --plot C2H2
    """
    last = last or (None if selection.since or gas else HISTORY_ROWS)
    with open_database(data) as db:
        found = readings(db, selection, last=last)
        gases = in_gas_order(measured_gases(db))
        if as_json:
            from dgamon.device.views.export import write_json  # slow to import

            with click.open_file("-", "w", encoding="utf-8") as stdout:
                write_json(found, stdout)
            return
        if gas and (gas := formula_of(gas) or gas) not in gases:
            raise InputError(
                t"{gas} is not measured; the gases are {gases}"
                if gases
                else t"{gas} is not measured; the gases are not known yet"
            )
        if gas:
            print_trends(((r.tank, r.time, r.usable_ppm.get(gas)) for r in found), gas)
        else:
            _print_readings(list(found), gases)


def _print_readings(found: list[StoredReading], gases: list[str]) -> None:
    several = len({reading.tank for reading in found}) > 1
    gases = [
        gas for gas in gases if gas in FAULT_GASES or any(r.usable_ppm.get(gas) is not None for r in found)
    ]
    rows = (
        [
            str(r.run),
            time_text(r.time),
            *[r.tank] * several,
            *(ppm_text(r.usable_ppm.get(gas)) for gas in gases),
            _note(r),
        ]
        for r in found
    )
    sides = "><" + "<" * several + ">" * len(gases) + "<"
    print_table([t"run", time_heading(), *[t"tank"] * several, *gases, t"note"], rows, sides, NOTHING)


def _note(reading: StoredReading) -> str:
    quality = "" if reading.quality == "good" else term(reading.quality, "quality")
    return f"{quality} {(reading.diagnosis and reading.diagnosis.named) or ''}".strip()


def print_trends(points: Iterable[tuple[str, datetime, float | None]], gas: str) -> None:
    from dgamon.device.cli.plots import trend

    tanks: dict[str, list[tuple[datetime, float | None]]] = {}
    for tank, time, ppm in points:
        tanks.setdefault(tank, []).append((time, ppm))
    for tank, series in tanks.items():
        click.echo(f"{tank}: {trend(gas, series)}")
    if not tanks:
        print_line(NOTHING)


@click.command()
@options.data
@options.selection
@click.option("--output", type=options.FILE, default="-", help="A file; one ending in .json gets JSON.")
@click.option("--superseded", is_flag=True, help="Include the results that reprocessing replaced.")
@click.option("--lab", is_flag=True, help="The laboratory's results instead.")
@options.as_json
def export(
    data: Path, selection: Selection, output: Path, superseded: bool, lab: bool, as_json: bool
) -> None:
    """Write every analysed sample run as CSV or JSON.

    Example: dgamon export --output gases.csv
    """
    from dgamon.device.views.export import write_csv, write_json

    options.check_output(output)
    if output.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(
            t"{output} cannot be written as a workbook; end the name in .csv, which spreadsheets open"
        )
    with open_database(data) as db:
        found = readings(db, selection, superseded=superseded, lab=lab)
        if str(output) != "-":
            found = counted(found, count_runs(db, selection, lab=lab), t"Exporting")
        json_file = as_json or output.suffix.lower() == ".json"
        # Without the mark, Excel reads a CSV file's names in the local code page.
        encoding = "utf-8" if json_file or str(output) == "-" else "utf-8-sig"
        with click.open_file(output, "w", encoding=encoding) as file:
            if json_file:
                write_json(found, file, all_kinds(db), lab=lab)
            else:
                write_csv(found, in_gas_order(measured_gases(db)), all_kinds(db), file, lab=lab)
    if str(output) != "-":
        print_json({"output": str(output)}) if as_json else print_line(t"Wrote {output}.", err=True)


@click.command()
@options.data
@click.option("--last", type=options.COUNT, default=50, help="The latest so many.")
@click.option("--kind", help="Only this kind, such as alarm, limits or calibration.")
@options.as_json
def events(data: Path, last: int, kind: str | None, as_json: bool) -> None:
    """List what happened, and who changed what.

    Example: dgamon events --kind alarm
    """
    with open_database(data) as db:
        kinds = {term(each, "event"): each for each in event_kinds(db)} if kind else {}
        found = latest_events(
            db, last, kind and kinds.get(kind, kind)
        )  # by its code, or as the table shows it
    if as_json:
        print_json(found)
    else:
        rows: list[list[Words]] = [[time_text(e.time), term(e.kind, "event"), _event_text(e)] for e in found]
        empty = t"No such event. The kinds so far: {list(kinds)}." if kinds else t"No events yet."
        print_table([time_heading(), t"kind", t"event"], rows, "<", empty)


def _event_text(event: Event) -> Words:
    """A monitor's only tank often has its name, which is then said once."""
    named = event.monitor in (None, "", event.text.values.get("tank"))
    return event.text if named else t"{event.monitor}: {event.text}"
