"""numba's cache of compiled code, made safe for a board that loses power.

On its own it raises on an emptied file, runs whatever a flipped bit makes of the machine code, fails on a
full disk and refuses to start where it cannot write. Here each of those only costs compiling again.
"""

# numba's cache has no annotations.
# mypy: disable-error-code="method-assign, misc, no-untyped-call"

import logging
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile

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
                raise ValueError("wrong checksum")
            stamp, saved_key, data = pickle.loads(body)
        except Exception as error:  # unpickling rubbish may raise anything
            log.warning("the compiled code in %s is damaged (%r); compiling again", self._index_path, error)
            self._load_index = dict  # so that the next save starts a new index
            return None
        # The index is written first, so after a kill it may point at an earlier version's code.
        return data if (stamp, saved_key) == (self._source_stamp, key) else None


def attach_cache(compiled: Any, function: Callable[..., object]) -> None:
    try:
        store = FunctionCache(function)
    except RuntimeError:  # no folder can be written
        return
    stamp = _stamp(Path(function.__code__.co_filename).parent)
    store._cache_file = _CheckedFiles(store.cache_path, f"checked.{store._impl.filename_base}", stamp)
    compiled._cache = store
