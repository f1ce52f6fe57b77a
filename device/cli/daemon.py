"""Commands that run the daemon or give it work."""

from pathlib import Path

import click

from dgamon.core.locale import set_locale
from dgamon.device.cli import options
from dgamon.device.cli.output import print_answer
from dgamon.device.settings.locale import locale_of
from dgamon.device.settings.place import SYSTEM_SETTINGS
from dgamon.device.store.database import open_database, transaction
from dgamon.device.store.results import check_tank


@click.command()
@click.option("--config", type=options.FILE, default=SYSTEM_SETTINGS, help="The settings file.")
@click.option("--data", type=options.FOLDER, help="The data folder, in place of the one in the settings.")
def run(config: Path, data: Path | None) -> None:
    """Run the daemon until it is stopped.

    Example: dgamon run --config dgamon.toml
    """
    from dgamon.device.daemon.main import run_daemon
    from dgamon.device.host.logs import log_to_stderr
    from dgamon.device.settings.file import read_settings

    settings = read_settings(config)
    set_locale(locale_of(settings.locale))  # for the page and the outputs, whatever this console can show
    log_to_stderr()
    run_daemon(data or settings.data or options.DEFAULT_DATA, settings, config)


@click.command()
@options.data
@options.tank
@options.as_json
def measure_now(data: Path, tank: str | None, as_json: bool) -> None:
    """Ask the instrument for an extra run of each tank, or of one.

    Example: dgamon measure-now --tank Red
    """
    from dgamon.device.actions.asking import request_runs

    with open_database(data) as db, transaction(db):  # first, so that who may only read is told so
        check_tank(db, tank)
        options.need_daemon(data)
        tanks = request_runs(db, tank, options.user())
    asked = t"Asked for a run of {tanks}. `dgamon status` shows it when it is done."
    print_answer(as_json, {"requested": tanks}, asked)
