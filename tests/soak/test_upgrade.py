"""A running 0.2.0 is upgraded under systemd, while its instrument goes on handing over runs."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from dgamon.simulators.chromatograph import Chromatograph
from tests.helpers import serving
from tests.sites import Scripted, frames_of
from tests.soak.machines import USB_MONITOR, WATCHING, inside, try_in_machine, usb_adapter

DAYS, RUNS_BEFORE = 20, 66
SETTINGS = f"""{USB_MONITOR}[web]
listen = "127.0.0.1:8080"
[outputs.modbus]
"""
# 0.2.0 would compile for a quarter of an hour on an emulated processor, so it does that here.
PREPARE = """
dpkg -i /debs/*.deb /old.deb > /dev/null
cp /usr/share/doc/dgamon/examples/70-dgamon.rules /etc/udev/rules.d/
NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/var/cache/dgamon dgamon demo --days 1 --json
chown -R dgamon: /var/cache/dgamon
mkdir /etc/systemd/system/dgamon.service.d
printf '[Service]\\nEnvironment=NUMBA_CPU_NAME=generic\\n' > /etc/systemd/system/dgamon.service.d/cpu.conf
"""
TRIAL = """
cd /run
await 'dgamon status | grep " {before} runs stored, 0 waiting"'
dgamon limits set --caution CO2=7777
dgamon alarms ack 1
dgamon lab add --time $(date -d -15days +%FT%R) H2=14 CH4=8.2
echo 'old password' | dgamon password
dgamon export --json > old.json
dgamon export --lab --json > old-lab.json
dgamon alarms list --all --json > old-alarms.json
md5sum /etc/dgamon/* > settings.md5
pid=$(show MainPID)

mount -o remount,rw /
echo "upgrade" begins
dpkg -i /dgamon.deb
[ $(show ActiveState) = active ]
[ $(show MainPID) != $pid ]
await 'dgamon status | grep " {all} runs stored, 0 waiting"'  # with the laboratory's result
[ $(show NRestarts) = 0 ]
md5sum -c settings.md5
[ ! -e /usr/lib/dgamon/lib/python3.11 ]
[ -z "$(find /var/lib/dgamon ! -user dgamon)" ]
dgamon limits list | grep 7777
dgamon export --json > new.json
dgamon export --lab --json > new-lab.json
dgamon alarms list --all --json > new-alarms.json
dgamon events --json > events.json
/usr/lib/dgamon/bin/python /compare.py {samples}
dgamon doctor > doctor || true
cat doctor
grep '^pass  database' doctor; grep '^pass  daemon' doctor; [ $(grep -c '^pass  listeners' doctor) = 2 ]
set +x; echo "trial passed"
"""
COMPARE = """
import base64, http.client, json, sys

def both(name, *keys):
    documents = (json.load(open(f"{age}{name}.json")) for age in ("old", "new"))
    return ([[row[key] for key in keys] for row in rows] for rows in documents)

old, new = both("", "time", "quality", "ppm")
assert old and new[: len(old)] == old
assert len({time for time, *_ in new}) == len(new) == int(sys.argv[1])
assert "invalid" not in [quality for _, quality, _ in new]
old, new = both("-lab", "time", "ppm")
assert old == new != []
old, new = both("-alarms", "id", "gas", "rule", "acknowledged_by")
assert any(who for *_, who in old) and all(alarm in new for alarm in old), (old, new)
assert not [event for event in json.load(open("events.json")) if event["kind"] in ("sequence", "worker")]
for password, status in (b"wrong", 401), (b"old password", 200):
    page, secret = http.client.HTTPConnection("127.0.0.1:8080"), base64.b64encode(b"me:" + password)
    page.request("GET", "/api/overview", headers={"Authorization": b"Basic " + secret})
    assert page.getresponse().status == status
"""


class Trickling(Scripted):
    """Once the upgrade has begun, it gives the old daemon and then the new one a run at every other poll."""

    def __init__(self, frames, console):
        super().__init__(frames, RUNS_BEFORE)
        self.console, self.rested = console, False

    def offer(self):
        if self.sent == self.allowed and b"\nupgrade begins" in self.console.read_bytes():
            self.allowed += self.rested
            self.rested = not self.rested
        return super().offer()


@pytest.mark.soak
def test_a_running_release_is_upgraded_with_its_data_and_settings(debian, debs, package, released_package):
    shutil.copytree(debs("python3.11"), debian / "debs")
    shutil.copy(released_package, debian / "old.deb")
    shutil.copy(package("amd64"), debian / "dgamon.deb")
    inside(debian, PREPARE)
    (debian / "etc/dgamon/dgamon.toml").write_text(SETTINGS)
    (debian / "etc/dgamon/method.toml").write_text(Chromatograph().method_toml())
    (debian / "compare.py").write_text(COMPARE)
    frames = frames_of(DAYS, onset_day=7, start=datetime.now(UTC) - timedelta(days=DAYS))
    trial = TRIAL.format(before=RUNS_BEFORE, all=len(frames) + 1, samples=4 * DAYS)
    with serving(Trickling(frames, debian.with_name("console.log")), "serial") as link:
        try_in_machine(debian, WATCHING + trial, *usb_adapter(link.address))
