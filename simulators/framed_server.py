"""The instrument's end of the framed serial link."""

from collections.abc import Callable

from dgamon.drivers.links.framed import open_port
from dgamon.drivers.links.settings import LinkSettings
from dgamon.drivers.packets import MAX_CHUNK_BYTES, Decoder, Kind, Packet
from dgamon.simulators.instrument import Instrument


def serve_framed(
    instrument: Instrument, settings: LinkSettings, ready: Callable[[str], None], done: Callable[[], bool]
) -> None:
    decoder = Decoder()
    with open_port(settings, 0.1) as port:
        ready(settings.address)
        while not done():
            for request in decoder.feed(port.read(max(1, port.in_waiting))):
                if request.unit == settings.unit and (reply := answer(instrument, request)):
                    port.write(reply.encode())


def answer(instrument: Instrument, request: Packet) -> Packet | None:
    if request.kind == Kind.READ:
        return Packet(
            Kind.CHUNK, request.unit, request.ticket, *instrument.read(request.number, MAX_CHUNK_BYTES)
        )
    if request.kind == Kind.ACK:
        instrument.acknowledge(request.tag)
    elif request.kind == Kind.MEASURE:
        instrument.measure_now(request.number)
    elif request.kind != Kind.POLL:
        return None
    return Packet(Kind.OFFER, request.unit, request.ticket, *instrument.offer())
