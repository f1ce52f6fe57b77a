"""The run frame: one run as bytes. No I/O. docs/protocol.md is the specification."""

import math
import re
import struct
import zlib
from collections.abc import Callable
from typing import NamedTuple, get_args

from msgspec import structs

from dgamon.core.errors import InputError, message_of
from dgamon.core.messages.links import Links
from dgamon.core.runs import MAX_SAMPLES, Channel, Health, Run, RunKind
from dgamon.core.times import to_ms, to_time
from dgamon.drivers import plain_samples, samples
from dgamon.drivers.samples import Coding, Packed

MAGIC = b"DGAR"
VERSION = 1
MAX_FRAME_BYTES = 16 * 2**20
MAX_CHANNELS = 8

_HEAD = struct.Struct("<4sBI16sBBIqB4fB")
_CHANNEL = struct.Struct("<8sddIBBBI")
_CRC = struct.Struct("<I")
_KINDS: tuple[RunKind, ...] = get_args(RunKind)
_FAILED = 1
_LAST_MS = 253_402_214_400_000  # in the year 9999; a wilder clock is no reason to refuse a run


class FrameError(InputError):
    """The bytes are not a run that this version can read."""


class ChannelHead(NamedTuple):
    name: str
    rate_hz: float
    start_s: float
    length: int  # samples


def tag_of(frame: bytes) -> int:
    """A frame's checksum, which also names it during a transfer."""
    return int.from_bytes(frame[-_CRC.size :], "little")


def is_intact(frame: bytes) -> bool:
    return len(frame) > _CRC.size and zlib.crc32(frame[: -_CRC.size]) == tag_of(frame)


def encode_run(run: Run) -> bytes:
    _check_size(len(run.channels), sum(len(channel.signal) for channel in run.channels))
    heads = [ChannelHead(each.name, each.rate_hz, each.start_s, len(each.signal)) for each in run.channels]
    return _encode(run, list(zip(heads, (samples.pack(each.signal) for each in run.channels), strict=True)))


def decode_run(frame: bytes) -> Run:
    run, channels = read_frame(frame, samples.unpack)
    whole = [Channel(head.name, head.rate_hz, signal, head.start_s) for head, signal in channels]
    return structs.replace(run, channels=tuple(whole))


def repack(frame: bytes) -> tuple[Run, bytes]:
    """The run without its channels, and the frame with its samples packed."""
    run, channels = read_frame(frame, plain_samples.repack)
    return run, _encode(run, channels)


def _encode(run: Run, channels: list[tuple[ChannelHead, Packed]]) -> bytes:
    body = b"".join(
        _CHANNEL.pack(_name_bytes(name, 8), *timing, *coded, len(data)) + data
        for (name, *timing), (*coded, data) in channels
    )
    health = run.health
    readings = health.oven_c, health.carrier_kpa, health.oil_c, health.water_ppm
    head = _HEAD.pack(
        MAGIC,
        VERSION,
        _HEAD.size + len(body) + _CRC.size,
        _name_bytes(run.instrument, 16),
        run.tank,
        _KINDS.index(run.kind),
        run.sequence,
        to_ms(run.time) if run.time else -1,
        _FAILED * health.failed,
        *(math.nan if reading is None else reading for reading in readings),
        len(channels),
    )
    return head + body + _CRC.pack(zlib.crc32(head + body))


def read_frame[T](frame: bytes, read: Callable[[Packed, int], T]) -> tuple[Run, list[tuple[ChannelHead, T]]]:
    """The run without its channels, and what `read` makes of each channel's samples."""
    if not is_intact(frame):
        raise FrameError(Links.BAD_CHECKSUM())
    if frame[:4] != MAGIC:
        raise FrameError(Links.NO_MAGIC())
    if frame[4] != VERSION:
        raise FrameError(Links.OTHER_VERSION(version=frame[4], known=VERSION))
    try:
        return _decode(frame, read)
    except (struct.error, ValueError, OverflowError) as error:
        raise FrameError(Links.MALFORMED(error=message_of(error))) from error


def _decode[T](frame: bytes, read: Callable[[Packed, int], T]) -> tuple[Run, list[tuple[ChannelHead, T]]]:
    _, _, size, instrument, tank, kind, sequence, time_ms, flags, *readings, count = _HEAD.unpack_from(frame)
    if size != len(frame):
        raise ValueError(Links.WRONG_SIZE(stated=size, size=len(frame)))
    if tank < 1 or kind >= len(_KINDS):
        raise ValueError(Links.WRONG_TANK(tank=tank, kind=kind))
    channels: list[tuple[ChannelHead, T]] = []
    offset, total = _HEAD.size, 0
    for _ in range(count):
        name, rate_hz, start_s, length, coding, decimals, order, used = _CHANNEL.unpack_from(frame, offset)
        offset, total = offset + _CHANNEL.size + used, total + length
        _check_size(count, total)
        if not (1e-3 <= rate_hz <= 1e6 and abs(start_s) <= 1e10):
            raise ValueError(Links.WRONG_RATE(rate_hz=f"{rate_hz}", start_s=f"{start_s}"))
        content = read(Packed(Coding(coding), decimals, order, frame[offset - used : offset]), length)
        channels.append((ChannelHead(_name(name), rate_hz, start_s, length), content))
    if not channels or offset + _CRC.size != size or len({head.name for head, _ in channels}) < count:
        raise ValueError(Links.WRONG_CHANNELS())
    oven, carrier, oil, water = (
        float(f"{value:.6g}") if math.isfinite(value) else None for value in readings
    )
    health = Health(oven, carrier, oil, water, bool(flags & _FAILED))
    time = None if time_ms < 0 else to_time(min(time_ms, _LAST_MS))
    return Run((), time, _KINDS[kind], _name(instrument), tank, sequence, health), channels


def _check_size(channels: int, total_samples: int) -> None:
    if channels > MAX_CHANNELS or total_samples > MAX_SAMPLES:
        raise FrameError(Links.RUN_TOO_LARGE(channels=MAX_CHANNELS, samples=MAX_SAMPLES))


def _name_bytes(name: str, size: int) -> bytes:
    if len(name) > size or not re.fullmatch(r"[ -~]*", name):
        raise FrameError(t"{name!r} is not a name of at most {size} ASCII characters")
    return name.encode()


def _name(field: bytes) -> str:
    name = field.rstrip(b"\0").decode("ascii")
    if not name.isprintable():
        raise ValueError(Links.WRONG_NAME(name=name))
    return name
