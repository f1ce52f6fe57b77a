"""What the options of `setup`, or the answers in their place, mean for the settings."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from dgamon.core.gases import FAULT_GASES, formula_of
from dgamon.core.kinds import CHOICES
from dgamon.core.messages import tr
from dgamon.core.text import half_width
from dgamon.device.cli import link_options, options
from dgamon.device.settings.locale import named_zone
from dgamon.device.settings.place import SYSTEM_SETTINGS
from dgamon.drivers.links.monitors import MONITOR_MODELS

KINDS = ("traces", "ppm")


def peak_values(gas: str, text: str) -> dict[str, float]:
    """Only a peak that is no fault gas may go without ppm. `2,000` could be read two ways."""
    parts = half_width(text).replace(":", " ").split()
    with suppress(ValueError):
        if 1 + (gas in FAULT_GASES) <= len(parts) <= 2 and all(0 < float(part) <= 1e9 for part in parts):
            return dict(zip(("retention_s", "ppm"), map(float, parts), strict=False))
    raise click.BadParameter(tr(t"{text!r} is not seconds and ppm, such as 52.4:100; use no commas"))


def parse_peak(text: str) -> tuple[str, dict[str, float]]:
    name, equals, values = half_width(text).partition("=")
    if not equals:
        raise ValueError(tr(t"{text!r} is not like H2=52.4:100"))
    gas = formula_of(name) or name.strip()
    return gas, peak_values(gas, values)


def check_readable(config: Path, path: Path) -> None:
    """The packaged service runs as its own user, and sees no home folder."""
    if config == SYSTEM_SETTINGS and not path.resolve().is_relative_to(config.parent.resolve()):
        raise click.BadParameter(
            tr(t"the service may be unable to read {path}; copy it to {config.parent} first")
        )


def only_ppm(given: dict[str, Any]) -> bool:
    from dgamon.drivers.links.profiles import PpmProfile, read_profile

    if given["model"] and (given["profile"] or given["gives"] == "traces"):
        raise options.Misuse(t"--model is a profile for ppm; leave out --profile and --gives")
    gives_ppm = given["gives"] == "ppm" or bool(given["model"])
    if given["profile"] and not given["gives"]:
        gives_ppm = isinstance(read_profile(given["profile"]), PpmProfile)
    if given["peaks"] and (gives_ppm or given["method"]):
        raise options.Misuse(t"--peak is for a new method; leave it out with --method, and for ppm")
    if len(dict(given["peaks"])) < len(given["peaks"]):
        raise options.Misuse(t"--peak names one gas twice")
    return gives_ppm


def monitor_table(given: dict[str, Any], gives_ppm: bool) -> dict[str, Any]:
    line = {
        key: given[key] for key in ("link", "address", "unit", "baud", "parity", "stop_bits", "echo", "rts")
    }
    line["link"] = line["link"] or likely_link(line["address"], gives_ppm or bool(given["profile"]))
    line |= {key: x for key, x in factory_line(given).items() if line[key] is None}
    if line["link"] == "folder":
        line["address"] = str(Path(line["address"]).absolute())
    link_options.link_settings(**line)
    table = {"name": given["name"] or "T1", **line, "tanks": list(given["tanks"]) or None}
    table |= {key: given[key] for key in CHOICES}
    table |= {key: str(given[key].absolute()) for key in ("method", "profile") if given[key]}
    return {key: value for key, value in table.items() if value is not None}


def factory_line(given: dict[str, Any]) -> dict[str, int | str]:
    line = MONITOR_MODELS[given["model"]].line if given["model"] else {}
    return {key: x for key, x in line.items() if key == "unit" or link_options.is_serial(given["address"])}


def likely_link(address: str, modbus: bool) -> str:
    if "/" in address and Path(address).is_dir():
        return "folder"
    return "modbus-tcp" if not link_options.is_serial(address) else "modbus-rtu" if modbus else "serial"


def parse_zone(name: str) -> str:
    if not named_zone(name):
        raise click.BadParameter(tr(t"{name!r} is not a time zone; give a name like Asia/Shanghai, or UTC"))
    return name


def site_table(given: dict[str, Any]) -> dict[str, str]:
    """The keys at the top of a new settings file."""
    data = str((given["data"] or options.DEFAULT_DATA).absolute())
    return {"data": data} | {key: given[key] for key in ("language", "time_zone") if given[key]}
