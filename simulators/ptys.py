"""A null-modem cable made of two pseudo-terminals."""

import os
import pty
import select
import threading
import tty
from collections.abc import Callable
from contextlib import suppress

Line = Callable[[bytes], bytes]


class NullModem:
    """Each end has a device name that any program can open. A `Line` may damage what passes."""

    def __init__(self, to_host: Line = bytes, to_instrument: Line = bytes) -> None:
        (host, host_end), (instrument, instrument_end) = pty.openpty(), pty.openpty()
        self.host_port, self.instrument_port = os.ttyname(host_end), os.ttyname(instrument_end)
        # The named ends stay open here, or the cable would hang up whenever a program closed one.
        self._descriptors = host, host_end, instrument, instrument_end
        for descriptor in host_end, instrument_end:
            tty.setraw(descriptor)
        for descriptor in host, instrument:
            os.set_blocking(descriptor, False)
        self._routes = {host: (instrument, to_instrument), instrument: (host, to_host)}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._carry, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        for descriptor in self._descriptors:
            os.close(descriptor)

    def _carry(self) -> None:
        while not self._closing.is_set():
            for source in select.select(list(self._routes), [], [], 0.1)[0]:
                target, line = self._routes[source]
                with suppress(BlockingIOError):  # like a wire, it drops what nobody reads
                    os.write(target, line(os.read(source, 4096)))
