"""What keeps a tank's stored record from vouching for it."""

from dgamon.core.instrument_faults import InstrumentFault
from dgamon.core.messages.faults import with_step
from dgamon.core.messages.keeping import Keeping
from dgamon.core.times import to_time
from dgamon.device.store.repair import LOST
from dgamon.device.store.tanks import StoredTank


def record_faults(
    tank: StoredTank, site_faults: list[InstrumentFault], *, lab_only: bool = False
) -> list[InstrumentFault]:
    """Worked out at each look, so that each ends with its cause, whichever command or reading ends that."""
    doubts = []
    if tank.shown and not tank.configured and not lab_only:  # the settings name only monitored tanks
        doubts.append(("name", with_step(Keeping.LEFT(), Keeping.RENAME_OR_CLEAR())))
    if tank.may_be:
        doubts.append(("name", with_step(Keeping.MAY_BE(tanks=tank.may_be[:5]), Keeping.RENAME_OR_CLEAR())))
    if tank.configured and tank.awaits_reading:
        doubts.append(("waiting", with_step(Keeping.NO_READING_SINCE(), Keeping.WAIT_OR_MEASURE())))
    losses = [fault.time for fault in site_faults if fault.kind == LOST]
    return [
        *(InstrumentFault(time, tank.monitor, LOST, Keeping.PAST_LOST()) for time in losses),
        *(InstrumentFault(to_time(tank.since_ms), tank.monitor, *doubt) for doubt in doubts),
    ]
