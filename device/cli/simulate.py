"""The simulator's command."""

import math
import signal
import time
from datetime import UTC, datetime
from pathlib import Path

import click
import msgspec

from dgamon.core.diagnosis.faults import FAULTS
from dgamon.core.errors import InputError
from dgamon.device.cli import options
from dgamon.device.cli.output import print_json
from dgamon.drivers.links.settings import LinkSettings, Profile

LINGER_S = 1.5  # after the last run, so that the host sees its acknowledgement answered
SETTINGS_NAME, METHOD_NAME = "dgamon.toml", "method.toml"
MARK = "# Written by `dgamon simulate`.\n"
READY = "Listening on "
DAYS = options.Number(0, 36_500)


@click.command()
@click.argument("traces", nargs=-1, type=options.FILE)
@options.link
@click.option("--address", help="A serial device or host:port.  [default: a new pty, or 127.0.0.1:5020]")
@click.option("--baud", type=int, default=115_200)
@click.option("--unit", type=int, default=1)
@click.option("--profile", type=options.FILE, help="A Modbus register layout other than the default.")
@click.option(
    "--setup", type=options.FOLDER, help="Write a daemon's settings and method for this simulator here."
)
@click.option("--fault", type=click.Choice(["none", *FAULTS], case_sensitive=False), default="none")
@click.option("--onset-day", type=DAYS, default=60, help="When the fault begins, in tank 1.")
@click.option("--degas-day", type=DAYS, help="When tank 1's oil is degassed.")
@click.option("--tanks", type=click.IntRange(1, 16), default=1)
@click.option("--interval-h", type=options.Number(0.5, 720), default=6, help="Between samples of a tank.")
@click.option("--start", type=options.moment, metavar="TIME", help="The date of day 0.  [default: now]")
@click.option(
    "--first-day", type=DAYS, default=0, help="Begin on this day, to carry on from an earlier call."
)
@click.option("--days", type=DAYS, help="End after so many days.  [default: never]")
@click.option(
    "--speed",
    type=options.Number(0, min_open=True),
    default=3600,
    help="Of the clock; `inf` waits for nothing.",
)
@click.option("--stay", is_flag=True, help="Keep answering after the last run, until stopped.")
@click.option("--seed", type=click.IntRange(0), default=0)
@options.as_json
def simulate(
    traces: tuple[Path, ...],
    link: str,
    address: str | None,
    baud: int,
    unit: int,
    profile: Path | None,
    setup: Path | None,
    fault: str,
    onset_day: float,
    degas_day: float | None,
    tanks: int,
    interval_h: float,
    start: datetime | None,
    first_day: float,
    days: float | None,
    speed: float,
    stay: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Act as a monitor on a transformer, or replay recorded TRACES.

    \b
    Examples:
      dgamon simulate --fault D2 --onset-day 1 --setup site
      dgamon simulate --link modbus-tcp runs/*.csv
    """
    from dgamon.drivers.files.text import read_toml
    from dgamon.simulators.chromatograph import Chromatograph
    from dgamon.simulators.instrument import Instrument
    from dgamon.simulators.schedule import Replay, Site
    from dgamon.simulators.serve import PTY, serve
    from dgamon.simulators.transformer import Transformer

    address = address or ("127.0.0.1:5020" if link == "modbus-tcp" else PTY)
    try:
        settings = msgspec.convert(
            {"link": link, "address": address, "baud": baud, "unit": unit}, LinkSettings
        )
    except msgspec.ValidationError as error:
        raise click.UsageError(str(error).replace("$.", "--")) from error
    layout, chromatograph = read_toml(profile, Profile) if profile else Profile(), Chromatograph(seed)
    if traces:
        instrument = Instrument(Replay(traces))
    else:
        start = start or datetime.now(UTC).replace(microsecond=0)
        last_day = math.inf if days is None else first_day + days
        site = Site(
            start,
            Transformer(fault, onset_day, degas_day),
            chromatograph,
            tanks,
            interval_h,
            first_day,
            last_day,
        )
        instrument = Instrument(site, speed, first_sequence=1 + site.runs_before())

    def ready(address: str) -> None:
        if setup:
            monitor = {"name": "T1", "link": link, "address": address, "baud": baud, "unit": unit}
            monitor |= {"method": METHOD_NAME, "poll_s": 0.05} | (
                {"profile": str(profile.resolve())} if profile else {}
            )
            lines = "".join(
                f"{key} = {msgspec.json.encode(value).decode()}\n" for key, value in monitor.items()
            )
            _write_own(setup / SETTINGS_NAME, f'data = "."\n\n[[monitor]]\n{lines}')
            if not traces:
                _write_own(setup / METHOD_NAME, chromatograph.method_toml())
        click.echo(f"{READY}{address}", err=True)

    stop_at_s = math.inf

    def stop(*_: object) -> None:
        nonlocal stop_at_s
        stop_at_s = 0.0

    def done() -> bool:
        nonlocal stop_at_s
        if instrument.finished and not stay:
            stop_at_s = min(stop_at_s, time.monotonic() + LINGER_S)
        return time.monotonic() >= stop_at_s

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    serve(instrument, settings, layout, ready, done)
    if as_json:
        print_json({"sent": instrument.sent})
    else:
        click.echo(f"Sent {instrument.sent} runs.")


def _write_own(path: Path, text: str) -> None:
    if path.exists() and not path.read_bytes().startswith(MARK.encode()):
        raise InputError(f"{path} is not the simulator's, so it is left alone; choose another folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    with click.open_file(path, "w", encoding="utf-8", atomic=True) as file:
        file.write(MARK + text)
