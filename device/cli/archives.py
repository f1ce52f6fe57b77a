"""Backup, restore and the support bundle."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import click
import msgspec
from click.core import ParameterSource

from dgamon.core.errors import InputError
from dgamon.core.messages import Words, sentence
from dgamon.device.cli import options
from dgamon.device.cli.output import print_answer, print_line, progress_bar
from dgamon.device.host.files import exists
from dgamon.device.settings.place import settings_of

config_option = click.option(
    "--config", type=options.FILE, help="The settings file.  [default: the one that the daemon last used]"
)
output_option = click.option(
    "--output", type=options.FILE, help="A .tar.gz or .zip file.  [default: a dated name, here]"
)
settings_option = click.option("--no-settings", is_flag=True, help="The database alone.")


class _DataKey(msgspec.Struct):
    data: str


def places(data: Path, config: Path | None) -> tuple[Path, Path]:
    """The data folder and the settings, each from the other if only one is given."""
    if click.get_current_context().get_parameter_source("data") is not ParameterSource.DEFAULT:
        return data, config or settings_of(data)
    from dgamon.drivers.files.text import read_toml

    config = config or settings_of(data)
    with suppress(InputError):  # the command itself says what is wrong with the settings
        data = config.parent / read_toml(config, _DataKey).data
    return data, config


def _dated(kind: str) -> Path:
    return Path(f"dgamon-{kind}-{datetime.now(UTC):%Y%m%d-%H%M%S}Z.tar.gz")


@click.command()
@options.data
@config_option
@output_option
@settings_option
@options.as_json
def backup(data: Path, config: Path | None, output: Path | None, no_settings: bool, as_json: bool) -> None:
    """Save the data, settings and methods in one file.

    The daemon may be up or down. The file holds the settings' passwords and keys;
    for support, use `dgamon bundle`.

    Example: dgamon backup --output /media/usb/t1.tar.gz
    """
    from dgamon.device.actions.archives.backup import back_up

    output, named, (data, config) = output or _dated("backup"), config, places(data, config)
    if not (no_settings or named or exists(config)):
        print_line(t"There are no settings at {config}; name them with --config.", err=True)
        no_settings = True
    with progress_bar(t"Backing up") as progress:
        manifest = back_up(data, None if no_settings else config, output, options.user(), progress)
    files, size = [file.path for file in manifest.settings], output.stat().st_size
    answer = {"output": str(output), "bytes": size, "stored": manifest.stored, "settings": files}
    saved = t"Saved {manifest.stored} runs and {len(files)} settings files ({size / 1e6:.1f} MB) in:"
    print_answer(as_json, answer, saved, str(output))


@click.command()
@click.argument("archive", type=options.FILE, required=False)
@options.data
@config_option
@settings_option
@click.option("--start-empty", is_flag=True, help="With no backup: go on without a database that was lost.")
@options.as_json
def restore(
    archive: Path | None, data: Path, config: Path | None, no_settings: bool, start_empty: bool, as_json: bool
) -> None:
    """Put a backup in use, with the daemon up or down.

    Newer readings, standing alarms and the page's password stay. What it replaces is kept
    in the data folder. A damaged backup changes nothing.

    Example: sudo dgamon restore /media/usb/t1.tar.gz
    """
    from dgamon.device.actions import loss
    from dgamon.device.actions.archives import backup

    if start_empty == bool(archive):
        raise options.Misuse(t"give either a backup or --start-empty")
    data, config = places(data, config)
    if archive is None:
        loss.start_empty(data, options.user())
        text = t"The site goes on without its earlier data. Set its limits again with `dgamon limits set`."
        print_answer(as_json, {"started_empty": True}, text)
        return
    with progress_bar(t"Restoring") as progress:
        done = backup.restore(archive, data, None if no_settings else config, options.user(), progress)
    lines: list[Words] = [t"Restored {done.stored} runs from the backup of {done.made:time}."]
    lines += map(sentence, done.notes)
    lines += [t"Each tank needs a fresh reading before it can be normal."]
    lines += [t"Wrote {path}" for path in done.settings]
    if done.replaced and done.replaced_stored is None:
        lines += [t"What was there before is kept in:", done.replaced]
    elif done.replaced:
        lines += [t"What was there before, with its {done.replaced_stored} runs, is kept in:", done.replaced]
    if done.daemon_running:
        lines += [t"The daemon now uses it. Run `dgamon doctor`."]
    else:
        lines += [t"Start the daemon, then run `dgamon doctor`."]
    print_answer(as_json, done, *lines)


@click.command()
@options.data
@config_option
@output_option
@click.option("--traces", type=click.IntRange(0, 1000), default=20, help="The latest so many of each tank.")
@options.as_json
def bundle(data: Path, config: Path | None, output: Path | None, traces: int, as_json: bool) -> None:
    """Pack logs, settings and traces for support, with no secrets.

    Example: dgamon bundle --output support.zip
    """
    from dgamon.device.actions.archives.bundle import write_bundle

    output = output or _dated("support")
    files, missing = write_bundle(*places(data, config), output, traces)
    for part in [] if as_json else missing:
        print_line(t"Left out {part}", err=True)
    answer = {"output": str(output), "bytes": output.stat().st_size, "files": files, "missing": missing}
    packed = t"Packed {len(files)} files, without passwords, keys or comments, in:"
    print_answer(as_json, answer, packed, str(output))
