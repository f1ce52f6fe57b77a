"""The ways this package compiles a function."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, cast

from dgamon.core.peaks.precompiled import EXTENSION, precompiled

PRECOMPILED = find_spec(EXTENSION) is not None  # in the Debian package, which has no numba
# Reassociation lets sums vectorise. The other fast-math flags would break NaN and infinity.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}


def _compile[Function: Callable[..., object]](function: Function, **options: Any) -> Function:
    if PRECOMPILED:
        return cast(Function, precompiled(function))
    import numba

    from dgamon.core.peaks.cache import attach_cache

    compiled = numba.njit(**_OPTIONS, **options)(function)
    attach_cache(compiled, function)
    return cast(Function, compiled)


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    return _compile(function)


def leaf[Function: Callable[..., object]](function: Function) -> Function:
    """A kernel that makes no array. Counting references to its arguments would halve its speed."""
    return _compile(function, _nrt=False)


def inline[Function: Callable[..., object]](function: Function) -> Function:
    """A leaf so small that passing it arrays would cost more than its work."""
    return _compile(function, _nrt=False, forceinline=True)
