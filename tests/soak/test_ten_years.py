from statistics import mean

import pytest

from tests.sites import Rig, frames_of
from tests.usage import WITH_MODBUS, over_the_years


@pytest.mark.soak
def test_memory_open_files_and_time_per_run_stay_flat(processes, tmp_path):
    frames = frames_of(3653, onset_day=3600)
    rig = Rig(processes.stack, tmp_path, frames, 0, f"{WITH_MODBUS}[storage]\nmax_mb = 50\n")
    years = over_the_years(rig, 10)
    second, last = years[1], years[-1]
    assert last["daemon_mb"] < second["daemon_mb"] + 3
    assert last["worker_mb"] < second["worker_mb"] + 5
    assert last["files"] <= second["files"] + 2  # a visitor's socket may not be closed yet
    assert last["threads"] <= second["threads"]
    early, late = (mean(year["cpu_ms_per_run"] for year in part) for part in (years[1:4], years[-3:]))
    assert late < 1.3 * early
    assert rig.events("storage")
    assert (rig.folder / "dgamon.db").stat().st_size < 52e6
    assert not rig.events("worker")
