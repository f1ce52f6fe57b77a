"""Showing a Modbus monitor's registers, raw and decoded."""

import re
import sys
from pathlib import Path
from typing import Any, get_args

import click
from msgspec import structs

from dgamon.core.errors import InputError
from dgamon.device.cli import link_options, options
from dgamon.device.cli.output import (
    ATTENTION,
    print_json,
    print_line,
    print_table,
    print_wrapped,
    progress_bar,
)
from dgamon.device.host.files import exists
from dgamon.device.settings.place import SYSTEM_SETTINGS
from dgamon.drivers.links.points import Bank, NumberType, Point
from dgamon.drivers.links.profiles import GASES, PpmProfile, read_profile
from dgamon.drivers.links.settings import LinkSettings

LEGEND = t'CDAB: word_order = "low-first". BADC: byte_order = "low-first". DCBA: both.'


class _Shown(options.GasAmount):
    """A display may show 0, which no limit or certificate does."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if zero := re.fullmatch(r"(.*)=\s*0+(\.0*)?", value):
            return super().convert(f"{zero[1]}=1", param, ctx)[0], 0.0
        return super().convert(value, param, ctx)


@click.command()
@options.monitor
@click.option("--config", type=options.FILE, default=SYSTEM_SETTINGS, help="The settings file.")
@link_options.line
@click.option("--profile", type=options.FILE, help="Decode with this profile.")
@click.option(
    "--raw",
    type=(click.IntRange(0, 65535), click.IntRange(1, 2000)),
    metavar="FIRST COUNT",
    help="Show these registers instead, numbered from 0.",
)
@click.option("--read-from", type=click.Choice(get_args(Bank)), default="holding", help="With --raw.")
@click.option(
    "--type", "kind", type=click.Choice(get_args(NumberType)), default="float32", help="With --raw."
)
@click.option("--expect", type=_Shown(GASES), multiple=True, help="A gas as the monitor's display shows it.")
@click.option("--tank", default="1", help="The name or number of the tank that --expect is about.")
@options.as_json
def registers(
    monitor: str | None,
    config: Path,
    profile: Path | None,
    raw: tuple[int, int] | None,
    read_from: Bank,
    kind: NumberType,
    expect: tuple[tuple[str, float], ...],
    tank: str,
    as_json: bool,
    **line: Any,
) -> None:
    """Show a monitor's Modbus registers, raw and decoded. It only reads.

    The link is that of the monitor in the settings, or the one at --address. A wrong profile can give
    believable numbers, so prove it against the monitor's display with --expect. Exits 3 if the profile
    does not fit.

    \b
    Examples:
      dgamon registers --monitor T1 --expect H2=14.2 --expect CO=221
      dgamon registers --address /dev/ttyUSB0 --raw 0 40 --read-from input
    """
    from dgamon.device.views.registers import decoded_registers, raw_registers

    settings, layout, tanks = _target(monitor, config, line)
    chosen = read_profile(profile) if profile else layout
    if raw:
        first, count = Point(read_from, raw[0], kind), min(raw[1], 65536 - raw[0])
        with progress_bar(t"Reading") as progress:
            report = raw_registers(settings, first, count, dict(expect), progress)
    elif isinstance(chosen, PpmProfile):
        number = tanks.index(tank) + 1 if tank in tanks else int(tank) if tank.isdecimal() else 0
        if not 1 <= number <= len(chosen.tank_offsets):
            raise InputError(t"the profile has no registers for tank {tank}; leave out --tank")
        report = decoded_registers(settings, chosen, dict(expect), number)
    else:
        raise InputError(t"there is no profile with [gases] to decode with; give --profile, or --raw 0 40")
    if as_json:
        print_json(report)
    else:
        _print(report)
    if report["problems"]:
        sys.exit(ATTENTION)


def _target(name: str | None, config: Path, line: dict[str, Any]) -> tuple[LinkSettings, object, list[str]]:
    from dgamon.device.settings.file import read_settings

    given, profile = {key: value for key, value in line.items() if value is not None}, None
    tanks: list[str] = []
    if name or "address" not in given:
        if not exists(config):
            raise InputError(t"{config} does not exist; name the settings with --config, or give --address")
        monitors = {each.settings.name: each for each in read_settings(config).monitors}
        if name not in monitors and (name or len(monitors) > 1):
            raise InputError(t"choose a monitor with --monitor: {list(monitors)}")
        settings, _, profile, _, _ = monitors[name or next(iter(monitors))]
        tanks = list(settings.tank_names)
        given = {field.name: getattr(settings, field.name) for field in structs.fields(LinkSettings)} | given
    given.setdefault("link", "modbus-rtu" if link_options.is_serial(given["address"]) else "modbus-tcp")
    if given["link"] in ("serial", "folder"):
        raise InputError(t"the link `{given['link']}` has no registers; `dgamon doctor` tries it")
    return link_options.link_settings(**given), profile, tanks


def _print(report: dict[str, Any]) -> None:
    from dgamon.drivers.links.survey import LAYOUTS

    def cells(row: dict[str, Any], middle: object, layouts: list[str]) -> list[str]:
        words = " ".join(f"{word:04x}" for word in row["words"][:2]) + "+" * (len(row["words"]) > 2)
        value = "?" if middle is None else f"{middle:.7g}" if isinstance(middle, int | float) else ""
        others = [f"{row['layouts'][name]:.4g}" if row["layouts"] else "" for name in layouts]
        return [str(row["register"]), words, value, *others]

    layouts = [name for name in LAYOUTS if name != report.get("layout")]
    if not report["readings"]:
        rows = [cells(row, row["words"][0], layouts) for row in report["registers"]]
        print_table([t"register", t"hex", "uint16", *layouts], rows, ">")
    for reading in report["readings"]:
        mine = [row for row in report["registers"] if row["tank"] == reading["tank"]]
        head = t"Tank {reading['tank']}: {reading['quality']:@quality}"
        print_line(t"{head}, measured {reading['time']:time}" if reading["time"] else head)
        rows = [[re.split("[ _]", row["name"])[0], *cells(row, row["value"], layouts)] for row in mine]
        print_table(["", t"at", t"hex", t"as {report['layout']}", *layouts], rows, "<><>")
        click.echo()
    for note in LEGEND, *report["notes"]:
        print_wrapped(note)
    for problem in report["problems"]:
        print_wrapped(t"PROBLEM: {problem}", colour="red")
