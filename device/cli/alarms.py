"""Commands on gas alarms."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from dgamon.core.assessment.verdict import TankProfile
from dgamon.core.kinds import Stated, kind_of
from dgamon.core.times import zoned_text
from dgamon.device.actions import alarms as acting
from dgamon.device.cli import options
from dgamon.device.cli.alarm_text import print_alarm, print_stored
from dgamon.device.cli.incident_text import print_headline
from dgamon.device.cli.kind_options import kind_options, take_stated
from dgamon.device.cli.limit_options import LimitOptions, limit_options
from dgamon.device.cli.output import (
    print_json,
    print_line,
    print_wrapped,
    progress_bar,
)
from dgamon.device.store.alarms import StoredAlarm, all_alarms
from dgamon.device.store.database import open_database
from dgamon.device.store.results import check_tank
from dgamon.drivers.files.hints import TableHints

MAX_MUTE_H = 24 * 90
numbers_argument = click.argument("numbers", nargs=-1, type=int, required=True)


def _answer(found: list[StoredAlarm], as_json: bool) -> None:
    if as_json:
        print_json(found)
    else:
        print_stored(found)


@click.group(cls=options.ListingGroup)
def alarms() -> None:
    """List, acknowledge and mute gas alarms, or replay a file.

    Example: dgamon alarms ack 3
    """


@alarms.command("list")
@options.data
@options.tank
@click.option("--all", "cleared_too", is_flag=True, help="Include those that have cleared.")
@options.as_json
def list_alarms(data: Path, tank: str | None, cleared_too: bool, as_json: bool) -> None:
    """List the standing alarms, each with its reason.

    Example: dgamon alarms list --all --tank Red
    """
    with closing(open_database(data)) as db:
        check_tank(db, tank)
        found = [alarm for alarm in all_alarms(db, tank) if cleared_too or not alarm.cleared]
    _answer(found, as_json)
    if not found and not as_json:
        print_wrapped(
            t"No alarms."
            if cleared_too
            else t"No standing alarms. `dgamon status` shows whether the data is fresh."
        )


@alarms.command()
@numbers_argument
@options.data
@options.as_json
def ack(numbers: tuple[int, ...], data: Path, as_json: bool) -> None:
    """Say that you have seen these alarms. An escalation asks again.

    Example: dgamon alarms ack 3 4
    """
    with open_database(data) as db:
        _answer(acting.acknowledge(db, numbers, options.user()), as_json)


@alarms.command()
@numbers_argument
@click.option("--hours", type=options.Range(0, MAX_MUTE_H), default=24, help="0 ends a mute.")
@options.data
@options.as_json
def mute(numbers: tuple[int, ...], hours: float, data: Path, as_json: bool) -> None:
    """Silence these alarms for a time, or until they escalate.

    Example: dgamon alarms mute 3 --hours 12
    """
    with open_database(data) as db:
        _answer(acting.mute(db, numbers, hours, options.user()), as_json)


@alarms.command()
@numbers_argument
@options.data
@options.as_json
def clear(numbers: tuple[int, ...], data: Path, as_json: bool) -> None:
    """End alarms that you have shown to be false or over.

    The gas's present level becomes its baseline. One that is still over a limit is raised again.

    Example: dgamon alarms clear 3
    """
    with open_database(data) as db:
        _answer(acting.clear(db, numbers, options.user()), as_json)


@alarms.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(dir_okay=False))
@click.option("--lab", is_flag=True, help="The rows are laboratory samples of unrelated tanks.")
@kind_options
@limit_options
@options.date_options
@options.table_options
@options.as_json
def replay(
    files: tuple[str, ...],
    lab: bool,
    dates: Any,
    timezone: str | None,
    hints: TableHints,
    as_json: bool,
    **limits: Any,
) -> None:
    """Show the alarms that each history file would have raised.

    Nothing is stored, and each file starts afresh.

    Example: dgamon alarms replay history.csv --preset ieee --oxygen low
    """
    from dgamon.device.views.replay import replay_file

    stated, replays = take_stated(limits), []

    def chosen(in_file: Stated) -> TankProfile:
        profile = TankProfile(kind=kind_of(in_file | stated))
        return profile.with_limits(LimitOptions(**limits).applied_to(profile.limits))

    chosen({})  # a mistake in the options is told before any file is read
    with progress_bar(t"Replaying") as progress:
        hints = options.with_site_zone(hints)
        for file in files:
            replays.append(
                replay_file(file, chosen, dates, timezone, hints=hints, lab=lab, progress=progress)
            )
    if as_json:
        print_json(replays)
        return
    for each in replays:
        print_line(each.file)
        counts = t"readings: {each.readings}; alarms: {len(each.raised)}"
        print_wrapped(t"{counts}; instrument notes (see --json): {len(each.notes)}", 2)
        for incident in each.incidents:
            print_headline(incident, 2)
        for alarm in each.raised:
            print_alarm(alarm, t"on {alarm.tank}" if alarm.tank else "", 2)
        for note in each.unconfirmed:
            print_wrapped(f"{zoned_text(note.time)} {note.tank} {note.text}", 2)
