"""Printing, for people and for programs."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import click
import msgspec

from dgamon.core.gases import FAULT_GASES

ATTENTION = 3  # the exit status of a command that answered, and whose answer is bad news
MIN_WRAPPED_COLUMNS = 24


def _columns() -> int:
    return max(shutil.get_terminal_size().columns, 40) - 1


def print_wrapped(text: str, indent: int = 0, colour: str | None = None) -> None:
    margin = " " * indent
    lines = textwrap.wrap(
        text,
        _columns(),
        initial_indent=margin,
        subsequent_indent=margin,
        break_on_hyphens=False,
        break_long_words=False,
    )
    click.secho("\n".join(lines), fg=colour)


def print_json(document: object) -> None:
    click.echo(msgspec.json.encode(document))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str) -> None:
    """`align` has < or > for each column; its last one serves for the rest.

    Plain padding: it survives a serial console and a pipe, and takes no time on years of rows.
    """
    table = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    sides = align.ljust(len(widths), align[-1])
    line = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    room = max(_columns() - sum(widths[:-1]) - 2 * len(widths[:-1]), MIN_WRAPPED_COLUMNS)
    if sides[-1] == "<" and widths[-1] > room and sys.stdout.isatty():  # a pipe keeps a line per row
        table = [
            [*(row[:-1] if index == 0 else [""] * len(row[:-1])), part]
            for row in table
            for index, part in enumerate(textwrap.wrap(row[-1], room) or [""])
        ]
    click.secho(line.format(*header).rstrip(), bold=True)
    if len(table) > 1:
        click.echo("\n".join(line.format(*row).rstrip() for row in table[1:]))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of (done, total). The bar shows on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def ppm_text(ppm: float | None) -> str:
    if ppm is None:
        return "?"
    return (
        "0"
        if ppm == 0
        else f"{ppm:.2g}"
        if ppm < 0.1
        else f"{ppm:.{2 if ppm < 10 else 1 if ppm < 1000 else 0}f}"
    )


def time_text(moment: datetime | None) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M") if moment else "-"


def in_gas_order(gases: Iterable[str]) -> list[str]:
    present = dict.fromkeys(gases)
    return [gas for gas in FAULT_GASES if gas in present] + [gas for gas in present if gas not in FAULT_GASES]
