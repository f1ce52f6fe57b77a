"""What trace files hold: their peaks, or with a method their results. No store is involved."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dgamon.core.errors import InputError
from dgamon.core.peaks import CLEAR_SNR, Peak, detect
from dgamon.core.runs import Channel
from dgamon.device.host.progress import Progress
from dgamon.drivers.files.traces import group_runs, read_channels, read_files, run_of

if TYPE_CHECKING:
    from dgamon.core.analysis import Outcome

type Names = dict[Peak, str | None]  # the clear peaks, in order of time


class AnalysedFile(NamedTuple):
    path: Path
    outcome: Outcome  # which the files of one run share
    channels: list[tuple[Channel, Names | None]]  # None where the analysis gave no peaks


def analysed_files(
    paths: Sequence[Path], method_path: Path, unit: str | None, progress: Progress
) -> Iterator[AnalysedFile]:
    """In order of time."""
    from dgamon.core.analysis import Analyzer  # slow to import, and `peaks` mostly needs no method
    from dgamon.drivers.files.method import read_method

    method = read_method(method_path)
    if method.standard is None:
        raise InputError(t'{method_path}: name a run of the standard gas, as standard = "FILE"')
    try:
        analyzer = Analyzer(method)
    except InputError as error:
        raise InputError(t"{method_path}: {error}") from error
    runs = group_runs(paths, method.recipe.channels)
    for done, files in enumerate(runs):
        progress(done, len(runs))
        found = read_files(files, unit or method.recipe.last_peak_s)
        outcome = analyzer.analyze(run := run_of(files, found))
        names: dict[Channel, Names] = {}
        for name, channel in method.recipe.channels_of(run).items() if outcome.peaks else ():
            clear = (each for each in outcome.peaks if each.channel == name and each.peak.snr >= CLEAR_SNR)
            names[channel] = {each.peak: each.name for each in clear}
        for path, channels in zip(files, found, strict=True):
            yield AnalysedFile(path, outcome, [(channel, names.get(channel)) for channel in channels])


def peaks_in_files(
    paths: Sequence[Path], method_path: Path | None, unit: str | None, progress: Progress
) -> Iterator[tuple[Path, list[tuple[Channel, Names]]]]:
    """Each file once. A method names the peaks, and takes the files in order of time."""
    if method_path:
        for path, _, channels in analysed_files(paths, method_path, unit, progress):
            yield path, [(each, _unnamed(path, each) if names is None else names) for each, names in channels]
        return
    for done, path in enumerate(distinct := dict.fromkeys(paths)):
        progress(done, len(distinct))
        yield path, [(channel, _unnamed(path, channel)) for channel in read_channels(path, unit)]


def _unnamed(path: Path, channel: Channel) -> Names:
    try:
        return dict.fromkeys(detect(channel, CLEAR_SNR).peaks)
    except InputError as error:
        raise InputError(t"{path}: {error}") from error
