"""Commands on trace files."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click
from msgspec import structs

from dgamon.core.gases import in_gas_order
from dgamon.core.messages import term, tr
from dgamon.core.peaks import Peak
from dgamon.core.runs import Channel
from dgamon.core.text import ppm_text
from dgamon.device.cli import options
from dgamon.device.cli.output import in_one_write, print_json, print_line, print_table, progress_bar

if TYPE_CHECKING:
    from dgamon.device.views.trace_files import Names

files_argument = click.argument("files", nargs=-1, required=True, type=click.Path(dir_okay=False))


class _Listing(NamedTuple):
    """What is printed of a channel. Its samples are not kept."""

    channel: str
    names: Names
    drawing: str


@click.command()
@files_argument
@click.option("--method", type=options.FILE, required=True, help="Names the standard run and its peaks.")
@options.time_unit
@options.as_json
def analyze(files: tuple[str, ...], method: Path, time_unit: str | None, as_json: bool) -> None:
    """Turn one instrument's trace files into ppm.

    The files are taken in time order, with tracking and monthly retraining as in the daemon.

    Example: dgamon analyze --method method.toml runs/*.csv
    """
    from dgamon.device.store.results import value_columns
    from dgamon.device.views.trace_files import analysed_files
    from dgamon.drivers.files.traces import time_of

    paths = list(map(Path, files))
    with progress_bar(t"Analysing") as progress:
        found = {
            each.path: each.outcome.result for each in analysed_files(paths, method, time_unit, progress)
        }
    results = [(file, found[path]) for file, path in zip(files, paths, strict=True)]
    if as_json:
        print_json(
            [{"file": file, "time": time_of(Path(file)), **value_columns(result)} for file, result in results]
        )
        return
    gases = in_gas_order(results[0][1].values)
    rows = [
        [Path(file).name, term(r.quality, "quality"), *(ppm_text(r.values[gas].ppm) for gas in gases)]
        for file, r in results
    ]
    print_table([t"file", t"quality", *gases], rows, "<<>")
    for file, result in results:
        if result.reasons:
            print_line(t"{Path(file).name}: {result.reasons:; }")


@click.command()
@files_argument
@click.option("--plot", is_flag=True, help="Draw each trace in the terminal.")
@click.option("--svg", type=options.FILE, help="Draw one trace, with its baselines, to this file.")
@click.option("--method", type=options.FILE, help="Name the peaks with this method.")
@options.time_unit
@options.as_json
def peaks(
    files: tuple[str, ...],
    plot: bool,
    svg: Path | None,
    method: Path | None,
    time_unit: str | None,
    as_json: bool,
) -> None:
    """Find and integrate the peaks in trace files. Needs no settings.

    Example: dgamon peaks --plot 20260101080000.csv
    """
    from dgamon.device.views.trace_files import peaks_in_files

    if svg and len(files) > 1:
        raise click.UsageError(tr(t"--svg draws one trace; give one file"))
    paths, found = list(map(Path, files)), {}
    with progress_bar(t"Finding peaks") as progress:
        for path, channels in peaks_in_files(paths, method, time_unit, progress):
            found[path] = [
                _Listing(each.name, names, _plot(each, names) if plot else "") for each, names in channels
            ]
            if svg:
                _write_svgs(svg, path, channels)
    listed = [
        (file, each, len(found[path]))
        for file, path in zip(files, paths, strict=True)
        for each in found[path]
    ]
    with in_one_write():
        for file, (channel, names, drawing), count in listed:
            if not as_json:
                print_line(t"{file}, channel {channel}" if count > 1 else file)
                _print_peaks(names)
            if drawing:
                print_line(drawing, err=as_json)
    if as_json:
        print_json(
            [
                {
                    "file": file,
                    "channel": channel,
                    "peaks": [structs.asdict(peak) | {"name": name} for peak, name in names.items()],
                }
                for file, (channel, names, _), _ in listed
            ]
        )


def _write_svgs(svg: Path, path: Path, channels: list[tuple[Channel, Names]]) -> None:
    from dgamon.device.cli.plots import trace_svg

    for channel, names in channels:
        own = f"_{channel.name}" if len(channels) > 1 else ""
        drawn = trace_svg(path.name + own, channel, _labels(names))
        svg.with_stem(svg.stem + re.sub(r"\W", "_", own)).write_text(drawn, encoding="utf-8")


def _labels(names: Names) -> dict[Peak, str]:
    return {peak: name or str(number) for number, (peak, name) in enumerate(names.items(), 1)}


def _plot(channel: Channel, names: Names) -> str:
    from dgamon.device.cli.plots import trace_text

    return trace_text(channel, [(peak.apex_s, text) for peak, text in _labels(names).items()])


def _print_peaks(names: Names) -> None:
    rows = [
        [
            name or str(number),
            *(f"{seconds:.2f}" for seconds in (peak.apex_s, peak.start_s, peak.end_s)),
            *(f"{size:.6g}" for size in (peak.height, peak.area)),
            " ".join(term(flag, "flag") for flag in peak.flags),
        ]
        for number, (peak, name) in enumerate(names.items(), 1)
    ]
    print_table([t"peak", t"apex s", t"start s", t"end s", t"height", t"area", t"flags"], rows, "<>>>>><")
