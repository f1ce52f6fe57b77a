"""Opening and migrating the database, and what all queries share.

The engine is the SQLite inside apsw. Never open a store with `sqlite3` as well: when one copy of SQLite
closes a file, the process loses the locks that the other copy holds on it.
"""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self

import apsw
import msgspec

from dgamon.core.errors import InputError
from dgamon.core.messages import Message
from dgamon.core.messages.device import Device
from dgamon.core.messages.faults import with_step
from dgamon.core.messages.keeping import Keeping
from dgamon.device.host import lock
from dgamon.device.host.files import DATABASE_NAME, hand_over, sync

FILE_NAME = DATABASE_NAME
MADE_NAME = "store-made"  # an empty file beside it, which tells a lost database from a new site
LEAST_BYTES = 512  # of any SQLite file; SQLite would take some shorter ones for new
SCHEMA = 3  # the number that the last files in migrations/ begin with
APPLICATION_ID = 0x44474131
PAGE_BYTES = 1024  # a run changes a row on each of two dozen pages, so small ones spare the flash
ENGINE_VERSION = apsw.sqlite_lib_version()

StoreError = apsw.Error
DAMAGE = apsw.CorruptError, apsw.NotADBError
BAD_ROW = apsw.ConstraintError, apsw.TooBigError, apsw.BindingsError  # the writer's doing, not the store's
READ_ERRORS = StoreError, msgspec.DecodeError, UnicodeDecodeError  # also a value that has been spoilt

damage_seen = threading.Event()  # by any transaction of this process; the daemon then checks the store


class _Rows(Protocol):
    def __iter__(self) -> Iterator[Any]: ...
    def fetchone(self) -> Any: ...
    def fetchall(self) -> list[Any]: ...


def _uri(path: Path) -> str:
    """`Path.as_uri` would make every command import urllib, http and ssl."""
    return (
        "file://"
        + re.sub(rb"[^\w/.-]", lambda odd: b"%%%02X" % odd[0][0], os.fsencode(path.absolute())).decode()
    )


class Database(apsw.Connection):
    """`with` closes it. With no path it is a temporary file."""

    def __init__(self, path: Path | None, options: str = "mode=rwc") -> None:
        flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE | apsw.SQLITE_OPEN_URI
        super().__init__(f"{_uri(path)}?{options}" if path else "", flags)
        self.set_busy_timeout(30_000)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> Literal[False]:
        self.close()
        return False

    def copy_to(self, other: Database) -> None:
        """In one step, so it is one moment's state. Others write on meanwhile."""
        other.pragma("synchronous", "OFF")
        with other.backup("main", self, "main") as backup:
            backup.step()

    if TYPE_CHECKING:  # a query knows the types of its own rows

        def execute(self, query: str, values: Any = (), /) -> _Rows: ...  # type: ignore[override]


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def last_id(db: Database, table: str) -> int:
    return int(db.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0])


def explain(error: Exception) -> Message:
    match error:
        case apsw.CorruptError() | apsw.NotADBError():
            return with_step(Device.DAMAGED(error=str(error)), Device.REPAIR())
        case apsw.FullError() | apsw.IOError():
            return with_step(Device.UNWRITABLE(error=str(error)), Device.CHECK_DISK())
        case apsw.ReadOnlyError():
            return Device.READ_ONLY()
    return Device.LOCKED() if isinstance(error, apsw.BusyError) else Device.UNUSABLE(error=str(error))


def is_lost(folder: Path) -> bool:
    """Whether a database was here, and has been deleted or emptied."""
    was_made = any((folder / name).exists() for name in (MADE_NAME, f"{FILE_NAME}-wal"))
    try:
        return (folder / FILE_NAME).stat().st_size < LEAST_BYTES
    except FileNotFoundError, NotADirectoryError:
        return was_made


def _create(path: Path) -> None:
    """It appears whole, so an empty file is never a new store. Of two makers, the first one's stays."""
    part = path.with_name(f"new-{os.getpid()}-{threading.get_ident()}.part")
    try:
        with Database(part) as db:
            migrate(db)
        hand_over(part)  # SQLite gives its other files the same owner
        with suppress(FileExistsError):
            os.link(part, path)
        sync(path.parent)
    finally:
        part.unlink(missing_ok=True)


def open_database(folder: Path, *, create: bool = False) -> Database:
    """Whoever may only read the folder gets a connection that only reads."""
    path = folder / FILE_NAME
    if folder.exists() and not os.access(path if os.access(path, os.F_OK) else folder, os.R_OK):
        raise InputError(with_step(Device.UNREADABLE(path=str(path)), Device.JOIN_GROUP(folder=str(folder))))
    if is_lost(folder):
        raise InputError(with_step(Keeping.STORE_GONE(path=str(path)), Keeping.RESTORE_OR_CONFIRM()))
    if not path.is_file():
        if not create:
            raise InputError(t"{folder} holds no {FILE_NAME}; name the daemon's data folder with --data")
        _create(path)
    if not (os.access(path, os.W_OK) and os.access(folder, os.W_OK)):
        return _open_for_reading(path)
    with suppress(OSError):  # it is there already, or the disk is full
        (folder / MADE_NAME).touch(exist_ok=False)
        hand_over(folder / MADE_NAME)
    try:
        return _open_for_writing(path)
    except apsw.FullError, apsw.IOError, apsw.CantOpenError:
        if create or lock.is_held(folder):
            raise
        return _open_for_reading(path, shared=False)  # a full disk has no room even for the WAL's index


@contextmanager
def _closed_on_error(db: Database) -> Iterator[Database]:
    try:
        yield db
    except BaseException:
        Database.close(db)
        raise


def _format_of(db: Database, path: Path) -> int:
    # Of one moment, because another process may be making the store.
    query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    application, schema, tables = db.execute(query).fetchone()
    if application != APPLICATION_ID and tables:
        raise InputError(t"{path} is another program's database")
    if schema > SCHEMA:
        raise InputError(with_step(Device.NEWER_FORMAT(path=str(path), number=schema), Device.UPGRADE()))
    return int(schema)


def _open_for_writing(path: Path) -> Database:
    with _closed_on_error(Database(path, "mode=rw")) as db:
        schema = _format_of(db, path)
        db.pragma("synchronous", "FULL")
        db.pragma("foreign_keys", "ON")
        db.pragma("secure_delete", "FAST")  # zeroing freed pages would only wear the flash
        db.pragma("journal_size_limit", 8 * 2**20)  # after a large import
        if schema < SCHEMA:
            migrate(db)
    return db


class _Unshared(Database):
    """Reads a store that nobody has open. It holds no lock, so it checks afterwards that none was needed."""

    def __init__(self, path: Path, options: str) -> None:
        super().__init__(path, options)
        self._path, self._changed_ns = path, path.stat().st_mtime_ns
        self.pragma("locking_mode", "EXCLUSIVE")  # keeps the WAL's index in memory

    def close(self, force: bool = False) -> None:
        super().close(force)
        if self._path.stat().st_mtime_ns != self._changed_ns:
            raise InputError(t"{self._path} changed while it was being read; run the command again")


def _open_for_reading(path: Path, *, shared: bool = True) -> Database:
    """Creates no file: one that belonged to the reader would lock the daemon out."""
    has_wal, has_index = (os.access(f"{path}-{end}", os.F_OK) for end in ("wal", "shm"))
    if shared and has_wal and has_index:
        db = Database(path, "mode=ro")
    else:
        db = _Unshared(path, "mode=ro&vfs=unix-none" if has_wal else "immutable=1")
    with _closed_on_error(db):
        if _format_of(db, path) < SCHEMA:
            with db as old:
                old.copy_to(db := Database(None))
            migrate(db)
        db.pragma("query_only", "ON")
    return db


@contextmanager
def _begun(db: Database, begin: str) -> Iterator[None]:
    """Inside another transaction, it is part of that one."""
    if db.in_transaction:
        yield
        return
    try:
        db.execute(begin)
        yield
        if db.in_transaction:  # SQLite ends it by itself after some errors
            db.execute("COMMIT")
    except BaseException as error:
        if isinstance(error, DAMAGE):
            damage_seen.set()
        if db.in_transaction:
            db.execute("ROLLBACK")
        raise


def transaction(db: Database) -> AbstractContextManager[None]:
    """Takes the write lock at once, so that what is read inside still holds at the commit."""
    return _begun(db, "BEGIN IMMEDIATE")


def reading(db: Database) -> AbstractContextManager[None]:
    """All that is read inside is of one moment."""
    return _begun(db, "BEGIN")


def migrate(db: Database) -> None:
    db.pragma("page_size", PAGE_BYTES)  # only a new file takes it
    db.pragma("journal_mode", "WAL")
    with transaction(db):
        for number in range(db.pragma("user_version") + 1, SCHEMA + 1):
            for path in sorted((Path(__file__).parent / "migrations").glob(f"{number:03}*.sql")):
                db.execute(path.read_text()).fetchall()
        db.pragma("user_version", SCHEMA)
        db.pragma("application_id", APPLICATION_ID)
