"""Starting and stopping with the daemon."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dgamon.device.web.settings import WebSettings


@contextmanager
def serve_web(folder: Path, settings: WebSettings, base: Path) -> Iterator[dict[str, str]]:
    """Yields each listener's host:port by name. Paths in the settings are relative to `base`."""
    yield {}
