"""Logging work on a transformer or its monitor."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

import click

from dgamon.core.messages import paragraph, tr
from dgamon.core.text import one_line
from dgamon.core.typed_times import parse_time, typed_text
from dgamon.device.cli import options
from dgamon.device.cli.output import (
    ASSESSING,
    if_stopped,
    print_answer,
    progress_bar,
)
from dgamon.device.store.database import open_database
from dgamon.device.store.work import WorkKind

MAX_NOTE_CHARACTERS = 1000


def _note(text: str) -> str:
    if len(text) > MAX_NOTE_CHARACTERS:
        raise ValueError(tr(t"longer than {MAX_NOTE_CHARACTERS} characters"))
    return one_line(text)


def _common(command: options.Handler) -> options.Handler:
    time = click.option("--time", type=parse_time, metavar="TIME", help="When it was done.  [default: now]")
    return time(options.data(options.as_json(command)))


note_option = click.option(
    "--note", type=_note, metavar="TEXT", default="", show_default=False, help="Anything to keep with it."
)


def _log(
    data: Path,
    kind: WorkKind,
    place: str | None,
    time: datetime | None,
    note: str,
    as_json: bool,
    retention_s: Mapping[str, float] = {},
) -> None:
    from dgamon.device.actions.work import log_work  # numpy

    with progress_bar(ASSESSING) as progress:
        logged = log_work(data, kind, place, time, options.user(), note, retention_s, progress=progress)
    print_answer(as_json, logged.work, paragraph(t"Logged {logged.summary}.", logged.effect))
    if logged.outdated:
        from dgamon.device.actions.analysis.reprocessing import reprocess_from  # numba

        since = typed_text(logged.work[0].time)
        advice = t"Later results are not all corrected yet. Run `dgamon reprocess --since {since}`."
        with open_database(data) as db, if_stopped(advice), progress_bar(t"Reprocessing") as progress:
            reprocess_from(db, *logged.outdated, progress)


@click.group()
def log() -> None:
    """Record degassing, a new bottle or column, or a note.

    Example: dgamon log degassed --tank Red
    """


def _oil_command(kind: WorkKind, summary: str) -> None:
    @log.command(
        kind,
        help=f"{summary} Baselines start again; the history stays.\n\nExample: dgamon log {kind} --tank Red",
    )
    @options.tank
    @note_option
    @_common
    def command(tank: str | None, note: str, time: datetime | None, data: Path, as_json: bool) -> None:
        _log(data, kind, tank, time, note, as_json)


_oil_command("degassed", "The oil was degassed.")
_oil_command("oil-changed", "The oil was changed.")


@log.command("bottle-changed")
@options.monitor
@note_option
@_common
def bottle_changed(monitor: str | None, note: str, time: datetime | None, data: Path, as_json: bool) -> None:
    """The carrier gas bottle was changed.

    Example: dgamon log bottle-changed --note "50 L helium"
    """
    _log(data, "bottle-changed", monitor, time, note, as_json)


@log.command("column-replaced")
@options.monitor
@click.option(
    "--retention",
    type=options.GasAmount(unit="SECONDS"),
    multiple=True,
    help="A peak's new time, if it differs from the method's by more than a few percent.",
)
@note_option
@_common
def column_replaced(
    monitor: str | None,
    retention: tuple[tuple[str, float], ...],
    note: str,
    time: datetime | None,
    data: Path,
    as_json: bool,
) -> None:
    """The column or the detector was replaced.

    Naming and calibration start again from the next standard run, which is asked for. With --time, the
    samples since then become invalid too.

    Example: dgamon log column-replaced --retention C2H2=402
    """
    _log(data, "column-replaced", monitor, time, note, as_json, dict(retention))


@log.command("note")
@click.argument("text", type=_note)
@options.tank
@_common
def add_note(text: str, tank: str | None, time: datetime | None, data: Path, as_json: bool) -> None:
    """Anything else, to show beside the trends.

    Example: dgamon log note "Load raised to 90 %"
    """
    if not text:
        raise options.Misuse(t"the note is empty")
    _log(data, "note", tank, time, text, as_json)
