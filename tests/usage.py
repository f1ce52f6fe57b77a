"""What a running daemon takes of its machine, from /proc."""

import time
import urllib.request
from pathlib import Path

from pymodbus.client import ModbusTcpClient

from dgamon.device.host import lock
from tests.helpers import PATIENCE_S
from tests.sites import children

WITH_MODBUS = '[outputs.modbus]\nlisten = "127.0.0.1:0"\n'
PAGES = "/", "/api/overview", "/api/trends?tank=T1", "/api/instrument?tank=T1", "/report?tank=T1"


def number(pid, file, key):
    try:
        lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    except OSError:  # it has just ended
        return 0
    return next((int(line.split()[1]) for line in lines if line.startswith(key)), 0)


def resident_mb(pid, key="VmRSS:"):
    """With its children. Pages that they share count in each."""
    return sum(number(each, "status", key) for each in [pid, *children(pid)]) * 1024 / 1e6


def cpu_s(pid):
    return time.clock_gettime(~pid << 3 | 2)  # Linux's clock of that process, as clock_getcpuclockid(3) gives


def written_bytes(pid):
    """Sent towards the disk, by it and by all the children that it has had. Not the file system's journal."""
    return sum(number(each, "io", "write_bytes:") for each in [pid, *children(pid)])


def visit(folder, *more):
    listening = lock.listening(folder)
    for path in *PAGES, *more:
        urllib.request.urlopen(f"http://{listening['web']}{path}", timeout=PATIENCE_S).read()
    host, _, port = listening["modbus"].rpartition(":")
    with ModbusTcpClient(host, port=int(port)) as client:
        assert not client.read_holding_registers(0, count=2).isError()


def over_the_years(rig, years):
    """Play all of the rig's frames in so many equal parts, and measure after each."""
    daemon, each, rows = rig.start().pid, len(rig.instrument.frames) // years, []
    for year in range(1, years + 1):
        before_s = sum(map(cpu_s, [daemon, *children(daemon)]))
        rig.play(year * each)
        (worker,) = children(daemon)
        used_s = cpu_s(daemon) + cpu_s(worker) - before_s
        rows.append(
            {
                "daemon_mb": round(number(daemon, "status", "VmRSS:") * 1024 / 1e6, 1),
                "worker_mb": round(resident_mb(worker), 1),
                "files": sum(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in (daemon, worker)),
                "threads": number(daemon, "status", "Threads:"),
                "cpu_ms_per_run": round(1000 * used_s / each, 2),
                "store_mb": round(sum(path.stat().st_size for path in rig.folder.glob("*.db*")) / 1e6, 1),
            }
        )
        visit(rig.folder)
        print(year, rows[-1], flush=True)
    return rows
