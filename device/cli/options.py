"""Options that several commands share."""

import getpass
import math
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import click

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES, MAX_PPM, formula_of
from dgamon.core.messages import Words, tr
from dgamon.core.text import half_width
from dgamon.core.typed_times import parse_time
from dgamon.device.cli.locale import stated_zone
from dgamon.device.cli.output import ASSESSING, progress_bar
from dgamon.device.host import lock
from dgamon.device.settings.place import SYSTEM_DATA
from dgamon.device.store.alarm_state import outdated_tanks
from dgamon.device.store.database import FILE_NAME, Database, StoreError, open_database
from dgamon.device.store.results import Selection, tank_names
from dgamon.drivers.files.hints import TableHints

DEFAULT_DATA = SYSTEM_DATA
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, readable=False, path_type=Path)

Handler = TypeVar("Handler", bound=Callable[..., Any])


class Misuse(click.UsageError):
    """Options that do not go together. It is shown with the command's usage."""

    def __init__(self, said: Words) -> None:
        super().__init__(tr(said))


class Range(click.FloatRange):
    """click's own range lets NaN through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return self.fail(tr(t"not a number"), param, ctx) if math.isnan(number) else number


class _Count(click.ParamType[int]):
    """From 1 to what SQLite takes. click's own range would print that bound in the help."""

    name = "n"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if not 1 <= (number := click.INT.convert(value, param, ctx)) < 2**62:
            self.fail(tr(t"{value} is under 1" if number < 1 else t"{value} is too large"), param, ctx)
        return int(number)


COUNT = _Count()


class ListingGroup(click.Group):
    """With no subcommand, it runs `list`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        listed = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(
            ctx, ["list", *args] if listed and (args or not ctx.resilient_parsing) else args
        )


class GasAmount(click.ParamType[tuple[str, float]]):
    """`C2H2=1.5`, as a pair. With `may_be_off`, `C2H2=off` is infinity."""

    def __init__(self, gases: Sequence[str] = (), unit: str = "PPM", *, may_be_off: bool = False) -> None:
        self.name, self._gases, self._may_be_off = f"GAS={unit}", gases, may_be_off

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        name, equals, amount = (part.strip() for part in half_width(value).partition("="))
        gas = formula_of(name) or (name.upper() if self._gases else name)
        if not equals:
            self.fail(tr(t"{value!r} is not like C2H2=1.5"), param, ctx)
        if self._gases and gas not in self._gases:
            self.fail(tr(t"{name!r} is not one of {list(self._gases)}"), param, ctx)
        if self._may_be_off and amount.lower() == "off":
            return gas, math.inf
        return gas, Range(0, MAX_PPM, min_open=True).convert(amount, param, ctx)


def complete_tank(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
    with (
        suppress(InputError, OSError, StoreError),
        open_database(ctx.params["data"] or DEFAULT_DATA) as db,
    ):
        return [name for name in tank_names(db) if name.startswith(typed)]
    return []


def complete_gas(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    return [gas for gas in FAULT_GASES if gas.startswith(typed.upper())]


def open_assessed(data: Path) -> Database:
    """For the commands that show verdicts. A store that no daemon keeps up to date is assessed here."""
    db = open_database(data)
    if outdated_tanks(db, 0) and not lock.is_held(data):
        from dgamon.device.actions.assessing import reassess_outdated  # which brings numpy

        # A user who may only read sees the tanks as unknown.
        with suppress(StoreError), progress_bar(ASSESSING) as progress:
            reassess_outdated(db, progress=progress)
    return db


def need_daemon(data: Path) -> None:
    if not lock.is_held(data):
        start = "sudo systemctl start dgamon" if data == DEFAULT_DATA else "dgamon run"
        raise InputError(t"no daemon is running on {data}; start it with `{start}`")


def check_output(output: Path) -> None:
    if output.name.startswith(FILE_NAME):
        raise InputError(t"{output} would overwrite a database; choose another name")


def user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except KeyError, OSError:
        return f"uid {os.getuid()}"


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
data = click.option(
    "--data", type=FOLDER, default=DEFAULT_DATA, envvar="DGAMON_DATA", help="The daemon's data folder."
)
time_unit = click.option(
    "--time-unit", type=click.Choice(("s", "min", "ms")), help="Of traces that state none."
)
tank = click.option("--tank", help="Only this tank.", shell_complete=complete_tank)
monitor = click.option("--monitor", help="Which monitor, if there are several.")


def date_options[F: Callable[..., Any]](command: F) -> F:
    """Adds `dates` and `timezone`, as `read_history` takes them."""
    dates = click.option(
        "--dates",
        type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
        help="The order of day, month and year, if the file's dates do not show it.",
    )
    timezone = click.option(
        "--timezone",
        metavar="ZONE",
        help="Of times that state none: a name like Europe/London, or an offset."
        "  [default: the site's time_zone, or else UTC]",
    )
    return dates(timezone(command))


def with_site_zone(hints: TableHints) -> TableHints:
    """For a file's times. Never the computer's zone: a file must mean the same wherever it is read."""
    return hints._replace(site_zone=stated_zone() or "UTC")


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --column and --encoding, which the command gets as one `hints`."""

    @click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="HEADER=MEANING",
        help="What a column holds: a gas such as C2H2, or tank, date, time, water, oil or ignore.",
    )
    @click.option("--encoding", metavar="NAME", help="Of a text file, such as cp1250.  [default: detected]")
    @wraps(command)
    def hinted(*context: click.Context, columns: tuple[str, ...], encoding: str | None, **given: Any) -> None:
        from dgamon.device.cli.notes import print_logged_notes  # `status` does without logging

        print_logged_notes()
        command(*context, hints=TableHints(columns, encoding), **given)

    return hinted


def period[F: Callable[..., Any]](command: F) -> F:
    since = click.option(
        "--since",
        type=parse_time,
        metavar="TIME",
        help="From this time on (such as 2026-03-31T08:00, in the site's zone).",
    )
    until = click.option("--until", type=parse_time, metavar="TIME", help="Before this time.")
    return since(until(command))


def selection(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --tank, --since and --until, which the command gets as one `selection`."""

    @wraps(command)
    def selected(tank: str | None, since: datetime | None, until: datetime | None, **given: Any) -> None:
        command(selection=Selection(tank, since, until), **given)

    return tank(period(selected))
