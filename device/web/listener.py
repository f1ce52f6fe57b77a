"""The page's socket and its certificate."""

import socket
import ssl
from pathlib import Path

from dgamon.core.errors import InputError
from dgamon.core.messages.outputs import Outputs
from dgamon.device.settings.web import WebSettings
from dgamon.drivers.addresses import listen_on


def open_listener(settings: WebSettings, base: Path) -> tuple[socket.socket, ssl.SSLContext | None]:
    """Paths in the settings are relative to `base`."""
    tls = _tls(settings.certificate, settings.key, base) if settings.certificate else None
    try:
        return listen_on(*settings.address), tls
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(Outputs.PAGE_NO_PORT(address=settings.listen, cause=cause)) from error


def _tls(certificate: str, key: str | None, base: Path) -> ssl.SSLContext:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:  # the empty passphrase keeps OpenSSL from asking for one on the terminal
        tls.load_cert_chain(base / certificate, base / (key or certificate), "")
    except OSError as error:
        cause = Outputs.NOT_PEM() if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(Outputs.PAGE_NO_TLS(files=filter(None, (certificate, key)), cause=cause)) from error
    return tls
