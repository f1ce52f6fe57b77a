"""Bringing readings in from files."""

import click

from dgamon.device.cli.options import Command


def date_options(command: Command) -> Command:
    """Adds `dates` and `timezone`, as `read_history` takes them."""
    dates = click.option(
        "--dates",
        type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
        help="The order of day, month and year, if the file's dates do not show it.",
    )
    timezone = click.option(
        "--timezone",
        metavar="ZONE",
        help="Of times that state none: a name like Europe/London, or an offset.  [default: UTC]",
    )
    return dates(timezone(command))


@click.command("import")
def import_() -> None:
    """Bring in a history."""
    raise click.ClickException("not available yet")
