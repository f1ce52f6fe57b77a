"""Taking what an instrument delivers: each run once, and with a sane time."""

from datetime import datetime
from functools import partial

from dgamon.core.errors import message_of
from dgamon.core.interventions import Void
from dgamon.core.messages.faults import with_step
from dgamon.core.messages.links import Links
from dgamon.core.run_times import AGREEING_MS, advance
from dgamon.core.runs import Run
from dgamon.core.times import to_ms, to_time
from dgamon.device.settings.file import MonitorSettings
from dgamon.device.store import intake, interventions, sources
from dgamon.device.store.database import Database, now_ms, transaction
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.tanks import name_in_store
from dgamon.drivers.frames import FrameError, encode_run, repack
from dgamon.drivers.links.mailbox import LinkError


def take_frame(db: Database, settings: MonitorSettings, frame: bytes) -> bool:
    """Durable on return. True if it was a new run."""
    monitor = settings.name
    try:
        run, packed = repack(frame)
    except FrameError as error:  # it came whole, so asking again would only bring it again
        with transaction(db):
            intake.add_rejected(db, monitor, frame, message_of(error))
            set_fault(db, monitor, "frame", message_of(error))
        return False
    last = intake.last_run(db, monitor)
    expected = settings.instrument if settings.instrument is not None else last[0] if last else run.instrument
    if run.instrument != expected:  # swapped cables would file one transformer's gas under another
        other = Links.OTHER_INSTRUMENT(found=run.instrument, expected=expected)
        raise LinkError(with_step(other, Links.CHECK_INSTRUMENT()))
    return store_run(db, monitor, settings.tank_name(run.tank), run, frame, packed)


def store_run(db: Database, monitor: str, tank: str, run: Run, frame: bytes, packed: bytes = b"") -> bool:
    """False if this very frame is already stored. With `packed`, the run needs no channels."""
    digest, packed = intake.digest_of(frame), packed or encode_run(run)
    with transaction(db):
        if intake.is_stored(db, monitor, digest):
            return False
        tank = name_in_store(db, tank)
        intake.add_tank(db, monitor, tank, run.tank)
        time = time_run(db, monitor, tank, to_ms(run.time) if run.time else None)
        if last := intake.last_run(db, monitor):
            note_sequence(db, monitor, last[1], run.sequence, time)
        _follow_backlog(db, monitor, run)
        if run.kind == "standard" and interventions.is_certificate_unconfirmed(db, monitor):
            interventions.add_intervention(db, monitor, Void())
        intake.add_run(db, monitor, tank, time, run, digest, packed)
        set_fault(db, monitor, "frame", None, time=time)
    return True


def _follow_backlog(db: Database, monitor: str, run: Run) -> None:
    """After a new bottle or column, a run is from before it unless its time shows otherwise by our clock."""
    if work := interventions.backlog_until(db, monitor):
        if run.time and to_ms(work) <= to_ms(run.time) <= now_ms() + AGREEING_MS[1]:
            interventions.end_backlog(db, monitor)
        elif run.kind == "standard":
            interventions.add_intervention(db, monitor, Void())


def note_empty_mailbox(db: Database, monitor: str) -> None:
    interventions.end_backlog(db, monitor)


def note_sequence(db: Database, monitor: str, last: int, number: int, time: datetime) -> None:
    if number > last + 1:
        add_event(db, monitor, "sequence", Links.MISSED(count=number - last - 1, last=last), time)
    elif number <= last:
        add_event(db, monitor, "sequence", Links.WENT_BACK(last=last, number=number), time)


def time_run(db: Database, monitor: str, tank: str, stated_ms: int | None) -> datetime:
    """The time to store for a run that arrives now. Call it once, in the transaction that stores the run."""
    now, steps_ms = now_ms(), partial(sources.recent_steps_ms, db, monitor, tank)
    last = sources.last_clock(db, monitor, tank)
    clock, news = advance(last, now if stated_ms is None else stated_ms, now, steps_ms)
    time = to_time(clock.time_ms)
    if stated_ms is None:  # our own clock's faults are not the instrument's
        clock = clock._replace(offset_ms=0)
    elif news:
        add_event(db, monitor, "clock", Links.CLOCK(tank=tank, news=news), time)
    sources.save_clock(db, monitor, tank, clock)
    fault = Links.WRONG_CLOCK() if sources.has_wrong_clock(db, monitor) else None
    set_fault(db, monitor, "clock", fault, time=time)
    return time
