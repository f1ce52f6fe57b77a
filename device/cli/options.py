"""Options that several commands share."""

import getpass
import math
import os
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import click

from dgamon.drivers.links.settings import LINKS

DEFAULT_DATA = Path("/var/lib/dgamon")
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

Command = TypeVar("Command", bound=Callable[..., Any])


class Number(click.FloatRange):
    """click's own range lets NaN through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return self.fail("not a number", param, ctx) if math.isnan(number) else number


def moment(text: str) -> datetime:
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a date like 2026-03-31 or 2026-03-31T08:00") from None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
data = click.option(
    "--data", type=FOLDER, default=DEFAULT_DATA, envvar="DGAMON_DATA", help="The daemon's data folder."
)
link = click.option("--link", type=click.Choice(LINKS), default="serial")
tank = click.option("--tank", help="Only this tank.")


def period(command: Command) -> Command:
    since = click.option(
        "--since", type=moment, metavar="TIME", help="From this time on (ISO 8601; UTC by default)."
    )
    until = click.option("--until", type=moment, metavar="TIME", help="Before this time.")
    return since(until(command))
