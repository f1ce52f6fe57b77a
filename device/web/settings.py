"""The [web] table of the settings. See docs/web.md."""

from ipaddress import ip_address

from dgamon.core.method import Table
from dgamon.drivers.addresses import split_address

PORT = 8280


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class WebSettings(Table, frozen=True):
    enabled: bool = True
    listen: str = f"127.0.0.1:{PORT}"
    certificate: str | None = None  # PEM files; with them the page is served over TLS only
    key: str | None = None  # may be left out if the certificate's file holds it

    def __post_init__(self) -> None:
        split_address(self.listen, PORT)
        if self.key and not self.certificate:
            raise ValueError("`key` needs a `certificate`")

    @property
    def address(self) -> tuple[str, int]:
        return split_address(self.listen, PORT)
