"""The framed serial link."""

import time

import serial

from dgamon.core.errors import message_of
from dgamon.core.messages.faults import with_step
from dgamon.core.messages.links import Links
from dgamon.drivers.links.mailbox import PORT_ERRORS, BadReplyError, Chunk, LinkError, Offer
from dgamon.drivers.links.settings import LinkSettings
from dgamon.drivers.packets import MAX_CHUNK_BYTES, OVERHEAD_BYTES, Decoder, Kind, Packet
from dgamon.drivers.rts import switch_by_rts

_STEPS: dict[type, Links] = {
    BlockingIOError: Links.STOP_DAEMON,
    PermissionError: Links.JOIN_GROUP,
    FileNotFoundError: Links.LIST_PORTS,
}


def open_port(settings: LinkSettings, timeout_s: float) -> serial.Serial:
    try:
        port = serial.Serial(
            settings.address,
            settings.baud,
            parity=settings.parity,
            stopbits=settings.stop_bits,
            timeout=timeout_s,
            write_timeout=settings.wait_s(MAX_CHUNK_BYTES),
            exclusive=True,
        )
        switch_by_rts(port, settings.rts)
        return port
    except (*PORT_ERRORS, ValueError) as error:
        cause, address = error.__context__, settings.address
        taken = isinstance(cause, BlockingIOError)
        said = getattr(cause, "strerror", None) or message_of(error)
        fault = Links.PORT_TAKEN(address=address) if taken else Links.CANNOT_OPEN(address=address, error=said)
        step = _STEPS.get(type(cause))
        raise LinkError(with_step(fault, step()) if step else fault) from error


class SerialMailbox:
    def __init__(self, settings: LinkSettings) -> None:
        self._settings = settings
        self._port = open_port(settings, min(0.1, settings.timeout_s))
        self._ticket = 0

    def offer(self) -> Offer:
        reply = self._ask(Kind.POLL, Kind.OFFER)
        return Offer(reply.tag, reply.number)

    def read(self, offset: int) -> Chunk:
        reply = self._ask(Kind.READ, Kind.CHUNK, number=offset)
        return Chunk(reply.tag, reply.number, reply.data)

    def acknowledge(self, tag: int) -> None:
        self._ask(Kind.ACK, Kind.OFFER, tag=tag)

    def measure_now(self, tank: int) -> None:
        self._ask(Kind.MEASURE, Kind.OFFER, number=tank)

    def close(self) -> None:
        self._port.close()

    def _ask(self, kind: Kind, answer: Kind, tag: int = 0, number: int = 0) -> Packet:
        self._ticket = (self._ticket + 1) % 256
        unit, address, decoder = self._settings.unit, self._settings.address, Decoder()
        deadline = time.monotonic() + self._settings.wait_s(MAX_CHUNK_BYTES + 2 * OVERHEAD_BYTES)
        try:
            self._port.write(Packet(kind, unit, self._ticket, tag, number).encode())
            while time.monotonic() < deadline:
                # Echoes and late replies fall through this test.
                for packet in decoder.feed(self._port.read(max(1, self._port.in_waiting))):
                    if packet[:3] == (answer, unit, self._ticket):
                        return packet
        except PORT_ERRORS as error:
            raise LinkError(Links.GONE(address=address, error=str(error))) from error
        if decoder.skipped_bytes:
            raise BadReplyError(with_step(Links.GARBLED(address=address), Links.CHECK_LINE()))
        raise BadReplyError(Links.SILENT(unit=unit, address=address))
