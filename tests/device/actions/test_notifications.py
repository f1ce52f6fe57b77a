"""What the alarm command hears, and in which order when it fails. The clock is the test's."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from dgamon.core.messages.links import Links
from dgamon.core.messages.outputs import Outputs
from dgamon.core.results import Result, Value
from dgamon.device.actions import announcing, delivery
from dgamon.device.actions.recording import Recorder
from dgamon.device.settings.outputs import CommandSettings
from dgamon.device.store.database import open_database, transaction
from dgamon.device.store.events import set_fault
from dgamon.device.store.outputs import Notification
from dgamon.simulators.ppm_monitor import default_profile
from tests.device.outputs.site import HEALTHY
from tests.lines import configure

NOW = datetime.now(UTC)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now_s=0, monotonic=lambda: clock.now_s)
    for module in announcing, delivery:
        monkeypatch.setattr(module, "time", clock)
    return clock


class Command:
    def __init__(self, clock, works):
        self.clock, self.works, self.waiting, self.heard, self.tries_s = clock, works, [], [], []
        self.delivery = delivery.Delivery(self.waiting, 3, self.send, lambda: None)

    def send(self, notification):
        self.tries_s.append(self.clock.now_s)
        if not self.works(notification):
            return Outputs.STATUS(status=1)
        self.heard.append(f"{notification.change} {notification.gas}")
        return None

    def run(self, *news, for_s):
        for change, gas in map(str.split, news):
            number = len(self.heard) + len(self.waiting) + self.clock.now_s
            self.waiting.append(Notification(number, change, "T1", NOW, Outputs.WORKED(), gas, level="alarm"))
        for _ in range(for_s):
            self.delivery.deliver()
            self.clock.now_s += 1


def test_after_a_long_failure_all_arrive_once_and_in_order(clock):
    command = Command(clock, lambda _: False)
    command.run("raised H2", for_s=2000)
    assert command.tries_s[:4] == [0, 2, 6, 14] and command.tries_s[-1] - command.tries_s[-2] == 600
    command.run("raised C2H2", "cleared H2", "escalated C2H2", for_s=2000)
    assert "for T1 H2 alarm raised; notifications that wait: 4" in str(command.delivery.fault)
    command.works = bool
    command.run(for_s=601)
    assert command.heard == ["raised H2", "raised C2H2", "cleared H2", "escalated C2H2"]
    assert command.delivery.fault is None


def test_one_that_never_works_holds_up_no_alarm(clock):
    command = Command(clock, lambda each: each.change == "raised" and each.gas != "CO")
    command.run("raised CO", "cleared CO", "raised H2", "cleared H2", for_s=7)
    assert command.heard == ["raised H2"]
    command.run(for_s=5000)
    command.run("raised H2", for_s=1)
    command.works = bool
    command.run(for_s=5)
    assert command.heard == ["raised H2", "raised H2", "raised CO", "cleared CO"]


def test_lasting_trouble_is_told_once_and_one_doubtful_reading_is_not(tmp_path, clock):
    configure(
        tmp_path,
        {
            "link": "modbus-tcp",
            "address": "127.0.0.1:1",
            "stale_after_h": 2000,
            "profile": default_profile(1),
        },
    )
    times = (NOW - timedelta(days=2 * (20 - n)) for n in range(20))

    def heard(*acetylene, for_s=3600):
        """After a restart."""
        announcer = announcing.Announcer(db, tmp_path, CommandSettings(("true",)))
        for ppm in acetylene or [...]:
            if ppm is not ...:
                time = next(times)
                values = {gas: Value(x + time.day / 100) for gas, x in HEALTHY.items()} | {"C2H2": Value(ppm)}
                result = Result("invalid" if ppm is None else "good", (), values)
                with transaction(db), Recorder(db) as recorder:
                    recorder.add_reading("T1", "T1", time, result)
            for _ in range(3):
                announcer.catch_up()
                clock.now_s += for_s / 3
        return [each.change for each in announcer.waiting]

    with closing(open_database(tmp_path)) as db:
        assert heard() == heard(0, None, 0, 0, 0) == []
        assert heard(None, None, None) == heard() == heard(*[0] * 10, for_s=10) == ["unknown"]
        assert heard() == ["unknown", "known"]
        set_fault(db, "T1", "link", Links.LOST(address="here"), since=NOW - timedelta(minutes=2))
        assert heard(for_s=100)[2:] == []
        assert heard()[2:] == ["unknown"]
        set_fault(db, "T1", "link", None)
        assert heard()[3:] == ["known"]
        assert heard(30, 31)[-1] in ("raised", "escalated")
        set_fault(db, "T1", "link", Links.LOST(address="here"), since=NOW - timedelta(minutes=2))
        assert heard()[-1] == "unknown"  # although it is in alarm
