"""Backing up a site, and restoring it. Both work while the daemon runs."""

import hashlib
import os
import shutil
import stat
import time
import tomllib
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from dgamon.core.errors import InputError
from dgamon.core.messages import Message, tr
from dgamon.core.messages.device import Device
from dgamon.device.actions.archives.packing import packing, unpack
from dgamon.device.actions.archives.taking_up import take_up_restored
from dgamon.device.host import lock
from dgamon.device.host.files import hand_over, make_folder, move_into_place, write_whole
from dgamon.device.host.progress import Progress
from dgamon.device.settings.named_files import SettingsFile, collect, lay_out
from dgamon.device.settings.place import SYSTEM_DATA, remember_settings
from dgamon.device.store.database import FILE_NAME, SCHEMA, Database, StoreError, open_database
from dgamon.device.store.events import add_event, latest_events
from dgamon.device.store.repair import INCOMING, REPLACED, damage_in, new_aside
from dgamon.device.store.results import stored_count

FORMAT, MANIFEST = 1, "backup.json"
COMPANIONS = ("demo.json",)  # files beside the database that belong with it
RESTART_S = 120.0
STEPS = 4


class _Versions(Struct):
    format: int
    store_format: int
    dgamon: str


class Manifest(_Versions):
    made: datetime
    data: str
    stored: int
    settings: list[SettingsFile]  # their content is in the archive
    sha256: dict[str, str]


class Restored(Struct):
    made: datetime
    stored: int
    replaced: str | None  # the folder that keeps what was there
    replaced_stored: int | None
    settings: list[str]  # the files written
    daemon_running: bool
    notes: list[Message]  # on what was kept of the replaced store, and on the password


def _member(number: int, file: SettingsFile) -> str:
    return f"settings/{number}/{Path(file.path).name}"


def _digests(folder: Path) -> dict[str, str]:
    digests = {}
    for path in folder.rglob("*"):
        if path.is_file() and path != folder / MANIFEST:
            with path.open("rb") as file:
                digests[str(path.relative_to(folder))] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def back_up(folder: Path, config: Path | None, output: Path, user: str, progress: Progress) -> Manifest:
    files = collect(config) if config else []
    with packing(output) as content:
        with open_database(folder) as db, Database(content / FILE_NAME) as copy:
            db.copy_to(copy)
            progress(1, STEPS)
            if damage := damage_in(copy):
                step = t"restart the daemon, which saves what it can, and keep your older backups"
                raise InputError(t"the database is damaged ({damage}); {step}")
            stored = stored_count(copy)
        progress(2, STEPS)
        for number, file in enumerate(files):
            (path := content / _member(number, file)).parent.mkdir(parents=True)
            path.write_bytes(file.content)
        for name in COMPANIONS:
            with suppress(FileNotFoundError):
                shutil.copyfile(folder / name, content / name)
        listed = [structs.replace(file, content=b"") for file in files]
        head = FORMAT, SCHEMA, version("dgamon"), datetime.now(UTC), str(folder.resolve())
        manifest = Manifest(*head, stored, listed, _digests(content))
        (content / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
        progress(3, STEPS)
    # A user who may only read, or a full disk, is no reason to go without a backup.
    with suppress(StoreError), open_database(folder) as db:
        add_event(db, None, "backup", Device.BACKED_UP(user=user, runs=stored, path=str(output.absolute())))
    return manifest


def _checked(archive: Path, content: Path) -> Manifest:
    try:
        text = (content / MANIFEST).read_bytes()
        head = msgspec.json.decode(text, type=_Versions)
        if head.format > FORMAT or head.store_format > SCHEMA:
            raise InputError(t"{archive} was made by a newer dgamon ({head.dgamon}); upgrade this one first")
        manifest = msgspec.json.decode(text, type=Manifest)
        if _digests(content) != manifest.sha256 or FILE_NAME not in manifest.sha256:
            raise ValueError(tr(t"its files are not those that it lists"))
        for number, file in enumerate(manifest.settings):
            file.content = (content / _member(number, file)).read_bytes()
            if not all(0 <= child < len(manifest.settings) for child in file.names.values()):
                raise ValueError(tr(t"it lacks a file that its settings name"))
        with open_database(content) as db:
            if damage := damage_in(db):
                raise ValueError(damage)
    except FileNotFoundError as error:
        raise InputError(t"{archive} is not a backup; make one with `dgamon backup`") from error
    except (msgspec.DecodeError, ValueError, StoreError) as error:
        raise InputError(t"{archive} is damaged ({error}); nothing was changed") from error
    return manifest


def restore(archive: Path, folder: Path, config: Path | None, user: str, progress: Progress) -> Restored:
    """With no `config`, the settings stay as they are."""
    if not archive.is_file():
        raise InputError(t"there is no file {archive}")
    for place in filter(None, (make_folder(folder), config and make_folder(config.parent))):
        if not os.access(place, os.W_OK):
            raise InputError(t"you may not change {place}; run the command again with sudo")
    shutil.rmtree(scratch := folder / "restore.part", ignore_errors=True)
    try:
        unpack(archive, make_folder(scratch, 0o700))
        progress(1, STEPS)
        manifest, before = _checked(archive, scratch), None
        with suppress(InputError, StoreError), open_database(folder) as db:
            before = stored_count(db)
        progress(2, STEPS)
        aside = new_aside(folder, REPLACED)
        written = _restore_settings(manifest, folder, config, aside) if config and manifest.settings else []
        for name in manifest.sha256.keys() & COMPANIONS:
            _replace({folder / name: ((scratch / name).read_bytes(), 0o644)}, folder, aside)
        kept = aside if (folder / FILE_NAME).exists() or any(aside.iterdir()) else None
        with open_database(scratch) as db:
            news = Device.RESTORED(user=user, runs=manifest.stored, made=manifest.made)
            add_event(db, None, "restore", Device.REPLACED(restored=news, name=aside.name) if kept else news)
            add_event(db, None, "daemon", Device.STOPPED())  # or its next start would report a crash
            logged = len(latest_events(db, -1, "restore"))
        hand_over(scratch / FILE_NAME)
        move_into_place(scratch / FILE_NAME, aside / INCOMING)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    progress(3, STEPS)
    running = _put_in_use(folder, aside / INCOMING)
    if not kept and not any(aside.iterdir()):
        aside.rmdir()
    with open_database(folder) as db:
        notes = [event.text for event in latest_events(db, -1, "restore")[logged:]]
    replaced = str(kept) if kept else None
    return Restored(manifest.made, manifest.stored, replaced, before, written, running, notes)


def _restore_settings(manifest: Manifest, folder: Path, config: Path, aside: Path) -> list[str]:
    from dgamon.device.settings.file import read_settings

    first, data = manifest.settings[0], folder.resolve()
    right = (manifest.data, first.path) == (str(data), str(config.absolute()))
    with suppress(tomllib.TOMLDecodeError, TypeError):
        right |= (config.parent / tomllib.loads(first.text).get("data", SYSTEM_DATA)).resolve() == data
    plan = lay_out(manifest.settings, config, None if right else data)
    if config.parent.stat().st_uid != folder.stat().st_uid:  # the daemon reads these through the group
        plan = {path: (content, mode | stat.S_IRGRP) for path, (content, mode) in plan.items()}
    old = _replace(plan, config.absolute().parent, aside / "settings")
    try:
        read_settings(config)
    except InputError as error:
        for path, kept in old.items():
            path.unlink() if kept is None else write_whole(path, kept.read_bytes(), kept.stat().st_mode)
        shutil.rmtree(aside)
        step = t"nothing was changed. Restore the data alone with --no-settings"
        raise InputError(t"the backup's settings cannot be used here ({error}); {step}") from error
    remember_settings(folder, config)
    return [str(path) for path in old]


def _replace(plan: dict[Path, tuple[bytes, int]], base: Path, aside: Path) -> dict[Path, Path | None]:
    """Each file that changed, and where its earlier content now is."""
    old: dict[Path, Path | None] = {}
    for path, (content, mode) in plan.items():
        if path.exists() and (earlier := path.read_bytes()) == content:
            continue
        old[path] = kept = aside / os.path.relpath(path, base) if path.exists() else None
        if kept:
            write_whole(make_folder(kept.parent) / kept.name, earlier, path.stat().st_mode & 0o777)
        write_whole(make_folder(path.parent) / path.name, content, mode)
    return old


def _put_in_use(folder: Path, incoming: Path) -> bool:
    """A running daemon does it itself, between two runs. True if there is one."""
    deadline_s = time.monotonic() + RESTART_S
    running = lock.is_held(folder)
    while incoming.exists():
        if not running or time.monotonic() > deadline_s:
            try:
                with lock.hold(folder):
                    take_up_restored(folder)
                return False
            except lock.HeldError:
                if running:
                    raise InputError(
                        t"the daemon does not answer; restart it to finish the restore"
                    ) from None
                running = True
        time.sleep(0.1)
    while running and lock.listening(folder) is None and time.monotonic() < deadline_s:
        time.sleep(0.1)
        running = lock.is_held(folder)
    return running
