"""Commissioning: a settings file from a few answers."""

import os
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES, formula_of
from dgamon.core.kinds import CHOICES
from dgamon.device.cli import link_options, options
from dgamon.device.cli.kind_options import kind_options
from dgamon.device.cli.output import print_json, print_wrapped
from dgamon.device.host.files import exists
from dgamon.device.settings.place import SYSTEM_SETTINGS
from dgamon.drivers.links.monitors import MONITOR_MODELS
from dgamon.drivers.links.settings import PORT_LINKS

KINDS = ("traces", "ppm")


def _peak_values(gas: str, text: str) -> dict[str, float]:
    """Only a peak that is no fault gas may go without ppm. `2,000` could be read two ways."""
    parts = text.replace(":", " ").split()
    with suppress(ValueError):
        if 1 + (gas in FAULT_GASES) <= len(parts) <= 2 and all(0 < float(part) <= 1e9 for part in parts):
            return dict(zip(("retention_s", "ppm"), map(float, parts), strict=False))
    raise click.BadParameter(f"{text!r} is not seconds and ppm, such as 52.4:100; use no commas")


def _peak(text: str) -> tuple[str, dict[str, float]]:
    name, equals, values = text.partition("=")
    if not equals:
        raise ValueError(f"{text!r} is not like H2=52.4:100")
    gas = formula_of(name) or name.strip()
    return gas, _peak_values(gas, values)


@click.command()
@click.option("--config", type=options.FILE, default=SYSTEM_SETTINGS, help="The file to write.")
@click.option("--data", type=options.FOLDER, help=f"The data folder.  [default: {options.DEFAULT_DATA}]")
@click.option("--name", help="Of the monitor.  [default: T1]")
@click.option("--gives", type=click.Choice(KINDS), help="Chromatograms, or only ppm.  [default: traces]")
@link_options.line
@click.option("--tank", "tanks", multiple=True, help="Each tank's name in order, if there are several.")
@kind_options
@click.option(
    "--peak", "peaks", type=_peak, multiple=True, metavar="GAS=S:PPM", help="A gas in the standard."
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
        raise click.UsageError("there is no terminal to ask questions on; give --address and the rest")
    if exists(config) and not (add or replace):
        if not guided:
            raise InputError(t"{config} exists; give --add for a further monitor, or --replace")
        choice = _ask(
            f"{config} exists. Add a monitor, replace it, or stop", "stop", ("add", "replace", "stop")
        )
        if choice == "stop":
            raise InputError(t"nothing was written")
        add, replace = choice == "add", choice == "replace"
    add = add and exists(config)
    if add and given["data"]:
        raise click.UsageError("--add keeps the data folder of the settings; leave out --data")
    _check_writable(config)
    if guided:
        _interview(config, given, ask_data=not add)
    gives_ppm, packaged = _gives_ppm(given), config == SYSTEM_SETTINGS
    for own in filter(None, (given["method"], given["profile"])):
        _check_readable(config, own)
    data = str((given["data"] or options.DEFAULT_DATA).absolute())
    before = decode(config, read_bytes(config)) if add else tomli_w.dumps({"data": data})
    table = _table(given, gives_ppm)
    has_registers = gives_ppm and table["link"] != "folder"
    plan = plan_files(config, before, table, gives_ppm, dict(given["peaks"]), given["model"])
    for path in plan.files:
        in_the_way = path != config and path.exists() and not replace
        if in_the_way and not (
            guided and click.confirm(f"{path} exists. Replace it, and keep a copy?", err=True)
        ):
            raise InputError(t"{path} exists; use it with --method or --profile, or give --replace")
    copies = [str(copy) for path, text in plan.files.items() if (copy := write_keeping_old(path, text))]

    where = "" if packaged else f" --config {shlex.quote(str(config))}"
    steps = [f"Fill in {plan.unfinished} before you start the daemon."] if plan.unfinished else []
    steps += [f"Prove the profile: dgamon registers{where} --expect H2=PPM"] if has_registers else []
    steps += ["sudo systemctl restart dgamon" if packaged else f"dgamon run{where}"]
    if not add and data != str(options.DEFAULT_DATA):
        steps += [f"Give the other commands --data {shlex.quote(data)}, or set DGAMON_DATA to it."]
    how = "put `std` in its file's name" if table["link"] == "folder" else "dgamon calibrate"
    steps += [] if gives_ppm else [f"Run the standard gas: {how}"]
    steps += ["Choose the limits: dgamon limits set --help", f"dgamon doctor{where}"]
    if as_json:
        written = list(map(str, plan.files))
        print_json({"written": written, "copies": copies, "ready": not plan.unfinished, "next": steps})
        return
    for line in [f"Wrote {path}" for path in plan.files] + [f"Kept a copy as {copy}" for copy in copies]:
        click.echo(line)
    click.echo("Next:")
    for number, step in enumerate(steps, 1):
        print_wrapped(f"{number}. {step}", indent=2)


def _check_writable(config: Path) -> None:
    """Before the questions, so that no answer is given in vain."""
    folder = next(parent for parent in config.absolute().parents if parent.exists())
    if not os.access(folder, os.W_OK):
        raise InputError(t"cannot write in {folder}; use sudo, or name another file with --config")


def _check_readable(config: Path, path: Path) -> None:
    """The packaged service runs as its own user, and sees no home folder."""
    if config == SYSTEM_SETTINGS and not path.resolve().is_relative_to(config.parent.resolve()):
        raise click.BadParameter(
            f"the service may be unable to read {path}; copy it to {config.parent} first"
        )


def _gives_ppm(given: dict[str, Any]) -> bool:
    from dgamon.drivers.links.profiles import PpmProfile, read_profile

    if given["model"] and (given["profile"] or given["gives"] == "traces"):
        raise click.UsageError("--model is a profile for ppm; leave out --profile and --gives")
    gives_ppm = given["gives"] == "ppm" or bool(given["model"])
    if given["profile"] and not given["gives"]:
        gives_ppm = isinstance(read_profile(given["profile"]), PpmProfile)
    if given["peaks"] and (gives_ppm or given["method"]):
        raise click.UsageError("--peak is for a new method; leave it out with --method, and for ppm")
    if len(dict(given["peaks"])) < len(given["peaks"]):
        raise click.UsageError("--peak names one gas twice")
    return gives_ppm


def _table(given: dict[str, Any], gives_ppm: bool) -> dict[str, Any]:
    line = {
        key: given[key] for key in ("link", "address", "unit", "baud", "parity", "stop_bits", "echo", "rts")
    }
    line["link"] = line["link"] or _likely_link(line["address"], gives_ppm or bool(given["profile"]))
    line |= {key: x for key, x in _factory_line(given).items() if line[key] is None}
    if line["link"] == "folder":
        line["address"] = str(Path(line["address"]).absolute())
    link_options.link_settings(**line)
    table = {"name": given["name"] or "T1", **line, "tanks": list(given["tanks"]) or None}
    table |= {key: given[key] for key in CHOICES}
    table |= {key: str(given[key].absolute()) for key in ("method", "profile") if given[key]}
    return {key: value for key, value in table.items() if value is not None}


def _factory_line(given: dict[str, Any]) -> dict[str, int | str]:
    line = MONITOR_MODELS[given["model"]].line if given["model"] else {}
    return {key: x for key, x in line.items() if key == "unit" or link_options.is_serial(given["address"])}


def _likely_link(address: str, modbus: bool) -> str:
    if "/" in address and Path(address).is_dir():
        return "folder"
    return "modbus-tcp" if not link_options.is_serial(address) else "modbus-rtu" if modbus else "serial"


def _ask(text: str, default: Any, kind: Any = None, convert: Callable[[str], Any] | None = None) -> Any:
    kind = click.Choice(kind, case_sensitive=False) if isinstance(kind, tuple) else kind
    return click.prompt(text, default, type=kind, value_proc=convert, show_default=bool(default), err=True)


def _address(text: str) -> str:
    link_options.link_settings(link=_likely_link(text, modbus=False), address=text)
    return text


def _file(config: Path, text: str) -> Path | None:
    if not text:
        return None
    if not (path := Path(text).expanduser()).is_file():
        raise click.BadParameter(f"there is no file {text}")
    _check_readable(config, path)
    return path


def _interview(config: Path, given: dict[str, Any], ask_data: bool) -> None:
    """Fills in whatever the options left out."""
    from dgamon.drivers.links.probe import list_ports

    def fill(key: str, *question: Any) -> None:
        given[key] = given[key] or _ask(*question)

    fill("name", "Name of the monitor", "T1")
    if not (given["profile"] or given["model"]):
        fill("gives", "Does it give chromatogram traces, or only ppm", "traces", KINDS)
    gives_ppm = _gives_ppm(given)
    ports = [port.stable_name or port.device for port in list_ports()]
    click.echo("".join(f"Found the serial port {port}\n" for port in ports), nl=False, err=True)
    likely = next((port for port in ports if port.startswith("/dev/serial/")), None)
    fill("address", "Serial port, folder, or host:port", likely, None, lambda text: _address(text.strip()))
    in_folder = (given["link"] or _likely_link(given["address"], gives_ppm)) == "folder"
    if gives_ppm and not (in_folder or given["profile"] or given["model"]):
        model = _ask("Its model; our profiles are untried on hardware", "other", (*MONITOR_MODELS, "other"))
        given["model"] = model if model != "other" else None
    usual = {"baud": 19200, "parity": "N", "unit": 1} | _factory_line(given)
    if link_options.is_serial(given["address"]) and not in_folder:
        click.echo("If you do not know the next ones, `dgamon probe` finds them.", err=True)
        if not gives_ppm:
            fill("link", "Protocol", _likely_link(given["address"], bool(given["profile"])), PORT_LINKS)
        fill("baud", "Baud", usual["baud"], click.IntRange(300, 4_000_000))
        fill("parity", "Parity", usual["parity"], link_options.PARITY)
    if not in_folder:
        fill("unit", "Unit address", usual["unit"], click.IntRange(1, 255))
    fill("tanks", "Tank names with commas between, if there are several", "", None, _names)
    fill("equipment", "Kind of equipment", "transformer", CHOICES["equipment"])
    fill("fluid", "Fluid", "mineral", CHOICES["fluid"])
    if not given["breathing"]:
        answer = _ask("Breathing", "unknown", (*CHOICES["breathing"], "unknown"))
        given["breathing"] = None if answer == "unknown" else answer
    if ask_data:
        fill("data", "Data folder", options.DEFAULT_DATA, options.FOLDER)
    if gives_ppm and not (in_folder or given["model"]):
        fill("profile", "Its profile, if you have one", "", None, partial(_file, config))
    elif not (gives_ppm or given["peaks"]):
        fill("method", "Its method file, if you have one", "", None, partial(_file, config))
        if not given["method"]:
            click.echo("For each gas in the standard, give its retention time in seconds and its", err=True)
            click.echo("certified ppm, as in `52.4 100`. Enter skips a gas.", err=True)
            given["peaks"] = [(gas, values) for gas in FAULT_GASES if (values := _ask_peak(gas))]


def _ask_peak(gas: str) -> Any:
    return _ask(gas, "", None, lambda text: text and _peak_values(gas, text))


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
