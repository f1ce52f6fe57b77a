"""Whether the daemon's user, who owns the data folder, can use what it needs, and nobody else can."""

import os
import pwd
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from shlex import quote

from dgamon.core.messages import Words

READ, WRITE, ENTER = 4, 2, 1


def permission_problems(
    folder: Path, read: Iterable[Path], ports: Iterable[Path]
) -> Iterator[tuple[Words, Words]]:
    """Each problem, and the command that corrects it. Judged by the mode bits, so that anyone may ask."""
    owner = folder.stat()
    try:
        account = pwd.getpwuid(owner.st_uid)
        name, groups = account.pw_name, os.getgrouplist(account.pw_name, account.pw_gid)
    except KeyError:
        name, groups = str(owner.st_uid), [owner.st_gid]

    def may(path: Path, rights: int) -> bool:
        about = path.stat()
        shift = 6 if about.st_uid == owner.st_uid else 3 if about.st_gid in groups else 0
        return owner.st_uid == 0 or about.st_mode >> shift & rights == rights

    if os.statvfs(folder).f_flag & os.ST_RDONLY:
        advice = t"see `dmesg` for disk errors, or mount it for writing"
        yield t"{folder} is on a read-only file system", advice
    written = [folder, *folder.glob("dgamon.db*"), *folder.glob("daemon.*"), *folder.glob("cache")]
    written, read = ([path for path in paths if path.exists()] for paths in (written, read))
    for path in written:
        if not may(path, READ | WRITE):
            yield t"{name} cannot write {path}", f"sudo chown {name}: {_q(path)}; sudo chmod u+rw {_q(path)}"
    for path in read:
        shut = [each for each in path.absolute().parents if not may(each, ENTER)]
        if shut or not may(path, READ):
            target, rights = (shut[-1], "rx") if shut else (path, "r")
            step = f"sudo chgrp {groups[0]} {_q(target)}; sudo chmod g+{rights} {_q(target)}"
            yield t"{name} cannot read {path}", step
    for path in ports:
        if path.exists() and not may(path, READ | WRITE):
            yield t"{name} cannot use {path}", t"sudo adduser {name} dialout, and restart the daemon"
    for path in written + read:
        if path.stat().st_mode & stat.S_IWOTH:
            yield t"anyone can change {path}", f"sudo chmod o-w {_q(path)}"


def _q(path: Path) -> str:
    return quote(str(path))
