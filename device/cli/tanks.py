"""The tanks: which need attention first, and their names."""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict

from dgamon.core.messages import term, tr
from dgamon.device.cli import options
from dgamon.device.cli.kind_options import kind_options, take_stated
from dgamon.device.cli.output import (
    ASSESSING,
    print_answer,
    print_json,
    print_table,
    progress_bar,
    shortened,
)
from dgamon.device.cli.wide import width_of
from dgamon.device.store.alarm_state import assessed
from dgamon.device.store.database import open_database
from dgamon.device.store.results import one_tank


@click.group(cls=options.ListingGroup)
def tanks() -> None:
    """List the tanks worst first, or describe or rename one.

    Example: dgamon tanks
    """


@tanks.command("list")
@options.data
@options.as_json
def list_tanks(data: Path, as_json: bool) -> None:
    """Show each tank's state, action and main reason, worst first.

    A long reason is cut short; `dgamon status` and --json give all of it.

    Example: dgamon tanks list --json
    """
    from dgamon.device.views.tanks import tank_lines

    with options.open_assessed(data) as db:
        lines = tank_lines(db, data)
    if as_json:
        print_json(lines)
        return
    header = [tr(t"tank"), tr(t"state"), tr(t"action")]
    rows = [[line.tank, term(line.state, "state").upper(), term(line.action, "action")] for line in lines]
    used = sum(max(map(width_of, column)) + 2 for column in zip(header, *rows, strict=True))
    rows = [[*row, shortened(line.reason, used)] for row, line in zip(rows, lines, strict=True)]
    print_table([*header, t"reason"], rows, "<", t"No tank yet. Start the daemon, or use `dgamon import`.")


@tanks.command("set")
@click.argument("names", nargs=-1, shell_complete=options.complete_tank)
@kind_options
@options.data
@options.tank
@options.as_json
def set_(names: tuple[str, ...], data: Path, tank: str | None, as_json: bool, **given: Any) -> None:
    """Say what a tank is: its fluid, equipment and breathing.

    They choose its limits and methods. Its alarms are worked out again from all its readings.
    A site's only tank needs no name.

    Example: dgamon tanks set T1 --fluid natural-ester --breathing sealed
    """
    from dgamon.device.actions.kinds import set_kind

    if not (stated := take_stated(given)):
        raise options.Misuse(t"give --fluid, --equipment or --breathing")
    with open_database(data) as db:
        chosen = [one_tank(db, name) for name in dict.fromkeys(filter(None, (*names, tank)))]
        with progress_bar(ASSESSING) as progress:
            set_kind(db, chosen := chosen or [one_tank(db, None)], stated, options.user(), progress=progress)
        profiles = {name: assessed(db, name).profile for name in chosen}
    lines = [t"{name}: {each.kind}. Limits: {each.limits.source}." for name, each in profiles.items()]
    print_answer(as_json, [{"tank": name, **asdict(each.kind)} for name, each in profiles.items()], *lines)


@tanks.command()
@click.argument("old", shell_complete=options.complete_tank)
@click.argument("new")
@options.data
@options.as_json
def rename(old: str, new: str, data: Path, as_json: bool) -> None:
    """Give a tank a new name, with all its past.

    Its readings, alarms, limits, logged work and SCADA addresses go with it. Change the name
    in the settings too, before or after. The daemon may be up or down.

    Example: dgamon tanks rename T1 "North GSU"
    """
    from dgamon.device.actions import tanks

    with open_database(data) as db, progress_bar(ASSESSING) as progress:
        done = tanks.rename(db, old, new, options.user(), progress=progress)
    lines = [t"{old} is now {new}. Standing alarms: {done.alarms}."]
    if done.joined:
        lines.append(t"The readings of both names are now one history.")
    if done.edit_settings:
        lines.append(t"Write {new} in the settings too, if you have not yet. Measuring goes on.")
    if done.left:
        lines.append(t"Also stored, and not in the settings: {done.left[:12]}.")
    print_answer(as_json, done, *lines)
