"""The simulator's command."""

import math
import signal
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from dgamon.core.diagnosis.faults import FAULTS
from dgamon.core.errors import InputError
from dgamon.core.messages import paragraph
from dgamon.core.typed_times import parse_time
from dgamon.device.cli import options
from dgamon.device.cli.link_options import link_settings
from dgamon.device.cli.output import print_answer
from dgamon.device.cli.simulate_options import DAYS, chromatograph_of, refuse_trace_options, trace_options
from dgamon.device.host.files import write_whole
from dgamon.drivers.links.settings import LINKS, NETWORK_LINKS, LinkSettings, Profile

if TYPE_CHECKING:
    from dgamon.simulators.schedule import Site

LINGER_S = 1.5  # after the last run, so that the host sees its acknowledgement answered
SETTINGS_NAME, METHOD_NAME, PROFILE_NAME = "dgamon.toml", "method.toml", "profile.toml"
MARK = "# Written by `dgamon simulate`.\n"
READY = "Listening on "  # programs wait for this line, so it is never translated
LINE_FAULTS = ("flip", "drop", "insert", "short", "repeat", "late", "lose", "unplug")
BAD_LINE_TIMEOUT_S = 0.1  # so that a bad line is quick to watch


@click.command()
@click.argument("traces", nargs=-1, type=options.FILE)
@click.option("--link", type=click.Choice(LINKS), help="[default: serial, or modbus-rtu with a profile]")
@click.option("--address", help="A serial device or host:port.  [default: a new pty, or 127.0.0.1:5020]")
@options.time_unit
@click.option("--baud", type=int, default=115_200)
@click.option("--unit", type=int, default=1)
@click.option("--ppm", is_flag=True, help="Be a monitor that gives only ppm.")
@click.option("--profile", type=options.FILE, help="A Modbus register layout other than the default.")
@click.option("--setup", type=options.FOLDER, help="Write a daemon's files for this simulator here.")
@click.option("--fault", type=click.Choice(["none", *FAULTS], case_sensitive=False), default="none")
@click.option("--onset-day", type=DAYS, default=60, help="When the fault begins, in tank 1.")
@click.option("--degas-day", type=DAYS, help="When tank 1's oil is degassed.")
@click.option("--tanks", type=click.IntRange(1, 16), help="[default: 1, or the profile's]")
@click.option("--interval-h", type=options.Range(0.5, 720), default=6, help="Between samples of a tank.")
@click.option("--start", type=parse_time, metavar="TIME", help="The date of day 0.  [default: now]")
@click.option(
    "--first-day", type=DAYS, default=0, help="Begin on this day, to carry on from an earlier call."
)
@click.option("--days", type=DAYS, help="End after so many days.  [default: never]")
@click.option(
    "--speed",
    type=options.Range(0, min_open=True),
    default=3600,
    help="Of the clock; `inf` waits for nothing.",
)
@click.option("--stay", is_flag=True, help="Keep answering after the last run, until stopped.")
@click.option(
    "--line-fault",
    type=click.Choice([*LINE_FAULTS, "all"]),
    metavar="KIND",
    multiple=True,
    help=f"Damage packets: {', '.join(LINE_FAULTS)} or all. Repeat it for several.",
)
@click.option("--line-fault-rate", type=options.Range(0, 1), default=0.02, help="The share that is damaged.")
@click.option("--late-s", type=options.Range(0, 600), default=0.25, help="The delay of a late packet.")
@click.option("--echo", is_flag=True, help="Send the host its own requests back.")
@click.option("--reboot-day", type=DAYS, help="When sequence numbers start again.")
@click.option("--clock-reset-day", type=DAYS, help="When the clock starts again from 1970.")
@click.option(
    "--clock-jump",
    type=(DAYS, options.Range(-1e6, 1e6)),
    metavar="DAY HOURS",
    multiple=True,
    help="When the clock jumps, and how far; negative is back.",
)
@click.option(
    "--no-carrier", type=(DAYS, DAYS), metavar="DAY DAYS", help="When the bottle is empty, and how long."
)
@trace_options
@click.option("--seed", type=click.IntRange(0), default=0)
@options.as_json
def simulate(traces: tuple[Path, ...], setup: Path | None, stay: bool, as_json: bool, **given: Any) -> None:
    """Act as a monitor on a transformer, or replay recorded TRACES.

    \b
    Examples:
      dgamon simulate --fault D2 --onset-day 1 --setup site
      dgamon simulate --random-instrument --gain-step 40 0.5 --setup site
      dgamon simulate --ppm --tanks 3 --line-fault all --setup site
      dgamon simulate --link modbus-tcp runs/*.csv
    """
    from dgamon.drivers.links.profiles import PpmProfile, read_profile
    from dgamon.simulators.instrument import Instrument
    from dgamon.simulators.line import BadLine
    from dgamon.simulators.ppm_monitor import PpmMonitor, default_profile
    from dgamon.simulators.schedule import Replay
    from dgamon.simulators.serve import serve

    settings, files, profile = _link(given), {}, given["profile"]
    layout = read_profile(profile) if profile else Profile()
    if given["ppm"] and not profile:
        files[PROFILE_NAME] = _toml(tables := default_profile(given["tanks"] or 1))
        layout = msgspec.convert(tables, PpmProfile)
    speed, reboot_day = given["speed"], _or_never(given["reboot_day"])
    if traces or isinstance(layout, PpmProfile):
        refuse_trace_options(given)
    instrument: Instrument | PpmMonitor
    if isinstance(layout, PpmProfile):
        tanks = given["tanks"] or len(layout.tank_offsets)
        if traces:
            raise options.Misuse(t"a monitor with this profile of ppm has no traces")
        if tanks > len(layout.tank_offsets) and not layout.tank:
            raise options.Misuse(t"a monitor with this profile of ppm has no registers for {tanks} tanks")
        instrument = PpmMonitor(_site(given, tanks), layout, speed, stay=stay, reboot_day=reboot_day)
    elif given["ppm"]:
        raise options.Misuse(t"{profile} has no [gases], so it is no profile for --ppm")
    elif traces:
        instrument = Instrument(Replay(traces, given["time_unit"]), stay=stay)
    else:
        site = _site(given, given["tanks"] or 1)
        files[METHOD_NAME] = site.chromatograph.method_toml()
        instrument = Instrument(site, speed, 1 + site.runs_before(), stay=stay, reboot_day=reboot_day)
    faults = LINE_FAULTS if "all" in given["line_fault"] else given["line_fault"]
    line = BadLine(faults, given["line_fault_rate"], given["late_s"], given["seed"]) if faults else None

    def ready(address: str) -> None:
        if setup:
            monitor = _monitor_table(
                settings, given, gives_ppm=isinstance(layout, PpmProfile), counted=bool(traces)
            )
            table = _toml(monitor | {"address": address})
            for name, text in (files | {SETTINGS_NAME: f'data = "."\n\n[[monitor]]\n{table}'}).items():
                _write_own(setup / name, text)
        click.echo(f"{READY}{address}", err=True)

    serve(instrument, settings, layout, ready, _until(lambda: instrument.finished and not stay), line)
    text = paragraph(
        t"Sent {instrument.sent} runs.", t"Damaged {line.counts.total()} packets." if line else None
    )
    print_answer(as_json, {"sent": instrument.sent} | ({"damaged": line.counts} if line else {}), text)


def _or_never(day: float | None) -> float:
    return math.inf if day is None else day


def _link(given: dict[str, Any]) -> LinkSettings:
    from dgamon.simulators.serve import PTY

    registers = given["ppm"] or given["profile"]
    link = given["link"] or ("modbus-rtu" if registers else "serial")
    if registers and link == "serial":
        raise options.Misuse(t"--ppm and --profile need --link modbus-rtu or modbus-tcp")
    address = given["address"] or ("127.0.0.1:5020" if link in NETWORK_LINKS else PTY)
    return link_settings(link=link, address=address, **{key: given[key] for key in ("baud", "unit", "echo")})


def _site(given: dict[str, Any], tanks: int) -> Site:
    from dgamon.simulators.schedule import Mishaps, Site
    from dgamon.simulators.transformer import Transformer

    return Site(
        given["start"] or datetime.now(UTC).replace(microsecond=0),
        Transformer(given["fault"], given["onset_day"], given["degas_day"]),
        chromatograph_of(given),
        tanks,
        given["interval_h"],
        given["first_day"],
        given["first_day"] + _or_never(given["days"]),
        Mishaps(given["clock_jump"], _or_never(given["clock_reset_day"]), given["no_carrier"] or (0, 0)),
    )


def _monitor_table(
    settings: LinkSettings, given: dict[str, Any], gives_ppm: bool, counted: bool
) -> dict[str, Any]:
    monitor: dict[str, Any] = {"name": "T1", "link": settings.link, "address": settings.address}
    monitor |= {"baud": settings.baud, "unit": settings.unit, "poll_s": 0.01 if gives_ppm else 0.05}
    if given["profile"] or gives_ppm:
        monitor["profile"] = str(given["profile"].resolve()) if given["profile"] else PROFILE_NAME
    if not gives_ppm:
        monitor["method"] = METHOD_NAME
    if counted or given["days"] is not None or math.isinf(given["speed"]):
        monitor["fast_cycle_h"] = 0  # so that the same options give the same runs
    if given["line_fault"]:
        monitor["timeout_s"] = BAD_LINE_TIMEOUT_S
    return monitor | ({"echo": True} if settings.echo else {})


def _until(finished: Callable[[], bool]) -> Callable[[], bool]:
    """True after a signal, and a little after `finished`."""
    stop_at_s = math.inf

    def stop(*_: object) -> None:
        nonlocal stop_at_s
        stop_at_s = 0.0

    def done() -> bool:
        nonlocal stop_at_s
        if finished():
            stop_at_s = min(stop_at_s, time.monotonic() + LINGER_S)
        return time.monotonic() >= stop_at_s

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    return done


def _toml(tables: dict[str, Any]) -> str:
    import tomli_w

    return tomli_w.dumps(tables)


def _write_own(path: Path, text: str) -> None:
    if path.exists() and not path.read_bytes().startswith(MARK.encode()):
        raise InputError(t"{path} is not the simulator's, so it is left alone; choose another folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, (MARK + text).encode())
