"""Finding out what is on a port. Nothing here writes to an instrument or takes a run from it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, structs
from serial.tools.list_ports import comports

from dgamon.core.messages import Plain, tr
from dgamon.core.messages.faults import cause_and_step, with_step
from dgamon.core.messages.links import Links
from dgamon.drivers.links.connect import connect
from dgamon.drivers.links.folder import files_in
from dgamon.drivers.links.framed import open_port
from dgamon.drivers.links.mailbox import (
    PORT_ERRORS,
    BadReplyError,
    BusyError,
    LinkError,
    RefusalError,
    persist,
)
from dgamon.drivers.links.modbus import Bus
from dgamon.drivers.links.ppm import result_of
from dgamon.drivers.links.ppm_link import PpmLink
from dgamon.drivers.links.profiles import PpmProfile
from dgamon.drivers.links.settings import OFFER_REGISTERS, SIGNATURE, LinkSettings, Profile
from dgamon.drivers.packets import Kind, Packet

NAMES = Path("/dev/serial")


class Port(Struct, frozen=True):
    device: str
    stable_name: str | None  # stays the same after a replug or a reboot
    description: str


class Answer(NamedTuple):
    settings: LinkSettings
    mailbox: bool  # it is a chromatograph that speaks our protocol
    text: str


def list_ports(names: Path = NAMES) -> list[Port]:
    # Adapters with no serial number of their own are told apart only by the socket that they are in.
    stable = {
        str(path.resolve()): str(path) for kind in ("by-path", "by-id") for path in names.glob(f"{kind}/*")
    }
    described = {port.device: port.description for port in comports()}
    return [
        Port(device, stable.get(device), described.get(device, "").replace("n/a", ""))
        for device in sorted({*described, *stable})
    ]


def check_link(settings: LinkSettings, profile: Profile | PpmProfile) -> str:
    """What answers with these settings, or else a LinkError."""
    unit = settings.unit
    if settings.link == "folder":
        count = len(files_in(Path(settings.address), "*"))
        return tr(t"{settings.address} holds {count} files of known kinds")
    if isinstance(profile, Profile):
        with closing(connect(settings, profile)) as mailbox:
            waiting = persist(mailbox.offer).size
        return tr(
            t"unit {unit} answers, and has a run waiting"
            if waiting
            else t"unit {unit} answers, and has no run waiting"
        )
    with closing(PpmLink(settings, profile)) as link:
        tanks = link.look()
    for snapshot, extras in tanks:
        but = partial(Links.ANSWERS_BUT, unit=unit, tank=snapshot.tank)
        if snapshot.failure and not (snapshot.busy or snapshot.unmeasured):
            fault, step = cause_and_step(snapshot.failure, tr(Links.SEE_DISPLAY()))
            raise LinkError(with_step(but(trouble=fault), Plain.TEXT(text=step)))
        if (reasons := result_of(snapshot, extras)[0].reasons) and not snapshot.busy:
            return tr(but(trouble=reasons[0]))
    if any(snapshot.busy for snapshot, _ in tanks):
        return tr(t"unit {unit} answers, and is measuring")
    return tr(t"unit {unit} answers, with possible values")


def scan(
    lines: Sequence[LinkSettings], units: Sequence[int], progress: Callable[[int, int], None]
) -> Iterator[Answer]:
    """Try each unit with each line's settings. Once one answers, the other units get only that line's."""
    lines = _usable(lines)
    for done, unit in enumerate(units):
        for tried, line in enumerate(lines):
            progress(done * len(lines) + tried, len(units) * len(lines))
            if answer := _knock(structs.replace(line, unit=unit)):
                yield answer
                lines = [line]
                break


def _usable(lines: Sequence[LinkSettings]) -> list[LinkSettings]:
    """Not every adapter has every speed and parity."""
    usable, errors, echo = [], [], None
    for line in lines:
        try:
            if not line.on_network:
                with open_port(line, line.timeout_s):
                    pass
                echo = _echoes(line) if echo is None else echo
            usable.append(structs.replace(line, echo=bool(echo)))
        except LinkError as error:
            errors.append(error)
    if not usable:
        raise errors[0]
    return usable


def _echoes(line: LinkSettings) -> bool:
    poll = Packet(Kind.POLL, 0, 0).encode()  # no instrument is unit 0
    with suppress(*PORT_ERRORS), open_port(line, line.wait_s(len(poll))) as port:
        port.write(poll)
        return port.read(len(poll)) == poll
    return False


def _knock(settings: LinkSettings) -> Answer | None:
    if settings.link == "serial":
        with suppress(BadReplyError), closing(connect(settings, Profile())) as mailbox:
            mailbox.offer()
            return Answer(settings, True, tr(t"a chromatograph with dgamon's protocol"))
        return None
    with closing(Bus(settings, OFFER_REGISTERS)) as bus:
        try:
            if Profile().values(bus.read("holding", Profile().offer, OFFER_REGISTERS))[0] == SIGNATURE:
                return Answer(settings, True, tr(t"a chromatograph with dgamon's protocol"))
        except RefusalError, BusyError:
            pass  # a refusal is an answer
        except BadReplyError:
            return None
    return Answer(settings, False, tr(t"a Modbus device; it needs a profile"))
