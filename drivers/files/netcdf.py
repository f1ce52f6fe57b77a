"""The classic netCDF format, after Unidata's specification. Libraries that read it take 30 MB or more."""

import io
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SIGNATURES = b"CDF\x01", b"CDF\x02"  # offsets of 4 and of 8 bytes
MAX_ENTRIES = 8192  # in one list of the header; the format's own limit
_TYPES = {code: np.dtype(name) for code, name in enumerate(["i1", "S1", ">i2", ">i4", ">f4", ">f8"], 1)}

type Values = dict[str, NDArray[Any]]


class NetcdfError(Exception):
    """For the caller to put in words."""


class _Variable(NamedTuple):
    shape: list[int]  # 0 first, if it has a part in each record
    kind: np.dtype[Any]
    offset: int


def read_netcdf(data: bytes) -> tuple[Values, Values]:
    """The file's attributes and its variables, as views of `data`."""
    header = _Header(data)
    try:
        records = header.number()
        lengths = list(header.entries(header.number).values())
        attributes = header.entries(header.attribute)
        variables = header.entries(lambda: header.variable(lengths))
        sizes = [math.prod(shape[1:]) * kind.itemsize for shape, kind, _ in variables.values() if 0 in shape]
        record_bytes = sizes[0] if len(sizes) == 1 else sum(size + -size % 4 for size in sizes)
        return attributes, {
            name: _view(data, each, records, record_bytes) for name, each in variables.items()
        }
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise NetcdfError from error


def _view(data: bytes, variable: _Variable, records: int, record_bytes: int) -> NDArray[Any]:
    shape, kind, offset = variable
    strides = [math.prod(shape[axis + 1 :]) * kind.itemsize for axis in range(len(shape))]
    if 0 in shape:
        if not records:
            return np.empty(shape, kind)
        shape, strides[0] = [records, *shape[1:]], record_bytes
    return np.ndarray(shape, kind, data, offset, strides)  # which checks that it lies within the data


class _Header:
    def __init__(self, data: bytes) -> None:
        self._file = io.BytesIO(data)
        self._offset_bytes = 4 * self._take(4)[3]

    def _take(self, size: int) -> bytes:
        taken = self._file.read(size + -size % 4)
        if len(taken) < size:
            raise NetcdfError
        return taken[:size]

    def number(self) -> int:
        return int.from_bytes(self._take(4))

    def _count(self) -> int:
        if (count := self.number()) > MAX_ENTRIES:
            raise NetcdfError
        return count

    def entries[Entry](self, read: Callable[[], Entry]) -> dict[str, Entry]:
        self.number()  # the list's tag, which its place already tells
        return {self._take(self.number()).decode("latin-1"): read() for _ in range(self._count())}

    def attribute(self) -> NDArray[Any]:
        kind = _TYPES[self.number()]
        return np.frombuffer(self._take(self.number() * kind.itemsize), kind)

    def variable(self, lengths: list[int]) -> _Variable:
        shape = [lengths[self.number()] for _ in range(self._count())]
        self.entries(self.attribute)
        kind = _TYPES[self.number()]
        self.number()  # its size, which its shape already tells
        return _Variable(shape, kind, int.from_bytes(self._take(self._offset_bytes)))
