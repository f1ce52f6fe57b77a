"""Commands on a tank's absolute limits."""

from pathlib import Path
from typing import Any

import click
from msgspec import structs

from dgamon.core.alarms.records import Trend
from dgamon.core.gases import in_gas_order, label_of
from dgamon.core.messages import term
from dgamon.core.text import ppm_text
from dgamon.device.cli import options
from dgamon.device.cli.alarm_text import print_alarm
from dgamon.device.cli.limit_options import LimitOptions, limit_options
from dgamon.device.cli.output import (
    print_json,
    print_table,
    print_wrapped,
    progress_bar,
)
from dgamon.device.store.database import open_database
from dgamon.device.store.tanks import tanks_in_use
from dgamon.device.views.limits import LimitsView, limits_view


def _print(view: LimitsView) -> None:
    oil = t"{view.limits.oil_t:g} t of oil" if view.limits.oil_t else t"oil mass not set"
    print_wrapped(t"{view.tank}: {view.limits.source}; {oil}")
    rows = [
        [
            label_of(gas),
            *view.limits.gases[gas].texts,
            ppm_text(trend.baseline_ppm),
            ppm_text(trend.noise_ppm),
        ]
        for gas in in_gas_order(view.limits.gases)
        for trend in [view.trends.get(gas, Trend())]
    ]
    print_table(["  ppm", term("caution", "level"), term("alarm", "level"), t"baseline", t"noise"], rows, ">")
    for warning in view.warnings:
        print_wrapped(t"Warning: {warning}", colour="yellow")


def _show(data: Path, tank: str | None, as_json: bool) -> None:
    with open_database(data) as db:
        views = [limits_view(db, name) for name in tanks_in_use(db, tank)]
    if as_json:
        print_json(views)
    for view in [] if as_json else views:
        _print(view)


@click.group(cls=options.ListingGroup)
def limits() -> None:
    """Show, preview and set each tank's absolute limits.

    Example: dgamon limits preview --preset ieee
    """


@limits.command("list")
@options.data
@options.tank
@options.as_json
def list_limits(data: Path, tank: str | None, as_json: bool) -> None:
    """Show the limits beside each gas's baseline and noise.

    Example: dgamon limits --tank Red
    """
    _show(data, tank, as_json)


@limits.command()
@limit_options
@options.data
@options.tank
@options.as_json
def preview(data: Path, tank: str | None, as_json: bool, **given: Any) -> None:
    """Show the limit alarms that the stored history would have raised.

    It takes the options of `limits set`, and changes nothing.

    Example: dgamon limits preview --preset ieee --oxygen low --alarm C2H2=1
    """
    from dgamon.device.views.replay import preview_limits

    with open_database(data) as db, progress_bar(t"Replaying") as progress:
        views = [limits_view(db, name, LimitOptions(**given).applied_to) for name in tanks_in_use(db, tank)]
        previews = [(view, preview_limits(db, view.tank, view.limits, progress)) for view in views]
    if as_json:
        print_json([structs.asdict(view) | structs.asdict(tried) for view, tried in previews])
    for view, tried in [] if as_json else previews:
        _print(view)
        print_wrapped(
            t"Over {tried.readings} readings these limits raise {len(tried.raised)} alarms;"
            t" the present ones raise {tried.raised_at_present}."
        )
        for alarm in tried.raised:
            print_alarm(alarm, "", 2)


@limits.command("set")
@limit_options
@options.data
@options.tank
@options.as_json
def set_(data: Path, tank: str | None, as_json: bool, **given: Any) -> None:
    """Change the limits of every tank, or of one.

    They apply from the next reading.

    Example: dgamon limits set --tank Red --preset ieee --oxygen low --oil-t 44
    """
    from dgamon.device.actions.limits import set_limits

    if all(value in (None, ()) for value in given.values()):
        raise options.Misuse(t"give --preset, --caution, --alarm or --oil-t")
    with open_database(data) as db:
        set_limits(db, tanks_in_use(db, tank), LimitOptions(**given).applied_to, options.user())
    _show(data, tank, as_json)
