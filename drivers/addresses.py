"""Network addresses as the settings spell them: host or host:port, with IPv6 in brackets."""

import socket
from contextlib import suppress
from urllib.parse import urlsplit

from dgamon.core.messages import tr


def split_address(address: str, default_port: int) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        host = parts.hostname
        # A bare number is a port without its host; as a host, 0 would mean every interface.
        if host and not host.isdecimal() and parts.netloc == address and not {"@", " "} & set(address):
            return host, default_port if parts.port is None else parts.port
    raise ValueError(tr(t"{address!r} is not host:port, like 192.0.2.7:{default_port}, or a host alone"))


def listen_on(host: str, port: int) -> socket.socket:
    return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)


def address_of(listening: socket.socket) -> str:
    host, port, *_ = listening.getsockname()
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
