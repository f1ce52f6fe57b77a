"""A folder of files as one archive: zip if its name says so, and otherwise tar.gz."""

import gzip
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO

from dgamon.core.errors import InputError
from dgamon.device.host.files import hand_over, move_into_place

MAGIC_ZIP, MAGIC_GZIP = b"PK", b"\x1f\x8b"
MAX_MEMBERS = 10_000
LEVEL = 1  # most of the bytes are traces, which are packed already


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(2)


@contextmanager
def packing(output: Path) -> Iterator[Path]:
    """Yields an empty folder; what it holds at the end becomes `output`, whole or not at all."""
    if not output.parent.is_dir():
        raise InputError(t"there is no folder {output.parent}; make it, or choose another --output")
    if not os.access(output.parent, os.W_OK):
        raise InputError(t"you may not write in {output.parent.absolute()}; choose another --output")
    if output.exists() and not (output.is_file() and _magic(output) in (b"", MAGIC_ZIP, MAGIC_GZIP)):
        raise InputError(t"{output} exists and is no archive; choose another --output")
    # Beside the output, because /tmp is often in memory; of a fixed name, so that kills leave only one.
    scratch = output.with_name(f".{output.name}.part")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(0o700)
    try:
        (content := scratch / "content").mkdir()
        yield content
        (packed := scratch / "packed").touch(0o600)
        _pack(content, packed, as_zip=output.suffix.lower() == ".zip")
        move_into_place(packed, output)
        with suppress(PermissionError):  # a USB stick's file system may know no owners
            hand_over(output)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _pack(folder: Path, packed: Path, *, as_zip: bool) -> None:
    files = {path: str(path.relative_to(folder)) for path in sorted(folder.rglob("*")) if path.is_file()}
    if as_zip:
        with zipfile.ZipFile(
            packed, "w", zipfile.ZIP_DEFLATED, compresslevel=LEVEL, strict_timestamps=False
        ) as zipped:
            for path, name in files.items():
                zipped.write(path, name)
    else:
        with tarfile.open(packed, "w:gz", compresslevel=LEVEL) as tar:
            for path, name in files.items():
                tar.add(path, name)


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    if _magic(archive) == MAGIC_ZIP:
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    yield info.filename, info.file_size, zipped.open(info)
        return
    with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
        for member in tar:
            if member.isfile() and (file := tar.extractfile(member)):
                yield member.name, member.size, file
        while stream.read(2**20):  # gzip's checksum is at the very end
            pass


def unpack(archive: Path, folder: Path) -> None:
    """Plain files only, and only inside `folder`."""
    try:
        for number, (name, size, source) in enumerate(_members(archive)):
            if name.startswith("/") or ".." in PurePosixPath(name).parts or number >= MAX_MEMBERS:
                raise InputError(t"{archive} is not a backup of dgamon's: it holds {name!r}")
            if size > (free := shutil.disk_usage(folder).free):
                raise InputError(t"{name} needs {size / 1e6:.0f} MB, and {free / 1e6:.0f} MB are free")
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                shutil.copyfileobj(source, file, 2**20)
    except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(t"{archive} is damaged or no backup; nothing was changed") from error
