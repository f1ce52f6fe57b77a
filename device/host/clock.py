"""What the kernel knows of the board's clock."""

import ctypes
from pathlib import Path

TIME_ERROR = 5  # of adjtimex(2): no time service is steering the clock
_LIBC = ctypes.CDLL(None)


def boot_id() -> str:
    """It changes each time that the board starts."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def is_synchronised() -> bool:
    """False too if the kernel may not be asked."""
    ntptimeval = (ctypes.c_int64 * 16)()
    return bool(0 <= _LIBC.ntp_gettime(ntptimeval) < TIME_ERROR)
