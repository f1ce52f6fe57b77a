"""Packets of the framed serial link. Bytes in, packets out; no I/O. See docs/protocol.md."""

import struct
import zlib
from enum import IntEnum
from typing import NamedTuple

SYNC = b"\xa5\x5a"
VERSION = 1
MAX_CHUNK_BYTES = 512

# sync, version, kind, unit, ticket, tag, number, data length
_HEAD = struct.Struct("<2sBBBBIIH")
_CRC = struct.Struct("<I")
OVERHEAD_BYTES = _HEAD.size + _CRC.size


class Kind(IntEnum):
    POLL = 0x01
    READ = 0x02
    ACK = 0x03
    MEASURE = 0x04
    OFFER = 0x81
    CHUNK = 0x82


class Packet(NamedTuple):
    kind: int
    unit: int
    ticket: int  # a reply repeats its request's, so that a late one is known for what it is
    tag: int = 0
    number: int = 0  # a size, an offset or a tank, by kind
    data: bytes = b""

    def encode(self) -> bytes:
        body = _HEAD.pack(SYNC, VERSION, *self[:5], len(self.data)) + self.data
        return body + _CRC.pack(zlib.crc32(body))


class Decoder:
    """Finds every whole packet in a stream, whatever lies between them."""

    def __init__(self) -> None:
        self._buffer = b""
        self.skipped_bytes = 0

    def feed(self, data: bytes) -> list[Packet]:
        buffer, packets = self._buffer + data, []
        used, waiting = 0, None
        start = buffer.find(SYNC)
        while start >= 0 and start + _HEAD.size <= len(buffer):
            _, version, kind, unit, ticket, tag, number, length = _HEAD.unpack_from(buffer, start)
            end = start + _HEAD.size + length
            if version == VERSION and length <= MAX_CHUNK_BYTES:
                if end + _CRC.size > len(buffer):
                    # It may yet complete. Look on, so that a torn packet cannot hold up the next.
                    waiting = start if waiting is None else waiting
                elif _CRC.unpack_from(buffer, end)[0] == zlib.crc32(buffer[start:end]):
                    packets.append(Packet(kind, unit, ticket, tag, number, buffer[end - length : end]))
                    self.skipped_bytes += start - used
                    used, waiting = end + _CRC.size, None
            start = buffer.find(SYNC, max(start + 1, used))
        if waiting is None:
            waiting = start if start >= 0 else max(used, len(buffer) - buffer.endswith(SYNC[:1]))
        self.skipped_bytes += waiting - used
        self._buffer = buffer[waiting:]
        return packets
