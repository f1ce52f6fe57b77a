"""A null-modem cable made of two pseudo-terminals."""

import os
import pty
import select
import threading
import tty
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

Line = Callable[[bytes], bytes]  # may damage what passes, or raise ConnectionResetError to unplug the host
UNPLUGGED_S = 0.3


def _open_pty() -> tuple[int, int]:
    # The named end stays open here, or the cable would hang up whenever a program closed it.
    ours, named = pty.openpty()
    tty.setraw(named)
    os.set_blocking(ours, False)
    return ours, named


class NullModem:
    """Each end has a device name that any program can open."""

    def __init__(
        self,
        to_host: Line = bytes,
        to_instrument: Line = bytes,
        *,
        echo: bool = False,
        alias: Path | None = None,
    ) -> None:
        """`alias` becomes the host's name for its end, and outlasts a replug as those in /dev/serial do."""
        self._to_host, self._to_instrument, self._echo, self._alias = to_host, to_instrument, echo, alias
        self._instrument = _open_pty()
        self.instrument_port = os.ttyname(self._instrument[1])
        self._plug()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._carry, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._unplug()
        for descriptor in self._instrument:
            os.close(descriptor)

    def _plug(self) -> None:
        self._host = _open_pty()
        if self._alias:
            self._alias.symlink_to(os.ttyname(self._host[1]))
        self.host_port = str(self._alias or os.ttyname(self._host[1]))

    def _unplug(self) -> None:
        if self._alias:
            self._alias.unlink()
        for descriptor in self._host:
            os.close(descriptor)

    def _carry(self) -> None:
        while not self._closing.is_set():
            host, instrument = self._host[0], self._instrument[0]
            try:
                for source in select.select([host, instrument], [], [], 0.1)[0]:
                    with suppress(BlockingIOError):  # like a wire, it drops what nobody reads
                        data = os.read(source, 4096)
                        if source == instrument:
                            os.write(host, self._to_host(data))
                            continue
                        if self._echo:
                            os.write(host, data)
                        os.write(instrument, self._to_instrument(data))
            except ConnectionResetError:
                self._unplug()
                self._closing.wait(UNPLUGGED_S)
                self._plug()
