"""Reading a monitor that gives only ppm."""

from contextlib import suppress
from functools import partial

from dgamon.drivers.links.mailbox import TRIES, BadReplyError, persist
from dgamon.drivers.links.modbus import Bus
from dgamon.drivers.links.points import Bank, RegisterWords
from dgamon.drivers.links.ppm import Extras, Snapshot, check_constants, decode
from dgamon.drivers.links.profiles import PpmProfile
from dgamon.drivers.links.settings import LinkSettings

# Registers have no checksum of their own, and Modbus TCP has none at all. A bad line does repeat
# one error now and then; it does not repeat it three times.
CONFIRMATIONS = 3


class PpmLink:
    def __init__(self, settings: LinkSettings, profile: PpmProfile) -> None:
        self._profile, self._blocks = profile, profile.blocks()
        self.bus = Bus(settings, max(block.size for block in self._blocks), profile.pause_s)
        self._seen: tuple[RegisterWords, list[tuple[Snapshot, Extras]]] = {}, []

    def knock(self) -> object:
        """One request, made once."""
        return self.bus.read(*self._blocks[0])

    def words(self) -> RegisterWords:
        words: dict[tuple[Bank, int], int] = {}
        for bank, address, size in self._blocks:
            block = persist(partial(self.bus.read, bank, address, size))
            words |= {(bank, address + i): word for i, word in enumerate(block)}
        # An RTU reply does not say which registers it holds. Replies that all come one request late
        # would give the same wrong values on every pass, were the order the same.
        self._blocks.reverse()
        return words

    def look(self) -> list[tuple[Snapshot, Extras]]:
        """Each tank's registers. They may be torn or damaged until `confirm` agrees."""
        if (words := self._checked_words()) != self._seen[0]:
            self._seen = words, decode(self._profile, words)
        return self._seen[1]

    def _checked_words(self) -> RegisterWords:
        """Only a wrong constant is tried again here: `words` has already waited out a silence."""
        for _ in range(TRIES - 1):
            words = self.words()
            with suppress(BadReplyError):
                check_constants(self._profile, words)
                return words
        check_constants(self._profile, words := self.words())
        return words

    def confirm(self, snapshot: Snapshot, extras: Extras) -> Extras | None:
        """None unless further passes show the same reading. An extra counts if most passes agree on it."""
        passes = [extras]
        for _ in range(CONFIRMATIONS):
            if (again := next((more for same, more in self.look() if same == snapshot), None)) is None:
                return None
            passes.append(again)
        seen = {name: [each[name] for each in passes] for name in extras}
        return {
            name: next((x for x in xs if xs.count(x) >= CONFIRMATIONS), None) for name, xs in seen.items()
        }

    def measure_now(self, tank: int) -> None:
        command = self._profile.measure
        assert command
        self.bus.write(command.address, [tank if command.value is None else command.value], command.function)

    def close(self) -> None:
        self.bus.close()
