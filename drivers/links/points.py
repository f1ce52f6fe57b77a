"""One value among a monitor's Modbus registers, to and from its words. No I/O."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal, NamedTuple

RegisterBank = Literal["holding", "input"]
Bank = Literal["holding", "input", "coil", "discrete"]
BIT_BANKS = ("coil", "discrete")
Order = Literal["high-first", "low-first"]
NumberType = Literal["uint16", "int16", "uint32", "int32", "float32", "float64"]
Type = NumberType | Literal["uint64", "int64", "calendar"]
RegisterWords = Mapping[tuple[Bank, int], int]

FORMATS = {
    "uint16": ">H",
    "int16": ">h",
    "uint32": ">I",
    "int32": ">i",
    "uint64": ">Q",
    "int64": ">q",
    "float32": ">f",
    "float64": ">d",
    "calendar": ">6H",  # year, month, day, hour, minute, second
}


class Block(NamedTuple):
    bank: Bank
    address: int
    size: int  # in registers


class Point(NamedTuple):
    bank: Bank
    address: int  # as on the wire
    type: Type
    word_order: Order = "high-first"
    byte_order: Order = "high-first"

    @property
    def size(self) -> int:
        return struct.calcsize(FORMATS[self.type]) // 2

    @property
    def places(self) -> list[tuple[Bank, int]]:
        return [(self.bank, self.address + i) for i in range(self.size)]

    def decode(self, words: RegisterWords) -> float:
        """A calendar gives seconds since 1970, and 0 if it is no date."""
        data = struct.pack(f">{self.size}H", *self._arranged([words[place] for place in self.places]))
        value, *rest = struct.unpack(FORMATS[self.type], data)
        if self.type == "calendar":
            with suppress(ValueError):
                month, day, hour, minute, second = rest
                year = value + 2000 * (value < 100)
                return int(datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp())
            return 0
        number: float = float(f"{value:.7g}") if self.type == "float32" else value  # 0.1, not 0.100000001
        return number

    def encode(self, value: float) -> RegisterWords:
        """A whole number beyond the type's range becomes the nearest one within it."""
        form, bits = FORMATS[self.type], 16 * self.size
        if self.type == "calendar":
            data = struct.pack(form, *datetime.fromtimestamp(value, UTC).timetuple()[:6])
        elif self.type.startswith("float"):
            data = struct.pack(form, value)
        else:
            lowest = 0 if self.type.startswith("u") else -(2 ** (bits - 1))
            data = struct.pack(form, min(max(round(value), lowest), lowest + 2**bits - 1))
        return dict(zip(self.places, self._arranged(struct.unpack(f">{self.size}H", data)), strict=True))

    def _arranged(self, words: Sequence[int]) -> Sequence[int]:
        if self.byte_order == "low-first":
            words = [word >> 8 | word << 8 & 0xFF00 for word in words]
        return words[::-1] if self.word_order == "low-first" and self.type != "calendar" else words


def blocks_of(points: Iterable[Point], max_registers: int, max_gap: int) -> list[Block]:
    """The fewest requests that cover the points. No value is split between two."""
    blocks: list[Block] = []
    for point in sorted(points):
        end, last = point.address + point.size, blocks[-1] if blocks else None
        if (
            last
            and last.bank == point.bank
            and point.address <= last.address + last.size + max_gap
            and end - last.address <= max_registers
        ):
            blocks[-1] = last._replace(size=max(last.size, end - last.address))
        else:
            blocks.append(Block(point.bank, point.address, point.size))
    return blocks
