"""The unit of a trace's times."""

from pathlib import Path

from dgamon.core.errors import InputError
from dgamon.core.runs import Floats

SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 0.001),
}
RUN_PER_PEAK = 0.5, 25.0  # a run's length over its last peak's time; under 60 wide, so only one unit fits

type UnitHint = str | float | None  # a unit, or else the time in seconds of the method's last peak


def hinted_unit_s(path: Path, times: Floats, hint: UnitHint) -> float:
    if isinstance(hint, str):
        return SECONDS_IN[hint]
    for unit_s in 1.0, 60.0, 0.001:
        if hint and len(times) and RUN_PER_PEAK[0] <= times.max() * unit_s / hint < RUN_PER_PEAK[1]:
            return unit_s
    raise InputError(
        t"{path}: are its times in seconds or minutes? Name the columns `time_s,signal` or"
        t" `time_min,signal`, or give `dgamon peaks` the option --time-unit"
    )
