"""Starting and stopping with the daemon."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dgamon.device.outputs.settings import OutputSettings


@contextmanager
def serve_outputs(folder: Path, settings: OutputSettings, base: Path) -> Iterator[dict[str, str]]:
    """Yields each listener's host:port by name. Paths in the settings are relative to `base`."""
    yield {}
