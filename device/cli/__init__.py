"""The `dgamon` command. Each command imports what it needs when it runs, so that light ones start fast."""

import os
import sqlite3
from typing import Any

import click

from dgamon.core.errors import InputError
from dgamon.device.cli import daemon, demo, diagnosis, models, simulate, stored, traces


class _Group(click.Group):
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
    commands=[
        daemon.run,
        daemon.measure_now,
        daemon.reprocess,
        demo.demo,
        diagnosis.diagnose,
        diagnosis.model,
        models.calibrations,
        models.tree,
        simulate.simulate,
        stored.events,
        stored.export,
        stored.history,
        stored.status,
        traces.analyze,
        traces.peaks,
    ],
)
@click.version_option(package_name="dgamon")
def main() -> None:
    """Online dissolved-gas monitoring for power transformers. Start with `dgamon demo`."""
    # Our matrices are tiny, and a pool of threads costs memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
