"""HTTP by uvicorn, behind a door of our own.

uvicorn's own server takes any number of silent connections, which would use up the files that
acquisition needs, and wakes ten times a second for ever.
"""

import asyncio
import socket
import ssl
from contextlib import suppress

from starlette.types import ASGIApp
from uvicorn import Config
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

MAX_CONNECTIONS, MAX_FROM_ONE = 32, 18  # a browser opens six, and with TLS each takes 0.25 MB
PATIENCE_S = 30.0  # for a handshake, and from one answer to the next


class _Connection(H11Protocol):
    def __init__(self, config: Config, state: ServerState) -> None:
        super().__init__(config, state, {})
        self.stirred, self.lost = asyncio.Event(), False

    def on_response_complete(self) -> None:
        self.stirred.set()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self.lost = True
        self.stirred.set()
        super().connection_lost(exc)


async def serve(app: ASGIApp, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
    """Until cancelled."""
    config = Config(app, http="h11", ws="none", log_config=None, log_level="error", proxy_headers=False)
    loop, state = asyncio.get_running_loop(), ServerState()
    talks: dict[asyncio.Task[None], str] = {}

    async def talk(client: socket.socket) -> None:
        with client, suppress(OSError):  # timeouts and failed handshakes too
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            opening = loop.connect_accepted_socket(lambda: _Connection(config, state), client, ssl=tls)
            transport, connection = await asyncio.wait_for(opening, PATIENCE_S)
            try:
                while not connection.lost:
                    connection.stirred.clear()
                    await asyncio.wait_for(connection.stirred.wait(), PATIENCE_S)
            finally:
                transport.abort()

    listener.setblocking(False)
    while True:
        try:
            client, (address, *_) = await loop.sock_accept(listener)
        except OSError:
            await asyncio.sleep(1)
            continue
        if len(talks) < MAX_CONNECTIONS and list(talks.values()).count(address) < MAX_FROM_ONE:
            task = asyncio.create_task(talk(client))
            talks[task] = address
            task.add_done_callback(talks.pop)
        else:
            client.close()
        await asyncio.sleep(0)
