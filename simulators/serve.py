"""Putting an instrument behind a pseudo-terminal, a serial port or a socket."""

from collections.abc import Callable
from contextlib import closing

from msgspec import structs

from dgamon.drivers.links.settings import LinkSettings, Profile
from dgamon.simulators.framed_server import serve_framed
from dgamon.simulators.instrument import Instrument
from dgamon.simulators.modbus_server import serve_modbus
from dgamon.simulators.ptys import NullModem

PTY = "pty"  # the address that asks for a new pseudo-terminal


def serve(
    instrument: Instrument,
    settings: LinkSettings,
    profile: Profile,
    ready: Callable[[str], None],
    done: Callable[[], bool],
) -> None:
    """Calls `ready` with the address for the host, then answers until `done`."""
    if settings.address == PTY and settings.link != "modbus-tcp":
        with closing(NullModem()) as cable:
            inner = structs.replace(settings, address=cable.instrument_port)
            serve(instrument, inner, profile, lambda _: ready(cable.host_port), done)
    elif settings.link == "serial":
        serve_framed(instrument, settings, ready, done)
    else:
        serve_modbus(instrument, settings, profile, ready, done)
