"""The page with no daemon. It records nothing in the store, which a daemon may be using."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from dgamon.device.settings.web import WebSettings, is_loopback
from dgamon.device.web.app import make_app
from dgamon.device.web.listener import open_listener
from dgamon.device.web.server import serve
from dgamon.drivers.addresses import address_of


def serve_alone(folder: Path, settings: WebSettings, ready: Callable[[str, bool], None]) -> None:
    """Until it is interrupted. `ready` gets the page's address, and whether that is on loopback."""
    listener, tls = open_listener(settings, Path())
    with listener:
        loopback = is_loopback(listener.getsockname()[0])
        ready(f"{'https' if tls else 'http'}://{address_of(listener)}/", loopback)
        asyncio.run(serve(make_app(folder, loopback=loopback), listener, tls))
