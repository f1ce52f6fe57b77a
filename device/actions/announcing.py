"""What the site's own command hears of, and testing that command."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from dgamon.core.alarms.records import LEVELS
from dgamon.core.errors import InputError
from dgamon.core.incidents.summary import IncidentSummary
from dgamon.core.messages import Message, Plain
from dgamon.core.messages.outputs import Outputs
from dgamon.core.times import to_ms
from dgamon.device.actions.telling import Teller
from dgamon.device.host import lock
from dgamon.device.settings.outputs import CommandSettings
from dgamon.device.store import outputs
from dgamon.device.store.alarms import IMPORTED, StoredChange, changes_after, standing_alarms
from dgamon.device.store.database import READ_ERRORS, Database, StoreError, last_id, reading, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.outputs import ENABLED, TEST_OUTCOME, TEST_USER, Notification
from dgamon.device.store.tanks import stored_tanks
from dgamon.device.views.incidents import numbered, of_tank, shown
from dgamon.device.views.status import MonitorStatus, TankStatus, read_status, read_tank, worst_first

MAX_TEST_S = 660.0  # above the longest time limit that the command can have
MAX_WAITING = 1000
INCIDENT_FIELDS = "incident", "headline", "origin", "cause"
LOOK_S = 5.0  # between looks at the tanks' states


class Announcer:
    """Gathers the notifications, and keeps each in the store until it is taken out of `waiting`."""

    def __init__(self, db: Database, folder: Path, settings: CommandSettings) -> None:
        self._db = db
        self._done, self._held = outputs.COMMAND_CHANGE.read(db) or 0, outputs.COMMAND_HELD.read(db) or {}
        self.waiting = outputs.COMMAND_WAITING.read(db) or []
        self._teller, self._unknown = Teller(db), _UnknownTanks(db, folder, settings)
        self._unsaved = False

    def catch_up(self) -> None:
        db, before = self._db, self._progress()
        with reading(db):
            self.waiting += self._teller.news(*self._due_changes())
            with suppress(*READ_ERRORS):  # a damaged reading must not hold up an alarm
                if self._done == last_id(db, "alarm_changes"):
                    self.waiting += self._teller.more_pressing()
        with suppress(*READ_ERRORS):
            self.waiting += self._unknown.news()
        if self._unsaved or before != self._progress():
            self.save()

    def _progress(self) -> object:
        return self._done, len(self.waiting), len(self._unknown.told)

    def save(self) -> None:
        db, dropped, self._unsaved = self._db, len(self.waiting[:-MAX_WAITING]), True
        del self.waiting[:dropped]
        with suppress(StoreError):  # a full disk must neither hold up an alarm nor repeat it
            with transaction(db):
                outputs.COMMAND_WAITING.write(db, self.waiting or None)
                outputs.COMMAND_UNKNOWN.write(db, self._unknown.told or None)
                outputs.COMMAND_TOLD.write(db, self._teller.told or None)
                outputs.COMMAND_HELD.write(db, self._held or None)
                outputs.COMMAND_CHANGE.write(db, self._done)
                if dropped:
                    add_event(db, None, "outputs", Outputs.DROPPED(count=dropped, most=MAX_WAITING))
            self._unsaved = False

    def _due_changes(self) -> tuple[list[StoredChange], list[StoredChange]]:
        """Those to tell now, and those that wait for a mute to end."""
        held = {key: changes_after(self._db, n - 1, 1)[0] for key, n in self._held.items()}
        due = [held.pop(key) for key, each in list(held.items()) if not each.alarm.muted]
        for change in changes_after(self._db, self._done, MAX_WAITING):
            self._done, alarm = change.id, change.alarm
            if change.kind not in ("acknowledged", "muted") and not change.imported:
                # Left out altogether, the end of a muted alarm would leave a relay on.
                held[key := f"{alarm.tank} {alarm.gas} {alarm.rule}" + " lab" * alarm.lab] = change
                due += [] if alarm.muted else [held.pop(key)]
        self._unsaved |= bool(due)
        self._held = {key: change.id for key, change in held.items()}
        return due, list(held.values())


class _Turn(NamedTuple):
    """When a tank was first seen to differ from what the command was told."""

    since_s: float  # monotonic
    run: int | None  # its latest reading then


class _UnknownTanks:
    def __init__(self, db: Database, folder: Path, settings: CommandSettings) -> None:
        self._db, self._folder, self._settings = db, folder, settings
        self.told = outputs.COMMAND_UNKNOWN.read(db) or {}
        self._turns: dict[str, _Turn] = {}
        self._looked_s, self._last_id = -math.inf, 0

    def news(self) -> Iterator[Notification]:
        now_s, after_s = time.monotonic(), self._settings.unknown_after_s
        if not self._settings.unknown or now_s - self._looked_s < min(LOOK_S, after_s):
            return
        self._looked_s = now_s
        with reading(self._db):
            status = read_status(self._db, self._folder)
        names = {tank.name for tank in status.tanks}  # one that has been renamed would never be known again
        self.told = {name: first for name, first in self.told.items() if name in names}
        for monitor, tank in worst_first(status):
            if monitor.name == IMPORTED:  # no monitor has stopped
                continue
            told, unread = tank.name in self.told, _is_unread(monitor, tank)
            trouble = _trouble_of(status.incidents, tank)
            # A tank in alarm is never shown as unknown, but the loss of its monitor matters all the more.
            failed = unread or any(fault.kind == "reading" for fault in tank.faults)
            is_out = (failed and (told or not tank.trusted)) or bool(trouble and trouble.origin)
            if told == (tank.state == "unknown" or is_out):
                self._turns.pop(tank.name, None)
                continue
            run = tank.latest.run if tank.latest else None
            turn = self._turns.get(tank.name)
            if turn is None or (turn.run is None and run):  # a first reading starts afresh
                turn = self._turns[tank.name] = _Turn(now_s, run)
            # Readings come hours apart, so time alone cannot tell one doubtful reading from lasting trouble.
            if now_s - turn.since_s >= after_s and (told or unread or turn.run != run):
                del self._turns[tank.name]
                yield from self._turn(tank, trouble)

    def _turn(self, tank: TankStatus, trouble: IncidentSummary | None) -> Iterator[Notification]:
        """The first tank of an incident speaks for all, until the last is known again."""
        now = datetime.now(UTC)
        self._last_id = min(self._last_id - 1, -to_ms(now))
        if first := self.told.pop(tank.name, None):
            if first not in self.told.values():
                yield Notification(self._last_id, "known", first, now, Outputs.KNOWN_AGAIN())
            return
        first = next(
            (self.told[name] for name in (trouble.tanks if trouble else ()) if name in self.told), None
        )
        self.told[tank.name] = first or tank.name
        if first is None:
            reason = Plain.ALL(messages=tank.reasons if tank.state == "unknown" else tank.doubts)
            yield Notification(
                self._last_id, "unknown", tank.name, now, reason, incident=trouble.id if trouble else None
            )


def _trouble_of(incidents: list[IncidentSummary], tank: TankStatus) -> IncidentSummary | None:
    """The incident of its monitor that keeps the tank from being trusted."""
    troubles = [
        each
        for each in of_tank(incidents, tank.name)
        if each.subject != "gas" and each.origin != "transformer"
    ]
    return troubles[0] if troubles and not tank.trusted else None


def _is_unread(monitor: MonitorStatus, tank: TankStatus) -> bool:
    """Whether the monitor has stopped giving readings of it. A new tank only waits for its first."""
    failed = any(fault.kind == "registers" for fault in tank.faults)
    latest = tank.latest
    return bool(monitor.faults or (latest and (tank.stale or (failed and latest.quality == "invalid"))))


def present_state(db: Database, notification: Notification) -> dict[str, str]:
    """Of its tank now, so that a notification that comes late still sets a relay rightly."""
    name = notification.tank
    levels = [alarm.level for alarm in standing_alarms(db, name)]
    state = {"worst": max(levels, key=LEVELS.index) if levels else "none", "state": "unknown", "action": ""}
    with suppress(*READ_ERRORS):
        if stored := stored_tanks(db).get(name):
            tank = read_tank(db, name, stored)
            state |= {"state": tank.state, "action": tank.action}
        elif notification.level and notification.change != "cleared":  # it has been renamed since
            state["worst"] = notification.level
    return state


def incident_state(db: Database, notification: Notification) -> dict[str, str]:
    """Of its incident now. All are empty if it has none."""
    with suppress(InputError, *READ_ERRORS):
        found = shown(db, numbered(db, notification.incident or 0))
        return {
            "incident": str(found.id),
            "headline": str(found.headline),
            "origin": found.origin or "",
            "cause": found.cause or "",
        }
    return dict.fromkeys(INCIDENT_FIELDS, "")


def ask_for_test(db: Database, folder: Path, user: str) -> None:
    """Waits for the daemon, and raises unless the command worked."""
    if "command" not in (ENABLED.read(db) or ()):
        raise InputError(t"there is no alarm command; add [outputs.command] to the settings")
    TEST_OUTCOME.write(db, None)
    TEST_USER.write(db, user)
    deadline_s = time.monotonic() + MAX_TEST_S
    while (outcome := TEST_OUTCOME.read(db)) is None:
        if not lock.is_held(folder) or time.monotonic() > deadline_s:
            raise InputError(t"the daemon has not finished the command; see `dgamon status`")
        time.sleep(0.1)
    if outcome.code is not Outputs.WORKED:
        raise InputError(t"the alarm command failed: {outcome}")


def answer_test(db: Database, run: Callable[[str], Message | None]) -> None:
    """If a user has asked for one. `run` takes that user, and gives what went wrong."""
    if user := TEST_USER.read(db):
        TEST_USER.write(db, None)
        outcome = run(user) or Outputs.WORKED()
        with transaction(db):
            TEST_OUTCOME.write(db, outcome)
            add_event(db, None, "outputs", Outputs.COMMAND_TESTED(user=user, outcome=outcome))
