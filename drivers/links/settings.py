"""How to reach an instrument. Apart from the links, so that reading settings imports no driver."""

from typing import Annotated, Literal

from msgspec import Meta

from dgamon.core.messages import tr
from dgamon.core.method import Table
from dgamon.drivers.addresses import split_address
from dgamon.drivers.links.points import Order, RegisterBank
from dgamon.drivers.rts import Rts

Link = Literal["serial", "modbus-rtu", "modbus-tcp", "modbus-rtu-tcp", "folder"]
PORT_LINKS, NETWORK_LINKS = ("serial", "modbus-rtu"), ("modbus-tcp", "modbus-rtu-tcp")
LINKS = PORT_LINKS + NETWORK_LINKS  # on which an instrument answers
MODBUS_PORT = 502
Address = Annotated[int, Meta(ge=0, le=65535)]

OFFER_REGISTERS = 6  # signature, tag, size
CHUNK_HEAD_REGISTERS = 4  # tag, offset
SIGNATURE = 0x44474131  # "DGA1"; a wrong address or word order cannot read as this


class Profile(Table, frozen=True):
    """Where an instrument keeps its mailbox among the Modbus registers. Addresses are as on the wire."""

    read_from: RegisterBank = "holding"
    word_order: Order = "high-first"
    offer: Address = 0
    cursor: Address = 10
    acknowledge: Address = 12
    measure: Address = 14
    window: Address = 100
    window_registers: Annotated[int, Meta(gt=CHUNK_HEAD_REGISTERS, le=125)] = 124

    def __post_init__(self) -> None:
        read = [(self.offer, OFFER_REGISTERS), (self.window, self.window_registers)]
        written = [(self.cursor, 2), (self.acknowledge, 2), (self.measure, 2)]
        for blocks in (read, written) if self.read_from == "input" else (read + written,):
            used = [address + i for address, count in blocks for i in range(count)]
            if len(set(used)) < len(used) or max(used) > 65535:
                raise ValueError(tr(t"register blocks overlap or run past address 65535"))

    @property
    def chunk_bytes(self) -> int:
        return 2 * (self.window_registers - CHUNK_HEAD_REGISTERS)

    def words(self, *values: int) -> list[int]:
        step = 1 if self.word_order == "high-first" else -1
        return [word for value in values for word in divmod(value, 0x10000)[::step]]

    def values(self, words: list[int]) -> list[int]:
        high = 0 if self.word_order == "high-first" else 1
        return [words[i + high] << 16 | words[i + 1 - high] for i in range(0, len(words), 2)]


class LinkSettings(Table, frozen=True, kw_only=True):
    link: Link
    address: Annotated[str, Meta(min_length=1)]  # a serial device, host:port, or a folder
    unit: Annotated[int, Meta(ge=1, le=255)] = 1
    baud: Annotated[int, Meta(ge=300, le=4_000_000)] = 19200
    parity: Literal["N", "E", "O"] = "N"
    stop_bits: Literal[1, 2] = 1
    echo: bool = False  # an RS-485 adapter that hears itself
    rts: Rts | None = None
    timeout_s: Annotated[float, Meta(ge=0.01, le=60)] = 2.0

    def __post_init__(self) -> None:
        if self.on_network:
            host_and_port(self.address)

    @property
    def on_network(self) -> bool:
        return self.link in NETWORK_LINKS

    def wait_s(self, byte_count: int) -> float:
        """The instrument's time to answer, plus the answer's time on the wire."""
        return self.timeout_s + (0 if self.link == "modbus-tcp" else 12 * byte_count / self.baud)


def host_and_port(address: str) -> tuple[str, int]:
    return split_address(address, MODBUS_PORT)
