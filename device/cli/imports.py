"""Bringing readings in from files."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgamon.core.messages import tr
from dgamon.core.times import time_text, zone_name
from dgamon.device.cli import options
from dgamon.device.cli.output import (
    ASSESSING,
    ATTENTION,
    print_answer,
    print_json,
    print_line,
    print_note,
    print_table,
    print_wrapped,
    progress_bar,
    wrapped,
)
from dgamon.device.store.database import open_database
from dgamon.device.store.imports import all_imports
from dgamon.drivers.files.hints import TableHints

if TYPE_CHECKING:
    from dgamon.device.actions.imports.importing import ImportPlan, TankCounts
    from dgamon.drivers.files.hints import DateOrder

CONFLICTS_SHOWN = 20


@click.command("import")
@click.argument("files", nargs=-1, type=options.FILE)
@options.data
@click.option(
    "--tank",
    "tanks",
    multiple=True,
    metavar="[OLD=]NAME",
    help="The tank that the readings belong to."
    " If the file has several tanks, name each one to take or rename.",
)
@click.option("--lab", is_flag=True, help="These are laboratory results, not a monitor's readings.")
@options.date_options
@options.table_options
@click.option(
    "--merge", is_flag=True, help="Add the readings even if they seem to be of several transformers."
)
@click.option("--dry-run", is_flag=True, help="Show what would be added, and change nothing.")
@click.option("--list", "listing", is_flag=True, help="List the imports so far, with their numbers.")
@click.option("--undo", is_flag=True, help="Withdraw the latest import, or the one whose number follows.")
@options.as_json
def import_(
    files: Sequence[Path],
    data: Path,
    tanks: Sequence[str],
    lab: bool,
    dates: DateOrder | None,
    timezone: str | None,
    hints: TableHints,
    merge: bool,
    dry_run: bool,
    listing: bool,
    undo: bool,
    as_json: bool,
) -> None:
    """Import a history, laboratory results or an export.

    Files may be CSV, xlsx or JSON. A reading that is stored already is not added again.
    If any file is bad, nothing is added. The exit status is 3 if rows with other values were left out.

    \b
    Example: dgamon import old-monitor.csv --tank T1 --timezone Europe/London
             dgamon import phases.xlsx --tank Red=T1-A --tank Blue=T1-C
             dgamon import fleet.csv --lab --column Codigo=tank
             dgamon import --undo 3
    """
    if listing or undo:
        if any((tanks, lab, dates, timezone, *hints, merge, dry_run, listing and undo)) or len(files) > undo:
            raise click.UsageError(tr(t"--list and --undo [NUMBER] go with no option but --data and --json"))
        if listing:
            _list(data, as_json)
        else:
            _undo(data, str(files[0]) if files else None, as_json)
        return
    if not files:
        raise click.UsageError(tr(t"give the files to import, or --list, or --undo"))
    from dgamon.device.actions.imports.importing import import_files, read_files

    notes = []

    def note(text: str) -> None:
        notes.append(text)
        print_note(text)

    with progress_bar(t"Reading") as progress:
        read = read_files(
            data, files, dates, timezone, options.with_site_zone(hints), note, progress, lab=lab
        )
    writing = None if dry_run else progress_bar(t"Importing")
    try:
        plan = import_files(data, read, tanks, options.user(), note, writing, lab=lab, merge=merge)
    except KeyboardInterrupt:
        raise click.ClickException(tr(t"stopped; the same command adds the rest")) from None
    counts = list(plan.tanks.values())
    totals = {"added": sum(c.added for c in counts), "already_stored": sum(c.already_stored for c in counts)}
    if as_json:
        print_json(
            {"number": plan.number, **totals, "dry_run": dry_run, "tanks": counts}
            | {"conflicts": plan.conflicts, "notes": notes}
        )
    else:
        _print_outcome(plan, totals["added"], dry_run)
    if plan.conflicts:
        raise click.exceptions.Exit(ATTENTION)


def _list(data: Path, as_json: bool) -> None:
    with open_database(data) as db:
        found = all_imports(db)
    if as_json:
        print_json(found)
        return
    rows = [
        [
            str(i.number),
            time_text(i.time),
            i.user,
            f"{i.readings:,}",
            tr(t"WITHDRAWN: {i.files}") if i.withdrawn else i.files,
        ]
        for i in found
    ]
    print_table(
        [t"no.", t"time ({zone_name()})", t"user", t"readings", t"files"], rows, "><<><", t"No imports yet."
    )


def _undo(data: Path, number: str | None, as_json: bool) -> None:
    from dgamon.device.actions.imports.undoing import undo_import

    if number is not None and not (number.isdecimal() and len(number) < 19):
        raise click.UsageError(tr(t"--undo takes a number, not {number[:80]!r}; --list shows the imports"))
    with open_database(data) as db, progress_bar(ASSESSING) as progress:
        done = undo_import(db, None if number is None else int(number), options.user(), progress=progress)
    print_answer(
        as_json,
        done,
        t"Withdrew import {done.number}: {done.withdrawn:,} readings from {done.files}.",
        t"Tanks that are gone with it: {done.removed_tanks}." if done.removed_tanks else "",
        t"The alarms have been calculated again.",
    )


def _print_outcome(plan: ImportPlan, added: int, dry_run: bool) -> None:
    rows = [
        [
            _tank_text(each),
            time_text(each.first),
            time_text(each.last),
            *(f"{count:,}" for count in (each.added, each.invalid, each.already_stored)),
        ]
        for each in plan.tanks.values()
    ]
    if rows:
        print_table([t"tank", t"from ({zone_name()})", t"to", t"added", t"invalid", t"known"], rows, "<<<>")
    if dry_run:
        print_line(t"Would add 1 reading." if added == 1 else t"Would add {added:,} readings.")
    else:
        print_line(t"Added 1 reading." if added == 1 else t"Added {added:,} readings.")
    if plan.number:
        print_line(t"This is import {plan.number}; `dgamon import --undo {plan.number}` withdraws it.")
    if plan.conflicts:
        print_wrapped(
            t"NOT ADDED: {len(plan.conflicts):,} with other values for a time that already has a reading:",
            colour="red",
        )
    for each in plan.conflicts[:CONFLICTS_SHOWN]:
        text = t"{each.file}, line {each.line}: {each.tank} at {each.time:time}: {each.reason}"
        click.echo(wrapped(text, 4, "  "))
    if len(plan.conflicts) > CONFLICTS_SHOWN:
        print_wrapped(t"There are more; --json lists them all.", 2)


def _tank_text(counts: TankCounts) -> str:
    text = tr(t"{counts.tank} (lab)") if counts.kind == "lab" else counts.tank
    return tr(t"{text} (new)") if counts.new else text
