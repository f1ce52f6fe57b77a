"""Help, and click's own messages, in the reader's language."""

import gettext
import inspect
import re
import sys
from collections.abc import Iterable
from copy import copy
from typing import Any

import click

from dgamon.core.locale import current_locale, translated
from dgamon.core.messages import tr
from dgamon.device.cli.wide import padded, shorten, width_of, wrap

_SUBCOMMAND_COLUMNS = 60


def translate_click() -> None:
    """click asks gettext's global catalogue, which follows LANG and not the reader."""
    for name, module in list(sys.modules.items()):
        if name.startswith("click."):
            for key, value in vars(module).items():
                if value is gettext.gettext:
                    setattr(module, key, _singular)
                elif value is gettext.ngettext:
                    setattr(module, key, _plural)
    click.Context.formatter_class = _Formatter


class _Sentence(str):
    """click puts the name of a type, such as `integer range`, into a sentence without translating it."""

    def format(self, *given: Any, **values: Any) -> str:
        if name := values.get("number_type"):
            values["number_type"] = tr(t"whole number" if "integer" in name else t"number")
        return super().format(*given, **values)


def _singular(english: str) -> str:
    return _Sentence(translated(english, "click"))


def _plural(one: str, several: str, count: int) -> str:
    return _singular(one if count == 1 else several)


def translate_help(command: click.Command) -> click.Command:
    """A copy with its texts, and those of its subcommands, in the reader's language."""
    if current_locale().language == "en":
        return command
    command = copy(command)
    command.help, command.epilog = translated(command.help or ""), translated(command.epilog or "")
    command.params = [copy(each) for each in command.params]
    for option in command.params:
        if isinstance(option, click.Option) and option.help:
            option.help = translated(option.help)
    if isinstance(command, click.Group):
        command.commands = {name: translate_help(each) for name, each in command.commands.items()}
        for each in command.commands.values():
            each.short_help = summary_of(each, _SUBCOMMAND_COLUMNS)
    return command


def summary_of(command: click.Command, width: int) -> str:
    """Its first sentence."""
    if (text := command.help or "").isascii():
        return command.get_short_help_str(width)
    return shorten(re.split(r"(?<=\u3002)|\n\n", inspect.cleandoc(text))[0].replace("\n", ""), width)


class _Formatter(click.HelpFormatter):
    """click counts characters and breaks lines at spaces, and neither suits Chinese."""

    def write_text(self, text: str) -> None:
        if text.isascii():
            return super().write_text(text)
        margin = " " * self.current_indent
        for number, part in enumerate(text.split("\n\n")):
            first, *rest = part.splitlines() or [""]
            if first.strip() == "\b":  # click's mark for lines that stay as they are
                lines = [margin + line for line in rest]
            else:
                lines = wrap(part.replace("\n", " "), self.width, margin, margin)
            self.write("\n" * bool(number) + "\n".join(lines) + "\n")
        return None

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2) -> None:
        rows = list(rows)
        if all(text.isascii() for _, text in rows):
            return super().write_dl(rows, col_max, col_spacing)
        indent = self.current_indent + min(max(width_of(name) for name, _ in rows), col_max) + col_spacing
        for name, text in rows:
            head, margin = " " * self.current_indent + name, " " * indent
            if not text or width_of(head) + col_spacing > indent:
                self.write(f"{head}\n")
                head = ""
            self.write("".join(f"{line}\n" for line in wrap(text, self.width, padded(head, indent), margin)))
        return None
