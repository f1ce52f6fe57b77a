"""The demo: the real daemon reads the simulator, each in its own process."""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO

import click
import msgspec

from dgamon.core.diagnosis.faults import FAULTS
from dgamon.core.errors import InputError
from dgamon.core.times import to_time
from dgamon.device import lock
from dgamon.device.cli import options, simulate
from dgamon.device.cli.output import diagnosis_text, ppm_text, print_json, print_table, progress_bar
from dgamon.device.cli.stored import print_trends
from dgamon.device.store.database import FILE_NAME, Database, open_database
from dgamon.device.store.models import list_models
from dgamon.device.store.queue import waiting_count
from dgamon.device.store.results import Selection, readings, stored_count

FAULT, ONSET_DAY = "D2", 80
PLAN_NAME, LOG_NAME = "demo.json", "demo.log"
WATCHING_S = 40  # a person gets time to watch the months go by
STALL_S = 300  # without progress; compiling on a small board is slow
DAY = timedelta(days=1)


class _Plan(msgspec.Struct):
    start: datetime


@click.command()
@click.option(
    "--days", type=click.IntRange(0, 36_500), default=120, help="Simulated days, four samples each."
)
@options.link
@click.option(
    "--data",
    type=options.FOLDER,
    help="Keep the data here, or carry on from it.  [default: a scratch folder]",
)
@options.as_json
def demo(days: int, link: str, data: Path | None, as_json: bool) -> None:
    """Watch the daemon follow a simulated transformer into an arcing fault."""
    from dgamon.simulators.schedule import Site, Slot
    from dgamon.simulators.transformer import Transformer

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # unwind, so that the children stop too
    with ExitStack() as stack:
        folder = data or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dgamon-")))
        start = _start_of(folder, days)
        db = stack.enter_context(closing(open_database(folder, create=True)))
        before = stored_count(db)
        (last_ms,) = db.execute("SELECT max(time_ms) FROM runs").fetchone()
        first_day = 0.0 if last_ms is None else (to_time(last_ms) - start) / DAY + 1 / 86_400
        site = Site(start, Transformer(FAULT, ONSET_DAY), first_day=first_day, last_day=first_day + days)
        speed = max(days, 120) * 86_400 / WATCHING_S if sys.stderr.isatty() and not as_json else "inf"
        arguments = [
            f"--link={link}",
            f"--start={start.isoformat()}",
            f"--first-day={first_day}",
            f"--days={days}",
        ]
        arguments += [f"--fault={FAULT}", f"--onset-day={ONSET_DAY}", f"--speed={speed}"]
        arguments += ["--address=127.0.0.1:0"] if link == "modbus-tcp" else []
        click.echo(f"Simulating {days} days over {link}. An arc begins on day {ONSET_DAY}.", err=True)
        sent = _play(folder, db, arguments, sum(1 for _ in site.slots()))
        stored = stored_count(db) - before
        if as_json:
            print_json({"sent": sent, "stored": stored})
        else:
            click.echo(f"\n{sent} runs sent, {stored} stored. All figures are simulated.")
            _report(db, start, lambda day: site.truth(Slot(day)))


def _start_of(folder: Path, days: int) -> datetime:
    plan = folder / PLAN_NAME
    if lock.is_held(folder):
        raise InputError(f"a daemon is already using {folder}")
    if plan.exists():
        try:
            return msgspec.json.decode(plan.read_bytes(), type=_Plan).start
        except msgspec.DecodeError as error:
            raise InputError(f"{plan} is damaged; choose another folder") from error
    if (folder / FILE_NAME).exists():
        raise InputError(f"{folder} holds data that the demo did not make; choose another folder")
    # So that the story ends about now.
    start = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - min(days, 7300) * DAY
    folder.mkdir(parents=True, exist_ok=True)
    with click.open_file(plan, "wb", atomic=True) as file:
        file.write(msgspec.json.encode(_Plan(start)))
    return start


@contextmanager
def _child(arguments: list[str], stderr: IO[str] | int) -> Iterator[subprocess.Popen[str]]:
    command = [sys.executable, "-P", "-m", "dgamon.device.cli", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True) as child:
        try:
            yield child
        finally:
            child.terminate()


def _play(folder: Path, db: Database, arguments: list[str], planned: int) -> int:
    """Run both processes until every run is analysed. Returns the simulator's own count."""
    before = stored_count(db)
    with ExitStack() as stack:
        simulator = stack.enter_context(
            _child(["simulate", "--json", "--stay", f"--setup={folder}", *arguments], subprocess.PIPE)
        )
        assert simulator.stderr
        if not (line := simulator.stderr.readline()).startswith(simulate.READY):
            raise InputError(f"the simulator did not start: {line}{simulator.stderr.read()}".strip())
        log = stack.enter_context((folder / LOG_NAME).open("w"))
        daemon = stack.enter_context(_child(["run", f"--config={folder / simulate.SETTINGS_NAME}"], log))
        progress = stack.enter_context(progress_bar("Runs analysed"))
        seen, deadline_s = None, 0.0
        while (now := (stored_count(db) - before, waiting_count(db))) != (planned, 0):
            progress(max(0, now[0] - now[1]), planned)
            if now != seen:
                seen, deadline_s = now, time.monotonic() + STALL_S
            if daemon.poll() is not None or simulator.poll() is not None or time.monotonic() > deadline_s:
                last_words = (folder / LOG_NAME).read_text().strip().rpartition("\n")[2]
                raise InputError(f"the demo stopped after {now[0]} of {planned} runs: {last_words}")
            time.sleep(0.05)
        daemon.terminate()  # before the simulator, or it would report a lost link
        daemon.wait()
        simulator.terminate()
        return int(msgspec.json.decode(simulator.communicate()[0])["sent"])


def _report(db: Database, start: datetime, truth: Callable[[float], dict[str, float]]) -> None:
    found = list(readings(db, Selection()))
    if not found:
        return
    trees = [stored.model for stored in list_models(db, "tree")][1:]
    click.echo(
        f"The naming tree was retrained {len(trees)} times; {sum(t.adopted for t in trees)} were adopted.\n"
    )
    latest, day = found[-1], (found[-1].time - start) / DAY
    rows = [
        [
            gas,
            ppm_text(latest.ppm[gas]),
            ppm_text(latest.uncertainty_ppm[gas]) if latest.ppm[gas] else "",
            ppm_text(true),
        ]
        for gas, true in truth(day).items()
    ]
    print_table([f"day {day:.0f}", "measured ppm", "+/-", "true ppm"], rows, "<>")
    click.echo()
    print_trends(((reading.tank, reading.time, reading.ppm["C2H2"]) for reading in found), "C2H2")
    if first := next((reading for reading in found if reading.ppm["C2H2"]), None):
        hours = ((first.time - start) / DAY - ONSET_DAY) * 24
        amount = ppm_text(first.ppm["C2H2"])
        click.echo(f"\nAcetylene was first reported {hours:.0f} h after the arc began: {amount} ppm.")
    click.echo(f"Diagnosis: {diagnosis_text(latest.diagnosis)}")
    click.echo(f"Truth:     {f'{FAULTS[FAULT]} ({FAULT})' if day > ONSET_DAY else 'healthy'}")
