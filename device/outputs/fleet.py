"""Forwarding results and alarms from the store to an MQTT broker. See docs/fleet.md.

It goes by row numbers, never by times, and moves its mark only after the broker's acknowledgement.
"""

import hashlib
import random
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from msgspec import structs

from dgamon.core.errors import message_of
from dgamon.core.incidents.summary import IncidentSummary
from dgamon.core.messages import Message
from dgamon.core.messages.json import encode, encode_words
from dgamon.core.messages.outputs import Outputs
from dgamon.device.outputs.feed import POLL_S, Feed
from dgamon.device.outputs.jobs import Job
from dgamon.device.store.alarms import changes_after
from dgamon.device.store.database import Database, open_database
from dgamon.device.store.outputs import MQTT_CHANGE, MQTT_RESULT, MQTT_RETAINED, MQTT_ROOTS
from dgamon.device.store.results import results_after
from dgamon.device.views.incidents import lasting, of_tank
from dgamon.drivers.outputs.mqtt import Publication, Publisher
from dgamon.drivers.outputs.points import POINTS, SitePoints, TankPoints
from dgamon.drivers.outputs.settings import MqttSettings

BATCH = 50  # 100 kB or so, which the slowest link carries before the daemon takes this process for hung
MAX_BACKOFF_S = 30.0
STEADY_S, MAX_DROPS = 60.0, 3


def forward(job: Job, settings: MqttSettings) -> None:
    backoff_s, drops = 0.5, 0
    with open_database(job.folder) as db:
        old_roots = [root for root in MQTT_ROOTS.read(db) or () if root != settings.root]
        MQTT_ROOTS.write(db, [*old_roots, settings.root])
        while not job.stopping.is_set():
            session = _Session(job, settings, db, old_roots)
            try:
                session.run(Outputs.FLAPPING() if drops >= MAX_DROPS else None)
            except OSError as error:
                drops = 0 if session.steady else drops + session.worked
                # One dropped connection is no fault yet: on a mobile link it would fill the log.
                if not session.worked:
                    job.report(
                        Outputs.BROKER_DOWN(broker=settings.broker, cause=error.strerror or message_of(error))
                    )
            backoff_s = 1.0 if session.steady else min(2 * backoff_s, MAX_BACKOFF_S)
            job.stopping.wait(backoff_s * random.uniform(0.5, 1))  # or a fleet would return all at once


class _Session:
    def __init__(self, job: Job, settings: MqttSettings, db: Database, old_roots: list[str]) -> None:
        self._job, self._settings, self._db, self._old_roots = job, settings, db, old_roots
        self._states: dict[str, dict[str, Any]] = {}
        self._incidents: dict[str, list[IncidentSummary]] = {}
        self.worked = self.steady = False  # a broker may let us in and then refuse every message

    def run(self, until_steady: Message | None) -> None:
        feed, behind, started_s = Feed(self._db, self._job.folder), False, time.monotonic()
        with closing(Publisher(self._settings, self._job.base)) as publisher:
            while not self._job.stopping.is_set():
                if feed.poll() or behind:
                    # The present and the alarms go first: a backlog of results must not hold them up.
                    publisher.deliver(self._changed_incidents(feed.snapshot))
                    publisher.deliver(self._changed_states(feed.snapshot))
                    behind = self._send_alarms(publisher) or self._send_results(publisher)
                    self._remove_old_states(publisher, feed.snapshot)
                    self.worked, self.steady = True, time.monotonic() - started_s > STEADY_S
                    self._job.report(None if self.steady else until_steady)
                publisher.idle(0 if behind else POLL_S)

    def _send_alarms(self, publisher: Publisher) -> bool:
        changes = changes_after(self._db, MQTT_CHANGE.read(self._db) or 0, BATCH)
        if changes:
            bodies = [structs.asdict(change) for change in changes]
            publisher.deliver(
                self._message(change.alarm.tank, "alarm", body, {"tank": change.alarm.tank, **body})
                for change, body in zip(changes, bodies, strict=True)
            )
            MQTT_CHANGE.write(self._db, changes[-1].id)
        return bool(changes)

    def _send_results(self, publisher: Publisher) -> bool:
        results = results_after(self._db, MQTT_RESULT.read(self._db) or 0, BATCH)
        if results:
            publisher.deliver(
                self._message(
                    reading.tank, "result", (number, made_ms), {"revision": number, **structs.asdict(reading)}
                )
                for number, made_ms, reading in results
            )
            MQTT_RESULT.write(self._db, results[-1][0])
        return bool(results)

    def _changed_incidents(self, snapshot: SitePoints) -> Iterator[Publication]:
        incidents = lasting(self._db)
        for name in (tank.name for tank in snapshot.values() if tank.in_use):
            if (own := of_tank(incidents, name)) != self._incidents.get(name):
                self._incidents[name], body = own, {"tank": name, "incidents": own}
                yield self._message(name, "incidents", body, body)._replace(retain=True)

    def _changed_states(self, snapshot: SitePoints) -> Iterator[Publication]:
        for tank in snapshot.values():
            if tank.in_use and (state := _state(tank)) != self._states.get(tank.name):
                self._states[tank.name] = state
                yield self._message(tank.name, "state", state, state)._replace(retain=True)

    def _remove_old_states(self, publisher: Publisher, snapshot: SitePoints) -> None:
        """Or the broker would go on calling a renamed or removed tank or site normal."""
        in_use = [tank.name for tank in snapshot.values() if tank.in_use]
        retained = MQTT_RETAINED.read(self._db)
        if retained is None:  # 0.2.0 kept no list, and published every tank with a slot
            retained = [tank.name for tank in snapshot.values() if tank.name]
        old = [name for name in retained if name not in in_use]
        publisher.deliver(_removals(old))
        while self._old_roots:  # tried once at each start, because the broker may now forbid them to us
            publisher.deliver(_removals([*old, *in_use]), root := self._old_roots.pop())
            MQTT_ROOTS.write(self._db, [each for each in MQTT_ROOTS.read(self._db) or () if each != root])
        self._states = {name: self._states[name] for name in in_use}
        self._incidents = {name: self._incidents[name] for name in in_use}
        MQTT_RETAINED.write(self._db, in_use)

    def _message(self, tank: str, kind: str, identity: object, body: dict[str, Any]) -> Publication:
        """A row's number alone is no id: it comes round again after a restore or on a new board.

        The id is of records and not of words, so the language does not change it.
        """
        site = self._settings.site
        digest = hashlib.sha256(encode((site, tank, kind, identity))).hexdigest()[:32]
        return Publication((tank, kind), encode_words({**body, "id": digest, "site": site}))


def _removals(tanks: list[str]) -> list[Publication]:
    return [Publication((tank, kind), b"", retain=True) for tank in tanks for kind in ("incidents", "state")]


def _state(tank: TankPoints) -> dict[str, Any]:
    """Without the age, which a retained message cannot keep true."""
    points = {}
    for point in POINTS:
        if point.events:
            value, validity, forced, moment, _ = tank.points[point.name]
            shown: object = value
            if value is not None and (point.flag or point.codes):
                shown = bool(value) if point.flag else point.codes[int(value)]
            points[point.name] = {"value": shown, "quality": validity, "test": forced, "time": moment}
    return {"tank": tank.name, "time": tank.read_at, "points": points}
