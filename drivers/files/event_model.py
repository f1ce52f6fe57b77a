"""Incident model files on disk."""

from pathlib import Path

from dgamon.core.bursts.model import MAX_MODEL_BYTES, BurstModel, decode, encode
from dgamon.drivers.files.text import replace_file


def read_event_model(path: Path) -> tuple[BurstModel, bytes]:
    with path.open("rb") as file:
        body = file.read(MAX_MODEL_BYTES + 1)
    return decode(body, path), body


def write_event_model(model: BurstModel, path: Path) -> int:
    """Returns the file's size."""
    decode(body := encode(model), path)
    replace_file(path, body)
    return len(body)
