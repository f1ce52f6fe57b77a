"""The daemon's settings file. See docs/settings.md."""

from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta, field

from dgamon.core.errors import InputError
from dgamon.core.method import Method, Table
from dgamon.device.outputs.settings import OutputSettings
from dgamon.device.storage import StorageSettings
from dgamon.device.web.settings import WebSettings
from dgamon.drivers.files.method import read_method
from dgamon.drivers.files.text import read_toml
from dgamon.drivers.links.settings import LinkSettings, Profile

Name = Annotated[str, Meta(min_length=1, max_length=64, pattern=r"\A[^\x00-\x1f\x7f-\x9f]*\Z")]


class MonitorSettings(LinkSettings, frozen=True, kw_only=True):
    name: Name
    method: str
    profile: str | None = None
    tanks: Annotated[tuple[Name, ...], Meta(max_length=255)] = ()
    instrument: str | None = None  # by default, the one that answered first
    poll_s: Annotated[float, Meta(ge=0.01, le=3600)] = 5.0
    stale_after_h: Annotated[float, Meta(gt=0, le=1e5)] = 25.0

    def tank_name(self, number: int) -> str:
        if number <= len(self.tanks):
            return self.tanks[number - 1]
        return self.name if number == 1 else f"{self.name}/{number}"

    @property
    def tank_names(self) -> tuple[str, ...]:
        return self.tanks or (self.name,)


class _SettingsFile(Table, frozen=True):
    monitors: Annotated[tuple[MonitorSettings, ...], Meta(min_length=1, max_length=32)] = field(
        name="monitor"
    )
    data: str | None = None
    web: WebSettings = field(default_factory=WebSettings)
    outputs: OutputSettings = field(default_factory=OutputSettings)
    storage: StorageSettings = field(default_factory=StorageSettings)


class Monitor(NamedTuple):
    settings: MonitorSettings
    method: Method
    profile: Profile


class Settings(NamedTuple):
    data: Path | None
    monitors: list[Monitor]
    web: WebSettings
    outputs: OutputSettings
    storage: StorageSettings
    base: Path  # the folder that paths in the file are relative to


def read_settings(path: Path) -> Settings:
    """Reads the methods and profiles too, so that a mistake in any of them stops start-up."""
    file = read_toml(path, _SettingsFile)
    for what, names in {
        "monitors have the name": [monitor.name for monitor in file.monitors],
        "tanks have the name": [tank for monitor in file.monitors for tank in monitor.tank_names],
        "monitors have the address": [
            f"{m.address} unit {m.unit}" if m.link == "modbus-tcp" else m.address for m in file.monitors
        ],
    }.items():
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{path}: two {what} {twice[0]!r}")
    monitors = []
    for monitor in file.monitors:
        if monitor.profile and monitor.link == "serial":
            raise InputError(f"{path}: {monitor.name} has a Modbus profile, but its link is serial")
        profile = read_toml(path.parent / monitor.profile, Profile) if monitor.profile else Profile()
        monitors.append(Monitor(monitor, read_method(path.parent / monitor.method), profile))
    return Settings(
        path.parent / file.data if file.data else None,
        monitors,
        file.web,
        file.outputs,
        file.storage,
        path.parent,
    )
