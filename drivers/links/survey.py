"""Looking through a monitor's registers, for whoever writes or checks its profile."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from typing import NamedTuple

from dgamon.drivers.links.mailbox import RefusalError, persist
from dgamon.drivers.links.modbus import Bus
from dgamon.drivers.links.points import Bank, NumberType, Order, Point, RegisterWords

BLOCK_REGISTERS = 32
# As manuals name the four orders of a 32-bit value: the order of its words, and of each word's bytes.
LAYOUTS: dict[str, tuple[Order, Order]] = {
    "ABCD": ("high-first", "high-first"),
    "CDAB": ("low-first", "high-first"),
    "BADC": ("high-first", "low-first"),
    "DCBA": ("low-first", "low-first"),
}
KINDS: tuple[NumberType, ...] = ("float32", "uint16", "uint32", "float64")  # no gas is negative
SCALES = (1.0, 0.1, 0.01, 0.001, 10.0)


class Displayed(NamedTuple):
    """A value on the monitor's own display, which rounds it."""

    ppm: float

    def matches(self, ppm: float | None) -> bool:
        decimals = len(f"{self.ppm:f}".rstrip("0").partition(".")[2])
        if ppm is None or not self.ppm:
            return ppm is not None and abs(ppm) < 0.05
        return abs(ppm - self.ppm) <= max(0.5 * 10**-decimals, 0.002 * self.ppm) * (1 + 1e-9)


def read_range(
    bus: Bus, bank: Bank, first: int, count: int, progress: Callable[[int, int], None]
) -> RegisterWords:
    """Leaves out the registers that the monitor refuses."""
    words: dict[tuple[Bank, int], int] = {}

    def read(address: int, size: int) -> bool:
        with suppress(RefusalError):
            block = persist(partial(bus.read, bank, address, size))
            words.update({(bank, address + i): word for i, word in enumerate(block)})
            return True
        return False

    for start in range(first, first + count, BLOCK_REGISTERS):
        end = min(start + BLOCK_REGISTERS, first + count)
        if not read(start, end - start):
            for address in range(start, end):
                progress(address - first, count)
                if (bank, address) not in words and not read(address, 1) and address < 65535:
                    read(address, 2)  # some refuse half of a value
        progress(end - first, count)
    return words


def layout_of(point: Point) -> str:
    return next(name for name, orders in LAYOUTS.items() if orders == (point.word_order, point.byte_order))


def in_each_layout(point: Point, words: RegisterWords) -> dict[str, float]:
    """Empty if the words do not hold the whole value."""
    if not all(place in words for place in point.places):
        return {}
    return {
        name: point._replace(word_order=word_order, byte_order=byte_order).decode(words)
        for name, (word_order, byte_order) in LAYOUTS.items()
    }


def find(value: Displayed, words: RegisterWords) -> Iterator[tuple[Point, float]]:
    """Each point and scale that would give the value, the usual ones first."""
    for orders, kind, place in product(LAYOUTS.values(), KINDS, sorted(words)):
        point = Point(*place, kind, *orders)
        if all(each in words for each in point.places) and (point.size > 1 or orders[0] == "high-first"):
            raw, scales = point.decode(words), SCALES[:1] if "float" in kind else SCALES
            yield from ((point, scale) for scale in scales if raw and value.matches(raw * scale))
