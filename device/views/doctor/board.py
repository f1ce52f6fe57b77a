"""Checks of the board and the daemon."""

import socket
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from dgamon.core.errors import InputError, message_of
from dgamon.core.messages import Words, tr
from dgamon.core.messages.faults import cause_and_step
from dgamon.device.host import lock
from dgamon.device.host.files import exists
from dgamon.device.settings.file import StorageSettings, read_settings
from dgamon.device.settings.locale import system_zone
from dgamon.device.settings.named_files import collect
from dgamon.device.settings.outputs import check_outputs
from dgamon.device.store.database import FILE_NAME, StoreError, explain, is_lost, open_database
from dgamon.device.store.repair import damage_in
from dgamon.device.store.space import space_of
from dgamon.device.views.board import MB, clock_command, clock_problem, space_problem, store_problem
from dgamon.device.views.doctor.inspection import LOG, RESTART, Finding, Inspection, UnknownError
from dgamon.device.views.doctor.permissions import permission_problems
from dgamon.drivers.addresses import split_address
from dgamon.drivers.links.settings import PORT_LINKS


def check_settings(site: Inspection) -> Iterator[Finding]:
    if not exists(site.config):
        yield t"there is no {site.config}", t"sudo dgamon setup, or name the file with --config"
        return
    try:
        site.found_settings = read_settings(site.config)
        check_outputs(site.found_settings.outputs, site.found_settings.base)
    except InputError as error:
        yield str(error), t"correct the file, then {RESTART}"
    else:
        yield str(site.config)


def check_permissions(site: Inspection) -> Iterator[Finding]:
    site.need_folder()
    monitors = site.found_settings.monitors if site.found_settings else []
    ports = [Path(each.settings.address) for each in monitors if each.settings.link in PORT_LINKS]
    try:
        read = [Path(file.path) for file in collect(site.config)]
    except InputError:
        read = [site.config]
    problems: list[Finding] = [*permission_problems(site.folder, read, ports)]
    yield from problems or [t"the daemon's user can use its files"]


def check_database(site: Inspection) -> Iterator[Finding]:
    repair = t"{RESTART}, which saves what it can; or dgamon restore"
    if not (exists(site.folder / FILE_NAME) or is_lost(site.folder)):
        yield t"{site.folder} holds no {FILE_NAME}", t"start the daemon, or name its folder with --data"
        return
    try:
        db = site.stack.enter_context(open_database(site.folder))
    except InputError as error:
        yield cause_and_step(message_of(error), tr(t"name the folder with --data"))
        return
    except StoreError as error:
        yield cause_and_step(explain(error))[0], repair
        return
    if damage := damage_in(db):
        yield t"it is damaged: {damage}", repair
        return
    site.found_db = db
    problem = store_problem(site.folder)
    yield cause_and_step(problem) if problem else t"undamaged, with {site.status.stored} runs"


def check_disk(site: Inspection) -> Iterator[Finding]:
    site.need_folder()
    budget = site.found_settings.storage if site.found_settings else StorageSettings()
    space = space_of(site.found_db, site.folder)
    if problem := space_problem(space, budget):
        yield (
            str(problem),
            t"free some space on the disk of {site.folder}, or change [storage] in the settings",
        )
    else:
        yield t"{space.free_bytes / MB:,.0f} MB free; the store takes {space.used_bytes / MB:,.1f} MB"


def check_locale(site: Inspection) -> Iterator[Finding]:
    stated = site.settings.locale
    if stated.time_zone:
        yield t"language {stated.language}; time zone {stated.time_zone}"
    else:
        yield t"language {stated.language}; time zone {system_zone()}, which is the system's"


def check_clock(site: Inspection) -> Iterator[Finding]:
    command = clock_command()
    if problem := clock_problem(site.found_db):
        yield problem, command
    else:
        yield t"{datetime.now(UTC):time}. If your watch disagrees: {command}"


def check_daemon(site: Inspection) -> Iterator[Finding]:
    if not lock.is_held(site.folder):
        yield t"not running", t"sudo systemctl start dgamon, or dgamon run; if it stops again, see {LOG}"
        return
    faults = site.faults("") if site.found_db else {}
    problems: list[Words] = [faults[kind] for kind in ("daemon", "worker") if kind in faults]
    if site.found_settings and _changed_since_start(site):
        problems.append(t"the settings have changed since it started")
    yield from [(each, t"{RESTART}; see {LOG}") for each in problems] if problems else [t"running"]


def _changed_since_start(site: Inspection) -> bool:
    started_s, now_s = (site.folder / lock.FILE_NAME).stat().st_mtime, datetime.now(UTC).timestamp()
    files = [Path(file.path) for file in collect(site.config) if file.is_toml]
    return any(started_s < path.stat().st_mtime <= now_s for path in files)


def check_listeners(site: Inspection) -> Iterator[Finding]:
    if (listening := lock.listening(site.folder)) is None:
        raise UnknownError(t"the daemon is not running")
    others = {"daemon", "worker", "storage", "clock", "store"}
    faults = [text for kind, text in site.faults("").items() if kind not in others]
    yield from ((text, t"correct the settings or the other device, and see {LOG}") for text in faults)
    for name, address in listening.items():
        host, port = split_address(address, 0)
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        try:
            socket.create_connection((host, port), timeout=2).close()
        except OSError as error:
            yield t"{name} does not answer on {address}: {error}", t"{RESTART}; see {LOG}"
        else:
            yield t"{name} on {address}"
    if not (faults or listening):
        yield t"none is set up"
