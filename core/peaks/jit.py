"""The ways this package compiles a function."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, cast

from dgamon.core.peaks.precompiled import EXTENSION, precompiled

PRECOMPILED = find_spec(EXTENSION) is not None  # in the Debian package, which has no numba
# Reassociation lets sums vectorise. The other fast-math flags would break NaN and infinity.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": {"reassoc", "contract", "arcp"}}


def _compile[Function: Callable[..., object]](function: Function, **options: Any) -> Function:
    if PRECOMPILED:
        return cast(Function, precompiled(function))
    import numba

    from dgamon.core.peaks import lowering  # noqa: F401
    from dgamon.core.peaks.cache import attach_cache

    compiled = numba.njit(**_OPTIONS, **options)(function)
    # Left alone, numba compiles a function again for each constant that a caller passes to it.
    template_for = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: template_for(
        tuple(map(numba.types.unliteral, kinds)), named
    )
    attach_cache(compiled, function)
    return cast(Function, compiled)


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Python may call it."""
    return _compile(function)


def leaf[Function: Callable[..., object]](function: Function) -> Function:
    """Only for kernels to call. It makes no array, since counting references would halve its speed."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def pasted[Function: Callable[..., object]](function: Function) -> Function:
    """Compiled as a part of its one caller, since each layer of calls compiles all below it again.

    Not for an inner loop, which can come out a third slower.
    """
    return _compile(function, inline="always")


def inline[Function: Callable[..., object]](function: Function) -> Function:
    """A leaf so small that passing it arrays would cost more than its work."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)
