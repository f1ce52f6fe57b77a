"""SIGKILL at random moments of real processes. A few of each kind are a test, and 1,000 a soak."""

import json
import os
import signal
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta
from itertools import batched
from operator import itemgetter

from dgamon.core.times import to_ms
from dgamon.device.actions.archives.backup import restore
from dgamon.device.actions.assessing import reassess_outdated
from dgamon.device.store.alarms import all_alarms, changes_after
from dgamon.device.store.database import Database, open_database
from dgamon.device.store.incidents import all_incidents
from dgamon.device.store.intake import digest_of
from dgamon.device.store.results import Selection, readings
from dgamon.drivers.frames import decode_run
from tests.helpers import DGAMON, dgamon, format_1_store, write_trace
from tests.sites import Rig, copy_of, frames_of, outcome, soon

RUNS_PER_KILL = 6
INTERVAL_H = 72  # ten runs a month, so that retraining comes often


def _peek(folder, query):
    """Read only, so that recovering from the kill is left to the next process."""
    with Database(folder / "dgamon.db", "mode=ro") as db:
        return db.execute(query).fetchall()


def _analysed(folder):
    return _peek(folder, "SELECT count(*) FROM results")[0][0]


def kill_daemons(root, random, kills):
    """Every result, model and alarm must be what it is with no kill. Returns the kills by their moment."""
    days = (kills * RUNS_PER_KILL + 12) * INTERVAL_H / 24
    frames, counts = frames_of(days, INTERVAL_H, onset_day=days / 3), Counter()
    with ExitStack() as stack:
        calm = Rig(stack, root / "calm", frames)
        calm.start()
        calm.play(len(frames))
        trees = 'SELECT runs.id FROM runs JOIN models USING (time_ms) WHERE body LIKE \'{"kind":"tree"%\''
        retraining = [run for (run,) in calm.rows(trees.replace("body", "CAST(body AS TEXT)"))][1:]
    assert retraining
    with ExitStack() as stack:
        rig = Rig(stack, root / "rough", frames, allowed=0)
        instrument = rig.instrument
        rig.start()
        for number in range(kills):
            moment = ["storing", "retraining", "starting", "storing"][number % 4]
            victim = "daemon" if moment == "starting" else random.choice(["daemon", "worker"])
            if moment == "starting":
                rig.stop()
                instrument.allowed += 1
                rig.launch()
                time.sleep(random.uniform(0, 0.9))
            else:
                instrument.allowed += 1
                ahead = [run for run in retraining if instrument.allowed < run <= instrument.allowed + 12]
                aimed = moment == "retraining" and ahead
                instrument.allowed = ahead[0] - 1 if aimed else instrument.allowed
                soon(lambda: _analysed(rig.folder) >= min(instrument.allowed, len(frames)))
                instrument.allowed += 1 if aimed else 4
                if aimed:
                    soon(lambda: instrument.sent >= instrument.allowed)
                time.sleep(random.uniform(0, 0.008 if aimed else 0.04))
            workers = rig.workers()
            if victim == "worker" and workers:
                os.kill(workers[0], signal.SIGKILL)
            else:
                victim = "daemon"
                rig.daemon.kill()
                rig.daemon.wait()
            acknowledged, done = instrument.sent, _analysed(rig.folder)
            stored = [digest for (digest,) in _peek(rig.folder, "SELECT digest FROM runs ORDER BY id")]
            assert len(stored) >= acknowledged
            assert stored == [digest_of(frame) for frame in frames[: len(stored)]]
            if moment != "starting":
                busy = done < min(instrument.allowed, len(frames))
                in_tree = done + 1 in retraining and len(stored) > done
                moment = "retraining" if in_tree else "storing or analysing" if busy else "idle"
            counts[f"{victim}, {moment}"] += 1
            if victim == "daemon":
                rig.start()
        rig.play(len(frames))
    expected, found = outcome(calm.folder), outcome(rig.folder)
    assert expected["alarms"]
    for name in expected:
        assert found[name] == expected[name], name
    assert _incidents(rig.folder) == _incidents(calm.folder) != []
    return counts


def _incidents(folder):
    """Those of gas, by their alarms. The others, and other entries, depend on the clock of the day."""
    with open_database(folder) as db:
        return [
            [
                (each.tank, each.sign.words, each.sign.level, each.since, each.count, each.until is None)
                for each in incident.of_kind("alarm")
            ]
            for incident in all_incidents(db)
            if incident.subject == "gas"
        ]


def _kill_one(rig, random):
    """The worker or the daemon, which is started again."""
    if (workers := rig.workers()) and random.random() < 0.5:
        with suppress(ProcessLookupError):
            os.kill(workers[0], signal.SIGKILL)
        return "worker"
    rig.daemon.kill()
    rig.daemon.wait()
    rig.start()
    return "daemon"


def kill_incidents(root, random, kills):
    """At the runs that open an incident or make it worse. The alarm command must still hear of each."""
    days = 12 + kills
    frames = frames_of(days, onset_day=8, start=datetime.now(UTC) - timedelta(days=days))
    counts, listening = Counter(), '[outputs.command]\nrun = ["sh", "-c", "cat >> heard"]\nunknown = false\n'
    with ExitStack() as stack:
        calm = Rig(stack, root / "calm", frames)
        calm.start()
        calm.play(len(frames))
        with open_database(calm.folder) as db:
            times_ms = {to_ms(change.time) for change in changes_after(db, 0, limit=-1)}
    runs = [run for run, _, time_ms in outcome(calm.folder)["runs"] if time_ms in times_ms]
    others = [run for run in range(runs[0], len(frames)) if run not in runs]
    with ExitStack() as stack:
        rig = Rig(stack, root / "rough", frames, allowed=0, settings=listening)
        rig.start()
        for run in sorted([*runs, *others][:kills]):
            rig.play(run - 1)
            rig.instrument.allowed = run
            soon(lambda run=run: rig.instrument.sent >= run)
            time.sleep(random.uniform(0, 0.015))
            counts[f"{_kill_one(rig, random)}, {'as' if run in runs else 'after'} an incident changed"] += 1
        rig.play(len(frames))
        dgamon("points", "test-command", "--data", rig.folder)  # which comes after all that waits
    assert outcome(rig.folder) == outcome(calm.folder)
    assert _incidents(rig.folder) == _incidents(calm.folder) != []
    heard = [json.loads(line) for line in rig.config.with_name("heard").read_text().splitlines()]
    with open_database(rig.folder) as db:
        numbers = {str(each.id) for each in all_incidents(db) if each.subject == "gas"}
    assert {each["incident"] for each in heard if each["change"] == "raised"} == numbers
    assert "alarm" in [each["level"] for each in heard]
    return counts


def _table(tanks, rows, arc_from, end):
    """Readings six hours apart, in which acetylene comes at one row."""
    lines = ["time,tank,H2,CH4,C2H6,C2H4,C2H2,CO,CO2\n"]
    for row in rows:
        when, n, arc = end + timedelta(hours=6 * row), row % 7, max(0, row - arc_from + 1)
        gases = f"{20 + n / 9 + 3 * arc:.2f},{9 + n / 20},5,{3 + arc},{2 * arc},{200 + n},{1500 + n}"
        lines += [f"{when:%Y-%m-%d %H:%M},{tank},{gases}\n" for tank in tanks]
    return "".join(lines)


def _seen(folder):
    """What a user sees of the readings, the alarms and the incidents."""
    with open_database(folder) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        stored = [(each.tank, each.time, each.quality, each.ppm) for each in readings(db, Selection())]
        alarms = [(a.tank, a.gas, a.rule, a.level, a.since, a.cleared is None) for a in all_alarms(db)]
        return sorted(stored, key=itemgetter(0, 1)), sorted(alarms), sorted(_incidents(folder))


def kill_undos(root, random, kills):
    """An import is withdrawn whole or not at all, and its alarms go once the next writer has looked."""
    now, before, counts = datetime.now(UTC), root / "before", Counter()
    root.mkdir(exist_ok=True)
    for name, tanks, rows in ("right", "A", range(-400, -200)), ("wrong", "AB", range(-200, 0)):
        (root / f"{name}.csv").write_text(_table(tanks, rows, -20, now))
        dgamon("import", root / f"{name}.csv", "--merge", "--data", before)
    undo = ["import", "--undo", "--data", folder := root / "rough"]
    copy_of(before, folder)
    dgamon(*undo)
    old, new = _seen(before), _seen(folder)
    assert (len(old[0]), len(new[0])) == (600, 200)
    assert any(stands for *_, stands in old[1]) and not any(stands for *_, stands in new[1])
    started_s = time.monotonic()
    copy_of(before, folder)
    _kill_after(undo, lambda: False, 0)
    whole_s = time.monotonic() - started_s
    while counts.total() < kills:
        copy_of(before, folder)
        if not _kill_after(undo, (folder / "dgamon.db-wal").exists, random.uniform(0, 0.7 * whole_s)):
            continue
        if (found := _seen(folder))[0] == old[0]:
            assert found == old
            counts["undo, before it took effect"] += 1
            dgamon(*undo)
        else:
            counts["undo, after it took effect"] += 1
            with open_database(folder) as db:
                reassess_outdated(db)  # as the daemon and each command that writes do
        assert _seen(folder) == new
    return counts


FOLDERS = """data = "data"
web = { enabled = false }
monitor = [
  { name = "T1", link = "folder", address = "traces", method = "method.toml", poll_s = 0.01, settle_s = 0 },
  { name = "P", link = "folder", address = "tables", poll_s = 0.01, settle_s = 0 },
]
"""


def kill_folder_links(root, random, kills):
    """As trace files arrive in one folder, and a table grows in another. Each is taken exactly once."""
    now, days, counts = datetime.now(UTC), kills / 2 + 2, Counter()
    runs = [decode_run(frame) for frame in frames_of(days, onset_day=0, start=now - timedelta(days=days))]
    steps = list(batched(runs, 2, strict=False))

    def drop(rig, step):
        site, part = rig.config.parent, root / "part"
        for run in steps[step]:
            write_trace(part, run.channels[0]).rename(site / f"traces/{run.time:%Y%m%d%H%M%S}-{run.kind}.csv")
        part.write_text(_table("P", range(-3 * len(steps), 3 * (step + 1 - len(steps))), -8, now))
        part.rename(site / "tables/log.csv")
        return sum(map(len, steps[: step + 1])) + 3 * (step + 1)

    def play(name, kills):
        with ExitStack() as stack:
            rig = Rig(stack, root / name, folder=root / name / "etc/data")
            rig.config.write_text(FOLDERS)
            for each in "traces", "tables":
                rig.config.with_name(each).mkdir()
            rig.start()
            for step in range(len(steps)):
                total = drop(rig, step)
                if len(steps) - step <= kills:
                    time.sleep(random.uniform(0.01, 0.06))
                    stored = _peek(rig.folder, "SELECT count(*) FROM runs")[0][0]
                    moment = "taking files" if stored < total else "after taking files"
                    counts[f"{_kill_one(rig, random)}, {moment}"] += 1
                soon(lambda total=total: rig.analysed() >= total)
            rig.stop()
            assert rig.rows("SELECT count(*) FROM runs") == [(total,)]
            assert not rig.events("sequence") and "file" not in rig.faults("T1") | rig.faults("P")
        return _seen(rig.folder)

    expected = play("calm", 0)
    assert len(expected[0]) == sum(run.kind == "sample" for run in runs) + 3 * len(steps)
    assert expected[1] and expected[2]
    assert play("rough", kills) == expected
    return counts


def _kill_after(arguments, sign, delay_s):
    """True if it was still running."""
    with subprocess.Popen([DGAMON, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not sign():
            time.sleep(0.0005)
        time.sleep(delay_s)
        process.kill()
    assert process.returncode in (0, -signal.SIGKILL)
    return process.returncode != 0


def _dump(folder):
    with closing(open_database(folder)) as db:
        schema = db.execute("SELECT type, name, sql FROM sqlite_master").fetchall()
        tables = [name for kind, name, _ in schema if kind == "table"]
        return schema, [db.execute(f'SELECT * FROM "{name}"').fetchall() for name in tables]


def kill_migrations(root, random, kills):
    old = format_1_store(root / "old")
    expected, counts = _dump(copy_of(old, root / "calm")), Counter()
    while counts.total() < kills:
        folder = copy_of(old, root / "rough")
        if _kill_after(
            ["status", "--data", folder], (folder / "dgamon.db-wal").exists, random.uniform(0, 0.02)
        ):
            (version,) = _peek(folder, "PRAGMA user_version")[0]
            counts["migration" if version == 1 else "just after migration"] += 1
        assert _dump(folder) == expected
    return counts


def kill_archives(root, random, kills):
    """Of a backup beside a running daemon, and of a restore. Each leaves the old thing or the new, whole."""
    counts, archive, frames = Counter(), root / "backup.tar.gz", frames_of(10 + kills / 2)
    with ExitStack() as stack:
        rig = Rig(stack, root / "site", frames, allowed=0)
        rig.start()
        rig.play(20)
        backup = ["backup", "--data", rig.folder, "--output", archive]
        subprocess.run([DGAMON, *backup], check=True, stdout=subprocess.DEVNULL)
        restore(archive, first := root / "first", None, "test", lambda *_: None)
        while counts.total() < kills:
            rig.instrument.allowed += 1
            since_ns, scratch = time.time_ns(), root / f".{archive.name}.part"
            if _kill_after(backup, lambda s=since_ns, p=scratch: _made_since(p, s), random.uniform(0, 0.05)):
                counts["backup"] += 1
            folder = copy_of(first, root / "target")
            arguments = ["restore", archive, "--data", folder, "--no-settings"]
            if counts.total() < kills and _kill_after(
                arguments, (folder / "restore.part").exists, random.uniform(0, 0.05)
            ):
                counts["restore"] += 1
            kept = [
                outcome(path.parent)
                for path in folder.glob("**/dgamon.db")
                if "restore.part" not in path.parts
            ]
            assert outcome(folder)["runs"]
            assert outcome(first) in kept
            restore(archive, folder, None, "test", lambda *_: None)
            runs = outcome(folder)["runs"]
            assert len(runs) >= 20
            assert [digest for _, digest, _ in runs] == [digest_of(frame) for frame in frames[: len(runs)]]
        rig.play(len(frames))
    assert len(outcome(rig.folder)["results"]) == len(frames)
    return counts


def _made_since(path, since_ns):
    with suppress(FileNotFoundError):
        return path.stat().st_ctime_ns >= since_ns


KILLS = kill_daemons, kill_incidents, kill_folder_links, kill_undos, kill_migrations, kill_archives
