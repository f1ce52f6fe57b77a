"""The `dgamon` command."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from typing import IO, Any

import click

from dgamon.core.errors import InputError
from dgamon.core.messages import tr
from dgamon.device.cli.help import summary_of, translate_click, translate_help
from dgamon.device.cli.locale import speaking, stated_for
from dgamon.device.cli.output import wrapped
from dgamon.device.store.database import READ_ERRORS, StoreError, explain

SECTIONS = [  # of the help
    (
        t"Watch a transformer",
        ("status tanks history trace alarms incidents limits measure-now lab log events report"),
    ),
    (t"Service the instrument", "calibrate calibrations correct tree reprocess"),
    (t"Set up a site", "setup probe registers run doctor points password"),
    (t"Keep the data", "import export backup restore bundle"),
    (t"Work on files, with no daemon", "peaks analyze diagnose model page"),
    (t"Try it", "demo simulate"),
]
COMMANDS = [name for _, names in SECTIONS for name in names.split()]
_QUICK = {"status", "tanks", "alarms", "incidents", "events", "history", "--help", "-h"}


def _load(name: str) -> click.Command | None:
    """Only the command that runs is imported, so that light ones start fast."""
    command: click.Command | None = None
    match name:
        case "status":
            from dgamon.device.cli.status import status as command
        case "tanks":
            from dgamon.device.cli.tanks import tanks as command
        case "history":
            from dgamon.device.cli.stored import history as command
        case "trace":
            from dgamon.device.cli.runs import trace as command
        case "alarms":
            from dgamon.device.cli.alarms import alarms as command
        case "incidents":
            from dgamon.device.cli.incidents import incidents as command
        case "limits":
            from dgamon.device.cli.limits import limits as command
        case "measure-now":
            from dgamon.device.cli.daemon import measure_now as command
        case "lab":
            from dgamon.device.cli.lab import lab as command
        case "log":
            from dgamon.device.cli.work import log as command
        case "events":
            from dgamon.device.cli.stored import events as command
        case "report":
            from dgamon.device.cli.report import report as command
        case "calibrate":
            from dgamon.device.cli.calibrate import calibrate as command
        case "calibrations":
            from dgamon.device.cli.models import calibrations as command
        case "correct":
            from dgamon.device.cli.runs import correct as command
        case "tree":
            from dgamon.device.cli.models import tree as command
        case "reprocess":
            from dgamon.device.cli.runs import reprocess as command
        case "setup":
            from dgamon.device.cli.setup import setup as command
        case "probe":
            from dgamon.device.cli.probe import probe as command
        case "registers":
            from dgamon.device.cli.registers import registers as command
        case "run":
            from dgamon.device.cli.daemon import run as command
        case "doctor":
            from dgamon.device.cli.doctor import doctor as command
        case "points":
            from dgamon.device.cli.points import points as command
        case "page":
            from dgamon.device.cli.web import page as command
        case "password":
            from dgamon.device.cli.web import password as command
        case "import":
            from dgamon.device.cli.imports import import_ as command
        case "export":
            from dgamon.device.cli.stored import export as command
        case "backup":
            from dgamon.device.cli.archives import backup as command
        case "restore":
            from dgamon.device.cli.archives import restore as command
        case "bundle":
            from dgamon.device.cli.archives import bundle as command
        case "peaks":
            from dgamon.device.cli.traces import peaks as command
        case "analyze":
            from dgamon.device.cli.traces import analyze as command
        case "diagnose":
            from dgamon.device.cli.diagnosis import diagnose as command
        case "model":
            from dgamon.device.cli.fault_models import model as command
        case "demo":
            from dgamon.device.cli.demo import demo as command
        case "simulate":
            from dgamon.device.cli.simulate import simulate as command
    return command and translate_help(command)


class _Refusal(click.ClickException):
    def show(self, file: IO[Any] | None = None) -> None:
        text = tr(t"Error: {self.message}")
        if sys.stderr.isatty():  # a log keeps a line per error
            text = "\n".join(map(wrapped, text.splitlines()))
        click.echo(text, file, err=True)


class _Group(click.Group):
    def main(self, args: Sequence[str] | None = None, *given: Any, **named: Any) -> Any:
        args = sys.argv[1:] if args is None else args
        if args and args[0] in _QUICK:  # a tenth of their time went on looking for garbage
            gc.set_threshold(100_000)
            atexit.register(gc.freeze)
        stated = stated_for(args)
        with speaking(stated):
            translate_click()
            return click.Group.main(translate_help(self), args, *given, **named, obj=stated)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in SECTIONS:
            with formatter.section(tr(title)):
                room = formatter.width - width - 5
                commands = {name.ljust(width): _load(name) for name in names.split()}
                formatter.write_dl([(name, summary_of(c, room)) for name, c in commands.items() if c])

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not ctx.resilient_parsing and not args[0].startswith("-"):
            raise click.NoSuchCommand(args[0], possibilities=COMMANDS, ctx=ctx)
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _Refusal(str(error)) from error
        except StoreError as error:
            raise _Refusal(str(explain(error))) from error
        except READ_ERRORS as error:
            raise _Refusal(
                tr(t"a record in the store is damaged ({error}); restart the daemon, which repairs it")
            ) from error
        except BrokenPipeError:
            raise  # click ends quietly when `head` has had enough
        except OSError as error:
            said = t"{error.filename}: {error.strerror:@system}" if error.filename else str(error)
            raise _Refusal(tr(said)) from error


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="dgamon")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Online dissolved-gas monitoring for power transformers.

    Example: dgamon demo
    """
    # Our matrices are tiny, and a pool of threads costs memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        ctx.color = False
