"""Readings from files into the store. Everything is checked before anything is written."""

import time
from bisect import bisect
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from functools import partial
from operator import attrgetter
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple

from dgamon.core.errors import InputError
from dgamon.core.gases import Ppm
from dgamon.core.kinds import Stated
from dgamon.core.messages import tr
from dgamon.core.messages.readings import Readings
from dgamon.device.actions.assessing import reassess_outdated
from dgamon.device.actions.imports.judging import check_not_ahead, quality_of, result_of
from dgamon.device.actions.imports.separating import check_one_history_each, in_bulk, name_after_files
from dgamon.device.actions.imports.sifting import is_among, with_stored
from dgamon.device.actions.imports.tank_names import MINGLED_PLACES, choose_tanks
from dgamon.device.actions.imports.zones import is_stored_as_utc, read_as_before
from dgamon.device.actions.kinds import state_kind
from dgamon.device.actions.recording import Recorder
from dgamon.device.host import lock
from dgamon.device.host.files import exists, make_folder
from dgamon.device.host.progress import Progress
from dgamon.device.store.alarm_state import stated_kind
from dgamon.device.store.alarms import IMPORTED
from dgamon.device.store.database import FILE_NAME, Database, last_id, open_database, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.imports import (
    KnownTanks,
    add_import,
    add_tanks,
    claim_runs,
    known_tanks,
)
from dgamon.drivers.files.cells import name_key
from dgamon.drivers.files.grid import Notify, line_in, sheet_in
from dgamon.drivers.files.hints import DateOrder, TableHints
from dgamon.drivers.files.limits import check_readings
from dgamon.drivers.files.mingling import time_of
from dgamon.drivers.files.records import TableRow, stated_kinds

# SQLite has no queue: a waiting writer looks every 0.1 s, so the lock is left free for longer than that.
BATCH_S, PAUSE_S = 1.0, 0.12
MAX_CONFLICTS = 50_000


class ImportRow(Struct, gc=False):
    time: datetime
    tank: str
    lab: bool
    path: Path
    sample: TableRow

    @property
    def place(self) -> str:
        sheet = self.sample.sheet
        return line_in(sheet_in(self.path, sheet) if sheet else self.path, self.sample.line)


class Conflict(Struct, frozen=True):
    """A row that was left out because its tank has other values for its time."""

    file: str
    line: int
    tank: str
    time: datetime
    reason: str


class TankCounts(Struct):
    tank: str
    kind: str
    new: bool
    first: datetime
    last: datetime
    added: int = 0
    invalid: int = 0  # of those added
    already_stored: int = 0


class ImportPlan(Struct):
    rows: list[ImportRow]  # to add, in time order
    tanks: dict[tuple[str, bool], TankCounts]
    conflicts: list[Conflict]
    sisters: list[list[str]] = []  # for each file, the tanks that it has a monitor's readings of
    kinds: dict[str, Stated] = {}  # what the files say that each tank is
    number: int | None = None  # once something is stored


def read_files(
    folder: Path,
    paths: Sequence[Path],
    dates: DateOrder | None,
    timezone: str | None,
    hints: TableHints,
    note: Notify,
    progress: Progress,
    *,
    lab: bool,
) -> list[tuple[Path, list[TableRow]]]:
    files = list[tuple[Path, list[TableRow]]]()
    with open_database(folder) if exists(folder / FILE_NAME) else nullcontext() as db:
        for path in paths:
            progress(len(files), len(paths))
            rows = read_as_before(db, path, dates, timezone, hints, note, lab=lab)
            if db and timezone and is_stored_as_utc(db, rows, timezone, lab=lab):
                raise InputError(
                    t"{path}: these readings are stored already, with their times read as UTC. To move them"
                    t" to {timezone}, first withdraw that import with `dgamon import --undo NUMBER`"
                )
            files.append((path, rows))
            check_readings(path, sum(len(each) for _, each in files))
    return files


def import_files(
    folder: Path,
    files: Iterable[tuple[Path, list[TableRow]]],
    asked: Sequence[str],
    user: str,
    note: Notify,
    writing: AbstractContextManager[Progress] | None,
    *,
    lab: bool,
    merge: bool,
) -> ImportPlan:
    """`writing` is entered while readings are added, and gives the progress. With None, nothing changes."""
    with open_database(folder) if exists(folder / FILE_NAME) else nullcontext() as db:
        plan = _plan(db, files, asked, note, lab=lab, merge=merge)
    if plan.rows and writing:
        if db is None:
            make_folder(folder)
        with open_database(folder, create=db is None) as new, writing as progress:
            _carry_out(new, plan, user, progress, share=lock.is_held(folder))
            reassess_outdated(new)
    return plan


def _plan(
    db: Database | None,
    files: Iterable[tuple[Path, list[TableRow]]],
    asked: Sequence[str],
    note: Notify,
    *,
    lab: bool,
    merge: bool,
) -> ImportPlan:
    site, plan = known_tanks(db, IMPORTED) if db else KnownTanks([], []), ImportPlan([], {}, [])
    taken: dict[tuple[str, bool], dict[datetime, ImportRow]] = {}
    tables, spellings = list(files), dict[str, str]()
    if not (asked or merge or site.configured):
        name_after_files(tables, site.tanks, note)
    for path, samples in tables:
        if not samples:
            note(tr(t"{path} holds no readings"))
        named = list(dict.fromkeys(sample.tank for sample in samples))
        tanks = choose_tanks(path, named, asked, site, partial(_holder, db, site, samples, lab))
        for name, tank in tanks.items():  # a new tank is spelt as its first file spells it
            tanks[name] = tank if tank in site.tanks else spellings.setdefault(name_key(tank), tank)
        if not merge:
            check_one_history_each(path, [sample for sample in samples if sample.tank in tanks])
        if left := [name for name in named if name not in tanks]:
            note(tr(t"{path}: left out the tanks that --tank does not name: {left}"))
        groups: dict[tuple[str, bool], list[ImportRow]] = {}
        for sample in samples:
            if sample.tank in tanks:
                assert sample.time
                row = ImportRow(sample.time, tanks[sample.tank], lab or bool(sample.lab), path, sample)
                groups.setdefault((row.tank, row.lab), []).append(row)
        plan.kinds |= {
            tanks[name]: kind for name, kind in stated_kinds(samples).items() if kind and name in tanks
        }
        plan.sisters.append([tank for tank, from_lab in groups if not from_lab])
        for key, rows in groups.items():
            rows.sort(key=attrgetter("time"))
            first, last = rows[0].time, rows[-1].time
            check_not_ahead(last, rows[-1].place)
            counts = TankCounts(key[0], "lab" if key[1] else "sample", key[0] not in site.tanks, first, last)
            counts = plan.tanks.setdefault(key, counts)
            counts.first, counts.last = min(first, counts.first), max(last, counts.last)
            _sift(db, rows, taken.setdefault(key, {}), counts, plan.conflicts, merge=merge)
    plan.rows.extend(row for rows in taken.values() for row in rows.values())
    plan.rows.sort(key=attrgetter("time"))
    return plan


def _holder(db: Database | None, site: KnownTanks, samples: list[TableRow], lab: bool) -> str | None:
    first = min((sample for sample in samples if any(sample.ppm.values())), key=time_of, default=None)
    for tank in site.tanks:
        for row, stored, _ in with_stored(db, tank, lab, [first]) if first else ():
            if is_among(row, list(filter(None, stored))):
                return tank
    return None


def _sift(
    db: Database | None,
    rows: list[ImportRow],
    taken: dict[datetime, ImportRow],
    counts: TankCounts,
    conflicts: list[Conflict],
    *,
    merge: bool,
) -> None:
    """Sorts one file's rows for one tank into new ones, which go into `taken`, known ones and conflicts."""
    first, earlier, clashes = rows[0], sorted(taken), list[tuple[ImportRow, Ppm, ImportRow | None]]()
    strange, agreeing, opposed = set[int](), set[datetime](), set[datetime]()
    found = with_stored(db, first.tank, first.lab, [row.sample for row in rows])
    for row, (sample, stored, passed) in zip(rows, found, strict=True):
        rival = None if stored else taken.setdefault(row.time, row)
        if rival is row:
            counts.added += 1
            counts.invalid += quality_of(sample, lab=row.lab)[0] == "invalid"
        elif is_among(sample, others := [rival.sample.ppm] if rival else stored):
            counts.already_stored += 1
            agreeing.add(row.time)
            continue
        else:
            if not rival or rival.path != row.path:
                opposed.add(row.time)
            if len(clashes) < MAX_CONFLICTS:
                clashes.append((row, others[0] or {}, rival))
        strange.add(passed + bool(stored) + bisect(earlier, row.time))  # its place among the other readings
    mingled = not first.lab and len(strange) > max(MINGLED_PLACES, len(agreeing))
    if not merge and (
        mingled or (len(opposed) > len(agreeing) and in_bulk(len(opposed - agreeing), len(rows)))
    ):
        raise InputError(
            t"{first.path}: {first.tank!r} already has other readings throughout this period. If the file is"
            t" of another transformer, name it with --tank '{first.sample.tank or first.tank}=NEW'; if its"
            t" times are local, give --timezone; if both sets do belong to this tank,"
            t" use `dgamon import --merge`"
        )
    if len(conflicts) + len(clashes) >= MAX_CONFLICTS:
        raise InputError(
            t"{first.path}: {MAX_CONFLICTS:,} rows or more have other values for a time that"
            t" already has a reading; is it the right file?"
        )
    conflicts += [_conflict(*each) for each in clashes]


def _conflict(row: ImportRow, other: Ppm, rival: ImportRow | None) -> Conflict:
    gas = row.sample.differing_gas(other) or ""
    ours, theirs = row.sample.ppm[gas], t"unknown" if other.get(gas) is None else f"{other[gas]:g}"
    in_store = t"{gas} is {ours:g} here but {theirs} in the store"
    why = t"{gas} is {ours:g} here but {theirs} at {rival.place}" if rival else in_store
    return Conflict(str(row.path), row.sample.line, row.tank, row.time, tr(why))


def _carry_out(db: Database, plan: ImportPlan, user: str, progress: Progress, *, share: bool) -> None:
    """In batches, oldest first, so that the same command finishes one that was cut short.

    With `share`, a running daemon gets its turn between them.
    """
    done, rows = 0, plan.rows
    while done < len(rows):
        with transaction(db), Recorder(db) as recorder:
            if plan.number is None:
                add_tanks(db, IMPORTED, dict.fromkeys(tank for tank, _ in plan.tanks))
                for tank, kind in plan.kinds.items():  # what is known of a tank outweighs a file
                    state_kind(db, tank, kind | stated_kind(db, tank), user)
                files = ", ".join(dict.fromkeys(row.path.name for row in rows))[:300]
                plan.number = add_import(db, user, files, plan.sisters)
                add_event(db, None, "import", Readings.IMPORTING(user=user, count=len(rows), files=files))
            deadline, before = time.monotonic() + BATCH_S, last_id(db, "runs")
            while done < len(rows):
                moment, tank, lab, _, sample = astuple(rows[done])
                result = result_of(sample, lab=lab)
                if not recorder.add_reading(IMPORTED, tank, moment, result, sample.health, lab=lab):
                    plan.tanks[tank, lab].added -= 1  # another import came first
                    plan.tanks[tank, lab].already_stored += 1
                if (done := done + 1) % 256 == 0:
                    progress(done, len(rows))
                if time.monotonic() >= deadline:
                    break
            claim_runs(db, plan.number, before)
        if share and done < len(rows):
            time.sleep(PAUSE_S)
