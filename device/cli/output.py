"""Printing, for people and for programs."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache, partial
from itertools import accumulate
from typing import NamedTuple

import click

from dgamon.core.messages import Words, paragraph, tr
from dgamon.core.messages.json import encode_words
from dgamon.core.text import one_line
from dgamon.core.times import zone_name
from dgamon.device.cli.wide import padded, shorten, width_of, wrap

ASSESSING = t"Assessing the readings"
ATTENTION = 3  # the exit status of a command that answered, and whose answer is bad news
MIN_WRAPPED_COLUMNS = 20
PROGRESS_STEP = 1000


class _Batch(NamedTuple):
    lines: list[str]
    columns: int


_batches: list[_Batch] = []  # one for each `in_one_write` that is under way


def _columns() -> int:
    """As shutil would say, which is slow to import."""
    if _batches:
        return _batches[-1].columns
    if (stated := os.environ.get("COLUMNS", "")).isdecimal() and int(stated):
        return max(int(stated), 40) - 1
    return max((os.isatty(1) and os.get_terminal_size(1).columns) or 80, 40) - 1


@contextmanager
def in_one_write() -> Iterator[None]:
    """For thousands of short prints, each of which would be a write of its own."""
    _batches.append(batch := _Batch([], _columns()))
    try:
        yield
    finally:
        _batches.pop()
        if batch.lines:
            _echo("\n".join(batch.lines))


def _echo(text: str, colour: str | None = None, *, bold: bool = False, err: bool = False) -> None:
    if colour or bold:
        text = click.style(text, colour, bold=bold or None)
    if _batches and not err:
        _batches[-1].lines.append(text)
    else:
        click.echo(text, err=err)


def wrapped(text: Words, indent: int = 0, head: str | None = None) -> str:
    """`head` stands in place of the first line's indent."""
    return _filled(tr(text), _columns(), " " * indent if head is None else head, " " * indent)


@lru_cache  # most tanks say the same
def _filled(text: str, columns: int, head: str, margin: str) -> str:
    return "\n".join(wrap(one_line(text), columns, head, margin))  # it may come from a file


def shortened(text: Words, used: int) -> str:
    """To what is left of a line after so many columns."""
    return shorten(one_line(tr(text)), max(_columns() - used, MIN_WRAPPED_COLUMNS))


def print_line(text: Words = "", *, err: bool = False, bold: bool = False) -> None:
    """Not wrapped, so that a path or a command can be copied whole."""
    _echo(tr(text), bold=bold, err=err)


def print_wrapped(text: Words, indent: int = 0, colour: str | None = None, *, err: bool = False) -> None:
    _echo(wrapped(text, indent), colour, err=err)


def print_note(text: Words) -> None:
    """On stderr. A log keeps one line for each."""
    _echo(wrapped(text) if sys.stderr.isatty() else tr(text), err=True)


def print_json(document: object) -> None:
    click.echo(encode_words(document))


def print_answer(as_json: bool, document: object, *lines: Words) -> None:
    """For an answer of a few sentences. Each starts a line, and so does a line break inside one."""
    if as_json:
        print_json(document)
    else:
        click.echo("\n".join(wrapped(part) for line in lines for part in tr(line).splitlines()))


def time_heading() -> str:
    """Over a column of `time_text`."""
    return tr(t"time ({zone_name()})")


def print_table(
    header: Sequence[Words], rows: Iterable[Sequence[Words]], align: str, empty: Words = ""
) -> None:
    """`align` has < or > for each column; its last one serves for the rest. `empty` stands for no rows.

    Plain padding: it survives a serial console and a pipe, and takes no time on years of rows.
    """
    table = [[cell if isinstance(cell, str) else tr(cell) for cell in row] for row in (header, *rows)]
    if empty and len(table) == 1:
        print_wrapped(empty)
        return
    measure = len if "".join(map("".join, table[1:])).isascii() else width_of
    widths = [max([width_of(head), *map(measure, cells)]) for head, *cells in zip(*table, strict=True)]
    sides, gap = align.ljust(len(widths), align[-1]), 2
    if sys.stdout.isatty():  # a pipe keeps a line per row
        least = [*widths[:-1], min(widths[-1], MIN_WRAPPED_COLUMNS) if sides[-1] == "<" else widths[-1]]
        gap = 2 if sum(least) + 2 * (len(least) - 1) <= _columns() else 1
        fitting = max(2, sum(end <= _columns() + 1 for end in accumulate(width + 1 for width in least)))
        if fitting < len(widths):  # the rest goes below, beside the first column again
            print_table(header[:fitting], [row[:fitting] for row in table[1:]], sides[:fitting])
            print_line()
            rest = [[row[0], *row[fitting:]] for row in table]
            print_table(rest[0], rest[1:], sides[0] + sides[fitting:])
            return
        room = max(_columns() - sum(widths[:-1]) - gap * len(widths[:-1]), least[-1])
        if widths[-1] > room:
            table = [
                [*(row[:-1] if index == 0 else [""] * len(row[:-1])), part]
                for row in table
                for index, part in enumerate(wrap(row[-1], room, cut_words=True) or [""])
            ]
    fields = [f"%{-width if side == '<' else width}s" for side, width in zip(sides, widths, strict=True)]
    plain = (" " * gap).join(fields)  # twice as quick as `format`

    def line(row: Sequence[str]) -> str:
        text = plain % tuple(row)
        return (
            text if text.isascii() else (" " * gap).join(map(padded, row, widths, sides, strict=True))
        ).rstrip()

    _echo(line(table[0]), bold=True)
    if len(table) > 1:
        _echo("\n".join(map(line, table[1:])))


@contextmanager
def if_stopped(advice: Words) -> Iterator[None]:
    """Says what Ctrl-C has left undone."""
    try:
        yield
    except KeyboardInterrupt:
        click.echo(f"\n{wrapped(advice)}", err=True, nl=False)
        raise


@contextmanager
def progress_bar(label: Words) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of (done, total). The bar shows on a terminal only, once some of the job is done."""

    @cache
    def bar() -> Callable[..., None]:
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        shown = stack.enter_context(Progress(*columns, console=Console(stderr=True), transient=True))
        return partial(shown.update, shown.add_task(tr(label), total=None))

    def report(done: int, total: int) -> None:
        if done and is_seen:
            bar()(completed=done, total=total)

    is_seen = sys.stderr.isatty()
    with ExitStack() as stack:
        yield report


def counted[T](items: Iterable[T], total: int, label: Words) -> Iterator[T]:
    """With a progress bar, if they are many."""
    if total <= PROGRESS_STEP:
        yield from items
        return
    with progress_bar(label) as progress:
        for done, item in enumerate(items):
            if done % PROGRESS_STEP == 0:
                progress(done, total)
            yield item


def derived_text(count: int, untraced: int) -> str:
    kept = t"{untraced} others have no trace, and stay as they were." if untraced else None
    return paragraph(t"Calculated {count} results again.", kept)
