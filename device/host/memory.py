"""Keeping a long-lived process small."""

import ctypes
from contextlib import suppress

M_ARENA_MAX = -8  # of mallopt(3)
_LIBC = ctypes.CDLL(None)


def use_one_heap() -> None:
    """Or each thread gets its own, and never gives it back. Python's threads take turns anyway."""
    with suppress(AttributeError):  # only glibc has these
        _LIBC.mallopt(M_ARENA_MAX, 1)


def release_freed_memory() -> None:
    with suppress(AttributeError):
        _LIBC.malloc_trim(0)
