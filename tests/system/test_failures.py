"""What happens when something fails: docs/failures.md, row by row. Kills are in test_kills.py."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path
from random import Random

import pytest

from dgamon.core.errors import InputError
from dgamon.core.times import DAY_MS, to_ms
from dgamon.device.actions.housekeeping import KEEP_LATEST, keep_budget
from dgamon.device.settings.file import StorageSettings
from dgamon.device.store.alarms import changes_after
from dgamon.device.store.database import PAGE_BYTES, Database, open_database, transaction
from dgamon.device.store.events import standing_faults
from dgamon.device.store.repair import repair
from dgamon.device.store.space import space_of
from tests.helpers import DGAMON, ask, need, refusal
from tests.lines import events
from tests.sites import Rig, copy_of, frames_of, outcome, patched, soon
from tests.usage import WITH_MODBUS, over_the_years

FRAMES = frames_of(60, onset_day=30)
SPARE = 10  # frames that the `site` has not had


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two months with an arc in the second. Yields the folder short of the last frames, and with them."""
    root = tmp_path_factory.mktemp("site")
    with ExitStack() as stack:
        rig = Rig(stack, root, FRAMES, allowed=0)
        rig.start()
        rig.play(len(FRAMES) - SPARE)
        with closing(open_database(rig.folder)) as db:
            (root / "short").mkdir()
            with Database(root / "short/dgamon.db") as copy:
                db.copy_to(copy)
        rig.play(len(FRAMES))
    return root / "short", rig.folder


def carried_on(stack, tmp_path, site, **options):
    rig = Rig(stack, tmp_path, FRAMES[-SPARE:], folder=copy_of(site[0], tmp_path / "data"), **options)
    rig.finish = lambda: soon(
        lambda: rig.rows("SELECT result FROM runs WHERE sequence = ?", len(FRAMES)) not in ([], [(None,)])
    )
    return rig


def spoil(folder, table, nth=0):
    """Overwrite one of the table's pages, found by its content."""
    with Database(folder / "dgamon.db") as db:
        (body,) = db.execute(f"SELECT {table} LIMIT 1 OFFSET ?", (nth,)).fetchone()
    content = (folder / "dgamon.db").read_bytes()
    with (folder / "dgamon.db").open("r+b") as file:
        file.seek(content.index(body[:150]) // PAGE_BYTES * PAGE_BYTES)
        file.write(b"\xa5" * PAGE_BYTES)


def test_a_damaged_store_is_rebuilt_and_the_damaged_file_is_kept(stack, tmp_path, site):
    rig = carried_on(stack, tmp_path, site)
    spoil(rig.folder, "body FROM results", 50)
    damaged = (rig.folder / "dgamon.db").read_bytes()
    assert "damaged" in refusal("backup", "--data", rig.folder, "--output", tmp_path / "b.tar.gz")
    rig.start()
    rig.finish()
    assert "rows of results were lost" in rig.events("store")[0]
    assert "rebuilt" in soon(rig.faults)["store"]
    (kept,) = rig.folder.glob("damaged-*/dgamon.db")
    assert kept.read_bytes() == damaged
    found, expected = outcome(rig.folder), outcome(site[1])
    assert 0 < len(set(expected.pop("results")) - set(found["results"])) < 10
    assert {name: found[name] for name in expected} == expected
    ask("reprocess", "--data", rig.folder)
    assert len(ask("export", "--data", rig.folder)) == len(ask("export", "--data", site[1]))


@pytest.mark.parametrize("seed", range(12))
def test_salvage_keeps_only_true_rows_whatever_the_damage(tmp_path, site, seed):
    folder, random = copy_of(site[0], tmp_path / "data"), Random(seed)
    expected, size = outcome(folder), (folder / "dgamon.db").stat().st_size
    with (folder / "dgamon.db").open("r+b") as file:
        if seed % 4 == 0:
            file.truncate(random.randrange(size * 3 // 4, size) // PAGE_BYTES * PAGE_BYTES)
        for _ in range(seed % 4):
            file.seek(random.randrange(1, size // PAGE_BYTES) * PAGE_BYTES)
            file.write(random.choice([bytes(PAGE_BYTES), b"\xff" * PAGE_BYTES]))
    repair(folder)
    found = outcome(folder)
    for name in "runs", "results", "alarms":
        assert set(found[name]) <= set(expected[name])
    assert len(found["runs"]) > len(expected["runs"]) / 2
    status = ask("status", "--data", folder)
    assert status["stored"] == found["runs"][-1][0] and status["monitors"][0]["tanks"]


def test_a_store_that_cannot_be_read_at_all_is_refused_and_left_alone(tmp_path, site):
    folder = copy_of(site[0], tmp_path / "data")
    (folder / "dgamon.db").write_bytes(rubbish := Random(0).randbytes(50_000))
    with pytest.raises(InputError, match="dgamon restore"):
        repair(folder)
    assert (folder / "dgamon.db").read_bytes() == rubbish


def test_damage_while_running_is_mended_without_help(stack, tmp_path, site):
    rig = carried_on(stack, tmp_path, site, allowed=0)
    with Database(rig.folder / "dgamon.db") as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'results_by_run'").fetchone()
    rig.start()
    with (rig.folder / "dgamon.db").open("r+b") as file:
        file.seek((page - 1) * PAGE_BYTES)
        file.write(bytes(PAGE_BYTES))
    rig.instrument.allowed = None
    soon(
        lambda: (
            list(rig.folder.glob("damaged-*/dgamon.db")) and rig.log.read_text().count("daemon: started") > 1
        )
    )
    rig.finish()
    assert outcome(rig.folder) == outcome(site[1])
    assert "every row could be read" in rig.events("store")[0]


def test_damaged_state_cases_and_alarm_memory_are_rebuilt(stack, tmp_path, site):
    rig = carried_on(stack, tmp_path, site)
    with Database(rig.folder / "dgamon.db") as db, transaction(db):
        db.execute("UPDATE monitors SET state = substr(state, 1, 900)")
        db.execute("UPDATE training_cases SET body = x'ff00' WHERE id % 7 = 0")
        db.execute("UPDATE alarm_state SET memory = x'7b00'")
    rig.start()
    rig.finish()
    assert len(rig.events("store")) == 2
    assert not rig.events("worker")
    assert [run["ppm"] for run in ask("export", "--data", rig.folder)] == [
        run["ppm"] for run in ask("export", "--data", site[1])
    ]
    assert rig.rows("SELECT id FROM alarms WHERE standing") == [
        row[:1] for row in outcome(site[1])["alarms"] if row[2]
    ]


def test_an_alarm_whose_row_is_spoilt_is_raised_again(stack, tmp_path, site):
    def standing(folder):
        alarms = ask("status", "--data", folder)["monitors"][0]["tanks"][0]["alarms"]
        return {(alarm["gas"], alarm["rule"], alarm["level"]) for alarm in alarms}

    rig = carried_on(stack, tmp_path, site)
    with Database(rig.folder / "dgamon.db") as db, transaction(db):
        db.execute("UPDATE alarms SET body = zeroblob(200) WHERE standing")
    rig.start()
    rig.finish()
    assert "rows of alarms were lost" in rig.events("store")[0]
    assert standing(rig.folder) == standing(site[1]) != set()


@pytest.mark.parametrize(
    ("table", "row"), [("marks", "'T1', x'00'"), ("forced", "'H2', x'00'"), ("extremes", "0, '[', x''")]
)
def test_a_spoilt_row_that_would_stop_polling_the_outputs_or_the_trends_is_dropped(
    tmp_path, site, table, row
):
    folder = copy_of(site[0], tmp_path / "data")
    with closing(open_database(folder)) as db:
        db.execute(f"INSERT INTO {table} VALUES ('T1', {row})")
    repair(folder)
    with closing(open_database(folder)) as db:
        assert not db.execute(f"SELECT * FROM {table}").fetchall()
    assert outcome(folder) == outcome(site[0])


KERNEL = """
from dgamon.core.peaks.jit import kernel
@kernel
def triple(x):
    return 3 * x + 1
print(triple(7), sum(triple.stats.cache_hits.values()))
"""


def test_a_damaged_cache_of_compiled_code_is_only_compiled_again(tmp_path):
    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
        return done.stdout.strip(), "damaged" in done.stderr

    (script := tmp_path / "kernel.py").write_text(KERNEL)
    assert run() == ("22 0", False)
    (code,), (index,) = (tmp_path.glob(f"cache/*/*.{end}") for end in ("nbc", "nbi"))
    content = bytearray(code.read_bytes())
    content[content.index(b"\x7fELF") + 70] ^= 1  # in the machine code
    code.write_bytes(content)
    assert run() == ("22 0", True)
    index.write_bytes(b"")
    assert run() == ("22 0", True)
    assert run() == ("22 1", False)


@pytest.mark.parametrize("bug", ["crash", "hang"])
def test_a_run_that_always_stops_the_worker_is_given_up_and_kept(stack, tmp_path, bug):
    rig, mark = Rig(stack, tmp_path, FRAMES[:6]), tmp_path / "hanging"
    hang = f"time.sleep(0.3); open({str(mark)!r}, 'w'); time.sleep(1e6)"
    code = f"""
import os, sys, time
if "dgamon.device.daemon.worker" in sys.orig_argv:
    from dgamon.core.analysis import Analyzer
    def poisoned(self, run, told=(), analyze=Analyzer.analyze):
        if run.sequence == 4:
            {hang if bug == "hang" else "os.kill(os.getpid(), 11)"}
        return analyze(self, run, told)
    Analyzer.analyze = poisoned
else:  # an hour passes for the supervisor whenever the worker hangs
    import types, dgamon.device.daemon.supervisor as supervisor
    def monotonic(skipped=[0]):
        if os.path.exists({str(mark)!r}):
            os.unlink({str(mark)!r})
            skipped[0] += 3600
        return time.monotonic() + skipped[0]
    supervisor.time, supervisor.MAX_BACKOFF_S = types.SimpleNamespace(monotonic=monotonic), 0.1
"""
    rig.start(**patched(tmp_path, code))
    rig.play(6)
    runs = ask("export", "--data", rig.folder)
    assert [run["quality"] for run in runs] == ["good", "invalid", "good", "good"]
    assert set(runs[1]["ppm"].values()) == {None}
    what = "stopped responding" if bug == "hang" else "ended with status -11"
    assert (
        rig.events("worker") == [f"while it analysed run 4, the worker {what}; it will be started again"] * 3
    )
    assert rig.rows("SELECT count(*) FROM traces") == [(6,)]


def test_a_worker_that_cannot_start_is_a_fault_and_blames_no_run(stack, tmp_path):
    rig, broken = Rig(stack, tmp_path, FRAMES[:6]), tmp_path / "broken"
    broken.touch()
    code = f"""
import os, sys
if "dgamon.device.daemon.worker" not in sys.orig_argv:
    import dgamon.device.daemon.supervisor as supervisor
    supervisor.MAX_BACKOFF_S = 0.1
elif os.path.exists({str(broken)!r}):
    os._exit(1)
"""
    rig.start(**patched(tmp_path, code))
    assert "analysis has stopped" in soon(lambda: rig.faults().get("worker"))
    broken.unlink()
    rig.play(6)
    soon(lambda: "worker" not in rig.faults())
    assert {run["quality"] for run in ask("export", "--data", rig.folder)} == {"good"}


def test_the_watchdog_is_fed_only_while_every_thread_gets_on(stack, tmp_path):
    systemd = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind(str(tmp_path / "notify"))
    systemd.settimeout(100)
    rig, stuck = Rig(stack, tmp_path), tmp_path / "stuck"
    code = f"""
import os, sys, time
if "run" in sys.orig_argv:
    from dgamon.device.daemon import main as daemon
    from dgamon.device.daemon import watchdog
    daemon.TICK_S = 0.05
    def wait(self, timeout=None, wait=watchdog.Pulse.wait):  # the link's thread sticks, for an hour
        while os.path.exists({str(stuck)!r}) and "link" in watchdog.threading.current_thread().name:
            self._due_s = time.monotonic() - 3600
            time.sleep(0.01)
        return wait(self, timeout)
    watchdog.Pulse.wait = wait
"""
    rig.start(NOTIFY_SOCKET=str(tmp_path / "notify"), **patched(tmp_path, code))
    assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
    stuck.touch()
    assert "the link to T1 is stuck" in soon(lambda: rig.faults().get("daemon"))
    systemd.settimeout(0.3)
    with pytest.raises(TimeoutError):
        for _ in range(20):  # more than the socket can have queued
            systemd.recv(99)
    stuck.unlink()
    systemd.settimeout(100)
    assert systemd.recv(99) == b"WATCHDOG=1"
    soon(lambda: "daemon" not in rig.faults())


def test_a_clock_that_starts_in_1970_and_jumps_is_reported_and_loses_nothing(stack, tmp_path, site):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    need("Debian's faketime", library)
    rig, clock = carried_on(stack, tmp_path, site, allowed=0), tmp_path / "clock"

    def set_clock(year):
        offset_s = (datetime(year, 1, 2, tzinfo=UTC) - datetime.now(UTC)).total_seconds() if year else 0
        (tmp_path / "next").write_text(f"{offset_s:+.0f}\n")
        (tmp_path / "next").replace(clock)

    set_clock(1970)
    rig.start(
        LD_PRELOAD=str(library),
        FAKETIME_TIMESTAMP_FILE=str(clock),
        FAKETIME_NO_CACHE="1",
        FAKETIME_DONT_FAKE_MONOTONIC="1",
        NO_FAKE_STAT="1",
    )
    assert "not set: it says 1970" in soon(lambda: rig.faults().get("clock"))
    for number, year in enumerate([2090, None], 1):
        rig.instrument.allowed += 3
        soon(lambda: rig.instrument.sent == rig.instrument.allowed)
        set_clock(year)
        soon(lambda n=number: sum("jumped" in text for text in rig.events("clock")) == n)
    assert "behind the arrival of the last run, 2090" in soon(lambda: rig.faults().get("clock"))
    rig.instrument.allowed = None
    rig.finish()
    soon(lambda: "clock" not in rig.faults())
    assert outcome(rig.folder) == outcome(site[1])


def test_a_second_daemon_is_refused_and_the_first_goes_on(stack, tmp_path):
    rig = Rig(stack, tmp_path, FRAMES[:3], allowed=0)
    first = rig.start()
    assert f"process {first.pid}" in refusal("run", "--config", rig.config)
    rig.play(3)
    first.send_signal(signal.SIGKILL)
    first.wait()
    rig.start()
    assert rig.events("daemon") == ["started", "started, after a crash or a power cut"]


def test_the_budget_takes_the_oldest_ordinary_traces_and_nothing_else(tmp_path, site):
    folder = copy_of(site[1], tmp_path / "data")
    before = outcome(folder)
    with closing(open_database(folder)) as db:

        def gone():
            return db.execute(
                "SELECT id, kind, time_ms FROM runs WHERE id NOT IN (SELECT run FROM traces)"
            ).fetchall()

        keep_budget(db, folder, StorageSettings(min_free_mb=0))
        assert not gone()
        max_mb = space_of(db, folder).used_bytes / 1e6 - 0.05
        keep_budget(db, folder, StorageSettings(max_mb=max_mb, min_free_mb=0))
        assert space_of(db, folder).used_bytes < max_mb * 1e6
        assert [run for run, *_ in gone()[:40]] == list(range(3, 43))  # the first two are no samples
        assert len(gone()) < 110
        assert not standing_faults(db, "")
        keep_budget(db, folder, StorageSettings(max_mb=0.1, min_free_mb=0, alarm_days=1))
        assert "no old trace is left" in str(standing_faults(db, "")[0].text)
        assert {kind for _, kind, _ in gone()} == {"sample"}
        assert len(FRAMES) - KEEP_LATEST >= gone()[-1][0] > 130
        for change in changes_after(db, 0):
            for moment in change.alarm.since, change.alarm.time:
                assert all(abs(time_ms - to_ms(moment)) > DAY_MS for *_, time_ms in gone())
        counts = re.findall(r"the raw traces of (\d+) ordinary runs", "\n".join(events(db, "storage")))
        assert sum(map(int, counts)) == len(gone())
    assert outcome(folder) | {"traces": None} == before | {"traces": None}


def test_a_short_disk_costs_only_the_traces_that_new_runs_need(tmp_path, site):
    folder, short = copy_of(site[1], tmp_path / "data"), StorageSettings(max_mb=2, min_free_mb=1e9)
    with closing(open_database(folder)) as db:
        counts = []
        for _ in range(3):
            keep_budget(db, folder, short)
            counts += db.execute("SELECT count(*) FROM traces").fetchone()
        assert len(FRAMES) > counts[0] == counts[2] > len(FRAMES) / 2
        assert space_of(db, folder).reusable_bytes >= 100_000
        assert "old raw traces are being deleted" in str(standing_faults(db, "")[0].text)
        keep_budget(db, folder, StorageSettings(min_free_mb=0))
        assert not standing_faults(db, "")


@pytest.fixture
def small_disk(stack, tmp_path):
    """A file system of 12 MB in a namespace of its own, reached through the process that holds it."""
    (point := tmp_path / "disk").mkdir()
    script = f"mount -t tmpfs -o size=12m disk {point} && echo mounted && exec cat"
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    pipe = subprocess.PIPE
    holder = stack.enter_context(subprocess.Popen([*unshare, "sh", "-c", script], stdin=pipe, stdout=pipe))
    need("mount namespaces", holder.stdout.readline() and shutil.which("nsenter"))
    user = ["--user", "--preserve-credentials"] if os.geteuid() else []
    return (
        point,
        Path(f"/proc/{holder.pid}/root{point}"),
        ["nsenter", f"--target={holder.pid}", "--mount", *user],
    )


def test_a_full_disk_loses_nothing_and_is_recovered_from(stack, tmp_path, site, small_disk):
    def fill():
        with pytest.raises(OSError, match="No space"):
            (outside / "filler").write_bytes(bytes(13_000_000))

    def inside(*arguments):
        return subprocess.run([*enter, DGAMON, *arguments], capture_output=True, text=True)

    point, outside, enter = small_disk
    shutil.copy(site[0] / "dgamon.db", outside)
    rig = Rig(stack, tmp_path, FRAMES[-SPARE:], 0, "[storage]\nmin_free_mb = 0", folder=point)
    fill()
    assert f"{len(FRAMES) - SPARE} runs" in inside("status", "--data", point).stdout
    assert "the disk is full" in inside("doctor", "--data", point, "--config", rig.config).stdout
    refused = inside("run", "--config", rig.config)
    assert (refused.returncode, "Traceback" in refused.stderr) == (1, False)
    assert "disk" in refused.stderr
    (outside / "filler").unlink()
    rig.launch(enter)
    soon(lambda: "daemon: started" in rig.log.read_text())
    fill()
    rig.instrument.allowed = None
    soon(lambda: "disk is full" in rig.log.read_text())
    assert rig.instrument.sent == 0
    (outside / "filler").unlink()
    soon(lambda: f"{len(FRAMES)} runs stored, 0 waiting" in inside("status", "--data", point).stdout)
    rig.stop()
    assert outcome(copy_of(outside, tmp_path / "after")) == outcome(site[1])


def test_open_files_and_threads_do_not_pile_up(stack, tmp_path):
    _, second, *_, last = over_the_years(Rig(stack, tmp_path, FRAMES, 0, WITH_MODBUS), 8)
    assert last["files"] <= second["files"] + 3  # a visitor's socket may not be closed yet
    assert last["threads"] <= second["threads"]
