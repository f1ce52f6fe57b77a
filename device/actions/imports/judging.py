"""From a reading as a file or a person gives it to a result for the store."""

from datetime import datetime

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES, reads_zero
from dgamon.core.messages import Message
from dgamon.core.messages.readings import Readings
from dgamon.core.results import Quality, Result, Value
from dgamon.core.times import DAY_MS, to_ms
from dgamon.device.store.database import now_ms
from dgamon.drivers.files.records import TableRow

AHEAD_MS = DAY_MS  # a time zone that nobody stated may put a reading this far in the future


def check_not_ahead(moment: datetime, place: str) -> None:
    if to_ms(moment) > now_ms() + AHEAD_MS:
        raise InputError(
            t"{place}: {moment:date} is in the future; correct the date,"
            t" or this computer's clock, which says {now_ms():date}"
        )


def quality_of(sample: TableRow, *, lab: bool) -> tuple[Quality, tuple[Message, ...]]:
    quality, reasons = sample.quality, sample.reasons
    if any(map(sample.ppm.get, FAULT_GASES)) and min(filter(None, sample.ppm.values())) > 0:  # nearly always
        return quality, reasons
    known = {gas: ppm for gas in FAULT_GASES if (ppm := sample.ppm[gas]) is not None and ppm >= 0}
    if negative := [
        Readings.NEGATIVE(gas=gas, ppm=ppm) for gas, ppm in sample.ppm.items() if ppm and ppm < 0
    ]:
        quality, reasons = "suspect" if quality == "good" else quality, (*reasons, *negative)
    if sample.lab is None and quality != "invalid":  # an export has been judged already
        if not known:
            return "invalid", (*reasons, Readings.NO_GAS())
        if reads_zero(known) and not lab:
            return "invalid", (*reasons, Readings.ALL_ZERO())
    return quality, reasons


def result_of(sample: TableRow, *, lab: bool) -> Result:
    """A negative number is a monitor's mark for "no value"."""
    limits, uncertainties, flags = sample.limit_ppm or {}, sample.uncertainty_ppm or {}, sample.flags or {}
    values = {
        gas: Value(
            None if ppm and ppm < 0 else ppm, limits.get(gas), uncertainties.get(gas), flags.get(gas, ())
        )
        for gas, ppm in sample.ppm.items()
    }
    return Result(*quality_of(sample, lab=lab), values)
