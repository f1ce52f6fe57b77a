"""A stored run's trace beside an earlier one, for the terminal."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from dgamon.core.errors import InputError
from dgamon.core.method import check_names
from dgamon.core.results import NamedPeak
from dgamon.core.runs import Channel
from dgamon.core.times import to_ms
from dgamon.device.store import browsing, models
from dgamon.device.store.alarms import standing_alarms
from dgamon.device.store.browsing import StoredRun
from dgamon.device.store.database import Database
from dgamon.device.store.recipes import need_recipe
from dgamon.device.store.results import latest_reading, one_tank
from dgamon.drivers.frames import decode_run

ZOOM_WIDTHS = 5  # on either side of a gas


class Panel(NamedTuple):
    run: StoredRun
    name: str | None  # of the channel, if the run has several
    channel: Channel
    marks: list[tuple[float, str]]  # each peak's time, and its name or number


def compared_runs(db: Database, run: int | None, against: int | None, tank: str | None) -> list[StoredRun]:
    """By default the tank's latest, and the last good one before it and before any standing alarm."""
    if run is None:
        if (latest := latest_reading(db, name := one_tank(db, tank))) is None:
            raise InputError(t"{name} has no result yet")
        run = latest.run
    first = browsing.find_run(db, run)
    if tank not in (None, first.tank):
        raise InputError(t"run {run} belongs to {first.tank}; `dgamon history --tank` lists each tank's runs")
    trouble = min([first.time, *(alarm.since for alarm in standing_alarms(db, first.tank))])
    against = against or browsing.last_good_before(db, first.tank, to_ms(trouble))
    return [first, browsing.find_run(db, against)] if against else [first]


def channels_of(db: Database, run: int) -> tuple[Channel, ...]:
    return decode_run(browsing.need_frame(db, run)).channels


def panels_of(db: Database, runs: list[StoredRun], gas: str | None) -> Iterator[list[Panel]]:
    """For each channel, a panel of each run. With a `gas`, only the part around it."""
    traces = [channels_of(db, run.id) for run in runs]
    peaks = [browsing.peaks_of(db, run.id) for run in runs]
    zoom = _zoom(db, runs[0].id, peaks[0], gas) if gas else None
    first, several = traces[0][0].name, len(traces[0]) > 1  # a lone channel needs no name in the method
    for name in (channel.name for channel in traces[0]):
        if zoom and several and (zoom[0] or first) != name:
            continue
        panels = []
        for run, channels, found in zip(runs, traces, peaks, strict=True):
            for channel in [
                each for each in channels if each.name == name or (len(channels) == 1 and not several)
            ]:
                part = _part(channel, *zoom[1:]) if zoom else channel
                marks = [
                    (peak.apex_s, label or str(number))
                    for number, (on, label, peak) in enumerate(found, 1)
                    if part.start_s <= peak.apex_s <= part.end_s and (not several or (on or first) == name)
                ]
                panels.append(Panel(run, name if several else None, part, marks))
        yield panels


def _zoom(db: Database, run: int, peaks: list[NamedPeak], gas: str) -> tuple[str, float, float]:
    """The channel and the times around a gas; for one that is absent, around where it is expected now."""
    if found := next((each for each in peaks if each.name == gas), None):
        channel, apex_s, width_s = found.channel, found.peak.apex_s, found.peak.width_s
    else:
        recipe = need_recipe(db, monitor := browsing.monitor_of(db, run))
        check_names([gas], recipe.peaks)
        track = models.need_state(db, monitor).track(gas)
        channel, apex_s, width_s = recipe.peaks[gas].channel, track.retention_s, track.width_s
    return channel, apex_s - ZOOM_WIDTHS * width_s, apex_s + ZOOM_WIDTHS * width_s


def _part(channel: Channel, first_s: float, last_s: float) -> Channel:
    first, last = (
        max(0, round((time_s - channel.start_s) * channel.rate_hz)) for time_s in (first_s, last_s)
    )
    return structs.replace(
        channel, signal=channel.signal[first : last + 1], start_s=channel.start_s + first / channel.rate_hz
    )
