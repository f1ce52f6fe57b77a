"""A bad line for Modbus TCP. TCP itself mends damage; a serial gateway that is not sound passes it on."""

import select
import socket
import threading
from contextlib import suppress

from dgamon.core.errors import InputError
from dgamon.drivers.addresses import address_of, listen_on
from dgamon.drivers.links.settings import host_and_port
from dgamon.simulators.ptys import Line


class Relay:
    """Listens on `address`, and connects each caller to the instrument."""

    def __init__(self, address: str, instrument: str, line: Line, *, echo: bool = False) -> None:
        try:
            self._listener = listen_on(*host_and_port(address))
        except OSError as error:
            raise InputError(t"cannot listen on {address}; is it there, and free?") from error
        self.address = address_of(self._listener)
        self._instrument, self._line, self._echo = host_and_port(instrument), line, echo
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._listener.close()

    def _accept(self) -> None:
        while not self._closing.is_set():
            if select.select([self._listener], [], [], 0.1)[0]:
                threading.Thread(target=self._carry, args=[self._listener.accept()[0]], daemon=True).start()

    def _carry(self, host: socket.socket) -> None:
        with suppress(OSError), host, socket.create_connection(self._instrument) as instrument:
            for end in host, instrument:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self._closing.is_set():
                for source in select.select([host, instrument], [], [], 0.1)[0]:
                    if not (data := source.recv(4096)):
                        return
                    if source is host and self._echo:
                        host.sendall(data)
                    (instrument if source is host else host).sendall(self._line(data))
