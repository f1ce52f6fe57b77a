"""The ways this package compiles a function."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Reassociation lets sums vectorise. The other fast-math flags would break NaN and infinity.
_OPTIONS = {"cache": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}


def kernel(function: Function) -> Function:
    return cast(Function, numba.njit(**_OPTIONS)(function))


def leaf(function: Function) -> Function:
    """A kernel that makes no array. Counting references to its arguments would halve its speed."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=False)(function))


def inline(function: Function) -> Function:
    """A leaf so small that passing it arrays would cost more than its work."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=False, forceinline=True)(function))
