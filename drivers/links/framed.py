"""The framed serial link."""

import time

import serial

from dgamon.drivers.links.mailbox import PORT_ERRORS, BadReplyError, Chunk, LinkError, Offer
from dgamon.drivers.links.settings import LinkSettings
from dgamon.drivers.packets import MAX_CHUNK_BYTES, OVERHEAD_BYTES, Decoder, Kind, Packet


def open_port(settings: LinkSettings, timeout_s: float) -> serial.Serial:
    try:
        return serial.Serial(
            settings.address,
            settings.baud,
            parity=settings.parity,
            stopbits=settings.stop_bits,
            timeout=timeout_s,
            write_timeout=settings.wait_s(MAX_CHUNK_BYTES),
            exclusive=True,
        )
    except (*PORT_ERRORS, ValueError) as error:
        cause = getattr(error.__context__, "strerror", None) or error
        if isinstance(error.__context__, BlockingIOError):
            cause = "another program has it; if that is the daemon, stop it first"
        elif isinstance(error.__context__, PermissionError):
            cause = f"{cause}; the user must be in the port's group, usually dialout"
        elif isinstance(error.__context__, FileNotFoundError):
            cause = f"{cause}; `dgamon probe` lists the ports"
        raise LinkError(f"cannot open {settings.address}: {cause}") from error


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
        unit, decoder = self._settings.unit, Decoder()
        deadline = time.monotonic() + self._settings.wait_s(MAX_CHUNK_BYTES + 2 * OVERHEAD_BYTES)
        try:
            self._port.write(Packet(kind, unit, self._ticket, tag, number).encode())
            while time.monotonic() < deadline:
                # Echoes and late replies fall through this test.
                for packet in decoder.feed(self._port.read(max(1, self._port.in_waiting))):
                    if packet[:3] == (answer, unit, self._ticket):
                        return packet
        except PORT_ERRORS as error:
            raise LinkError(f"{self._settings.address} is gone: {error}") from error
        if decoder.skipped_bytes:
            raise BadReplyError(f"garbled answer on {self._settings.address}; check baud and parity")
        raise BadReplyError(f"no answer from unit {unit} on {self._settings.address}")
