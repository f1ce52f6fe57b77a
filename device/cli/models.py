"""Commands on the naming trees and calibrations."""

from pathlib import Path

import click

from dgamon.core.errors import InputError
from dgamon.core.instrument import TreeModel
from dgamon.core.messages import paragraph, term
from dgamon.core.naming.tree import rules_of
from dgamon.core.times import time_text
from dgamon.device.actions.analysis.servicing import restore_tree
from dgamon.device.cli import options
from dgamon.device.cli.output import (
    print_answer,
    print_json,
    print_table,
    time_heading,
)
from dgamon.device.store.database import Database, open_database, transaction
from dgamon.device.store.models import StoredModel, list_models


def _list(data: Path, kind: str, as_json: bool) -> None:
    with open_database(data) as db:
        listed = list_models(db, kind)
    if as_json:
        print_json(listed)
        return
    rows = [
        [time_text(m.time), m.monitor, m.version, term(m.state, "model"), str(m.model.reason)] for m in listed
    ]
    empty = paragraph(
        t"No tree yet." if kind == "tree" else t"No calibration yet.",
        t"The first comes from a chromatograph's first standard run.",
    )
    print_table([time_heading(), t"monitor", t"version", t"state", t"reason"], rows, "<", empty)


def _find_tree(db: Database, version: str | None, monitor: str | None) -> StoredModel:
    trees = list_models(db, "tree", monitor)
    found = {m.monitor: m for m in trees if (m.version == version if version else m.in_use)}
    if not found:
        raise InputError(t"there is no such tree; `dgamon tree list` shows them")
    if len(found) > 1:
        raise InputError(t"choose a monitor with --monitor: {list(found)}")
    return found.popitem()[1]


@click.command()
@options.data
@options.as_json
def calibrations(data: Path, as_json: bool) -> None:
    """List every calibration, and why it was adopted or refused.

    Example: dgamon calibrations
    """
    _list(data, "calibration", as_json)


@click.group(cls=options.ListingGroup)
def tree() -> None:
    """The C4.5 trees that sort real peaks from false ones.

    Example: dgamon tree show
    """


@tree.command("list")
@options.data
@options.as_json
def list_trees(data: Path, as_json: bool) -> None:
    """List every tree, and why it was adopted or refused.

    Example: dgamon tree list
    """
    _list(data, "tree", as_json)


@tree.command()
@click.argument("version", required=False)
@options.data
@options.monitor
@options.as_json
def show(version: str | None, data: Path, monitor: str | None, as_json: bool) -> None:
    """Print a tree as rules; by default the one in use.

    Example: dgamon tree show
    """
    with open_database(data) as db:
        stored = _find_tree(db, version, monitor)
    assert isinstance(stored.model, TreeModel)
    rules = rules_of(stored.model.body)
    if as_json:
        print_json({"version": stored.version, "rules": rules})
    else:
        click.echo("\n".join(rules))


@tree.command()
@click.argument("version")
@options.data
@options.monitor
@options.as_json
def rollback(version: str, data: Path, monitor: str | None, as_json: bool) -> None:
    """Put an earlier tree back in use. A running daemon uses it from its next run.

    Example: dgamon tree rollback 1a2b3c4d
    """
    with open_database(data) as db, transaction(db):
        stored = _find_tree(db, version, monitor)
        restore_tree(db, stored, options.user())
    answer = {"monitor": stored.monitor, "version": version}
    print_answer(as_json, answer, t"{stored.monitor} now uses tree {version}.")
