"""Method files."""

from pathlib import Path
from string.templatelib import Template

from msgspec import structs

from dgamon.core.errors import InputError
from dgamon.core.gases import formula_of
from dgamon.core.method import Level, Method, Positive, Recipe, Table
from dgamon.core.runs import Run
from dgamon.drivers.files.text import read_toml

Traces = str | dict[str, str]  # one file, or one for each channel


class _LevelTable(Table, frozen=True):
    standard: Traces
    ppm: dict[str, Positive]


class _MethodFile(Recipe, frozen=True):
    standard: Traces | None = None
    levels: tuple[_LevelTable, ...] = ()
    blank: Traces | None = None


def read_method(path: Path) -> Method:
    file = read_toml(path, _MethodFile)
    # The channel of a lone standard tells which of a run's channels the method is about.
    default = _channel_of(file.standard) if isinstance(file.standard, str) else ""
    peaks = {
        _gas(name): structs.replace(peak, channel=peak.channel or default)
        for name, peak in file.peaks.items()
    }
    headspace = file.headspace
    if headspace:
        headspace = structs.replace(headspace, ostwald={_gas(g): k for g, k in headspace.ostwald.items()})
    recipe = Recipe(peaks, headspace, file.limits, file.subtract_blanks)
    levels = tuple(
        Level(_run(path, level.standard, recipe), {_gas(gas): ppm for gas, ppm in level.ppm.items()})
        for level in file.levels
    )
    if len(peaks) < len(file.peaks):
        raise InputError(t"{path}: [peaks] names one gas twice")
    if problem := _problem(recipe, levels):
        raise InputError(t"{path}: {problem}")
    standard, blank = (
        _run(path, traces, recipe) if traces else None for traces in (file.standard, file.blank)
    )
    return Method(recipe, standard, levels, blank)


def _gas(name: str) -> str:
    return formula_of(name) or name


def _channel_of(name: str) -> str:
    from dgamon.drivers.files.traces import channel_of  # numpy, which a method with no trace does without

    return channel_of(Path(name))


def _run(method: Path, traces: Traces, recipe: Recipe) -> Run:
    from dgamon.drivers.files.traces import read_channels, time_of

    files = traces if isinstance(traces, dict) else {_channel_of(traces): traces}
    paths = {channel: method.parent / name for channel, name in files.items()}
    channels = []
    for name, path in paths.items():
        found = read_channels(path, recipe.last_peak_s)
        channels += found if len(found) > 1 else [structs.replace(found[0], name=name)]
    return Run(tuple(channels), time_of(next(iter(paths.values()))), "standard")


def _problem(recipe: Recipe, levels: tuple[Level, ...]) -> Template | None:
    measured = recipe.standard_ppm
    if not measured:
        return t"no peak has a ppm, so nothing would be measured"
    if odd := [name for name in recipe.peaks if not name or name.startswith("?") or not name.isprintable()]:
        return t"{odd[0]!r} cannot name a peak"
    if len(recipe.channels) > 1 and "" in recipe.channels:
        return t"with several channels, {next(iter(recipe.retention_s('')))} needs a `channel` too"
    if len({(peak.channel, peak.retention_s) for peak in recipe.peaks.values()}) < len(recipe.peaks):
        return t"two peaks of one channel have the same retention_s"
    if strays := [gas for level in levels for gas in level.ppm if gas not in measured]:
        return t"a level holds {strays[0]}, which has no ppm under [peaks]"
    if recipe.headspace and (lacking := [gas for gas in measured if gas not in recipe.headspace.ostwald]):
        return t"headspace.ostwald has no coefficient for {lacking[0]}"
    return None
