"""Opening and migrating the database."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dgamon.core.errors import InputError

FILE_NAME = "dgamon.db"
SCHEMA = 2  # the number that the last files in migrations/ begin with
APPLICATION_ID = 0x44474131

Database = sqlite3.Connection


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def open_database(folder: Path, *, create: bool = False) -> Database:
    path = folder / FILE_NAME
    if not create and not path.is_file():
        raise InputError(f"{folder} holds no {FILE_NAME}; name the daemon's data folder with --data")
    db = sqlite3.connect(path, timeout=30, isolation_level=None)
    try:
        application, schema = (
            db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        if application != APPLICATION_ID and db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise InputError(f"{path} is another program's database")
        if schema > SCHEMA:
            raise InputError(f"{path} was written by a newer dgamon (format {schema}); upgrade this one")
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA foreign_keys = ON")
        if schema < SCHEMA:
            _migrate(db)
    except BaseException:
        db.close()
        raise
    return db


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    """Takes the write lock at once, so that what is read inside still holds at the commit."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def _migrate(db: Database) -> None:
    db.execute("PRAGMA journal_mode = WAL")
    with transaction(db):
        for number in range(db.execute("PRAGMA user_version").fetchone()[0] + 1, SCHEMA + 1):
            for path in sorted((Path(__file__).parent / "migrations").glob(f"{number:03}*.sql")):
                statement = ""
                for line in path.read_text().splitlines(keepends=True):  # executescript would commit halfway
                    if sqlite3.complete_statement(statement := statement + line):
                        db.execute(statement)
                        statement = ""
        db.execute(f"PRAGMA user_version = {SCHEMA}")
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
