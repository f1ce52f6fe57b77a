"""Commands that show what is stored. They work with the daemon up or down."""

from collections.abc import Iterable
from contextlib import closing
from datetime import datetime
from pathlib import Path

import click

from dgamon.core.errors import InputError
from dgamon.core.gases import formula_of
from dgamon.device.cli import options
from dgamon.device.cli.output import (
    diagnosis_text,
    in_gas_order,
    ppm_text,
    print_json,
    print_table,
    time_text,
)
from dgamon.device.export import write_csv, write_json
from dgamon.device.status import TankStatus, read_status
from dgamon.device.store.database import FILE_NAME, open_database
from dgamon.device.store.events import latest_events
from dgamon.device.store.results import Reading, Selection, measured_gases, readings

HISTORY_ROWS = 20
COUNT = click.IntRange(1, 10**9)


@click.command()
@options.data
@options.as_json
def status(data: Path, as_json: bool) -> None:
    """Show each tank's latest gases and diagnosis, and any instrument fault."""
    with closing(open_database(data)) as db:
        site = read_status(db, data)
    if as_json:
        print_json(site)
        return
    daemon = "running" if site.daemon_running else click.style("NOT RUNNING", fg="red")
    unreadable = f", {site.rejected} unreadable frames set aside" if site.rejected else ""
    click.echo(f"Daemon {daemon}; {site.stored} runs stored, {site.waiting} waiting for analysis{unreadable}")
    for monitor in site.monitors:
        click.echo()
        for fault in monitor.faults:
            click.secho(
                f"{monitor.name}: INSTRUMENT FAULT since {time_text(fault.time)}: {fault.text}", fg="red"
            )
        for tank in monitor.tanks:
            _print_tank(tank)


def _print_tank(tank: TankStatus) -> None:
    if tank.latest is None or tank.age_s is None:
        click.echo(f"{tank.name}: no result yet")
        return
    latest, minutes = tank.latest, tank.age_s / 60
    age = (
        f"{minutes:.0f} min"
        if minutes < 120
        else f"{minutes / 60:.0f} h"
        if minutes < 2880
        else f"{minutes / 1440:.0f} days"
    )
    stale = click.style(", STALE", fg="red") if tank.stale else ""
    click.echo(f"{tank.name}: {time_text(latest.time)} UTC, {age} old{stale}; quality {latest.quality}")
    for reason in latest.reasons:
        click.echo(f"  {reason}")
    gases = in_gas_order(latest.ppm)
    print_table(["     ", *gases], [["  ppm", *(ppm_text(latest.ppm[gas]) for gas in gases)]], "<>")
    click.echo(f"  {diagnosis_text(latest.diagnosis)}")


@click.command()
@options.data
@options.tank
@options.period
@click.option(
    "--last", type=COUNT, help=f"The latest so many.  [default: {HISTORY_ROWS}, or all of a period or plot]"
)
@click.option("--plot", "gas", metavar="GAS", help="Draw this gas's trend in place of the table.")
@options.as_json
def history(
    data: Path,
    tank: str | None,
    since: datetime | None,
    until: datetime | None,
    last: int | None,
    gas: str | None,
    as_json: bool,
) -> None:
    """List results over time, or draw a trend.

    Example: dgamon history --since 2026-01-01 --plot C2H2
    """
    last = last or (None if since or gas else HISTORY_ROWS)
    with closing(open_database(data)) as db:
        found, gases = (
            readings(db, Selection(tank, since, until), last=last),
            in_gas_order(measured_gases(db)),
        )
        if as_json:
            with click.open_file("-", "w", encoding="utf-8") as stdout:
                write_json(found, stdout)
            return
        if gas and (gas := formula_of(gas) or gas) not in gases:
            raise InputError(f"{gas} is not measured; the gases are {', '.join(gases)}")
        if gas:
            print_trends(((r.tank, r.time, r.ppm.get(gas)) for r in found), gas)
        else:
            print_table(
                ["time (UTC)", "tank", "quality", *gases, "fault"], (_row(r, gases) for r in found), "<<<>"
            )


def _row(reading: Reading, gases: list[str]) -> list[str]:
    fault = reading.diagnosis and reading.diagnosis.fault
    values = (ppm_text(reading.ppm.get(gas)) for gas in gases)
    return [time_text(reading.time), reading.tank, reading.quality, *values, fault or "-"]


def print_trends(points: Iterable[tuple[str, datetime, float | None]], gas: str) -> None:
    from dgamon.device.cli.plots import trend

    tanks: dict[str, list[tuple[datetime, float | None]]] = {}
    for tank, time, ppm in points:
        tanks.setdefault(tank, []).append((time, ppm))
    for tank, series in tanks.items():
        click.echo(f"{tank}: {trend(gas, series)}")
    if not tanks:
        click.echo("No results in this period.")


@click.command()
@options.data
@options.tank
@options.period
@click.option("--output", type=options.FILE, default="-", help="A file; one ending in .json gets JSON.")
@click.option("--superseded", is_flag=True, help="Include the results that reprocessing replaced.")
@options.as_json
def export(
    data: Path,
    tank: str | None,
    since: datetime | None,
    until: datetime | None,
    output: Path,
    superseded: bool,
    as_json: bool,
) -> None:
    """Write every analysed sample run as CSV or JSON.

    Example: dgamon export --output gases.csv
    """
    if output.name.startswith(FILE_NAME):
        raise InputError(f"{output} would overwrite a database; choose another name")
    with closing(open_database(data)) as db:
        found = readings(db, Selection(tank, since, until), superseded=superseded)
        as_json = as_json or output.suffix.lower() == ".json"
        # Without the mark, Excel reads a CSV file's names in the local code page.
        encoding = "utf-8" if as_json or str(output) == "-" else "utf-8-sig"
        with click.open_file(output, "w", encoding=encoding) as file:
            if as_json:
                write_json(found, file)
            else:
                write_csv(found, in_gas_order(measured_gases(db)), file)


@click.command()
@options.data
@click.option("--last", type=COUNT, default=50, help="The latest so many.")
@options.as_json
def events(data: Path, last: int, as_json: bool) -> None:
    """List what happened: faults, retraining, calibrations, requests."""
    with closing(open_database(data)) as db:
        found = latest_events(db, last)
    if as_json:
        print_json(found)
    else:
        rows = [[time_text(event.time), event.monitor or "-", event.kind, event.text] for event in found]
        print_table(["time (UTC)", "monitor", "kind", "event"], rows, "<")
