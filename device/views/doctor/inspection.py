"""What the checks look at, and what they say."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from dgamon.core.messages import Message, Words, tr
from dgamon.device.settings.file import Settings
from dgamon.device.store.database import Database
from dgamon.device.store.events import standing_faults
from dgamon.device.views.status import SiteStatus, read_status

RESTART = "sudo systemctl restart dgamon"
LOG = "journalctl -u dgamon"


Finding = Words | tuple[Words, Words]  # what is well, or what is wrong and the next step


class UnknownError(Exception):
    """The check needs something that an earlier one found wanting."""

    def __init__(self, said: Words) -> None:
        super().__init__(tr(said))


class Inspection:
    """What the checks share. The first of them fill in the settings and the database."""

    def __init__(self, folder: Path, config: Path, probe: bool, stack: ExitStack) -> None:
        self.folder, self.config, self.probe, self.stack = folder, config, probe, stack
        self.found_settings: Settings | None = None
        self.found_db: Database | None = None

    def need_folder(self) -> None:
        if not self.folder.is_dir():
            raise UnknownError(t"there is no {self.folder} yet")

    @property
    def settings(self) -> Settings:
        if self.found_settings is None:
            raise UnknownError(t"needs the settings")
        return self.found_settings

    @property
    def db(self) -> Database:
        if self.found_db is None:
            raise UnknownError(t"needs the database")
        return self.found_db

    @cached_property
    def status(self) -> SiteStatus:
        return read_status(self.db, self.folder)

    def faults(self, monitor: str) -> dict[str, Message]:
        return {fault.kind: fault.text for fault in standing_faults(self.db, monitor)}
