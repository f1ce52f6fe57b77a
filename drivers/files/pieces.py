"""A text file in pieces of whole lines, so that a long trace is never in memory as text."""

import codecs
import os
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgamon.core.errors import InputError
from dgamon.drivers.files.text import MAX_FILE_BYTES, detect

PIECE_BYTES = 2**18
_NOT_ASCII = bytes(range(128, 256))


class Piece(NamedTuple):
    text: str  # its lines end in a line feed alone
    lines_before: int


def read_blocks(path: Path, file: BufferedReader, size_bytes: int) -> Iterator[bytes]:
    """Within the limit of a file's size, which a pipe shows only as it is read."""
    stated, taken = os.fstat(file.fileno()).st_size, 0
    while stated <= MAX_FILE_BYTES and (block := file.read(size_bytes)):
        if (taken := taken + len(block)) > MAX_FILE_BYTES:
            break
        yield block
    if max(stated, taken) > MAX_FILE_BYTES:
        raise InputError(t"{path}: larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")


def count_lines(path: Path) -> int:
    """Those that are not empty, in any encoding."""
    count = 0
    with path.open("rb") as file:
        for block in read_blocks(path, file, PIECE_BYTES):
            codes = np.frombuffer(block.replace(b"\0", b""), np.uint8)
            ends = (codes == ord("\n")) | (codes == ord("\r"))
            count += int(np.count_nonzero(ends[1:] > ends[:-1]))
    return count


def read_pieces(path: Path, file: BufferedReader) -> Iterator[Piece]:
    """At least one."""
    rest, lines_before = "", 0
    for text, is_last in _decoded(path, read_blocks(path, file, PIECE_BYTES)):
        text = rest + text
        # A carriage return at the very end may be the start of a longer line end.
        end = len(text) if is_last else max(text.rfind("\n"), text.rstrip("\r").rfind("\r")) + 1
        text, rest = text[:end], text[end:]
        if len(rest) > PIECE_BYTES:
            raise InputError(t"{path}: a line is over the limit of {PIECE_BYTES:,} characters")
        if "\r" in text:
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        yield Piece(text, lines_before)
        lines_before += 0 if is_last else text.count("\n")


def _decoded(path: Path, blocks: Iterator[bytes]) -> Iterator[tuple[str, bool]]:
    """Each text, and whether it is the last. The start tells the encoding: a trace's words are there."""
    head = next(blocks, b"")
    if len(head) < PIECE_BYTES:
        yield detect(path, head)[0], True
        return
    is_wide = b"\0" in head  # UTF-16. In another encoding, the block's last character may be cut in two.
    encoding = detect(path, head if is_wide else head.rstrip(_NOT_ASCII))[1]
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    yield decoder.decode(head).removeprefix("\ufeff"), False
    for block in blocks:
        yield decoder.decode(block), False
    yield decoder.decode(b"", True), True
