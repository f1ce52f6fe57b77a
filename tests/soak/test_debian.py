"""The package in a clean Debian 12: in a chroot with no network, and under systemd in a virtual machine."""

import os
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from dgamon.simulators.chromatograph import STANDARD_PPM, Chromatograph
from tests.helpers import ROOT, need, write_trace

pytestmark = pytest.mark.soak


@pytest.fixture
def debian(request, tmp_path):
    need("root, and Debian's debootstrap", os.geteuid() == 0 and shutil.which("debootstrap"))
    kept = request.config.cache.mkdir("bookworm")
    if not (kept / "done").exists():
        packages = "adduser,ca-certificates,gpiod,systemd,systemd-sysv,udev,linux-image-amd64"
        shutil.rmtree(kept / "root", ignore_errors=True)
        bootstrap = ["debootstrap", "--variant=minbase", f"--include={packages}", "bookworm", kept / "root"]
        subprocess.run(["unshare", "--mount", *bootstrap], check=True, stdout=subprocess.DEVNULL)
        (kept / "done").touch()
    subprocess.run(["cp", "-a", kept / "root", tmp_path / "root"], check=True)
    yield tmp_path / "root"
    shutil.rmtree(tmp_path / "root")


@pytest.fixture
def root(debian, package):
    shutil.copy(package("amd64"), debian / "dgamon.deb")
    return debian


def inside(root, script):
    """With mounts and processes of its own, and no network."""
    mounts = "mount -t proc proc /proc; mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts"
    enter = 'mount --bind "$0" "$0" && exec chroot "$0" bash -exc "$1"'
    command = [
        "unshare",
        "--mount",
        "--net",
        "--pid",
        "--fork",
        "sh",
        "-c",
        enter,
        root,
        f"{mounts}\n{script}",
    ]
    subprocess.run(command, check=True, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})


OWN_PYTHON = """
import apsw, ssl, sys, zoneinfo
assert sys.prefix == "/usr/lib/dgamon", sys.prefix
assert ssl.create_default_context().get_ca_certs(), "the system's authorities are not trusted"
assert apsw.Connection(":memory:").execute("SELECT 1").get == 1
zoneinfo.ZoneInfo("Asia/Shanghai")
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
        find /var/lib/dgamon/cache -name '*.nbc' -print -quit | grep .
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
        touch $(echo /usr/lib/dgamon/lib/*/site-packages/dgamon/core/peaks/__pycache__)/kernel.nbi
        dpkg -i /dgamon.deb; [ "$(kept)" = "$before" ]
        dpkg -r dgamon; [ "$(kept)" = "$before" ]; [ ! -e /usr/lib/dgamon ]
        dpkg -P dgamon; [ "$(kept)" = "$before" ]
        dpkg -i /dgamon.deb
        dgamon export | cmp - /before.csv
        [ -z "$(find /var/lib/dgamon ! -user dgamon)" ]
        """,
    )


SETTINGS = """
[[monitor]]
name = "T1"
link = "serial"
address = "/dev/dgamon/t1"
method = "method.toml"
poll_s = 1
[outputs.modbus]
[outputs.iec61850]
[outputs.iec104]
[outputs.dnp3]
"""
# An emulated processor would compile for a quarter of an hour, so it is left one kernel.
PREPARE = """
dpkg -i /dgamon.deb
cp /usr/share/doc/dgamon/examples/70-dgamon.rules /etc/udev/rules.d/
NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/var/cache/dgamon dgamon demo --days 1 --json
rm /var/cache/dgamon/*/*.in_seconds-*
chown -R dgamon: /var/cache/dgamon
mkdir /etc/systemd/system/dgamon.service.d
printf '[Service]\\nEnvironment=NUMBA_CPU_NAME=generic\\n' > /etc/systemd/system/dgamon.service.d/cpu.conf
"""
TRIAL = """
trap 'journalctl -u dgamon --no-pager | tail -60; sync; systemctl poweroff -ff' EXIT
await() { for _ in $(seq 240); do if eval "$1"; then return; fi; sleep 10; done; false; }
show() { systemctl show dgamon --value -p $1; }
await '[ $(show ActiveState) = active ] || [ $(show NRestarts) != 0 ]'
[ $(show NRestarts) = 0 ]
if touch /etc/x; then exit 1; fi
await 'dgamon status | grep " 10 runs stored, 0 waiting"'
ls /var/cache/dgamon/*/*.in_seconds-*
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


def try_in_machine(root, trial, *devices):
    """Boots the root, read-only, and runs the trial there."""
    need("Debian's qemu-system-x86", shutil.which("qemu-system-x86_64"))
    (root / "etc/fstab").write_text(
        "/dev/vda / ext4 ro 0 0\n/dev/vdb /var ext4 rw 0 0\ntmpfs /tmp tmpfs rw 0 0\n"
    )
    (root / "trial").write_text(trial)
    (root / "etc/systemd/system/trial.service").write_text(
        "[Service]\nExecStart=/bin/bash -ex /trial\nStandardOutput=file:/dev/ttyS0\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )
    inside(root, "systemctl enable trial; systemctl mask serial-getty@ttyS0")
    machine = ["qemu-system-x86_64", "-m", "512", "-nic", "none", "-display", "none", "-serial", "stdio"]
    machine += ["-cpu", "Nehalem"]  # the oldest that numpy runs on
    for number, folder in enumerate([root, root / "var"]):
        disk = root.with_name(f"{number}.img")
        subprocess.run(["mkfs.ext4", "-q", "-d", folder, disk, "3G"], check=True)
        machine += ["-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"]
    machine += [*devices, "-kernel", root / "vmlinuz", "-initrd", root / "initrd.img"]
    machine += [
        "-append",
        "root=/dev/vda ro console=ttyS0 quiet mitigations=off modprobe.blacklist=sym53c8xx",
    ]
    with (log := root.with_name("console.log")).open("w") as console:
        subprocess.run(machine, stdin=subprocess.DEVNULL, stdout=console, timeout=3600, check=True)
    said = log.read_text(errors="replace")
    assert "trial passed" in said, said[-8000:]


def test_systemd_runs_it_on_a_small_machine_with_a_usb_adapter(root, processes):
    inside(root, PREPARE)
    (root / "etc/dgamon/dgamon.toml").write_text(SETTINGS)
    (root / "etc/dgamon/method.toml").write_text(Chromatograph().method_toml())
    start = (datetime.now(UTC) - timedelta(days=2)).isoformat()
    port = processes.simulator("--speed=inf", "--stay", "--days=2", f"--start={start}").address
    adapter = ["-chardev", f"serial,id=line,path={port}", "-device", "qemu-xhci"]
    adapter += ["-device", "usb-serial,chardev=line,serial=A10KX3PQ,always-plugged=on"]
    try_in_machine(root, TRIAL, *adapter)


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
