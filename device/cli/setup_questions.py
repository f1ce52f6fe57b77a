"""The questions that `setup` asks on a terminal."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES
from dgamon.core.kinds import CHOICES
from dgamon.core.locale import Language
from dgamon.core.messages import Words, tr
from dgamon.device.cli import link_options, options
from dgamon.device.cli.locale import site_locale, speak
from dgamon.device.cli.output import print_line, print_wrapped
from dgamon.device.cli.setup_options import (
    KINDS,
    check_readable,
    factory_line,
    likely_link,
    only_ppm,
    parse_zone,
    peak_values,
)
from dgamon.device.settings.locale import named_zone
from dgamon.drivers.links.monitors import MONITOR_MODELS
from dgamon.drivers.links.settings import PORT_LINKS


def wants_to_add(config: Path) -> bool:
    """False is to replace the settings."""
    choice = _ask(t"{config} exists. Add a monitor, replace it, or stop", "stop", ("add", "replace", "stop"))
    if choice == "stop":
        raise InputError(t"nothing was written")
    return bool(choice == "add")


def may_replace(path: Path) -> bool:
    return click.confirm(tr(t"{path} exists. Replace it, and keep a copy?"), err=True)


def _ask(text: Words, default: Any, kind: Any = None, convert: Callable[[str], Any] | None = None) -> Any:
    kind = click.Choice(kind, case_sensitive=False) if isinstance(kind, tuple) else kind
    return click.prompt(
        tr(text), default, type=kind, value_proc=convert, show_default=bool(default), err=True
    )


def _fill(given: dict[str, Any], key: str, *question: Any) -> None:
    given[key] = given[key] or _ask(*question)


def _address(text: str) -> str:
    link_options.link_settings(link=likely_link(text, modbus=False), address=text)
    return text


def _file(config: Path, text: str) -> Path | None:
    if not text:
        return None
    if not (path := Path(text).expanduser()).is_file():
        raise click.BadParameter(tr(t"there is no file {text}"))
    check_readable(config, path)
    return path


def interview(config: Path, given: dict[str, Any], *, new_site: bool) -> None:
    """Fills in whatever the options left out."""
    if new_site:
        _ask_locale(given)
    _fill(given, "name", t"Name of the monitor", "T1")
    if not (given["profile"] or given["model"]):
        _fill(given, "gives", t"Does it give chromatogram traces, or only ppm", "traces", KINDS)
    gives_ppm = only_ppm(given)
    _ask_address(given)
    in_folder = (given["link"] or likely_link(given["address"], gives_ppm)) == "folder"
    if not in_folder:
        _ask_line(given, gives_ppm)
    _ask_tanks(given)
    if new_site:
        _fill(given, "data", t"Data folder", options.DEFAULT_DATA, options.FOLDER)
    if gives_ppm and not (in_folder or given["model"]):
        _fill(given, "profile", t"Its profile, if you have one", "", None, partial(_file, config))
    elif not (gives_ppm or given["peaks"]):
        _ask_method(config, given)


def _ask_locale(given: dict[str, Any]) -> None:
    present = site_locale()
    _fill(given, "language", t"Language: English or Chinese", present.language, get_args(Language))
    speak(present._replace(language=given["language"]))
    usual = str(present.zone) if named_zone(str(present.zone)) else None
    _fill(given, "time_zone", t"Time zone, such as Asia/Shanghai", usual, None, parse_zone)


def _ask_address(given: dict[str, Any]) -> None:
    from dgamon.drivers.links.probe import list_ports

    ports = [port.stable_name or port.device for port in list_ports()]
    for port in ports:
        print_line(t"Found the serial port {port}", err=True)
    likely = next((port for port in ports if port.startswith("/dev/serial/")), None)
    _fill(given, "address", t"Serial port, folder, or host:port", likely, None, lambda x: _address(x.strip()))


def _ask_line(given: dict[str, Any], gives_ppm: bool) -> None:
    if gives_ppm and not (given["profile"] or given["model"]):
        question = t"Its model; our profiles were not tried on hardware"
        model = _ask(question, "other", (*MONITOR_MODELS, "other"))
        given["model"] = model if model != "other" else None
    usual = {"baud": 19200, "parity": "N", "unit": 1} | factory_line(given)
    if link_options.is_serial(given["address"]):
        print_line(t"If you do not know the next answers, `dgamon probe` finds them.", err=True)
        if not gives_ppm:
            _fill(
                given, "link", t"Protocol", likely_link(given["address"], bool(given["profile"])), PORT_LINKS
            )
        _fill(given, "baud", t"Baud", usual["baud"], click.IntRange(300, 4_000_000))
        _fill(given, "parity", t"Parity", usual["parity"], link_options.PARITY)
    _fill(given, "unit", t"Unit address", usual["unit"], click.IntRange(1, 255))


def _ask_tanks(given: dict[str, Any]) -> None:
    _fill(given, "tanks", t"Tank names with commas between, if there are several", "", None, _names)
    _fill(given, "equipment", t"Kind of equipment", "transformer", CHOICES["equipment"])
    _fill(given, "fluid", t"Fluid", "mineral", CHOICES["fluid"])
    if not given["breathing"]:
        answer = _ask(t"Breathing", "unknown", (*CHOICES["breathing"], "unknown"))
        given["breathing"] = None if answer == "unknown" else answer


def _ask_method(config: Path, given: dict[str, Any]) -> None:
    _fill(given, "method", t"Its method file, if you have one", "", None, partial(_file, config))
    if not given["method"]:
        print_wrapped(
            t"For each gas in the standard, give its retention time in seconds and its certified ppm,"
            t" as in `52.4 100`. Enter skips a gas.",
            err=True,
        )
        given["peaks"] = [(gas, values) for gas in FAULT_GASES if (values := _ask_peak(gas))]


def _ask_peak(gas: str) -> Any:
    return _ask(gas, "", None, lambda text: text and peak_values(gas, text))


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.replace("\uff0c", ",").split(",") if name.strip()]
