"""Starting and stopping with the daemon. Nothing that goes wrong here may stop acquisition."""

import asyncio
import logging
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dgamon.core.errors import InputError, message_of
from dgamon.core.messages import Message
from dgamon.core.messages.outputs import Outputs
from dgamon.device.actions.page import report_page
from dgamon.device.settings.web import WebSettings, is_loopback
from dgamon.device.store.database import StoreError, open_database, transaction
from dgamon.device.web.listener import open_listener
from dgamon.drivers.addresses import address_of

RETRY_S = 30.0

log = logging.getLogger("dgamon")


@contextmanager
def serve_web(folder: Path, settings: WebSettings, base: Path) -> Iterator[dict[str, str]]:
    """Yields each listener's host:port by name. Paths in the settings are relative to `base`."""
    if not settings.enabled:
        _report(folder, None)
        yield {}
        return
    opened = _open(folder, settings, base)
    loop = asyncio.new_event_loop()
    task = loop.create_task(_serve(folder, settings, base, opened))

    def run() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))
        if not task.cancelled():
            log.error("web: the page has stopped", exc_info=task.exception())
            _report(folder, Outputs.PAGE_STOPPED(cause=str(task.exception())))

    listening = {"web": address_of(opened[0])} if opened else {}
    thread = threading.Thread(target=run, name="web")
    thread.start()
    try:
        yield listening
    finally:
        with suppress(RuntimeError):  # it has ended by itself
            loop.call_soon_threadsafe(task.cancel)
        thread.join()


_Opened = tuple[socket.socket, ssl.SSLContext | None]


async def _serve(folder: Path, settings: WebSettings, base: Path, opened: _Opened | None) -> None:
    from dgamon.device.web.app import make_app
    from dgamon.device.web.server import serve

    while opened is None:
        await asyncio.sleep(RETRY_S)
        opened = _open(folder, settings, base)
    with opened[0] as listener:
        await serve(make_app(folder, loopback=is_loopback(listener.getsockname()[0])), *opened)


def _open(folder: Path, settings: WebSettings, base: Path) -> _Opened | None:
    try:
        listener, tls = open_listener(settings, base)
    except InputError as error:
        _report(folder, message_of(error))
        return None
    outside = not is_loopback(listener.getsockname()[0])
    _report(folder, None, needs_password=outside)
    log.info("web: the page is at %s://%s/", "https" if tls else "http", address_of(listener))
    if outside and not tls:
        log.warning("web: without a `certificate`, the password crosses the network unencrypted")
    return listener, tls


def _report(folder: Path, fault: Message | None, *, needs_password: bool = False) -> None:
    with suppress(StoreError), open_database(folder) as db, transaction(db):
        report_page(db, fault, needs_password=needs_password)
