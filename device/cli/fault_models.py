"""`dgamon model`: installing and inspecting diagnosis models."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgamon.core.messages import tr
from dgamon.device.actions.installed_models import install_model, roll_back_model
from dgamon.device.cli import options
from dgamon.device.cli.model_text import print_change, print_installed
from dgamon.device.cli.output import print_json, print_line, wrapped
from dgamon.device.cli.training import adapt, evaluate, train
from dgamon.device.cli.wide import padded
from dgamon.device.store import installed_models
from dgamon.device.store.database import FILE_NAME, open_database

if TYPE_CHECKING:
    from dgamon.core.diagnosis.model import FaultModel


def chosen_model(file: Path | None, data: Path) -> FaultModel:
    """The file's; or else the one in use in the store; or, away from any store, the shipped one."""
    from dgamon.core.diagnosis.model import default_model
    from dgamon.device.views.fault_model import model_in_use
    from dgamon.drivers.files.fault_model import read_model

    if file:
        return read_model(file)[0]
    if data == options.DEFAULT_DATA and not os.access(data / FILE_NAME, os.R_OK | os.W_OK):
        if os.path.lexists(data) and (not os.access(data, os.X_OK) or os.path.lexists(data / FILE_NAME)):
            print_line(
                t"Using the shipped model, because this user may not open the store in {data}.", err=True
            )
        return default_model()
    with open_database(data) as db:
        return model_in_use(db)[1]


@click.group(cls=options.ListingGroup, commands=[adapt, train, evaluate])
def model() -> None:
    """Tune, train, test and install a diagnosis model of your own.

    Example: dgamon model train cases.csv --output fleet.json
    """


@model.command()
@click.argument("file", type=options.FILE, required=False)
@options.data
@options.as_json
def show(file: Path | None, data: Path, as_json: bool) -> None:
    """Describe a model file; by default the model in use.

    Example: dgamon model show fleet.json
    """
    from dgamon.device.views.fault_model import model_facts

    shown = chosen_model(file, data)
    facts = model_facts(shown, file)
    if as_json:
        print_json(facts)
        return
    lines = [
        (t"Model", t"{shown.version} (format {shown.format}, {facts['bytes']:,} bytes)"),
        (t"Gases", t"{shown.gases}"),
        (t"Labels", t"{shown.labels}"),
    ]
    if training := shown.training:
        lines += [
            (t"Method", t"{[training.method, *(f'{k} {v:g}' for k, v in training.settings.items())]}"),
            (t"Cases", t"{[f'{count} {label}' for label, count in training.cases.items()]}"),
            (t"Held out", t"{training.held_out_accuracy:.1%} right, split by {training.split:@split}"),
            (t"Lists", t"every fault with a chance of {shown.calibration.least_candidate:.1%} or more"),
        ]
    else:
        lines.append((t"Note", t"its probabilities are not calibrated; `dgamon model train` now does that"))
    for head, text in lines:
        click.echo(wrapped(text, 10, padded(tr(head), 10)))


@model.command("list")
@options.data
@options.as_json
def list_models(data: Path, as_json: bool) -> None:
    """List the models that were put in use, by whom and when.

    Example: dgamon model list
    """
    with open_database(data) as db:
        listed = installed_models.installed(db)
    print_installed(listed, as_json)


@model.command()
@click.argument("file", type=options.FILE)
@options.data
@options.as_json
def install(file: Path, data: Path, as_json: bool) -> None:
    """Put a model file in use. A running daemon uses it from its next reading.

    Example: dgamon model install fleet.json
    """
    from dgamon.drivers.files.fault_model import read_model

    new, body = read_model(file)
    with open_database(data) as db:
        _report_change(*install_model(db, new.version, body, options.user()), as_json)


@model.command()
@click.argument("version", required=False)
@options.data
@options.as_json
def rollback(version: str | None, data: Path, as_json: bool) -> None:
    """Go back to the model before this one, or to VERSION.

    `dgamon model list` shows the versions.

    Example: dgamon model rollback shipped
    """
    with open_database(data) as db:
        _report_change(*roll_back_model(db, version, options.user()), as_json)


def _report_change(version: str, previous: str, as_json: bool) -> None:
    print_change(
        t"Diagnosis model {version}", t"Stored readings keep their diagnoses.", version, previous, as_json
    )
