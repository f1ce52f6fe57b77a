"""Commands on trace files."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec import structs

from dgamon.core.errors import InputError
from dgamon.core.gases import in_gas_order
from dgamon.core.peaks import Peak, detect
from dgamon.core.runs import Channel
from dgamon.core.text import ppm_text
from dgamon.device.cli import options
from dgamon.device.cli.output import print_json, print_table, progress_bar
from dgamon.device.store.results import value_columns

if TYPE_CHECKING:
    from dgamon.core.analysis import Outcome
    from dgamon.drivers.files.traces import UnitHint

files_argument = click.argument("files", nargs=-1, required=True, type=click.Path(dir_okay=False))


def _analyze_files(
    method_path: Path, files: tuple[str, ...], unit: UnitHint
) -> tuple[list[Outcome], UnitHint]:
    """An outcome for each file, in the order given, and the hint that they were read with.

    The channels of one run share their outcome.
    """
    from dgamon.core.analysis import Analyzer
    from dgamon.drivers.files.method import read_method
    from dgamon.drivers.files.traces import group_runs, read_run

    method = read_method(method_path)
    if method.standard is None:
        raise InputError(t'{method_path}: name a run of the standard gas, as standard = "FILE"')
    try:
        analyzer = Analyzer(method)
    except InputError as error:
        raise InputError(t"{method_path}: {error}") from error
    runs, outcomes = group_runs([Path(file) for file in files], method.recipe.channels), {}
    unit = unit or method.recipe.last_peak_s
    with progress_bar("Analysing") as progress:
        for done, paths in enumerate(runs):
            progress(done, len(runs))
            outcomes.update(dict.fromkeys(paths, analyzer.analyze(read_run(paths, unit))))
    return [outcomes[Path(file)] for file in files], unit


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
    from dgamon.drivers.files.traces import time_of

    outcomes, _ = _analyze_files(method, files, time_unit)
    results = [(file, outcome.result) for file, outcome in zip(files, outcomes, strict=True)]
    if as_json:
        print_json(
            [{"file": file, "time": time_of(Path(file)), **value_columns(result)} for file, result in results]
        )
        return
    gases = in_gas_order(results[0][1].values)
    rows = [
        [Path(file).name, r.quality, *(ppm_text(r.values[gas].ppm) for gas in gases)] for file, r in results
    ]
    print_table(["file", "quality", *gases], rows, "<<>")
    for file, result in results:
        if result.reasons:
            click.echo(f"{Path(file).name}: {'; '.join(map(str, result.reasons))}")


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
    from dgamon.drivers.files.traces import read_channels

    if svg and len(files) > 1:
        raise click.UsageError("--svg draws one trace; give one file")
    outcomes, unit = _analyze_files(method, files, time_unit) if method else (None, time_unit)
    report = []
    with progress_bar("Reading") as progress:
        for index, file in enumerate(files):
            progress(index, len(files))
            channels = read_channels(Path(file), unit)
            for channel in channels:
                names: dict[Peak, str | None] = dict.fromkeys(detect(channel).clear_peaks)
                if outcomes:
                    names |= {each.peak: each.name for each in outcomes[index].peaks if each.peak in names}
                own = f"_{channel.name}" if len(channels) > 1 else ""
                if svg:
                    from dgamon.device.cli.plots import trace_svg

                    drawn = trace_svg(Path(file).name + own, channel, _labels(names))
                    svg.with_stem(svg.stem + re.sub(r"\W", "_", own)).write_text(drawn, encoding="utf-8")
                title = f"{file}, channel {channel.name}" if own else file
                report.append((file, channel.name, title, names, _plot(channel, names) if plot else ""))
    for *_, title, names, drawing in report:
        if not as_json:
            click.echo(title)
            _print_peaks(names)
        if drawing:
            click.echo(drawing, err=as_json)
    if as_json:
        print_json(
            [
                {
                    "file": file,
                    "channel": channel_name,
                    "peaks": [structs.asdict(peak) | {"name": name} for peak, name in names.items()],
                }
                for file, channel_name, _, names, _ in report
            ]
        )


def _labels(names: dict[Peak, str | None]) -> dict[Peak, str]:
    return {peak: name or str(number) for number, (peak, name) in enumerate(names.items(), 1)}


def _plot(channel: Channel, names: dict[Peak, str | None]) -> str:
    from dgamon.device.cli.plots import trace_text

    return trace_text(channel, [(peak.apex_s, text) for peak, text in _labels(names).items()])


def _print_peaks(names: dict[Peak, str | None]) -> None:
    rows = [
        [
            name or str(number),
            *(f"{seconds:.2f}" for seconds in (peak.apex_s, peak.start_s, peak.end_s)),
            *(f"{size:.6g}" for size in (peak.height, peak.area)),
            " ".join(peak.flags),
        ]
        for number, (peak, name) in enumerate(names.items(), 1)
    ]
    print_table(["peak", "apex s", "start s", "end s", "height", "area", "flags"], rows, "<>>>>><")
