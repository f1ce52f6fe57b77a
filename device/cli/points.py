"""The point list, the ICD file, and proving points with forced values."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import click

from dgamon.core.errors import InputError
from dgamon.device.actions import announcing, forcing
from dgamon.device.cli import options
from dgamon.device.cli.output import (
    in_one_write,
    print_answer,
    print_json,
    print_line,
    print_table,
    print_wrapped,
)
from dgamon.device.host import lock
from dgamon.device.host.files import exists
from dgamon.device.outputs import listing
from dgamon.device.outputs.feed import Feed
from dgamon.device.outputs.words import assignment, point_named
from dgamon.device.store.database import FILE_NAME, Database, open_database
from dgamon.device.store.outputs import ENABLED, IED
from dgamon.drivers.outputs import icd as model
from dgamon.drivers.outputs.points import MAX_SLOT, SitePoints
from dgamon.drivers.outputs.settings import DEFAULT_IED, IED_NAME

planned = click.option(
    "--tanks", type=click.IntRange(1, MAX_SLOT), help="Plan for so many tanks, with no data folder."
)


@click.group(cls=options.ListingGroup)
def points() -> None:
    """List the SCADA points, or prove them with test values. `list` is the default.

    Example: dgamon points --protocol dnp3
    """


@points.command("list")
@options.data
@options.tank
@planned
@click.option(
    "--protocol",
    type=click.Choice(list(listing.ADDRESSES)),
    help="Whose addresses the table shows.  [default: one that is on]",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, with every protocol's addresses.")
@options.as_json
def list_(
    data: Path, tank: str | None, tanks: int | None, protocol: str | None, as_csv: bool, as_json: bool
) -> None:
    """List each point with its address and its present value.

    Example: dgamon points --csv > points.csv
    """
    names, snapshot, ied, enabled = _site(data, tanks)
    forcing.check_published(tank, names.values())
    rows = [row for row in listing.rows(names, snapshot, ied) if tank in (None, row["tank"])]
    if as_json:
        print_json(rows)
    elif as_csv:
        with click.open_file("-", "w", encoding="utf-8") as stdout:
            csv.writer(stdout).writerows(listing.csv_rows(rows))
    else:
        protocol = protocol or next((name for name in listing.ADDRESSES if name in enabled), "modbus")
        _print_points(rows, names, protocol)


@in_one_write()
def _print_points(rows: list[listing.Row], names: dict[int, str], protocol: str) -> None:
    print_wrapped(listing.NOTES[protocol])
    for slot, of_slot in groupby(rows, key=lambda row: row["slot"]):
        print_line()
        print_line(t"{names[slot]} (slot {slot})")
        table = [listing.line(row, protocol) for row in of_slot]
        print_table([t"address", t"point", t"value", t"unit", t"quality"], table, "<<><")


@points.command()
@options.data
@planned
@click.option("--name", help="The IED's name.  [default: the daemon's]")
@click.option("--output", type=options.FILE, default="dgamon.icd", help="The file to write; - prints it.")
@options.as_json
def icd(data: Path, tanks: int | None, name: str | None, output: Path, as_json: bool) -> None:
    """Write the IEC 61850 model as an ICD file.

    Example: dgamon points icd --tanks 3 --name TEMPLATE
    """
    if name is not None and not re.match(IED_NAME, name):
        raise InputError(
            t"{name!r} is no IED name; use up to 25 letters, digits and _, and start with a letter"
        )
    options.check_output(output)
    if as_json and str(output) == "-":
        raise InputError(t"--json and --output - would both print; name a file")
    names, _, ied, _ = _site(data, tanks)
    with click.open_file(output, "wb") as file:
        file.write(model.icd(name or ied, names))
    if str(output) != "-":
        text = t"Wrote {output}: IED {name or ied}, with a logical device for each tank."
        print_answer(as_json, {"file": str(output), "ied": name or ied, "devices": len(names)}, text)


@points.command()
@click.argument("values", metavar="POINT=VALUE...", nargs=-1, required=True)
@options.data
@click.option("--tank", help="Needed if there are several.")
@click.option(
    "--minutes", type=options.Range(0, 480, min_open=True), default=15, help="Until it ends by itself."
)
@options.as_json
def force(values: tuple[str, ...], data: Path, tank: str | None, minutes: float, as_json: bool) -> None:
    """Show test values on the outputs, flagged as tests. The history and the alarms never see them.

    A value is a number, on or off, a code's name, or unknown for bad quality. A real alarm ends the test.

    Example: dgamon points force C2H2=12.5 alarm=on fault=D2 H2=unknown
    """
    parsed = dict(map(assignment, values))
    with _running(data) as db:
        tank = forcing.force(db, tank, parsed, minutes, options.user())
    text = t"Forced {list(parsed)} of {tank} for {minutes:g} min, or until `dgamon points release`."
    print_answer(as_json, {"tank": tank, "forced": parsed, "minutes": minutes}, text)


@points.command()
@click.argument("names", metavar="[POINT]...", nargs=-1)
@options.data
@options.tank
@options.as_json
def release(names: tuple[str, ...], data: Path, tank: str | None, as_json: bool) -> None:
    """Show the real values again, of all points or of some.

    Example: dgamon points release
    """
    chosen = [point_named(name).name for name in names]
    with open_database(data) as db:
        ended = forcing.release_chosen(db, tank, chosen, options.user())
    lines = [t"Released {each.point} of {each.tank}." for each in ended] or [t"Nothing was forced."]
    print_answer(as_json, {"released": [{"tank": each.tank, "point": each.point} for each in ended]}, *lines)


@points.command("test-command")
@options.data
@options.as_json
def test_command(data: Path, as_json: bool) -> None:
    """Have the daemon run the alarm command once, as a test.

    Example: dgamon points test-command
    """
    with _running(data) as db:
        announcing.ask_for_test(db, data, options.user())
    print_answer(as_json, {"worked": True}, t"The alarm command ran, and ended with status 0.")


@contextmanager
def _running(data: Path) -> Iterator[Database]:
    with open_database(data) as db:
        options.need_daemon(data)
        if lock.listening(data) is None:
            raise InputError(t"the daemon is still starting; try again in a moment")
        yield db


def _site(data: Path, tanks: int | None) -> tuple[dict[int, str], SitePoints, str, list[str]]:
    """The tanks' names by slot, their values, the IED's name, and the outputs that are on."""
    if tanks:
        return {slot: f"Tank {slot}" for slot in range(1, tanks + 1)}, {}, DEFAULT_IED, []
    if not exists(data / FILE_NAME):
        raise InputError(
            t"{data} holds no {FILE_NAME}; name the data folder with --data, or plan with --tanks N"
        )
    with open_database(data) as db:
        snapshot = Feed(db, data).poll()[-1]
        if not snapshot:
            raise InputError(t"no monitor's tanks are in this store yet; plan with --tanks N")
        names = {slot: tank.name for slot, tank in snapshot.items()}
        return names, snapshot, IED.read(db) or DEFAULT_IED, ENABLED.read(db) or []
