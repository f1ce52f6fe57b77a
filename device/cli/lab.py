"""Laboratory results, and how the monitor compares with them."""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec import structs

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES, in_gas_order
from dgamon.core.lab import LAB_SHARE, MONITOR_SHARE, Accuracy
from dgamon.core.locale import current_locale
from dgamon.core.messages import term
from dgamon.core.text import half_width, ppm_text
from dgamon.core.times import time_text, zone_name
from dgamon.core.typed_times import parse_time
from dgamon.device.cli import options
from dgamon.device.cli.imports import import_
from dgamon.device.cli.output import (
    ASSESSING,
    print_answer,
    print_json,
    print_line,
    print_table,
    print_wrapped,
    progress_bar,
)
from dgamon.device.store.database import open_database
from dgamon.device.store.results import Selection, one_tank
from dgamon.device.views.lab import Comparison, biases_by_tank, compare_results, comparison_at, lab_results
from dgamon.drivers.files.hints import TableHints

if TYPE_CHECKING:
    from dgamon.drivers.files.hints import DateOrder

PERCENT = options.Range(1, 100)
NONE_YET = t"No laboratory results. Add one with `dgamon lab add`."
tank_option = click.option("--tank", help="Needed if there are several.")


def _sampled(text: str, order: DateOrder | None = None, timezone: str | None = None) -> datetime:
    """As other typed times, but it may also be written as on the laboratory's report."""
    from dgamon.drivers.files.dates import zone_of
    from dgamon.drivers.files.typed import typed_time

    zone = zone_of(timezone) if timezone else current_locale().zone
    if order or not re.fullmatch(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.+Z-]*)?", text):
        moment = typed_time(text, order, timezone or zone_name())
        text = (
            moment.astimezone(zone).replace(tzinfo=None).isoformat()
        )  # which may be in an hour that came twice
    try:
        return parse_time(text, zone)
    except ValueError as error:
        raise InputError(t"--time: {error}") from None


@click.group(cls=options.ListingGroup)
def lab() -> None:
    """Laboratory results, and how the monitor compares with them.

    Example: dgamon lab compare
    """


@lab.command()
@click.argument("values", nargs=-1, required=True, metavar="GAS=PPM... | FILE...")
@options.data
@tank_option
@click.option("--time", help="When the oil was drawn (not analysed), in the site's zone.")
@options.date_options
@options.table_options
@click.option("--replace", is_flag=True, help="Correct the result that is stored for this time.")
@options.as_json
@click.pass_context
def add(
    context: click.Context,
    values: Sequence[str],
    data: Path,
    tank: str | None,
    time: str | None,
    dates: DateOrder | None,
    timezone: str | None,
    hints: TableHints,
    replace: bool,
    as_json: bool,
) -> None:
    """Store a result, typed or from the laboratory's file.

    \b
    Example: dgamon lab add --time 2026-03-31T10:30 H2=14 CH4=8.2 'C2H2=<0.5'
             dgamon lab add report.xlsx --tank T1
    """
    from dgamon.device.actions.lab import add_result
    from dgamon.drivers.files.typed import typed_sample

    with open_database(data) as db:
        if not any("=" in half_width(each) and not Path(each).exists() for each in values):
            if time or replace:
                raise options.Misuse(t"--time and --replace go with typed values, like H2=14")
            shared = {
                "data": data,
                "dates": dates,
                "timezone": timezone,
                "as_json": as_json,
                "columns": hints.columns,
                "encoding": hints.encoding,
            }
            tanks = [one_tank(db, tank)] if tank and "=" not in tank else [tank] if tank else []
            context.invoke(import_, files=list(map(Path, values)), tanks=tanks, lab=True, **shared)
            return
        if any(hints):
            raise options.Misuse(t"--column and --encoding go with a file")
        if not time:
            raise options.Misuse(t"say when the oil was drawn, like --time 2026-03-31T10:30")
        moment, tank = _sampled(time, dates, timezone), one_tank(db, tank)
        with progress_bar(ASSESSING) as progress:
            added = add_result(
                db, tank, typed_sample(values, moment), options.user(), replace=replace, progress=progress
            )
        comparison = comparison_at(db, tank, moment)
    if as_json:
        print_json({"added": int(added), **structs.asdict(comparison)})
    else:
        print_line(t"Stored." if added else t"This result is stored already.")
        _print_comparison(comparison)


@lab.command()
@options.data
@tank_option
@click.option("--time", required=True, help="The result's, as `dgamon lab list` shows it.")
@options.as_json
def withdraw(data: Path, tank: str | None, time: str, as_json: bool) -> None:
    """Mark a result as void, such as one with a wrong date.

    Example: dgamon lab withdraw --time 2026-03-31T10:30
    """
    from dgamon.device.actions.lab import withdraw_result

    with open_database(data) as db:
        moment, tank = _sampled(time), one_tank(db, tank)
        with progress_bar(ASSESSING) as progress:
            withdraw_result(db, tank, moment, options.user(), progress=progress)
    text = t"Withdrew the result of {tank} for {moment:time}."
    print_answer(as_json, {"tank": tank, "time": moment}, text)


@lab.command("list")
@options.data
@options.selection
@options.as_json
def list_(data: Path, selection: Selection, as_json: bool) -> None:
    """List the laboratory results, in ppm.

    Example: dgamon lab list --since 2026-01-01
    """
    with open_database(data) as db:
        found = lab_results(db, selection)
    if as_json:
        print_json(found)
    else:
        rows = [
            [
                time_text(each.time),
                each.tank,
                *(_lab_text(each.ppm.get(gas), each.limit_ppm.get(gas)) for gas in FAULT_GASES),
                (each.diagnosis and each.diagnosis.named) or "-",
            ]
            for each in found
        ]
        print_table([t"sampled ({zone_name()})", t"tank", *FAULT_GASES, t"fault"], rows, "<<>", NONE_YET)


def _lab_text(ppm: float | None, limit_ppm: float | None) -> str:
    return "?" if ppm is None else f"<{limit_ppm:g}" if ppm == 0 and limit_ppm else f"{ppm:g}"


@lab.command()
@options.data
@options.selection
@click.option("--last", type=options.COUNT, help="The latest so many.")
@click.option("--lab-percent", type=PERCENT, default=100 * LAB_SHARE, help="The laboratory's uncertainty.")
@click.option("--monitor-percent", type=PERCENT, default=100 * MONITOR_SHARE, help="The monitor's, at least.")
@options.as_json
def compare(
    data: Path,
    selection: Selection,
    last: int | None,
    lab_percent: float,
    monitor_percent: float,
    as_json: bool,
) -> None:
    """Set each result beside the monitor's readings of that time.

    Example: dgamon lab compare --tank T1 --last 1
    """
    accuracy = Accuracy(lab_percent / 100, monitor_percent / 100)
    with open_database(data) as db:
        found = compare_results(db, selection, last=last, accuracy=accuracy)
    biases = biases_by_tank(found)
    if as_json:
        print_json([{**structs.asdict(each), "bias": biases[each.tank]} for each in found])
        return
    if not found:
        print_line(NONE_YET)
    for index, each in enumerate(found):
        click.echo("\n" * bool(index), nl=False)
        _print_comparison(each)
    for name, ratios in biases.items():
        if ratios:
            gases = [f"{gas} {ratio - 1:+.0%}" for gas, ratio in ratios.items()]
            print_line()
            print_wrapped(t"{name}: the monitor is off the same way every time: {gases}.")


def _signed(ppm: float | None) -> str:
    return "?" if ppm is None else "+" * (ppm > 0) + "-" * (ppm < 0) + ppm_text(abs(ppm))


def _print_comparison(found: Comparison) -> None:
    verdict = term(found.verdict, "agreement").upper()
    print_line(t"{found.tank}, sampled {found.time:time}: {verdict}", bold=True)
    if found.nearest:
        rows = [
            [
                gas,
                term(each.verdict, "agreement"),
                ppm_text(each.lab_ppm),
                ppm_text(each.monitor_ppm),
                _signed(each.difference_ppm),
                ppm_text(each.allowed_ppm),
            ]
            for gas in in_gas_order(found.gases)
            if (each := found.gases[gas])
        ]
        print_table(["ppm", t"verdict", t"laboratory", t"monitor", t"difference", t"allowed"], rows, "<<>")
    for advice in found.advice:
        print_wrapped(advice)
