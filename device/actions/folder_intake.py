"""Taking the files of a folder link: each run or reading once, and a bad file aside."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import batched
from pathlib import Path

from msgspec import structs

from dgamon.core.errors import InputError, message_of
from dgamon.core.messages import Message, Plain
from dgamon.core.messages.folders import Folders
from dgamon.core.method import Recipe
from dgamon.core.runs import Run
from dgamon.device.actions.assessing import is_old, reassess_outdated
from dgamon.device.actions.imports.judging import check_not_ahead, result_of
from dgamon.device.actions.imports.sifting import is_among, with_stored
from dgamon.device.actions.imports.zones import read_as_before
from dgamon.device.actions.intake import store_run
from dgamon.device.actions.recording import Recorder
from dgamon.device.settings.file import Monitor
from dgamon.device.store import intake
from dgamon.device.store.alarms import IMPORTED
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.dropped_files import DroppedFile, dropped_file, save_dropped_file
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.imports import add_tanks
from dgamon.device.store.results import latest_origin
from dgamon.device.store.tanks import name_in_store
from dgamon.drivers.files.dates import zone_of
from dgamon.drivers.files.grid import line_in
from dgamon.drivers.files.hints import TableHints
from dgamon.drivers.files.mingling import time_of
from dgamon.drivers.files.records import TableRow
from dgamon.drivers.files.text import read_bytes
from dgamon.drivers.links.folder import FileState, kind_of, words_in

TABLE_DIGEST = b"table"  # marks it as taken; its rows are compared with the store, so it needs no real one
MOST_NOTES = 1000
BATCH_ROWS = 200  # so that other writers get their turn during a long table

type Files = dict[Path, FileState]


class FolderIntake:
    def __init__(self, monitor: Monitor) -> None:
        self._settings, self._method = monitor.settings, monitor.method
        self._site_zone = monitor.site_zone or "UTC"
        self._noted: set[str] = set()

    def take(self, db: Database, files: Files) -> None:
        """One table, or the files of one run. Safe to repeat after a crash."""
        before, monitor = [dropped_file(db, path) for path in files], self._settings.name
        digests: Sequence[bytes | None]
        try:
            if self._method:
                digests = self._take_run(db, files, before, self._method.recipe)
            else:
                self._take_table(db, next(iter(files)))
                digests = [TABLE_DIGEST]
            fault: Message | None = None
        except (InputError, ValueError, OverflowError, MemoryError) as error:
            digests = [None] * len(files)
            fault = _set_aside(next(iter(files)), message_of(error))
        after = list(map(DroppedFile, files.values(), digests, strict=True))
        if after != before:  # a file that was set aside is tried again at each start, with no new fault
            with transaction(db):
                for path, file in zip(files, after, strict=True):
                    save_dropped_file(db, path, file)
                set_fault(db, monitor, "file", fault)

    def _name_of(self, path: Path) -> str:
        return str(path.relative_to(self._settings.address).with_suffix(""))

    def _tanks_in(self, name: str) -> Sequence[str]:
        tanks = self._settings.tank_names
        return words_in(name, tanks) if len(tanks) > 1 else tanks

    def _take_run(
        self, db: Database, files: Files, before: list[DroppedFile | None], recipe: Recipe
    ) -> list[bytes]:
        """Returns each file's digest."""
        digests, known = zip(*map(_looked_at, files, before, strict=True), strict=True)
        if not any(known):
            self._store_run(db, files, b"".join(digests), recipe)
        return list(digests)

    def _store_run(self, db: Database, files: Files, digest: bytes, recipe: Recipe) -> None:
        from dgamon.drivers.files.traces import read_run  # a site of tables does without numpy

        settings, path = self._settings, next(iter(files))
        name, run = self._name_of(path), read_run(list(files), recipe.last_peak_s)
        name = name.rpartition("_")[0] if len(files) > 1 else name  # a channel is no tank
        _check_whole(run, recipe)
        kind, tanks = kind_of(name), settings.tank_names
        named = self._tanks_in(name) if kind == "sample" else tanks[:1]
        if len(named) != 1:
            raise InputError(Folders.WHICH_TANK(tanks=list(tanks)))
        # Without the file's own time, which a copy does not keep.
        identity = f"{run.time} {named[0]}".encode() + digest
        if run.time:
            time = run.time.replace(tzinfo=zone_of(settings.timezone or self._site_zone))
        else:
            time = datetime.fromtimestamp(files[path].changed_ns / 1e9, UTC)
        last, number = intake.last_run(db, settings.name), tanks.index(named[0]) + 1
        run = structs.replace(run, time=time, kind=kind, tank=number, sequence=last[1] + 1 if last else 1)
        store_run(db, settings.name, named[0], run, identity)

    def _take_table(self, db: Database, path: Path) -> None:
        """All that can be taken is, before the first problem is raised. A table may grow."""
        settings, problems = self._settings, list[Message]()
        hints = TableHints(settings.columns, settings.encoding, self._site_zone)
        rows = read_as_before(
            db, path, settings.dates, settings.timezone, hints, partial(self._note, db, path)
        )
        by_name = self._tanks_in(self._name_of(path))
        tanks = {name.casefold(): name_in_store(db, name) for name in settings.tank_names}
        if len(by_name) == 1:
            tanks[""] = tanks[by_name[0].casefold()]
        groups: dict[tuple[str, bool], list[TableRow]] = {}
        for row in rows:
            if tank := tanks.get(row.tank.casefold()):
                groups.setdefault((tank, bool(row.lab)), []).append(row)
            elif not problems:
                which = Folders.WHICH_TANK(tanks=list(settings.tank_names))
                problems.append(Folders.OTHER_TANK(tank=row.tank) if row.tank else which)
        new = [(row, key[0]) for key, own in groups.items() for row in _new(db, *key, own, problems)]
        new.sort(key=lambda each: time_of(each[0]))
        if new:
            check_not_ahead(time_of(new[-1][0]), line_in(path, new[-1][0].line))
        for batch in batched(new, BATCH_ROWS, strict=False):
            with transaction(db), Recorder(db) as recorder:
                for row, tank in batch:
                    result, source = result_of(row, lab=bool(row.lab)), self._source(db, tank, row)
                    recorder.add_reading(source, tank, time_of(row), result, row.health, lab=bool(row.lab))
        reassess_outdated(db)
        if problems:
            raise InputError(problems[0])

    def _note(self, db: Database, path: Path, text: str) -> None:
        """Once, though each new file has the same unused columns."""
        if (gist := text.replace(str(path), "")) not in self._noted and len(self._noted) < MOST_NOTES:
            self._noted.add(gist)
            add_event(db, self._settings.name, "file", Plain.TEXT(text=_legible(text)))

    def _source(self, db: Database, tank: str, row: TableRow) -> str:
        """A late or an old row is history: it must not pass for the tank's present state."""
        latest = latest_origin(db, tank)
        if row.lab or is_old(time_of(row)) or (latest and time_of(row) < latest.time):
            add_tanks(db, IMPORTED, [])
            return IMPORTED
        return self._settings.name


def _legible(text: str) -> str:
    """A share may give names in another encoding."""
    return os.fsencode(text).decode(errors="replace")


def _set_aside(path: Path, cause: Message) -> Message:
    if cause.code is Plain.TEXT:
        cause = Plain.TEXT(text=_legible(str(cause).removeprefix(str(path)).lstrip(":, ")))
    return Folders.SET_ASIDE(file=_legible(path.name), cause=cause)


def _new(db: Database, tank: str, lab: bool, rows: list[TableRow], problems: list[Message]) -> list[TableRow]:
    new: list[TableRow] = []
    for row, stored, _ in with_stored(db, tank, lab, sorted(rows, key=time_of)):
        if not (others := stored or [each.ppm for each in new[-1:] if each.time == row.time]):
            new.append(row)
        elif not problems and not is_among(row, others):
            problems.append(Folders.OTHER_VALUES(line=row.line, time=row.time))
    return new


def _looked_at(path: Path, old: DroppedFile | None) -> tuple[bytes, bool]:
    """A trace's digest, and whether its run was taken before.

    A file that was taken may grow, or be saved again. Only an undated name can hold a new run.
    """
    from dgamon.drivers.files import traces

    data = read_bytes(path)
    known = (
        old
        and old.digest
        and (traces.time_of(path) or intake.digest_of(data[: old.state.size_bytes]) == old.digest)
    )
    return intake.digest_of(data), bool(known)


def _check_whole(run: Run, recipe: Recipe) -> None:
    for name, channel in recipe.channels_of(run).items():
        if channel.end_s < (peak_s := max(recipe.retention_s(name).values())):
            raise InputError(Folders.CUT_SHORT(end_s=channel.end_s, peak_s=peak_s))
