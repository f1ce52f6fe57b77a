"""Commissioning: a settings file from a few answers."""

import os
import shlex
import sys
from pathlib import Path
from typing import Any, get_args

import click

from dgamon.core.errors import InputError
from dgamon.core.locale import Language
from dgamon.core.messages import Words, tr
from dgamon.device.cli import link_options, options, setup_questions
from dgamon.device.cli.kind_options import kind_options
from dgamon.device.cli.output import print_json, print_line, print_wrapped
from dgamon.device.cli.setup_options import (
    KINDS,
    check_readable,
    monitor_table,
    only_ppm,
    parse_peak,
    parse_zone,
    site_table,
)
from dgamon.device.host.files import exists
from dgamon.device.settings.place import SYSTEM_SETTINGS
from dgamon.drivers.links.monitors import MONITOR_MODELS


@click.command()
@click.option("--config", type=options.FILE, default=SYSTEM_SETTINGS, help="The file to write.")
@click.option("--data", type=options.FOLDER, help=f"The data folder.  [default: {options.DEFAULT_DATA}]")
@click.option("--language", type=click.Choice(get_args(Language)), help="Of the site.  [default: en]")
@click.option(
    "--time-zone", type=parse_zone, metavar="ZONE", help="Such as Asia/Shanghai.  [default: the system's]"
)
@click.option("--name", help="Of the monitor.  [default: T1]")
@click.option("--gives", type=click.Choice(KINDS), help="Chromatograms, or only ppm.  [default: traces]")
@link_options.line
@click.option("--tank", "tanks", multiple=True, help="Each tank's name in order, if there are several.")
@kind_options
@click.option(
    "--peak", "peaks", type=parse_peak, multiple=True, metavar="GAS=S:PPM", help="A gas in the standard."
)
@click.option("--method", type=options.FILE, help="A method file that you have.")
@click.option("--profile", type=options.FILE, help="A Modbus profile that you have.")
@click.option(
    "--model",
    type=click.Choice(list(MONITOR_MODELS)),
    metavar="NAME",
    help=f"Use the profile for one of: {', '.join(MONITOR_MODELS)}. None was tried on hardware.",
)
@click.option("--add", is_flag=True, help="Add this monitor to the settings that are there.")
@click.option("--replace", is_flag=True, help="Replace files that are there; copies are kept.")
@options.as_json
def setup(config: Path, add: bool, replace: bool, as_json: bool, **given: Any) -> None:
    """Write the settings for a monitor, and its method or profile.

    It asks questions; with --address, it takes everything from the options.

    \b
    Examples:
      sudo dgamon setup
      dgamon setup --address /dev/ttyUSB0 --peak H2=52.4:100 --peak CO=98:500
      dgamon setup --add --name T2 --address /dev/ttyUSB1 --model vaisala-opt100
      dgamon setup --link folder --address /srv/results --gives ppm
    """
    import tomli_w

    from dgamon.device.actions.commissioning import plan_files, write_keeping_old
    from dgamon.drivers.files.text import decode, read_bytes

    guided = given["address"] is None
    if guided and not sys.stdin.isatty():
        raise options.Misuse(t"there is no terminal to ask questions on; give --address and the rest")
    if exists(config) and not (add or replace):
        if not guided:
            raise InputError(t"{config} exists; give --add for a further monitor, or --replace")
        add = setup_questions.wants_to_add(config)
        replace = not add
    add = add and exists(config)
    if add and given["data"]:
        raise options.Misuse(t"--add keeps the data folder of the settings; leave out --data")
    if add and (given["language"] or given["time_zone"]):
        raise options.Misuse(t"--add keeps the language and time zone; change them in {config}")
    _check_writable(config)
    if guided:
        setup_questions.interview(config, given, new_site=not add)
    gives_ppm = only_ppm(given)
    for own in filter(None, (given["method"], given["profile"])):
        check_readable(config, own)
    site = {} if add else site_table(given)
    before = decode(config, read_bytes(config)) if add else tomli_w.dumps(site)
    table = monitor_table(given, gives_ppm)
    plan = plan_files(config, before, table, gives_ppm, dict(given["peaks"]), given["model"])
    for path in plan.files:
        in_the_way = path != config and path.exists() and not replace
        if in_the_way and not (guided and setup_questions.may_replace(path)):
            raise InputError(t"{path} exists; use it with --method or --profile, or give --replace")
    copies = [str(copy) for path, text in plan.files.items() if (copy := write_keeping_old(path, text))]

    steps = _next_steps(config, site.get("data"), plan.unfinished, gives_ppm, table["link"] == "folder")
    if as_json:
        written = list(map(str, plan.files))
        print_json({"written": written, "copies": copies, "ready": not plan.unfinished, "next": steps})
        return
    for line in [t"Wrote {path}" for path in plan.files] + [t"Kept a copy as {copy}" for copy in copies]:
        print_line(line)
    print_line(t"Next:")
    for number, step in enumerate(steps, 1):
        print_wrapped(f"{number}. {tr(step)}", indent=2)


def _next_steps(
    config: Path, new_data: str | None, unfinished: Path | None, gives_ppm: bool, in_folder: bool
) -> list[Words]:
    where = "" if config == SYSTEM_SETTINGS else f" --config {shlex.quote(str(config))}"
    steps: list[Words] = [t"Fill in {unfinished} before you start the daemon."] if unfinished else []
    if gives_ppm and not in_folder:
        steps.append(t"Check the profile: dgamon registers{where} --expect H2=PPM")
    steps.append(f"dgamon run{where}" if where else "sudo systemctl restart dgamon")
    if new_data and new_data != str(options.DEFAULT_DATA):
        steps.append(t"Give the other commands --data {shlex.quote(new_data)}, or set DGAMON_DATA to it.")
    if not gives_ppm and in_folder:
        steps.append(t"Run the standard gas: put `std` in its file's name")
    elif not gives_ppm:
        steps.append(t"Run the standard gas: dgamon calibrate")
    return [*steps, t"Choose the limits: dgamon limits set --help", f"dgamon doctor{where}"]


def _check_writable(config: Path) -> None:
    """Before the questions, so that no answer is given in vain."""
    folder = next(parent for parent in config.absolute().parents if parent.exists())
    if not os.access(folder, os.W_OK):
        raise InputError(t"cannot write in {folder}; use sudo, or name another file with --config")
