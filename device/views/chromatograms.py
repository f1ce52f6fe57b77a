"""One run: its trace, its peaks, and the runs beside it."""

import math
from collections.abc import Sequence

from msgspec import structs

from dgamon.core.thinning import thin
from dgamon.core.times import to_ms
from dgamon.device.store import browsing
from dgamon.device.store.browsing import StoredRun
from dgamon.device.store.database import Database
from dgamon.device.views.query import LAST_MS, NotFoundError, Query, parse_ms, tank_of
from dgamon.drivers.frames import ChannelHead, FrameError, read_frame
from dgamon.drivers.plain_samples import unpack

MAX_POINTS = 12_000  # per channel
BESIDE = 5  # runs listed on either side


def run(db: Database, query: Query) -> dict[str, object]:
    found = _chosen(db, query)
    time_ms, frame = to_ms(found.time), browsing.frame_of(db, found.id)
    channels, missing = [], t"it came as ppm values only, or its trace was deleted to save space"
    try:
        channels = [_thinned(*channel) for channel in read_frame(frame, unpack)[1]] if frame else []
    except FrameError as error:
        missing = t"the stored trace is damaged: {error}"
    beside = browsing.runs_beside(db, found.tank, time_ms, BESIDE, later=True)[::-1]
    beside += browsing.runs_beside(db, found.tank, time_ms, 2 * BESIDE + 1 - len(beside), later=False)
    return structs.asdict(found) | {
        "fault": found.diagnosis and found.diagnosis.fault,
        "channels": channels,
        "no_trace": None if channels else missing,
        "peaks": [peak.flat() for peak in browsing.peaks_of(db, found.id)],
        "last_good": browsing.last_good_before(db, found.tank, time_ms),
        "beside": [
            {"id": r.id, "time": r.time, "kind": r.kind, "quality": r.result and r.result.quality}
            for r in beside
        ],
    }


def _chosen(db: Database, query: Query) -> StoredRun:
    number = query.id
    if query.before:
        before_ms = parse_ms(query.before)
        if not (number := browsing.last_good_before(db, tank_of(query), before_ms)):
            raise NotFoundError(t"no good run from before {before_ms:time} has a trace")
    found = browsing.run_by_id(db, number) if number else _nearest(db, query)
    if found is None:
        raise NotFoundError(t"there is no such run" if number else t"{query.tank} has no runs yet")
    if query.tank not in (None, found.tank):
        raise NotFoundError(t"run {found.id} belongs to {found.tank}, not to {query.tank}")
    return found


def _nearest(db: Database, query: Query) -> StoredRun | None:
    """The sample nearest to the time, or the latest. A new instrument may have only its standard."""
    tank, time_ms = tank_of(query), parse_ms(query.time) if query.time else LAST_MS
    runs = [
        run
        for kinds in (("sample",), browsing.KINDS)
        for later in (False, True)
        for run in browsing.runs_beside(db, tank, time_ms, 1, later=later, kinds=kinds)
    ]
    return min(runs, key=lambda run: (run.kind != "sample", abs(to_ms(run.time) - time_ms)), default=None)


def _thinned(head: ChannelHead, signal: Sequence[float]) -> dict[str, object]:
    """Each stretch of a long trace gives its lowest and highest sample, in the order of its slope."""
    step_s = 1 / head.rate_hz
    if len(signal) > MAX_POINTS:
        width = math.ceil(2 * len(signal) / MAX_POINTS)
        starts, shown = range(0, len(signal), width), list[float]()
        lows, highs = thin(min, signal, starts), thin(max, signal, starts)
        for start, low, high in zip(starts, lows, highs, strict=True):
            falling = signal[start] > signal[min(start + width, len(signal)) - 1]
            shown += (high, low) if falling else (low, high)
        signal, step_s = shown, step_s * width / 2
    return {"name": head.name, "start_s": head.start_s, "step_s": step_s, "signal": list(signal)}
