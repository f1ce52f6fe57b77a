"""What a bad line does to the bytes on it."""

import random
import time
from collections import Counter
from collections.abc import Sequence


class BadLine:
    """Call it with each packet on its way. The same seed and packets give the same damage."""

    def __init__(self, faults: Sequence[str], rate: float, late_s: float, seed: int = 0) -> None:
        """`rate` is the share of packets that suffer one of the faults."""
        self.counts: Counter[str] = Counter()
        self._faults, self._rate, self._late_s, self._random = faults, rate, late_s, random.Random(seed)

    def __call__(self, data: bytes) -> bytes:
        """Raises ConnectionResetError to pull the plug."""
        if not self._faults or self._random.random() >= self._rate:
            return data
        fault, i = self._random.choice(self._faults), self._random.randrange(len(data))
        self.counts[fault] += 1
        if fault == "unplug":
            raise ConnectionResetError
        if fault == "late":
            time.sleep(self._late_s)
        flipped = bytearray(data)
        for bit in self._random.sample(range(8 * len(data)), self._random.choice([1, 1, 2, 4])):
            flipped[bit // 8] ^= 1 << bit % 8
        return {
            "flip": bytes(flipped),
            "drop": data[:i] + data[i + 1 :],
            "insert": data[:i] + self._random.randbytes(self._random.randint(1, 3)) + data[i:],
            "short": data[:i],
            "repeat": data + data,
            "late": data,
            "lose": b"",
        }[fault]
