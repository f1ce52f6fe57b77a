"""Commands on a site's incidents, and on the model that names their causes."""

import io
from pathlib import Path

import click

from dgamon.core.errors import InputError
from dgamon.core.incidents.causes import CAUSES
from dgamon.device.actions import incidents as acting
from dgamon.device.cli import options
from dgamon.device.cli.bursts import evaluate, name, train
from dgamon.device.cli.incident_text import print_headline, print_incidents, print_whole
from dgamon.device.cli.model_text import print_change, print_installed
from dgamon.device.cli.output import print_answer, print_json, print_wrapped
from dgamon.device.store import installed_models
from dgamon.device.store.database import open_database
from dgamon.device.store.results import check_tank
from dgamon.device.views import incidents as views


@click.group(cls=options.ListingGroup, commands=[train, evaluate, name])
def incidents() -> None:
    """See what happened and why, or train a model on an alarm log.

    Example: dgamon incidents ack 3
    """


@incidents.command("list")
@options.data
@options.tank
@click.option("--all", "ended_too", is_flag=True, help="Include those that have ended.")
@options.as_json
def list_incidents(data: Path, tank: str | None, ended_too: bool, as_json: bool) -> None:
    """List the open incidents, the most urgent first.

    Example: dgamon incidents list --all --tank Red
    """
    with options.open_assessed(data) as db:
        check_tank(db, tank)
        found = views.listed(db, tank, ended_too=ended_too)
    if as_json:
        print_json(found)
    elif not found:
        print_wrapped(
            t"No incidents."
            if ended_too
            else t"No open incidents. `dgamon status` shows whether the data is fresh."
        )
    else:
        print_incidents(found)


@incidents.command()
@click.argument("number", type=int)
@options.data
@options.as_json
def show(number: int, data: Path, as_json: bool) -> None:
    """Show an incident with all its messages.

    Example: dgamon incidents show 3
    """
    with options.open_assessed(data) as db:
        incident = views.shown(db, views.numbered(db, number))
    (print_json if as_json else print_whole)(incident)


@incidents.command()
@click.argument("numbers", nargs=-1, type=int, required=True)
@options.data
@options.as_json
def ack(numbers: tuple[int, ...], data: Path, as_json: bool) -> None:
    """Say that you have seen these incidents, with all their alarms.

    Example: dgamon incidents ack 3
    """
    with open_database(data) as db:
        seen = acting.acknowledge(db, numbers, options.user())
    (print_json if as_json else print_incidents)(seen)


@incidents.command(epilog=f"CAUSE is one of: {', '.join(CAUSES)}.")
@click.argument("number", type=int)
@click.argument("cause", type=click.Choice(list(CAUSES)), metavar="CAUSE")
@click.option("--note", default="", help="What you found.")
@options.data
@options.as_json
def record(number: int, cause: str, note: str, data: Path, as_json: bool) -> None:
    """Record what an incident really was. It clears no alarm.

    Example: dgamon incidents record 3 no-carrier --note "valve was shut"
    """
    with open_database(data) as db:
        incident = acting.record_cause(db, number, cause, note, options.user())
    (print_json if as_json else print_headline)(incident)


@incidents.command()
@click.option("--output", type=options.FILE, required=True, help="The CSV file to write.")
@options.data
@options.as_json
def export(output: Path, data: Path, as_json: bool) -> None:
    """Write the recorded causes as a labelled log, for training.

    Example: dgamon incidents export --output labelled.csv
    """
    from dgamon.drivers.files.text import replace_file

    options.check_output(output)
    with open_database(data) as db:
        if not (count := views.write_labelled_log(db, log := io.StringIO())):
            raise InputError(t"no cause has been recorded yet; use `dgamon incidents record`")
    replace_file(output, log.getvalue().encode())
    print_answer(
        as_json, {"output": str(output), "incidents": count}, t"Labelled incidents in {output}: {count}."
    )


@incidents.command()
@options.data
@options.as_json
def models(data: Path, as_json: bool) -> None:
    """List the incident models that were put in use.

    Example: dgamon incidents models
    """
    with open_database(data) as db:
        listed = installed_models.installed(db, "incident_models")
    print_installed(listed, as_json)


@incidents.command()
@click.argument("file", type=options.FILE)
@options.data
@options.as_json
def install(file: Path, data: Path, as_json: bool) -> None:
    """Put an incident model in use. A running daemon takes it up at once.

    Example: dgamon incidents install fleet-incidents.json
    """
    from dgamon.device.actions.incident_models import install_incident_model
    from dgamon.drivers.files.event_model import read_event_model  # these bring numpy

    model, body = read_event_model(file)
    with open_database(data) as db:
        _report_change(*install_incident_model(db, model, body, options.user()), as_json)


@incidents.command()
@click.argument("version", required=False)
@options.data
@options.as_json
def rollback(version: str | None, data: Path, as_json: bool) -> None:
    """Go back to the incident model before this one, or to VERSION.

    Example: dgamon incidents rollback shipped
    """
    from dgamon.device.actions.incident_models import roll_back_incident_model

    with open_database(data) as db:
        _report_change(*roll_back_incident_model(db, version, options.user()), as_json)


def _report_change(version: str, previous: str, as_json: bool) -> None:
    print_change(
        t"Incident model {version}",
        t"Incidents that have ended keep their causes.",
        version,
        previous,
        as_json,
    )
