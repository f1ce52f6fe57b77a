"""A sample as typed on the command line, read as a table's cells would be."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from string.templatelib import Template

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES, MAX_PPM, SATURATION, WATER
from dgamon.core.runs import Health
from dgamon.core.text import half_width
from dgamon.drivers.files.cells import concentration, number
from dgamon.drivers.files.dates import in_utc, read_times, zone_of
from dgamon.drivers.files.headers import LOAD, NO_GASES, OIL, heading_of
from dgamon.drivers.files.hints import DateOrder
from dgamon.drivers.files.records import TableRow


def typed_time(text: str, order: DateOrder | None, timezone: str | None) -> datetime:
    def fail(_: int, why: Template) -> InputError:
        return InputError(t"--time: {why}")

    times = read_times([half_width(text).strip()], order, zone_of(timezone) if timezone else UTC, fail)
    return in_utc(times, [""], fail)[0][0]


def typed_sample(words: Sequence[str], time: datetime | None = None) -> TableRow:
    """From words like H2=12, C2H2=<0.5, CO=>900, water=8 and oil=55, or from a pasted line of them."""
    values, limits, over_range = dict[str, float | None](), {}, []
    line = re.sub(r"\s*=\s*", "=", half_width(" ".join(words))).strip(",; ")
    line = re.sub(r"(?<=[^\W_])\s*(?=[<>≤≥])", "=", line)  # C2H2>1000 and C2H2<=0.5
    for pair in re.split(r"(?i)(?<!carbon)[,;\s]+(?=(?:carbon )?[^\W\d][\w-]*=)", line):
        name, _, cell = pair.partition("=")
        heading = heading_of("oil (C)" if name.lower() == OIL else name)
        if not heading or heading.tank or heading.foreign_unit:
            raise InputError(t"{pair!r} names no gas; write it like H2=12, C2H2=ND, O2=900 or water=8")
        if heading.quantity in values:
            raise InputError(t"{heading.quantity} is given twice")
        text, side = concentration(cell)
        below = side == "below"
        if side == "above":
            if heading.quantity in NO_GASES:
                raise InputError(t"{pair!r}: only a gas can be over range")
            over_range.append(heading.quantity)
        ways = {value for mark in (".," if "," in text else ".") if (value := number(text, mark)) is not None}
        value = ways.pop() if len(ways) == 1 else None
        if (text or not below) and (
            value is None or value > MAX_PPM or (value < 0 and heading.quantity != OIL)
        ):
            raise InputError(t"{pair!r}: give the ppm like 1234.5, '<0.5', '>1000' or ND")
        values[heading.quantity] = 0.0 if below else value
        if below and value:
            limits[heading.quantity] = value
    health = Health(
        oil_c=values.pop(OIL, None),
        water_ppm=values.pop(WATER, None),
        water_percent=values.pop(SATURATION, None),
        load=values.pop(LOAD, None),
    )
    if values.keys().isdisjoint(FAULT_GASES):
        raise InputError(t"give at least one fault gas, like H2=12")
    sample = TableRow(0, dict.fromkeys(FAULT_GASES) | values, {}, "", health, time, limit_ppm=limits)
    for gas in over_range:
        sample.mark_over_range(gas)
    return sample
