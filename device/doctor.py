"""The checklist for commissioning a site, and for finding what is wrong with one. It changes nothing."""

import socket
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec

from dgamon.core.alarms.limits import DEFAULT
from dgamon.core.errors import InputError
from dgamon.device import lock
from dgamon.device.archives.settings_files import collect
from dgamon.device.clock import HOW_TO_SET, clock_problem
from dgamon.device.housekeeping import store_problem
from dgamon.device.outputs.service import check_outputs
from dgamon.device.permissions import permission_problems
from dgamon.device.settings import Settings, read_settings
from dgamon.device.status import Status, read_status
from dgamon.device.storage import MB, StorageSettings, space_of, space_problem
from dgamon.device.store.database import FILE_NAME, Database, explain, open_database
from dgamon.device.store.events import standing_faults
from dgamon.device.store.models import list_models
from dgamon.device.store.repair import damage_in
from dgamon.drivers.links.probe import check_link

CALIBRATION_DAYS = 92  # a quarter: three monthly standard runs have been missed or refused
CARRIER_DAYS = 30  # time to order a bottle
RESTART = "sudo systemctl restart dgamon"
LOG = "journalctl -u dgamon"


class Check(msgspec.Struct, frozen=True):
    name: str
    result: Literal["pass", "fail", "skip"]
    detail: str
    next_step: str | None = None


Finding = str | tuple[str, str]  # what is well, or what is wrong and the next step


class _UnknownError(Exception):
    """The check needs something that an earlier one found wanting."""


def examine(folder: Path, config: Path, *, probe: bool = True) -> list[Check]:
    """With `probe`, and the daemon down, each instrument is asked whether it is there."""
    with ExitStack() as stack:
        site = _Site(folder, config, probe, stack)
        steps: dict[str, Callable[[], Iterator[Finding]]] = {
            "settings": site.check_settings,
            "permissions": site.check_permissions,
            "database": site.check_database,
            "disk": site.check_disk,
            "clock": site.check_clock,
            "daemon": site.check_daemon,
            "link": site.check_links,
            "instrument": site.check_instruments,
            "calibration": site.check_calibrations,
            "carrier": site.check_carrier,
            "data": site.check_data,
            "limits": site.check_limits,
            "listeners": site.check_listeners,
        }
        return [check for name, step in steps.items() for check in _run(name, step)]


def _run(name: str, step: Callable[[], Iterator[Finding]]) -> Iterator[Check]:
    try:
        for finding in step():
            yield Check(name, "pass", finding) if isinstance(finding, str) else Check(name, "fail", *finding)
    except _UnknownError as unknown:
        yield Check(name, "skip", str(unknown))
    except PermissionError as error:
        yield Check(name, "fail", f"you may not read {error.filename}", "run this again with sudo")
    except (sqlite3.DatabaseError, msgspec.MsgspecError) as error:
        yield Check(name, "fail", f"cannot read the store: {error}", f"{RESTART}; it mends what it can")


def _or_well(problems: Sequence[Finding], well: str) -> Sequence[Finding]:
    return problems or [well]


def _split(message: str, step: str) -> Finding:
    """Our messages give the cause, and often a next step after a semicolon."""
    cause, semicolon, own_step = message.partition("; ")
    return cause, own_step if semicolon else step


class _Site:
    def __init__(self, folder: Path, config: Path, probe: bool, stack: ExitStack) -> None:
        self.folder, self.config, self.probe, self._stack = folder, config, probe, stack
        self._settings: Settings | None = None
        self._db: Database | None = None

    @property
    def settings(self) -> Settings:
        if self._settings is None:
            raise _UnknownError("needs the settings")
        return self._settings

    @property
    def db(self) -> Database:
        if self._db is None:
            raise _UnknownError("needs the database")
        return self._db

    @property
    def status(self) -> Status:
        return read_status(self.db, self.folder)

    def faults(self, monitor: str) -> dict[str, str]:
        return {fault.kind: fault.text for fault in standing_faults(self.db, monitor)}

    def check_settings(self) -> Iterator[Finding]:
        if not self.config.exists():
            yield f"there is no {self.config}", "sudo dgamon setup, or name the file with --config"
            return
        try:
            self._settings = read_settings(self.config)
            check_outputs(self._settings.outputs, self._settings.base)
        except InputError as error:
            yield str(error), f"mend the file, then {RESTART}"
            return
        yield str(self.config)

    def check_permissions(self) -> Iterator[Finding]:
        if not self.folder.is_dir():
            raise _UnknownError(f"there is no {self.folder} yet")
        monitors = self._settings.monitors if self._settings else []
        ports = [Path(each.settings.address) for each in monitors if each.settings.link != "modbus-tcp"]
        try:
            read = [Path(file.path) for file in collect(self.config)]
        except InputError:
            read = [self.config]
        problems = list(permission_problems(self.folder, read, ports))
        yield from _or_well(problems, "the daemon's user can use its files")

    def check_disk(self) -> Iterator[Finding]:
        if not self.folder.is_dir():
            raise _UnknownError(f"there is no {self.folder} yet")
        budget = self._settings.storage if self._settings else StorageSettings()
        space = space_of(self._db, self.folder)
        if problem := space_problem(space, budget):
            yield (
                problem,
                f"free some space on the disk of {self.folder}, or change [storage] in the settings",
            )
        else:
            yield f"{space.free_bytes / MB:,.0f} MB free; the store takes {space.used_bytes / MB:,.1f} MB"

    def check_database(self) -> Iterator[Finding]:
        mend = f"{RESTART}, which saves what it can; or dgamon restore"
        if not (self.folder / FILE_NAME).exists():
            yield f"{self.folder} holds no {FILE_NAME}", "start the daemon, or name its folder with --data"
            return
        try:
            db = self._stack.enter_context(closing(open_database(self.folder)))
        except InputError as error:
            yield _split(str(error), "name the folder with --data")
            return
        except sqlite3.DatabaseError as error:
            yield explain(error).partition("; ")[0], mend
            return
        if damage := damage_in(db):
            yield f"it is damaged: {damage}", mend
            return
        self._db = db
        problem = store_problem(self.folder)
        yield _split(problem, mend) if problem else f"sound, with {self.status.stored} runs"

    def check_clock(self) -> Iterator[Finding]:
        if problem := clock_problem(self._db):
            yield problem, HOW_TO_SET
        else:
            yield f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC. If your watch disagrees: {HOW_TO_SET}"

    def check_daemon(self) -> Iterator[Finding]:
        if not lock.is_held(self.folder):
            yield "not running", f"sudo systemctl start dgamon; if it stops again, see {LOG}"
            return
        faults = self.faults("") if self._db else {}
        problems = [faults[kind] for kind in ("daemon", "worker") if kind in faults]
        if self._settings and self._changed_since_start():
            problems.append("the settings have changed since it started")
        yield from _or_well([(problem, f"{RESTART}; see {LOG}") for problem in problems], "running")

    def _changed_since_start(self) -> bool:
        started_s, now_s = (self.folder / lock.FILE_NAME).stat().st_mtime, datetime.now(UTC).timestamp()
        files = [Path(file.path) for file in collect(self.config) if file.is_toml]
        return any(started_s < path.stat().st_mtime <= now_s for path in files)

    def check_links(self) -> Iterator[Finding]:
        step = "check the cable and power, then the address, unit and baud rate in the settings"
        for monitor in self.settings.monitors:
            name = monitor.settings.name
            if lock.is_held(self.folder):  # it has the port
                fault = self.faults(name).get("link")
                yield _split(f"{name}: {fault}", step) if fault else f"{name}: the daemon reports no fault"
            elif not self.probe:
                raise _UnknownError("the daemon is not running")
            else:
                try:
                    yield f"{name}: {check_link(monitor.settings, monitor.profile)}"
                except InputError as error:
                    yield _split(f"{name}: {error}", step)

    def check_instruments(self) -> Iterator[Finding]:
        for monitor in self.status.monitors:
            faults = [(monitor.name, each) for each in monitor.faults if each.kind != "link"]
            faults += [(tank.name, each) for tank in monitor.tanks for each in tank.faults]
            for name, fault in faults:
                look = "mend the method file" if fault.kind == "method" else "look at `dgamon trace`"
                yield f"{name}: {fault.text}", f"{look} and see `dgamon events`"
            if not faults:
                yield f"{monitor.name}: no standing fault"

    def check_calibrations(self) -> Iterator[Finding]:
        tried, step = list_models(self.db, "calibration"), "run the standard gas: dgamon calibrate"
        query = "SELECT name FROM monitors WHERE configured AND method IS NOT NULL ORDER BY name"
        for (name,) in self.db.execute(query).fetchall():
            own = [each for each in tried if each.monitor == name]
            if not (adopted := [each for each in own if each.model.adopted]):
                yield f"{name}: not calibrated yet", step
            elif not own[-1].model.adopted:
                yield f"{name}: the last standard run was refused: {own[-1].model.reason}", step
            else:
                days = (datetime.now(UTC) - adopted[-1].time).days
                text = f"{name}: {days} days old"
                yield (text, step) if days > CALIBRATION_DAYS else text

    def check_carrier(self) -> Iterator[Finding]:
        for monitor in self.status.monitors:
            if bottle := monitor.bottle:
                days = bottle.days_left
                left = "no forecast yet" if days is None else f"about {days:.0f} days left"
                text = f"{monitor.name}: {bottle.pressure_kpa:,.0f} kPa, {left}"
                low = days is not None and days < CARRIER_DAYS
                yield (text, "change the bottle, then dgamon log bottle-changed") if low else text

    def check_data(self) -> Iterator[Finding]:
        step = "mend any failure above, then dgamon measure-now"
        for tank in (tank for monitor in self.status.monitors for tank in monitor.tanks):
            if tank.latest is None or tank.age_s is None:
                yield f"{tank.name}: no result yet", step
                continue
            text = (
                f"{tank.name}: the latest result is {tank.age_s / 3600:,.1f} h old, and {tank.latest.quality}"
            )
            yield (text, step) if tank.stale or tank.latest.quality == "invalid" else text

    def check_limits(self) -> Iterator[Finding]:
        step = "choose this transformer's own: dgamon limits preview, then dgamon limits set"
        for tank in (tank for monitor in self.status.monitors for tank in monitor.tanks):
            default = tank.limits == DEFAULT
            yield (
                (f"{tank.name}: still the defaults", step)
                if default
                else f"{tank.name}: {tank.limits.source}"
            )

    def check_listeners(self) -> Iterator[Finding]:
        if (listening := lock.listening(self.folder)) is None:
            raise _UnknownError("the daemon is not running")
        others = {"daemon", "worker", "storage", "clock", "store"}
        faults = [text for kind, text in self.faults("").items() if kind not in others]
        yield from ((text, f"mend the settings or the peer, and see {LOG}") for text in faults)
        for name, address in listening.items():
            host, _, port = address.rpartition(":")
            host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host := host.strip("[]"), host)
            try:
                socket.create_connection((host, int(port)), timeout=2).close()
            except OSError as error:
                yield f"{name} does not answer on {address}: {error}", f"{RESTART}; see {LOG}"
            else:
                yield f"{name} on {address}"
        if not (faults or listening):
            yield "none is set up"
