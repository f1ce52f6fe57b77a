"""numba's cache of compiled code, made safe for a board that loses power.

On its own it raises on an emptied file, runs whatever a flipped bit makes of the machine code, fails on a
full disk and refuses to start where it cannot write. Here each of those only costs compiling again.
"""

# numba's cache has no annotations.
# mypy: disable-error-code="attr-defined, import-untyped, method-assign, misc, no-untyped-call"

import logging
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite.binding import add_symbol
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import _nrt_python

log = logging.getLogger("dgamon")
saved: list[str] = []  # the kernels that this process has added to the cache


@cache
def _stamp(folder: Path) -> int:
    """Of every source in the folder, because a kernel holds the code of those that it calls."""
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))


class _CheckedFiles(IndexDataCacheFile):
    def save(self, key: object, data: object) -> None:
        body = self._dump((self._source_stamp, key, data))
        with suppress(OSError):
            super().save(key, (zlib.crc32(body), body))
            saved.append(self._index_name)

    def load(self, key: object) -> object:
        try:
            if (entry := super().load(key)) is None:
                return None
            checksum, body = entry
            if zlib.crc32(body) != checksum:
                raise pickle.UnpicklingError("wrong checksum")
            stamp, saved_key, data = pickle.loads(body)
        except Exception as error:  # unpickling rubbish may raise anything
            log.warning("the compiled code in %s is damaged (%r); compiling again", self._index_path, error)
            self._load_index = dict  # so that the next save starts a new index
            return None
        # The index is written first, so after a kill it may point at an earlier version's code.
        return data if (stamp, saved_key) == (self._source_stamp, key) else None


@cache
def _link_runtime() -> None:
    for name, address in _nrt_python.c_helpers.items():
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class _LightCache(FunctionCache):
    def load_overload(self, sig: object, target_context: Any) -> object:
        """numba's own first starts the whole compiler, which takes 50 MB that cached code never uses."""
        _link_runtime()
        return self._load_overload(sig, target_context)


def before_compiling(call: Callable[[], None]) -> None:
    """For each function that numba compiles, its own included."""

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            call()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Listener())


def attach_cache(compiled: Any, function: Callable[..., object]) -> None:
    try:
        store = _LightCache(function)
    except RuntimeError:  # no folder can be written
        return
    stamp = _stamp(Path(function.__code__.co_filename).parent)
    store._cache_file = _CheckedFiles(store.cache_path, f"checked.{store._impl.filename_base}", stamp)
    compiled._cache = store
