"""The state of the site, once or as a live view."""

import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import click
from msgspec.structs import replace

from dgamon.core.errors import InputError
from dgamon.device.cli import options
from dgamon.device.cli.output import (
    ATTENTION,
    print_json,
)
from dgamon.device.cli.status_text import print_site
from dgamon.device.store.results import check_tank
from dgamon.device.views.incidents import of_tank
from dgamon.device.views.status import SiteStatus, read_status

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
        raise options.Misuse(t"give --watch or --check, not both")
    show, site = print_json if as_json else print_site, _read(data, tank)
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
