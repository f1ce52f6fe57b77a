"""The `dgamon` command. Each command imports what it needs when it runs, so that light ones start fast."""

import os
import sqlite3
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import click

from dgamon.core.errors import InputError

# Each command, and where it lives in this package.
COMMANDS = {
    "status": "stored:status",
    "history": "stored:history",
    "events": "stored:events",
    "export": "stored:export",
    "measure-now": "daemon:measure_now",
    "calibrations": "models:calibrations",
    "tree": "models:tree",
    "reprocess": "daemon:reprocess",
    "run": "daemon:run",
    "peaks": "traces:peaks",
    "analyze": "traces:analyze",
    "diagnose": "diagnosis:diagnose",
    "model": "diagnosis:model",
    "demo": "demo:demo",
    "simulate": "simulate:simulate",
    "import": "imports:import_",
    "lab": "lab:lab",
    "report": "report:report",
    "password": "web:password",
    "points": "points:points",
    "setup": "setup:setup",
    "probe": "setup:probe",
    "registers": "registers:registers",
    "doctor": "doctor:doctor",
    "backup": "archives:backup",
    "restore": "archives:restore",
    "bundle": "archives:bundle",
}


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = COMMANDS[cmd_name].split(":")
        if not find_spec(f"{__package__}.{module}"):
            return None
        command: click.Command = getattr(import_module(f".{module}", __package__), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except sqlite3.DatabaseError as error:
            raise click.ClickException(f"cannot use the database: {error}") from error
        except BrokenPipeError:
            raise  # click ends quietly when `head` has had enough
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from error


@click.group(
    cls=_Group,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="dgamon")
def main() -> None:
    """Online dissolved-gas monitoring for power transformers. Start with `dgamon demo`."""
    # Our matrices are tiny, and a pool of threads costs memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
