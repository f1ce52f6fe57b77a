"""Whatever happens to a store, a tank is normal only on evidence."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from msgspec import structs

from dgamon.core.alarms.limits import Limit
from dgamon.core.gases import KEY_GASES
from dgamon.core.messages import Plain
from dgamon.core.results import Result, Value
from dgamon.device.actions import alarms
from dgamon.device.actions.assessing import reassess, reassess_outdated
from dgamon.device.actions.lab import withdraw_result
from dgamon.device.actions.limits import set_limits
from dgamon.device.actions.recording import Recorder
from dgamon.device.actions.work import log_work
from dgamon.device.store.alarms import IMPORTED
from dgamon.device.store.database import open_database, transaction
from dgamon.device.store.events import set_fault
from dgamon.device.store.imports import add_tanks
from dgamon.device.views.status import read_status
from tests.core.alarms.tanks import HEALTHY, scaled

STEPS = 120
READINGS = {
    "healthy": lambda ppm: (ppm, "good"),
    "arc": lambda ppm: (ppm | {"C2H2": 431, "H2": 600}, "good"),
    "marginal": lambda ppm: (ppm | {"C2H2": 2.5}, "good"),
    "suspect": lambda ppm: (ppm, "suspect"),
    "invalid": lambda ppm: (ppm, "invalid"),
    "incomplete": lambda ppm: (ppm | {"C2H2": None}, "good"),
    "zeros": lambda ppm: (scaled(ppm, 0), "good"),
}


class Site:
    """A store, and beside it a plain account of what it was told."""

    def __init__(self, folder, random):
        self.folder, self.random, self.db = folder, random, open_database(folder, create=True)
        self.time = datetime.now(UTC).replace(microsecond=0) - timedelta(days=STEPS)
        self.kind = self.ppm = self.read = self.lab = self.fault = None
        with transaction(self.db):
            add_tanks(self.db, "M", ["T"])
            add_tanks(self.db, IMPORTED, [])
            self.db.execute("UPDATE monitors SET configured = name = 'M', stale_after_ms = 1e12")

    def tank(self):
        (tank,) = read_status(self.db, self.folder).tanks
        return tank

    def record(self, monitor, time, ppm, quality, **options):
        result = Result(quality, (), {gas: Value(value) for gas, value in ppm.items()})
        with transaction(self.db), Recorder(self.db) as recorder:
            recorder.add_reading(monitor, "T", time, result, **options)
        reassess_outdated(self.db)

    def reading(self):
        if self.kind is None or self.random.random() < 0.3:
            self.kind = self.random.choice(["healthy"] * 12 + list(READINGS))
        self.time += timedelta(hours=self.random.choice([6, 24, 48]))
        self.ppm, quality = READINGS[self.kind](scaled(HEALTHY, self.random.uniform(0.98, 1.02)))
        before, self.read = {alarm.id for alarm in self.tank().alarms}, True
        self.record("M", self.time, self.ppm, quality)
        if self.kind in ("suspect", "invalid", "incomplete", "zeros"):
            assert before <= {alarm.id for alarm in self.tank().alarms}

    def sample(self):
        self.time += timedelta(minutes=1)
        self.lab = self.time, self.random.choice([0, 0, 244])
        self.record(IMPORTED, self.time, HEALTHY | {"C2H2": self.lab[1]}, "good", lab=True)

    def withdraw(self):
        if self.lab:
            withdraw_result(self.db, "T", self.lab[0], "kim")
        self.lab = None

    def link(self):
        self.fault = not self.fault and self.random.random() < 0.5
        since = datetime.now(UTC) - timedelta(minutes=2)
        set_fault(self.db, "M", "link", Plain.TEXT(text="down") if self.fault else None, time=since)

    def clear(self):
        alarms.clear(self.db, [alarm.id for alarm in self.tank().alarms], "kim")
        self.lab = None

    def limits(self):
        limit = {"H2": Limit(None, self.random.choice([15, 200, 200]))}
        set_limits(self.db, ["T"], lambda old: structs.replace(old, gases=old.gases | limit), "kim")

    def degas(self):
        self.time += timedelta(minutes=1)
        log_work(self.folder, "degassed", "T", self.time, "kim", "")
        self.read = self.lab = None

    def restart(self):
        self.db.close()
        self.db = open_database(self.folder)

    def forget(self):
        before = {alarm.id for alarm in self.tank().alarms}
        self.db.execute("UPDATE alarm_state SET memory = x'7b00'")
        reassess(self.db, "T")
        assert before <= {alarm.id for alarm in self.tank().alarms}

    def has_evidence(self, tank):
        return (
            self.read
            and self.kind in ("healthy", "arc", "marginal")
            and all(self.ppm[gas] <= tank.limits.gases[gas].alarm_ppm for gas in KEY_GASES)
            and not (self.fault or tank.alarms or (self.lab and self.lab[1]))
        )


@pytest.mark.parametrize("seed", range(12))
def test_no_sequence_makes_a_tank_normal_without_evidence(tmp_path, seed):
    site, normal = Site(tmp_path, random := Random(seed)), 0
    others = "sample", "withdraw", "link", "clear", "clear", "limits", "degas", "restart", "forget"
    for step in random.choices(["reading"] * 14 + list(others), k=STEPS):
        getattr(site, step)()
        tank = site.tank()
        normal += tank.state == "normal"
        assert tank.state != "normal" or site.has_evidence(tank), step
        assert tank.state == "normal" or tank.action != "none", step
    site.db.close()
    assert normal


def test_a_reading_with_microseconds_is_the_believed_one(tmp_path):
    site = Site(tmp_path, Random(0))
    with site.db:
        for hours in range(3):
            time = site.time + timedelta(hours=hours, microseconds=123_456)
            site.record("M", time, scaled(HEALTHY, 1 + hours / 100), "good")
        assert (site.tank().latest.time.microsecond, site.tank().last_good) == (123_000, None)
