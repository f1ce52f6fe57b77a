"""A Modbus monitor's registers, raw and decoded, and whether its profile fits them."""

from contextlib import closing
from typing import Any

from dgamon.core.errors import InputError, message_of
from dgamon.core.messages import Words, tr
from dgamon.core.messages.faults import cause_and_step
from dgamon.core.times import to_time
from dgamon.device.host.progress import Progress
from dgamon.drivers.links.mailbox import BadReplyError
from dgamon.drivers.links.modbus import Bus
from dgamon.drivers.links.points import Point, RegisterWords
from dgamon.drivers.links.ppm import check_constants, decode, result_of
from dgamon.drivers.links.ppm_link import PpmLink
from dgamon.drivers.links.profiles import PpmProfile
from dgamon.drivers.links.settings import LinkSettings
from dgamon.drivers.links.survey import (
    BLOCK_REGISTERS,
    Displayed,
    find,
    in_each_layout,
    layout_of,
    read_range,
)

MOST_FINDS = 3


def raw_registers(
    settings: LinkSettings,
    first: Point,
    count: int,
    expected: dict[str, float],
    progress: Progress,
) -> dict[str, Any]:
    with closing(Bus(settings, BLOCK_REGISTERS)) as bus:
        words = read_range(bus, first.bank, first.address, count, progress)
    if not words:
        raise InputError(t"the monitor refuses all these {first.bank} registers; try others, or --read-from")
    rows = [
        {"register": at, "words": [word], "layouts": in_each_layout(first._replace(address=at), words)}
        for (_, at), word in sorted(words.items())
    ]
    notes = [_whereabouts(t"{gas} = {ppm:g}", ppm, words, 0) for gas, ppm in expected.items()]
    return {"registers": rows, "readings": [], "notes": notes, "problems": []}


def decoded_registers(
    settings: LinkSettings, profile: PpmProfile, expected: dict[str, float], tank: int
) -> dict[str, Any]:
    with closing(PpmLink(settings, profile)) as link:
        words = link.words()
    rows, readings = [], []
    notes, problems = list[Words](), list[Words]()
    try:
        check_constants(profile, words)
    except BadReplyError as error:
        problems.append(cause_and_step(message_of(error))[0])
    tanks = decode(profile, words)
    for at, (snapshot, extras) in zip(profile.tank_offsets, tanks, strict=True):
        time = None if snapshot.time_ms is None else to_time(snapshot.time_ms)
        values: dict[str, Any] = {**snapshot.ppm, **extras, "time": time}
        for name, register in profile.registers.items():
            point = profile.point(register, at)
            row = {
                "tank": snapshot.tank,
                "name": name,
                "register": point.address + profile.first_of(register),
            }
            row |= {"words": [words[place] for place in point.places]}
            layouts = {} if point.type == "calendar" else in_each_layout(point, words)
            rows.append(row | {"value": values.get(name, point.decode(words)), "layouts": layouts})
        result, _ = result_of(snapshot, extras)
        reading = {"tank": snapshot.tank, "time": time, "busy": snapshot.busy, "quality": result.quality}
        readings.append(reading | {"reasons": result.reasons, "ppm": result.ppm})
        reasons = (
            [tr(t"the monitor is measuring")]
            if snapshot.busy
            else [cause_and_step(r)[0] for r in result.reasons]
        )
        findings = problems if snapshot.failure and not snapshot.busy else notes
        findings += [t"tank {snapshot.tank}: {reason}" for reason in reasons]
    for gas, ppm in expected.items():
        if Displayed(ppm).matches(tanks[tank - 1][0].ppm.get(gas)):
            notes.append(t"{gas} agrees with the display")
        else:
            where = _whereabouts(f"{ppm:g}", ppm, words, profile.first_register)
            problems.append(t"{gas} DIFFERS from the display; {where}")
    if not expected and not problems:
        notes.append(t"now check the gases against the monitor's display, as in --expect H2=14.2")
    layout = layout_of(point)
    return {"layout": layout, "registers": rows, "readings": readings, "notes": notes, "problems": problems}


def _whereabouts(value: Words, ppm: float, words: RegisterWords, first_register: int) -> Words:
    places = []
    for point, scale in find(Displayed(ppm), words):
        place = t"{point.address + first_register} as {point.type} {layout_of(point)}"
        places.append(place if scale == 1 else t"{place} with scale {scale:g}")
    if places:
        return t"{value} may be at {places[:MOST_FINDS]:; }"
    if ppm:
        return t"{value} is in none of these registers"
    return t"{value} cannot be looked for: too many registers hold 0"
