"""Calling the kernels in the extension module that deploy/kernels.py builds for the Debian package.

The extension trusts its arguments: it would misread an array of another type or with gaps. So each function
there is named after the arrays that it takes, and an array with gaps is passed as a copy.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

EXTENSION = "dgamon.core.peaks._kernels"


def symbol_of(function: Callable[..., object], arguments: tuple[object, ...]) -> str:
    return f"{function.__module__}.{function.__name__}{_kind(arguments)}"


def _kind(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype.str}*{value.ndim}"
    if isinstance(value, tuple):
        return f"({','.join(map(_kind, value))})"
    return "number" if isinstance(value, (float, int, np.number, np.bool_)) else type(value).__name__


def _without_gaps(value: object, copies: list[tuple[NDArray[Any], NDArray[Any]]]) -> object:
    if isinstance(value, tuple):
        return tuple([_without_gaps(each, copies) for each in value])
    if isinstance(value, np.ndarray) and not (value.flags.c_contiguous and value.flags.aligned):
        copies.append((value, copy := value.copy()))
        return copy
    return value


def precompiled(function: Callable[..., object]) -> Callable[..., object]:
    exported = vars(import_module(EXTENSION))

    def call(*arguments: object) -> object:
        if (symbol := symbol_of(function, arguments)) not in exported:
            raise TypeError(f"{symbol} was not compiled into this package")
        copies: list[tuple[NDArray[Any], NDArray[Any]]] = []
        result = exported[symbol](_without_gaps(arguments, copies))
        for array, copy in copies:
            if array.flags.writeable:  # the kernel may have filled it
                array[...] = copy
        return result

    return call
