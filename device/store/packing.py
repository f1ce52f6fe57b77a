"""JSON packed with zlib, for what is large and often written. zlib's checksum also tells damage."""

import zlib

from msgspec import DecodeError

from dgamon.core.messages.json import decode, encode

STEP_BYTES = 512


def pack(value: object) -> bytes:
    return zlib.compress(encode(value))


def padded(body: bytes, beside_bytes: int = 0) -> bytes:
    """So that the row seldom changes its size. SQLite then overwrites it, and moves no pages."""
    return body + bytes(-(len(body) + beside_bytes) % STEP_BYTES)


def unpack[T](body: bytes, kind: type[T]) -> T:
    """Raises DecodeError. An earlier release stored plain JSON."""
    try:
        return decode(body if body[:1] == b"{" else zlib.decompress(body), kind)
    except (zlib.error, TypeError) as error:
        raise DecodeError(str(error)) from error
