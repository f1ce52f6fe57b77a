"""Where a data folder's settings are, for the commands that are given only the folder."""

from contextlib import suppress
from pathlib import Path

import msgspec

from dgamon.core.errors import InputError
from dgamon.device.host.files import write_whole
from dgamon.device.settings.locale import StatedLocale

NOTE_NAME, FILE_NAME = "daemon.json", "dgamon.toml"
SYSTEM_DATA, SYSTEM_SETTINGS = Path("/var/lib/dgamon"), Path("/etc/dgamon") / FILE_NAME
_QUICK_BYTES = 2**16


class _Note(msgspec.Struct):
    data: str  # a copy of the folder must not lead a restore to the original's settings
    settings: str
    locale: StatedLocale = StatedLocale()  # for users who may not read the settings


def remember_settings(folder: Path, config: Path) -> None:
    note = _Note(str(folder.resolve()), str(config.absolute()), stated_locale(folder, config))
    if note != _note_of(folder):
        write_whole(folder / NOTE_NAME, msgspec.json.encode(note))


def _note_of(folder: Path) -> _Note:
    data = folder.resolve()
    usual = SYSTEM_SETTINGS if data == SYSTEM_DATA.resolve() else folder.absolute() / FILE_NAME
    try:
        note = msgspec.json.decode((folder / NOTE_NAME).read_bytes(), type=_Note)
    except OSError, ValueError, msgspec.DecodeError:
        return _Note(str(data), str(usual))
    return note if note.data == str(data) else _Note(str(data), str(usual), note.locale)


def settings_of(folder: Path) -> Path:
    """Those that the daemon last started with, or else where they belong. The file may not exist."""
    return Path(_note_of(folder).settings)


def stated_locale(folder: Path, config: Path | None = None) -> StatedLocale:
    """From the settings. If they cannot be read, it is what the daemon last started with."""
    note = _note_of(folder)
    config = config or Path(note.settings)
    with suppress(OSError, InputError):
        if config.is_file():  # a pipe can be read only once
            return _read_locale(config)
    return note.locale


def _read_locale(config: Path) -> StatedLocale:
    """Settings in plain UTF-8 need none of the slow imports of `read_toml`."""
    with config.open("rb") as file:
        content = file.read(_QUICK_BYTES)
    if len(content) < _QUICK_BYTES:
        if not any(key in content for key in (b"language", b"time_zone", b"\0")):
            return StatedLocale()
        import tomllib

        with suppress(ValueError, RecursionError, msgspec.ValidationError):
            return msgspec.convert(tomllib.loads(content.decode("utf-8-sig")), StatedLocale)
    from dgamon.drivers.files.text import read_toml

    return read_toml(config, StatedLocale)
