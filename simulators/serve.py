"""Putting an instrument behind a pseudo-terminal, a serial port or a socket."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from dgamon.core.errors import InputError
from dgamon.drivers.links.profiles import PpmProfile
from dgamon.drivers.links.settings import LinkSettings, Profile
from dgamon.simulators.framed_server import serve_framed
from dgamon.simulators.instrument import Instrument
from dgamon.simulators.modbus_server import mailbox_device, ppm_device, serve_modbus
from dgamon.simulators.ppm_monitor import PpmMonitor
from dgamon.simulators.ptys import Line, NullModem
from dgamon.simulators.relay import Relay

PTY = "pty"  # the address that asks for a new pseudo-terminal


def serve(
    instrument: Instrument | PpmMonitor,
    settings: LinkSettings,
    profile: Profile | PpmProfile,
    ready: Callable[[str], None],
    done: Callable[[], bool],
    line: Line | None = None,
) -> None:
    """Calls `ready` with the address for the host, then answers until `done`."""
    bad, inner = line is not None or settings.echo, structs.replace(settings, echo=False)
    with ExitStack() as stack:
        if settings.on_network and bad:

            def relay(address: str) -> None:
                cable = Relay(settings.address, address, line or bytes, echo=settings.echo)
                stack.callback(cable.close)
                ready(cable.address)

            serve(instrument, structs.replace(inner, address="127.0.0.1:0"), profile, relay, done)
        elif not settings.on_network and settings.address == PTY:
            alias = Path(stack.enter_context(TemporaryDirectory(prefix="dgamon-")), "port") if line else None
            cable = NullModem(line or bytes, line or bytes, echo=settings.echo, alias=alias)
            stack.enter_context(closing(cable))
            inner = structs.replace(inner, address=cable.instrument_port)
            serve(instrument, inner, profile, lambda _: ready(cable.host_port), done)
        elif bad:
            raise InputError(t"line faults need a new pseudo-terminal or Modbus TCP; leave out the address")
        elif isinstance(instrument, PpmMonitor):
            serve_modbus([ppm_device(instrument, settings.unit)], settings, ready, done)
        elif settings.link == "serial":
            serve_framed(instrument, settings, ready, done)
        else:
            assert isinstance(profile, Profile)
            serve_modbus([mailbox_device(instrument, settings.unit, profile)], settings, ready, done)
