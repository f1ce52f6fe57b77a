"""The package in a clean Debian 12: in a chroot with no network, and under systemd in a virtual machine."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from dgamon.simulators.chromatograph import STANDARD_PPM, Chromatograph
from tests.helpers import ROOT, write_trace
from tests.soak.machines import USB_MONITOR, WATCHING, inside, try_in_machine, usb_adapter

pytestmark = pytest.mark.soak


@pytest.fixture
def root(debian, package):
    shutil.copy(package("amd64"), debian / "dgamon.deb")
    return debian


OWN_PYTHON = """
import apsw, ssl, sys, zoneinfo
assert sys.prefix == "/usr/lib/dgamon", sys.prefix
assert ssl.create_default_context().get_ca_certs(), "the system's authorities are not trusted"
assert apsw.Connection(":memory:").execute("SELECT 1").get == 1
zoneinfo.ZoneInfo("Asia/Shanghai")
from dgamon.core.locale import translations
assert translations("zh").info()
"""


def test_it_brings_its_own_python_which_trusts_the_systems_authorities(root):
    (root / "own.py").write_text(OWN_PYTHON)
    inside(
        root,
        """
        if command -v python3; then exit 1; fi
        dpkg -i /dgamon.deb
        users=$(HOME=/root /usr/lib/dgamon/bin/python -m site --user-site || true)
        mkdir -p $users; echo 'raise SystemExit(1)' > $users/apsw.py
        HOME=/root /usr/lib/dgamon/bin/python /own.py
        """,
    )


def test_it_installs_offline_runs_read_only_and_keeps_the_data(root):
    write_trace(root / "trace.csv", Chromatograph().trace(STANDARD_PPM, 0))
    inside(
        root,
        """
        dpkg -i /dgamon.deb
        systemd-analyze verify --recursive-errors=no --man=no dgamon.service
        systemctl is-enabled dgamon
        [ "$(stat -c %U:%G:%a /var/lib/dgamon /etc/dgamon | xargs)" = "dgamon:dgamon:750 root:dgamon:2750" ]
        COMP_WORDS="dgamon doc" COMP_CWORD=1 _DGAMON_COMPLETE=bash_complete dgamon | grep doctor
        (source /usr/share/bash-completion/completions/dgamon; complete -p dgamon)
        mount --bind /var/lib/dgamon /var/lib/dgamon
        mount -o remount,bind,ro /
        if touch /tmp/x; then exit 1; fi
        as_daemon="setpriv --reuid=dgamon --regid=dgamon --init-groups env HOME=/nonexistent"
        $as_daemon dgamon demo --days 2 --data /var/lib/dgamon --json | grep '"stored":10'
        [ -z "$(find /usr/lib/dgamon /var -name numba -o -name llvmlite -o -name '*.nb[ci]')" ]
        setpriv --reuid=54321 --regid=54321 --clear-groups dgamon peaks /trace.csv --json | grep -q apex_s
        $as_daemon dgamon peaks /trace.csv --json | grep -q apex_s
        """,
    )
    inside(
        root,
        """
        echo '# mine' > /etc/dgamon/dgamon.toml
        dgamon export > /before.csv
        kept() { md5sum /etc/dgamon/dgamon.toml /var/lib/dgamon/dgamon.db; }
        before=$(kept)
        dpkg -i /dgamon.deb; [ "$(kept)" = "$before" ]
        dpkg -r dgamon; [ "$(kept)" = "$before" ]; [ ! -e /usr/lib/dgamon ]
        dpkg -P dgamon; [ "$(kept)" = "$before" ]
        dpkg -i /dgamon.deb
        dgamon export | cmp - /before.csv
        [ -z "$(find /var/lib/dgamon ! -user dgamon)" ]
        """,
    )


SETTINGS = f"""{USB_MONITOR}[outputs.modbus]
[outputs.iec61850]
[outputs.iec104]
[outputs.dnp3]
"""
PREPARE = """
dpkg -i /dgamon.deb
cp /usr/share/doc/dgamon/examples/70-dgamon.rules /etc/udev/rules.d/
"""
TRIAL = """
if touch /etc/x; then exit 1; fi
await 'dgamon status | grep " 10 runs stored, 0 waiting"'
[ $(dgamon export | grep -c ,good,) = 8 ]
dgamon doctor > /run/doctor || true
cat /run/doctor
[ "$(grep ^FAIL /run/doctor | cut -c7-12)" = limits ]
[ $(grep -c '^pass  listeners' /run/doctor) = 5 ]
[ $(show NRestarts) = 0 ]
journalctl -u dgamon -p info..info | grep 'daemon: started'

pid=$(show MainPID)
dgamon backup --output /run/backup.tar.gz
mount -o remount,rw /
dgamon restore /run/backup.tar.gz | grep 'The daemon now uses it'
await '[ $(show ActiveState) = active ]'
[ $(show MainPID) = $pid ]

kill -STOP $pid
await '[ $(show NRestarts) = 1 ] && [ $(show ActiveState) = active ]'
journalctl -u dgamon | grep 'Watchdog timeout'

dpkg -i /dgamon.deb
[ $(show ActiveState) = active ]
dgamon status | grep 'running; 10 runs stored'
[ -z "$(find /var/lib/dgamon ! -user dgamon)" ]
set +x; echo "trial passed"
"""


def test_systemd_runs_it_on_a_small_machine_with_a_usb_adapter(root, processes):
    inside(root, PREPARE)
    (root / "etc/dgamon/dgamon.toml").write_text(SETTINGS)
    (root / "etc/dgamon/method.toml").write_text(Chromatograph().method_toml())
    start = (datetime.now(UTC) - timedelta(days=2)).isoformat()
    port = processes.simulator("--speed=inf", "--stay", "--days=2", f"--start={start}").address
    try_in_machine(root, WATCHING + TRIAL, *usb_adapter(port))


PREPARE_RELAY = """
adduser --system --group --no-create-home dgamon
addgroup --system gpio
adduser dgamon gpio
mkdir /etc/dgamon; touch /etc/dgamon/dgamon.toml
cp /deploy/dgamon.service /lib/systemd/system/
cp /deploy/70-dgamon-gpio.rules /etc/udev/rules.d/
"""
# qemu has no GPIO card. A card's driver is given the memory of a SCSI controller, where its levels stay.
RELAY_TRIAL = r"""
trap 'journalctl -u dgamon --no-pager | tail -60; systemctl poweroff -ff' EXIT
modprobe gpio-pci-idio-16
echo 1000 0012 > /sys/bus/pci/drivers/pci-idio-16/new_id
udevadm settle
drop_ins=/run/systemd/system/dgamon.service.d
mkdir $drop_ins
printf '[Service]\nType=oneshot\nRestart=no\nExecStart=\nExecStart=/bin/sh /run/job\n' > $drop_ins/job.conf
confined() { echo "$1" > /run/job; systemctl start dgamon; }
relay() { confined "DGAMON_TANK=$1 DGAMON_WORST=$2 /deploy/relay"; }
level() { [ $(gpioget gpiochip0 5) = $1 ]; }

if relay T1 alarm; then exit 1; fi
if relay '' ''; then exit 1; fi
level 0
cp /deploy/gpio.conf $drop_ins; systemctl daemon-reload
relay T1 alarm; level 1
relay '' ''; relay T2 none; level 1
relay T1 none; level 0

# The service may ask about the clock (clock_adjtime), and may not set it.
confined 'perl -e "exit(syscall(305, 0, \$timex = chr(0) x 256) < 0)"'
if confined 'date -s tomorrow'; then exit 1; fi
set +x; echo "trial passed"
"""


def test_the_drop_in_lets_a_command_in_the_services_confinement_drive_a_gpio_line(debian):
    shutil.copytree(ROOT / "deploy", debian / "deploy", ignore=shutil.ignore_patterns("mypy"))
    inside(debian, PREPARE_RELAY)
    try_in_machine(debian, RELAY_TRIAL, "-device", "lsi53c895a")
