"""The page's password."""

import sys
from contextlib import closing
from pathlib import Path

import click

from dgamon.device.cli import options
from dgamon.device.cli.output import print_json
from dgamon.device.store.database import open_database, transaction
from dgamon.device.web.password import hash_of, store_hash


@click.command()
@options.data
@click.option("--remove", is_flag=True, help="Then the page answers on loopback only.")
@options.as_json
def password(data: Path, remove: bool, as_json: bool) -> None:
    """Set the page's password. A running daemon takes it up at once.

    \b
    It is asked for twice, or read from a pipe. Examples:
      dgamon password
      dgamon password < secret.txt
    """
    with closing(open_database(data)) as db:
        new = None if remove else hash_of(_typed())
        with transaction(db):
            store_hash(db, new, options.user())
    if as_json:
        print_json({"password_set": not remove})
    elif remove:
        click.echo("The password is removed. The page now answers on loopback only.")
    else:
        click.echo("The password is set. The page takes it with any user name.")


def _typed() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("New password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")
