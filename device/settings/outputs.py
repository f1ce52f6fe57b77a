"""The [outputs] table of the settings. See docs/scada.md and docs/fleet.md."""

import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from msgspec import Meta, field, structs

from dgamon.core.errors import InputError
from dgamon.core.messages import tr
from dgamon.core.method import Table
from dgamon.drivers.outputs.points import MAX_SLOT
from dgamon.drivers.outputs.settings import (
    Dnp3Settings,
    Iec104Settings,
    Iec61850Settings,
    ModbusRtuSettings,
    ModbusSettings,
    MqttSettings,
    Text,
)

EXTRAS = {"iec61850": "open61850", "dnp3": "py1815", "iec104": "hat.drivers"}  # and their modules


class CommandSettings(Table, frozen=True):
    run: Annotated[tuple[Text, ...], Meta(min_length=1, max_length=100)]  # the program and its arguments
    timeout_s: Annotated[float, Meta(ge=0.1, le=600)] = 30.0
    attempts: Annotated[int, Meta(ge=1, le=10)] = 3  # of one notification, before newer ones may pass it
    unknown: bool = True  # whether it hears that a tank has become unknown
    unknown_after_s: Annotated[float, Meta(ge=0, le=604_800)] = 120.0


class OutputSettings(Table, frozen=True):
    """An output is on when its table is there."""

    modbus: ModbusSettings | None = None
    modbus_rtu: ModbusRtuSettings | None = None
    iec61850: Iec61850Settings | None = None
    dnp3: Dnp3Settings | None = None
    iec104: Iec104Settings | None = None
    mqtt: MqttSettings | None = None
    command: CommandSettings | None = None
    slots: dict[str, Annotated[int, Meta(ge=1, le=MAX_SLOT)]] = field(default_factory=dict)  # by tank

    def __post_init__(self) -> None:
        if len(set(self.slots.values())) < len(self.slots):
            raise ValueError(tr(t"two tanks have the same slot"))

    @property
    def enabled(self) -> dict[str, Table]:
        return {name: table for name, table in structs.asdict(self).items() if isinstance(table, Table)}


def check_outputs(settings: OutputSettings, base: Path) -> None:
    """Raises InputError for what the settings need and this machine lacks."""
    for name in settings.enabled:
        if name in EXTRAS and not _is_installed(EXTRAS[name]):
            raise InputError(
                t"[outputs.{name}] needs a part of dgamon that is not installed; install dgamon again with"
                t" the extra, as in `pip install '.[{name}]'` in its source folder"
            )
    if settings.mqtt:
        from dgamon.drivers.outputs.credentials import password_of, tls_context  # ssl is slow to load

        tls_context(settings.mqtt, base)
        password_of(settings.mqtt, base)
    if settings.command:
        program = settings.command.run[0]
        if not shutil.which(base.absolute() / program if "/" in program else program):
            raise InputError(
                t"[outputs.command] cannot run {program!r}: it is missing or not executable."
                t' There is no shell, so list each argument apart: run = ["program", "argument"]'
            )


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # of its parent package
        return False
