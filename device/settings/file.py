"""The daemon's settings file. See docs/settings.md."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta, field, structs

from dgamon.core.errors import InputError
from dgamon.core.kinds import Breathing, Equipment, Fluid, Stated
from dgamon.core.locale import Language
from dgamon.core.messages import tr
from dgamon.core.method import Method, Table
from dgamon.device.settings.locale import StatedLocale, checked_locale
from dgamon.device.settings.outputs import OutputSettings
from dgamon.device.settings.web import WebSettings
from dgamon.drivers.files.hints import DateOrder
from dgamon.drivers.files.method import read_method
from dgamon.drivers.files.text import read_toml
from dgamon.drivers.links.profiles import PpmProfile, read_profile
from dgamon.drivers.links.settings import LinkSettings, Profile

Name = Annotated[str, Meta(min_length=1, max_length=64, pattern=r"\A[^\x00-\x1f\x7f-\x9f]*\Z")]


class MonitorSettings(LinkSettings, frozen=True, kw_only=True):
    name: Name
    method: str | None = None
    profile: str | None = None
    tanks: Annotated[tuple[Name, ...], Meta(max_length=255)] = ()
    instrument: str | None = None  # by default, the one that answered first
    poll_s: Annotated[float, Meta(ge=0.01, le=3600)] = 5.0
    stale_after_h: Annotated[float, Meta(gt=0, le=1e5)] = 25.0
    fast_cycle_h: Annotated[float, Meta(ge=0, le=1e5)] = 1.0  # 0: never ask for a run unless a person does
    fluid: Fluid | None = None  # of each of its tanks
    equipment: Equipment | None = None
    breathing: Breathing | None = None
    # Of a folder link.
    pattern: Annotated[str, Meta(min_length=1, max_length=200)] = "*"
    settle_s: Annotated[float, Meta(ge=0, le=86_400)] = 30.0
    timezone: str | None = None
    dates: DateOrder | None = None
    columns: tuple[str, ...] = ()
    encoding: str | None = None

    @property
    def stated_kind(self) -> Stated:
        given = {"fluid": self.fluid, "equipment": self.equipment, "breathing": self.breathing}
        return {field: value for field, value in given.items() if value}

    def tank_name(self, number: int) -> str:
        if number <= len(self.tanks):
            return self.tanks[number - 1]
        return self.name if number == 1 else f"{self.name}/{number}"

    @property
    def tank_names(self) -> tuple[str, ...]:
        return self.tanks or (self.name,)


class StorageSettings(Table, frozen=True):
    max_mb: Annotated[float, Meta(ge=1, le=1e9)] | None = None
    min_free_mb: Annotated[float, Meta(ge=0, le=1e9)] = 100.0
    alarm_days: Annotated[float, Meta(ge=0, le=36_500)] = 7.0  # either side of an alarm, traces stay


class _SettingsFile(Table, frozen=True):
    monitors: Annotated[tuple[MonitorSettings, ...], Meta(min_length=1, max_length=32)] = field(
        name="monitor"
    )
    data: str | None = None
    language: Language = "en"
    time_zone: str | None = None
    web: WebSettings = field(default_factory=WebSettings)
    outputs: OutputSettings = field(default_factory=OutputSettings)
    storage: StorageSettings = field(default_factory=StorageSettings)


class Monitor(NamedTuple):
    settings: MonitorSettings
    method: Method | None  # None for a monitor that gives only ppm
    profile: Profile | PpmProfile
    shares_port: bool = False
    site_zone: str | None = None  # for a folder's times, if it has no `timezone`


class Settings(NamedTuple):
    data: Path | None
    monitors: list[Monitor]
    web: WebSettings
    outputs: OutputSettings
    storage: StorageSettings
    base: Path  # the folder that paths in the file are relative to
    locale: StatedLocale = StatedLocale()


def read_settings(path: Path) -> Settings:
    """Reads the methods and profiles too, so that a mistake in any of them stops start-up."""
    file = read_toml(path, _SettingsFile)
    locale = checked_locale(path, StatedLocale(file.language, file.time_zone))
    ports = [m.address if m.on_network else os.path.realpath(m.address) for m in file.monitors]
    if (rtu := file.outputs.modbus_rtu) and os.path.realpath(rtu.port) in ports:
        raise InputError(t"{path}: {rtu.port} is a monitor's port; [outputs.modbus_rtu] needs one of its own")
    monitors = [
        _monitor(path, settings, settings.link not in ("modbus-tcp", "folder") and ports.count(port) > 1)
        for settings, port in zip(file.monitors, ports, strict=True)
    ]
    if name := _repeated(monitor.name for monitor in file.monitors):
        raise InputError(t"{path}: two monitors have the name {name!r}")
    if name := _repeated(tank for monitor in monitors for tank in monitor.settings.tank_names):
        raise InputError(t"{path}: two tanks have the name {name!r}")
    addresses = (
        f"{port}/{m.pattern}" if m.link == "folder" else tr(t"{port} unit {m.unit}")
        for m, port in zip(file.monitors, ports, strict=True)
    )
    if address := _repeated(addresses):
        raise InputError(t"{path}: two monitors have the address {address!r}")
    data = path.parent / file.data if file.data else None
    monitors = [monitor._replace(site_zone=locale.time_zone) for monitor in monitors]
    return Settings(data, monitors, file.web, file.outputs, file.storage, path.parent, locale)


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _folder_monitor(path: Path, settings: MonitorSettings) -> Monitor:
    """With a method its files are traces, and without one tables of ppm."""
    from dgamon.drivers.files.dates import zone_of

    if (pattern := Path(settings.pattern)).is_absolute() or ".." in pattern.parts or not pattern.parts:
        raise InputError(t"{path}: {settings.name}: `pattern` must name files in the folder, like *.csv")
    zone_of(settings.timezone or "UTC")
    settings = structs.replace(settings, address=os.path.abspath(path.parent / settings.address))  # noqa: PTH100
    return Monitor(
        settings, read_method(path.parent / settings.method) if settings.method else None, Profile()
    )


def _monitor(path: Path, settings: MonitorSettings, shares_port: bool) -> Monitor:
    subject = f"{path}: {settings.name}"
    if settings.profile and settings.link in ("serial", "folder"):
        raise InputError(t"{subject} has a Modbus profile, but its link is {settings.link}")
    if settings.link == "folder":
        return _folder_monitor(path, settings)
    profile = read_profile(path.parent / settings.profile) if settings.profile else Profile()
    if isinstance(profile, Profile):
        if not settings.method:
            raise InputError(
                t"{subject}: missing key `method`; or, if it gives only ppm, a `profile` with [gases]"
            )
        return Monitor(settings, read_method(path.parent / settings.method), profile, shares_port)
    if settings.method:
        raise InputError(t"{subject} gives only ppm, so it takes no `method`")
    if settings.instrument is not None:
        raise InputError(
            t"{subject} gives only ppm; in place of `instrument`, give its profile a [[constant]]"
        )
    if not profile.tank:
        if len(settings.tanks) > (count := len(profile.tank_offsets)):
            raise InputError(
                t"{subject} lists {len(settings.tanks)} tanks, but its profile has registers for {count}"
            )
        settings = structs.replace(settings, tanks=tuple(map(settings.tank_name, range(1, count + 1))))
    return Monitor(settings, None, profile, shares_port)
