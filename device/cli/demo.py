"""The demo: the real daemon reads the simulator, each in its own process."""

import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import click
import msgspec

from dgamon.core.diagnosis.words import diagnosis_text
from dgamon.core.errors import InputError
from dgamon.core.messages import term, tr
from dgamon.core.text import ppm_text
from dgamon.core.times import to_time
from dgamon.device.cli import options
from dgamon.device.cli.demo_processes import play, stay
from dgamon.device.cli.output import (
    print_json,
    print_line,
    print_table,
    print_wrapped,
)
from dgamon.device.cli.stored import print_trends
from dgamon.device.cli.wide import padded
from dgamon.device.host import lock
from dgamon.device.host.files import write_whole
from dgamon.device.store.alarms import all_alarms
from dgamon.device.store.database import FILE_NAME, Database, open_database
from dgamon.device.store.intake import newest_time_ms
from dgamon.device.store.models import list_models
from dgamon.device.store.results import Selection, readings, stored_count
from dgamon.drivers.links.settings import LINKS, NETWORK_LINKS

FAULT, ONSET_DAY = "D2", 80
PLAN_NAME = "demo.json"
WATCHING_S = 40  # a person gets time to watch the months go by
DAY = timedelta(days=1)


class _Plan(msgspec.Struct):
    start: datetime


@click.command()
@click.option(
    "--days", type=click.IntRange(0, 36_500), default=120, help="Simulated days, four samples each."
)
@click.option("--link", type=click.Choice(LINKS), default="serial")
@click.option(
    "--data",
    type=options.FOLDER,
    help="Keep the data here, or carry on from it.  [default: a scratch folder]",
)
@click.option("--serve", is_flag=True, help="Then go on in real time, with the page and Modbus on loopback.")
@options.as_json
def demo(days: int, link: str, data: Path | None, serve: bool, as_json: bool) -> None:
    """Watch the daemon follow a simulated transformer into an arc.

    Example: dgamon demo --serve
    """
    from dgamon.simulators.schedule import Site, Slot
    from dgamon.simulators.transformer import Transformer

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # unwind, so that the children stop too
    with ExitStack() as stack:
        folder = data or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dgamon-")))
        start = _start_of(folder, days)
        db = stack.enter_context(open_database(folder, create=True))
        before, first_day = stored_count(db), _next_day(db, start)
        site = Site(start, Transformer(FAULT, ONSET_DAY), first_day=first_day, last_day=first_day + days)
        speed = max(days, 120) * 86_400 / WATCHING_S if sys.stderr.isatty() and not as_json else "inf"
        story = [f"--link={link}", f"--start={start.isoformat()}", f"--fault={FAULT}"]
        story += [f"--onset-day={ONSET_DAY}", *(["--address=127.0.0.1:0"] if link in NETWORK_LINKS else [])]
        print_line(t"Simulating {days} days over {link}. An arc begins on day {ONSET_DAY}.", err=True)
        due = [start + slot.day * DAY for slot in site.slots()]
        sent = play(
            folder, db, [*story, f"--first-day={first_day}", f"--days={days}", f"--speed={speed}"], due
        )
        counts = {"sent": sent, "stored": stored_count(db) - before}
        if not as_json:
            print_line()
            print_line(t"{sent} runs sent, {counts['stored']} stored. All figures are simulated.")
            _report(db, start, lambda day: site.truth(Slot(day)))
        if serve:
            ready = partial(_announce, folder, counts if as_json else None)
            with suppress(KeyboardInterrupt):
                stay(folder, [*story, f"--first-day={_next_day(db, start)}", "--speed=1"], ready)
        elif as_json:
            print_json(counts)


def _announce(folder: Path, counts: dict[str, int] | None, pid: int, listening: dict[str, str]) -> None:
    if counts:
        print_json({"daemon_pid": pid, "listening": listening, **counts})
    else:
        print_line()
        print_line(t"The page:   http://{listening['web']}/")
        print_line(t"Modbus TCP: {listening['modbus']}")
        print_line(t"Commands:   dgamon status --data {folder}")
        print_line(t"Running in real time; Ctrl-C stops it.")


def _next_day(db: Database, start: datetime) -> float:
    return (to_time(last_ms) - start) / DAY + 1 / 86_400 if (last_ms := newest_time_ms(db)) else 0.0


def _start_of(folder: Path, days: int) -> datetime:
    plan = folder / PLAN_NAME
    if lock.is_held(folder):
        raise InputError(t"a daemon is already using {folder}")
    if plan.exists():
        try:
            return msgspec.json.decode(plan.read_bytes(), type=_Plan).start
        except msgspec.DecodeError as error:
            raise InputError(t"{plan} is damaged; choose another folder") from error
    if (folder / FILE_NAME).exists():
        raise InputError(t"{folder} holds data that the demo did not make; choose another folder")
    # So that the story ends about now.
    start = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - min(days, 7300) * DAY
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(plan, msgspec.json.encode(_Plan(start)))
    return start


def _report(db: Database, start: datetime, truth: Callable[[float], dict[str, float]]) -> None:
    found = list(readings(db, Selection()))
    if not found:
        return
    trees = [stored.model for stored in list_models(db, "tree")][1:]
    adopted = sum(tree.adopted for tree in trees)
    print_line(t"The naming tree was retrained {len(trees)} times; {adopted} were adopted.")
    print_line()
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
    print_table([t"day {day:.0f}", t"measured ppm", "+/-", t"true ppm"], rows, "<>")
    click.echo()
    print_trends(((reading.tank, reading.time, reading.ppm["C2H2"]) for reading in found), "C2H2")
    if first := next((reading for reading in found if reading.ppm["C2H2"]), None):
        hours = ((first.time - start) / DAY - ONSET_DAY) * 24
        amount = ppm_text(first.ppm["C2H2"])
        print_line()
        print_line(t"Acetylene was first reported {hours:.0f} h after the arc began: {amount} ppm.")
    for alarm in sorted(all_alarms(db), key=lambda alarm: alarm.time):
        gist = f"{alarm.gas} {term(alarm.rule, 'rule')}"
        when, level = t"day {(alarm.time - start) / DAY:5.1f}", padded(term(alarm.level, "level").upper(), 7)
        print_line(f"  {tr(when)}  {level}  {tr(t'{gist}; cleared') if alarm.cleared else gist}")
    print_wrapped(t"Diagnosis: {diagnosis_text(latest.diagnosis)}")
    print_line(t"Truth:     {FAULT:fault} ({FAULT})" if day > ONSET_DAY else t"Truth:     healthy")
