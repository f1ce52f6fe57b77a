"""Running a script in a Debian root: in a chroot, or under systemd in a virtual machine."""

import shutil
import subprocess

from tests.helpers import need

USB_MONITOR = """
[[monitor]]
name = "T1"
link = "serial"
address = "/dev/dgamon/t1"
method = "method.toml"
poll_s = 1
"""
# For a trial that runs the service.
WATCHING = """
trap 'journalctl -u dgamon --no-pager | tail -60; sync; systemctl poweroff -ff' EXIT
await() { until eval "$1"; do [ $SECONDS -lt 1500 ]; sleep 10; done; }
show() { systemctl show dgamon --value -p $1; }
await '[ $(show ActiveState) = active ] || [ $(show NRestarts) != 0 ]'
[ $(show NRestarts) = 0 ]
"""


def usb_adapter(port):
    """The machine's /dev/dgamon/t1, by the example rules for udev."""
    adapter = "usb-serial,chardev=line,serial=A10KX3PQ,always-plugged=on"
    return "-chardev", f"serial,id=line,path={port}", "-device", "qemu-xhci", "-device", adapter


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
    subprocess.run(
        command,
        check=True,
        env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "DEBIAN_FRONTEND": "noninteractive"},
    )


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
    for disk in root.parent.glob("*.img"):
        disk.unlink()
    said = log.read_text(errors="replace")
    assert "trial passed" in said, said[-8000:]
