"""The state of the site, once or as a live view."""

import math
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import click
from msgspec.structs import replace

from dgamon.core.alarms.limits import NO_LIMIT
from dgamon.core.alarms.records import Trend
from dgamon.core.assessment.verdict import HEADLINES
from dgamon.core.diagnosis.words import diagnosis_text
from dgamon.core.errors import InputError
from dgamon.core.gases import CONDITION, SATURATION, in_gas_order, label_of
from dgamon.core.instrument_faults import InstrumentFault
from dgamon.core.kinds import USUAL
from dgamon.core.results import AT_LEAST
from dgamon.core.text import ppm_text
from dgamon.core.times import time_text
from dgamon.device.cli import options
from dgamon.device.cli.alarm_text import COLOURS, print_stored
from dgamon.device.cli.incident_text import print_incidents
from dgamon.device.cli.output import ATTENTION, print_json, print_table, print_wrapped
from dgamon.device.store.results import check_tank
from dgamon.device.views.carrier import Bottle
from dgamon.device.views.incidents import of_tank
from dgamon.device.views.status import SiteStatus, TankStatus, beside_text, read_status

REFRESH_S = 2.0
UNKNOWN = 4  # exit status


@click.command()
@click.option(
    "--watch", is_flag=True, help="Stay, and show each change, until Ctrl-C. With --json, a line each."
)
@click.option("--check", is_flag=True, help="Exit 3 on a gas alarm, or else 4 on a fault or stale data.")
@options.tank
@options.data
@options.as_json
def status(watch: bool, check: bool, tank: str | None, data: Path, as_json: bool) -> None:
    """Show each tank's state, gases, rates, alarms and faults.

    Example: dgamon status --watch
    """
    if watch and check:
        raise click.UsageError("give --watch or --check, not both")
    show, site = print_json if as_json else _print_site, _read(data, tank)
    if watch:
        shown = None
        with suppress(KeyboardInterrupt):
            while True:
                if shown != (news := _news(site)):  # a serial console is slow
                    if not as_json:
                        click.clear()
                    show(site)
                    sys.stdout.flush()
                shown = news
                time.sleep(REFRESH_S)
                site = _read(data, tank)
        return
    show(site)
    if check:
        raise SystemExit(_exit_status(site))


def _read(data: Path, tank: str | None) -> SiteStatus:
    with options.open_assessed(data) as db:
        check_tank(db, tank)
        site = read_status(db, data)
    if tank is None:
        return site
    monitors = [replace(m, tanks=[each]) for m in site.monitors for each in m.tanks if each.name == tank]
    if not monitors:
        raise InputError(t"{tank} is no longer in the settings; `dgamon history` has its results")
    return replace(site, monitors=monitors, incidents=of_tank(site.incidents, tank))


def _news(site: SiteStatus) -> object:
    faults = site.faults, [monitor.faults for monitor in site.monitors]
    tanks = [(tank.latest, tank.state, tank.action, tank.alarms, tank.faults) for tank in site.tanks]
    return (
        site.daemon_running,
        site.stored,
        site.waiting,
        faults,
        tanks,
        site.incidents,
        datetime.now(UTC).minute,
    )


def _exit_status(site: SiteStatus) -> int:
    states = {tank.state for tank in site.tanks}
    if states & {"caution", "alarm"}:
        return ATTENTION
    faults = site.faults or any(monitor.faults for monitor in site.monitors)
    return UNKNOWN if faults or states != {"normal"} or not site.daemon_running else 0


def _print_faults(faults: Iterable[InstrumentFault], subject: str, indent: int = 0) -> None:
    for fault in faults:
        print_wrapped(f"{subject} since {time_text(fault.time)}: {fault.text}", indent, "red")


def _print_site(site: SiteStatus) -> None:
    daemon = "running" if site.daemon_running else "NOT RUNNING"
    unreadable = f", {site.rejected} unreadable frames set aside" if site.rejected else ""
    summary = f"Daemon {daemon}; {site.stored} runs stored, {site.waiting} waiting for analysis{unreadable}"
    print_wrapped(summary, colour=None if site.daemon_running else "red")
    _print_faults(site.faults, "FAULT")
    if site.incidents:
        click.echo()
        print_incidents(site.incidents)
    for monitor in site.monitors:
        if monitor.bottle or monitor.faults:
            click.echo()
        _print_faults(monitor.faults, f"{monitor.name}: INSTRUMENT FAULT")
        if monitor.bottle:
            _print_bottle(monitor.name, monitor.bottle)
        for tank in monitor.tanks:
            click.echo()
            _print_tank(tank)


def _print_bottle(monitor: str, bottle: Bottle) -> None:
    days = bottle.days_left
    left = "no forecast yet" if days is None else "EMPTY" if days == 0 else f"about {days:.0f} days left"
    advice = "; change the bottle, then `dgamon log bottle-changed`" if bottle.low else ""
    print_wrapped(
        f"{monitor}: carrier gas at {bottle.pressure_kpa:.0f} kPa, {left}{advice}",
        colour="yellow" if bottle.low else None,
    )


def _age_text(age_s: int) -> str:
    minutes = age_s / 60
    if minutes < 120:
        return f"{minutes:.0f} min"
    return f"{minutes / 60:.0f} h" if minutes < 2880 else f"{minutes / 1440:.0f} days"


def _rate_text(rate: float | None, doubt: float | None) -> str:
    if rate is None or doubt is None:
        return "?"
    places = min(3, max(0, 1 - math.floor(math.log10(max(doubt, abs(rate) / 10, 1e-3)))))
    return f"{round(rate, places) + 0.0:+.{places}f} +/-{doubt:.{places}f}"


def _gas_row(tank: TankStatus, gas: str) -> list[str]:
    at_least = tank.shown and not AT_LEAST.isdisjoint(tank.shown.flags.get(gas, ()))
    ppm = ">" * bool(at_least) + ppm_text(tank.values[gas])
    trend, limit = tank.trends.get(gas), tank.limits.gases.get(gas, NO_LIMIT)
    if trend is None and limit == NO_LIMIT:
        return [label_of(gas), ppm, *[""] * (4 + bool(tank.limits.oil_t))]
    trend = trend or Trend()
    volume = [_rate_text(trend.rate_ml_day, trend.rate_uncertainty_ml_day)] if tank.limits.oil_t else []
    volume = [""] * len(volume) if gas in CONDITION else volume
    return [
        label_of(gas),
        ppm,
        ppm_text(trend.baseline_ppm),
        "/".join(f"{each:g}" for each in (limit.caution_ppm, limit.alarm_ppm) if each) or "-",
        _rate_text(trend.rate_ppm_day, trend.rate_uncertainty_ppm_day),
        *volume,
        "" if trend.days_to_limit is None else f"{math.ceil(trend.days_to_limit)} d",
    ]


def _print_tank(tank: TankStatus) -> None:
    head, latest = f"{tank.name}: {tank.state.upper()}", tank.latest
    if latest and tank.age_s is not None:
        age = f"{_age_text(tank.age_s)} old{', STALE' * tank.stale}"
        source = "laboratory" if latest is tank.lab else f"quality {latest.quality}"
        head += f"; {time_text(latest.time)} UTC, {age}; {source}"
    print_wrapped(head, colour=COLOURS.get(tank.state, "green" if tank.state == "normal" else "magenta"))
    if tank.kind != USUAL:
        print_wrapped(f"({tank.kind})", 2)
    print_wrapped(f"{HEADLINES[tank.action]()}.", 2)
    for reason in [*tank.reasons, *(latest.reasons if latest else ())] if tank.action != "none" else ():
        print_wrapped(reason, 4)
    _print_faults([fault for fault in tank.faults if fault.kind != "reading"], "INSTRUMENT FAULT", 2)
    if tank.last_good:
        print_wrapped(f"The last good values, of {time_text(tank.last_good.time)} UTC:", 2, "yellow")
    if tank.shown:
        header = [
            "  gas",
            "ppm",
            "baseline",
            "limits",
            "ppm/day",
            *["mL/day"] * bool(tank.limits.oil_t),
            "to limit",
        ]
        print_table(header, [_gas_row(tank, gas) for gas in in_gas_order(tank.values)], ">")
        if beside := beside_text(tank.shown.health):
            print_wrapped(beside, 2)
        print_wrapped(f"Diagnosis: {diagnosis_text(tank.diagnosis)}", 2)
    for note in tank.notes:
        print_wrapped(f"Note: {note}", 2)
    for gas in in_gas_order(alarm.gas for alarm in tank.alarms if alarm.gas != SATURATION):
        if rates := tank.trends.get(gas, Trend()).rates:
            spans = (
                f"{_rate_text(r.ppm_day, r.uncertainty_ppm_day)} over a {period}"
                for period, r in rates.items()
            )
            print_wrapped(f"{gas} ppm/day: {', '.join(spans)}", 2)
    print_stored(tank.alarms, 2)
