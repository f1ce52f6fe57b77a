"""Each output's settings. Apart from the servers, so that reading settings imports none of them."""

from ipaddress import ip_network
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from dgamon.core.messages import tr
from dgamon.core.method import Table
from dgamon.drivers.addresses import split_address
from dgamon.drivers.links.points import Order
from dgamon.drivers.links.settings import MODBUS_PORT
from dgamon.drivers.rts import Rts

Text = Annotated[str, Meta(min_length=1, max_length=4096, pattern=r"\A[^\x00]*\Z")]
UnitAddress = Annotated[int, Meta(ge=1, le=247)]
LinkAddress = Annotated[int, Meta(ge=0, le=65519)]

# With "TANK300" after it, within the 32 characters that the first edition allows a logical device.
IED_NAME = r"\A[A-Za-z][A-Za-z0-9_]{0,24}\Z"
DEFAULT_IED = "DGAMON"


class ListenerSettings(Table, frozen=True):
    PORT: ClassVar[int]

    listen: Text = "127.0.0.1"
    allow: Annotated[tuple[str, ...], Meta(min_length=1, max_length=256)] | None = None  # None is anyone
    max_connections: Annotated[int, Meta(ge=1, le=64)] = 8

    def __post_init__(self) -> None:
        split_address(self.listen, self.PORT)
        for network in self.allow or ():
            ip_network(network, strict=False)


class ModbusSettings(ListenerSettings, frozen=True):
    PORT = MODBUS_PORT

    unit: UnitAddress = 1
    word_order: Order = "high-first"


class ModbusRtuSettings(Table, frozen=True):
    port: Text
    unit: UnitAddress = 1
    word_order: Order = "high-first"
    baud: Annotated[int, Meta(ge=300, le=4_000_000)] = 19200
    parity: Literal["N", "E", "O"] = "N"
    stop_bits: Literal[1, 2] = 1
    rts: Rts | None = None


class Iec61850Settings(ListenerSettings, frozen=True):
    PORT = 102

    name: Annotated[str, Meta(pattern=IED_NAME)] = DEFAULT_IED


class Dnp3Settings(ListenerSettings, frozen=True):
    PORT = 20000

    address: LinkAddress = 10
    masters: Annotated[tuple[LinkAddress, ...], Meta(min_length=1, max_length=8)] = (1,)
    unsolicited: bool = False


class Iec104Settings(ListenerSettings, frozen=True):
    PORT = 2404

    common_address: Annotated[int, Meta(ge=1, le=65534)] = 1
    time: Literal["utc", "local"] = "utc"


class MqttSettings(Table, frozen=True):
    broker: Text
    site: Annotated[str, Meta(pattern=r"\A[\w.-]{1,64}\Z")]  # unique in the fleet
    prefix: Annotated[str, Meta(max_length=200, pattern=r"\A[\w.-]+(/[\w.-]+)*\Z")] = "dgamon"
    version: Literal["5", "3.1.1"] = "5"
    tls: bool = True
    ca_file: Text | None = None
    cert_file: Text | None = None
    key_file: Text | None = None
    username: Text | None = None
    password_file: Text | None = None
    history: bool = True  # whether the first connection sends what was stored before

    def __post_init__(self) -> None:
        if not self.address[1]:
            raise ValueError(tr(t"the broker's port cannot be 0"))
        if not self.tls and (self.ca_file or self.cert_file):
            raise ValueError(tr(t"a certificate is named, but `tls` is false"))
        if self.key_file and not self.cert_file:
            raise ValueError(tr(t"`key_file` needs a `cert_file`"))
        if self.password_file and not self.username:
            raise ValueError(tr(t"`password_file` needs a `username`"))

    @property
    def root(self) -> str:
        return f"{self.prefix}/{self.site}"

    @property
    def address(self) -> tuple[str, int]:
        return split_address(self.broker, 8883 if self.tls else 1883)
