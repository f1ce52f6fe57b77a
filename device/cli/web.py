"""The page with no daemon, and the page's password."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from dgamon.core.errors import InputError, message_of
from dgamon.core.locale import current_locale, in_locale
from dgamon.core.messages import tr
from dgamon.core.messages.outputs import Outputs
from dgamon.device.actions.page import set_password
from dgamon.device.cli import options
from dgamon.device.cli.locale import site_locale
from dgamon.device.cli.output import print_answer, print_wrapped
from dgamon.device.settings.web import WebSettings
from dgamon.device.store.database import open_database
from dgamon.device.store.password import stored_hash


@click.command()
@options.data
@click.option("--listen", default=WebSettings().listen, metavar="HOST:PORT", help="Where the page answers.")
@click.option("--certificate", metavar="FILE", help="A PEM file. With it, only https is served.")
@click.option("--key", metavar="FILE", help="The certificate's key, if it is in a separate file.")
@options.as_json
def page(data: Path, listen: str, certificate: str | None, key: str | None, as_json: bool) -> None:
    """Show the stored readings in a browser, with no daemon.

    Example: dgamon page --data histories
    """
    from dgamon.device.web.alone import serve_alone  # `password` needs no web server

    try:
        settings = WebSettings(listen=listen, certificate=certificate, key=key)
    except ValueError as error:
        raise InputError(str(error)) from error
    with options.open_assessed(data) as db:
        has_password = stored_hash(db) is not None

    def ready(url: str, loopback: bool) -> None:
        with in_locale(console):
            print_answer(as_json, {"url": url}, t"The page is at {url}", t"Press Ctrl-C to stop it.")
            if not loopback and not has_password:
                print_wrapped(Outputs.NO_PASSWORD(), colour="yellow", err=True)
            if not loopback and not certificate:
                warning = t"without --certificate, the password crosses the network unencrypted"
                print_wrapped(warning, colour="yellow", err=True)

    console = current_locale()  # English, if the console cannot show the site's language
    try:
        with suppress(KeyboardInterrupt), in_locale(site_locale()):
            serve_alone(data, settings, ready)
    except InputError as error:  # its advice is for the settings file
        said = message_of(error)
        cause = said.values.get("cause")
        if said.code is Outputs.PAGE_NO_PORT:
            raise InputError(t"cannot listen on {listen}: {cause}; choose another with --listen") from error
        raise InputError(t"cannot use {said.values.get('files')}: {cause}") from error


@click.command()
@options.data
@click.option("--remove", is_flag=True, help="Then the page answers on loopback only.")
@options.as_json
def password(data: Path, remove: bool, as_json: bool) -> None:
    """Set the page's password. A running daemon uses it at once.

    \b
    It is asked for twice, or read from a pipe. Examples:
      dgamon password
      dgamon password < secret.txt
    """
    with open_database(data) as db:
        set_password(db, None if remove else _typed(), options.user())
    removed = t"The password is removed. The page now answers on loopback only."
    changed = t"The password is set. The page accepts it with any user name."
    print_answer(as_json, {"password_set": not remove}, removed if remove else changed)


def _typed() -> str:
    if sys.stdin.isatty():
        return str(click.prompt(tr(t"New password"), hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")
