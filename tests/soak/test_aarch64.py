"""The arm64 package's own Python and libraries under qemu, against this machine's."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from dgamon.simulators.chromatograph import STANDARD_PPM, Chromatograph
from tests.helpers import dgamon, write_trace
from tests.sites import Rig, frames_of
from tests.soak.machines import inside

pytestmark = pytest.mark.soak

# The daemon's own path from a stored frame to an alarm, in one process.
WORK = """
import json, platform, sys
from pathlib import Path
from dgamon.device.actions.analysis.pipeline import LivePipeline
from dgamon.device.actions.intake import store_run
from dgamon.device.settings.file import read_settings
from dgamon.device.store import alarms, monitors, queue, results
from dgamon.device.store.database import open_database
from dgamon.drivers.frames import decode_run
config, folder, *frames = map(Path, sys.argv[1:])
folder.mkdir()
db = open_database(folder, create=True)
monitors.register(db, read_settings(config).monitors)
pipeline = LivePipeline(db, "T1")
for frame in map(Path.read_bytes, frames):
    store_run(db, "T1", "T1", decode_run(frame), frame)
    pipeline.process(*queue.next_waiting(db, "T1"))
found = [(r.quality, r.ppm, r.diagnosis.fault) for r in results.readings(db, results.Selection())]
raised = [(a.gas, a.rule, a.level, str(a.time)) for a in alarms.all_alarms(db)]
print(json.dumps([platform.machine(), found, raised]))
"""


# This machine cannot start an arm64 program by itself, so the package's `python` is made to go through qemu.
# It keeps its name, by which the daemon starts its worker.
QEMU = "qemu-aarch64-static -cpu cortex-a53"
INSTALL = f"""
dpkg --add-architecture arm64
dpkg -i /debs/*.deb > /dev/null
dpkg -i /dgamon.deb
cd /usr/lib/dgamon/bin
real=$(realpath python); rm python
echo '#!/bin/sh
exec {QEMU} -0 $0 '$real' "$@"' > python
chmod +x python
"""


@pytest.fixture
def root(debian, debs, package):
    """A clean Debian with the arm64 package installed."""
    shutil.copytree(debs("qemu-user-static", "libstdc++6:arm64", "zlib1g:arm64"), debian / "debs")
    shutil.copy(package("arm64"), debian / "dgamon.deb")
    inside(debian, INSTALL)
    return debian


@pytest.fixture
def arm_python(root):
    """For files outside the root."""
    qemu, *options = QEMU.split()
    return [root / "usr/bin" / qemu, *options, "-L", root, *root.glob("usr/lib/dgamon/bin/python3.*")]


def test_the_daemon_and_any_users_commands_analyse_with_no_compiler(root):
    write_trace(root / "trace.csv", Chromatograph().trace(STANDARD_PPM, 0))
    inside(
        root,
        """
        /usr/lib/dgamon/bin/python -c 'import platform; assert platform.machine() == "aarch64"'
        as_daemon="setpriv --reuid=dgamon --regid=dgamon --init-groups env HOME=/nonexistent"
        $as_daemon dgamon demo --days 2 --data /var/lib/dgamon --json | grep '"stored":10'
        [ $(dgamon export | grep -c ,good,) = 8 ]
        setpriv --reuid=54321 --regid=54321 --clear-groups dgamon peaks /trace.csv --json | grep -q apex_s
        [ -z "$(find /usr/lib/dgamon /var -name numba -o -name llvmlite -o -name '*.nb[ci]')" ]
        """,
    )


def run(*command):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment).stdout)


def agree(ours, theirs, share=1.0):
    """That share of the values to four digits, and all within 1 %."""
    pairs = [(a[gas], b[gas]) for a, b in zip(ours, theirs, strict=True) for gas in a]
    assert pairs
    print(f"\n{sum(a == b for a, b in pairs)} of {len(pairs)} values have the same digits")
    assert [b for _, b in pairs] == pytest.approx([a for a, _ in pairs], rel=0.01)
    assert sum(b == pytest.approx(a, rel=1e-4) for a, b in pairs) >= share * len(pairs)


def test_simulated_months_give_the_same_ppm_diagnoses_and_alarms(arm_python, tmp_path, processes):
    config = Rig(processes.stack, tmp_path).config
    for number, frame in enumerate(frames_of(70, onset_day=50)):
        (tmp_path / f"{number:04}.frame").write_bytes(frame)
    frames = sorted(tmp_path.glob("*.frame"))
    _, ours, our_alarms = run(sys.executable, "-P", "-c", WORK, config, tmp_path / "here", *frames)
    machine, theirs, their_alarms = run(*arm_python, "-P", "-c", WORK, config, tmp_path / "arm", *frames)
    assert machine == "aarch64"
    assert their_alarms == our_alarms != []
    assert [(quality, fault) for quality, _, fault in theirs] == [
        (quality, fault) for quality, _, fault in ours
    ]
    agree([ppm for _, ppm, _ in ours], [ppm for _, ppm, _ in theirs])


def test_real_traces_give_the_same_ppm(arm_python, tmp_path, data):
    folder, method = data / "chromatograms/micro_gc", tmp_path / "method.toml"
    method.write_text(
        f'standard = "{folder}/20220222151642_A.csv"\n[peaks]\nO2.retention_s = 60.6\nN2.retention_s = 69.6\n'
        "H2 = { retention_s = 52.4, ppm = 4200 }\nCH4 = { retention_s = 84.4, ppm = 500 }\n"
        "CO = { retention_s = 101.6, ppm = 2000 }\n"
    )
    arguments = ["analyze", "--json", "--method", method, *sorted(folder.glob("2*_A.csv"))]
    ours, theirs = (
        json.loads(dgamon(*arguments)),
        run(*arm_python, "-P", "-m", "dgamon.device.cli", *arguments),
    )
    agree(*([each["ppm"] for each in runs] for runs in (ours, theirs)))


def test_both_packages_kernels_find_the_same_peaks_in_every_real_trace(arm_python, package, tmp_path, data):
    """The build's sample is simulated, so these may take a path that it never did."""
    subprocess.run(["dpkg-deb", "--extract", package("amd64"), tmp_path / "amd64"], check=True)
    traces = [path for path in sorted(data.glob("chromatograms/*/*.csv")) if is_trace(path)]
    ours = json.loads(dgamon("peaks", "--json", *traces))
    for python in [tmp_path / "amd64/usr/lib/dgamon/bin/python"], arm_python:
        theirs = run(*python, "-P", "-m", "dgamon.device.cli", "peaks", "--json", *traces)
        # Another processor rounds otherwise, which now and then moves a peak's end by a sample.
        agree(*(list(measures_in(each)) for each in (ours, theirs)), share=0.99)


def is_trace(path):
    with path.open() as file:
        return file.readline().startswith("time_s,")


def measures_in(document):
    if isinstance(document, dict) and "apex_s" in document:
        yield {key: document[key] for key in ("apex_s", "height", "area")}
    elif isinstance(document, dict | list):
        for part in document.values() if isinstance(document, dict) else document:
            yield from measures_in(part)
