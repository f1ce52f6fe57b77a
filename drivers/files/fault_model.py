"""Diagnosis model files on disk."""

from pathlib import Path

from dgamon.core.diagnosis.model import FaultModel
from dgamon.core.diagnosis.model_file import MAX_MODEL_BYTES, decode, encode
from dgamon.core.errors import InputError
from dgamon.drivers.files.text import replace_file


def read_model(path: Path) -> tuple[FaultModel, bytes]:
    with path.open("rb") as file:
        body = file.read(MAX_MODEL_BYTES + 1)
    if len(body) > MAX_MODEL_BYTES:
        raise InputError(t"{path} is not a diagnosis model: those are at most {MAX_MODEL_BYTES // 1024} KiB")
    return decode(body, path), body


def write_model(model: FaultModel, path: Path) -> int:
    """Returns the file's size."""
    decode(body := encode(model), path)
    replace_file(path, body)
    return len(body)
