"""An MQTT publisher's certificates and password. Apart from the client, so the daemon can check them."""

import ssl
from pathlib import Path

from dgamon.core.errors import InputError
from dgamon.drivers.files.text import read_bytes
from dgamon.drivers.outputs.settings import MqttSettings

MAX_BYTES = 2**20


def tls_context(settings: MqttSettings, base: Path) -> ssl.SSLContext | None:
    """It verifies the broker's certificate and name."""
    if not settings.tls:
        return None
    ca, cert, key = (
        base / name if name else None for name in (settings.ca_file, settings.cert_file, settings.key_file)
    )
    for path in filter(None, (ca, cert, key)):
        read_bytes(path, MAX_BYTES)  # ssl does not say which file it could not open
    try:
        context = ssl.create_default_context(cafile=ca)
    except ssl.SSLError as error:
        raise InputError(t"{ca}: not a certificate in PEM form") from error
    if ca:  # a site's own authority, as `openssl req -x509` makes it, lacks fields that strict checks demand
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if cert:
        try:
            context.load_cert_chain(cert, key, password="")  # without one it would prompt
        except ssl.SSLError as error:
            raise InputError(t"{cert}: not a PEM certificate with a matching, unencrypted key") from error
    return context


def password_of(settings: MqttSettings, base: Path) -> str | None:
    if not settings.password_file:
        return None
    try:
        return read_bytes(base / settings.password_file, MAX_BYTES).decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise InputError(t"{base / settings.password_file}: not UTF-8 text") from None
