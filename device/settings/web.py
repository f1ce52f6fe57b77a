"""The [web] table of the settings. See docs/web.md."""

from ipaddress import ip_address

from dgamon.core.messages import tr
from dgamon.core.method import Table


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class WebSettings(Table, frozen=True):
    enabled: bool = True
    listen: str = "127.0.0.1:8280"
    certificate: str | None = None  # PEM files; with them the page is served over TLS only
    key: str | None = None  # may be left out if the certificate's file holds it

    def __post_init__(self) -> None:
        host, _, port = self.listen.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 65_536):
            raise ValueError(tr(t"`listen` is {self.listen!r}, not an address and port like 127.0.0.1:8280"))
        if self.key and not self.certificate:
            raise ValueError(tr(t"`key` needs a `certificate`"))

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)
