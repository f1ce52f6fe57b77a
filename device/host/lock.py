"""One daemon per data folder. The kernel drops the lock however the daemon ends."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from dgamon.core.errors import InputError
from dgamon.device.host.files import hand_over

FILE_NAME = "daemon.lock"


class HeldError(InputError):
    pass


@contextmanager
def hold(folder: Path) -> Iterator[None]:
    if not os.access(folder, os.W_OK):
        raise InputError(t"you may not change {folder}; run the command as its owner, or with sudo")
    path = folder / FILE_NAME
    with open(path, "ab", 0, opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW, 0o644)) as file:
        hand_over(path)
        for _ in range(20):  # `status` holds it for an instant to see whether it is free
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.025)
        else:
            pid = path.read_text().partition("\n")[0]
            raise HeldError(t"another daemon is already using {folder} (process {pid}); stop it first")
        file.truncate(0)
        with suppress(OSError):  # a full disk is reported by the store, in better words
            file.write(b"%d\n" % os.getpid())
        yield


def is_held(folder: Path) -> bool:
    try:
        with (folder / FILE_NAME).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def announce(folder: Path, listening: dict[str, str]) -> None:
    with (folder / FILE_NAME).open("ab") as file:
        file.write(msgspec.json.encode(listening) + b"\n")


def listening(folder: Path) -> dict[str, str] | None:
    """Each listener's host:port by name; None until a running daemon has opened them all."""
    lines = (folder / FILE_NAME).read_bytes().split(b"\n") if is_held(folder) else []
    return msgspec.json.decode(lines[1], type=dict[str, str]) if len(lines) > 2 else None
