"""The SQLite file beneath a state: making one, recognising one, and naming what went wrong."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

from hedgeprobe.errors import InputError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"HPRB")
LOCK_WAIT_SECONDS = 600
# Each time that a large update fills the cache, SQLite waits for the disk.
_CACHE_KIB = 32_000

_TABLES = [
    "CREATE TABLE header (content TEXT NOT NULL, checksum INTEGER NOT NULL)",
    "CREATE TABLE records (section TEXT NOT NULL, key TEXT NOT NULL, checksum INTEGER NOT NULL, "
    "data BLOB NOT NULL, UNIQUE (section, key))",
]
# These say that the disk or another job is at fault, and not the file's content.
_OUTSIDE_CAUSES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
}


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged ({cause}). It was left as it is; restore it from a backup.")


def _foreign(path: Path) -> InputError:
    return InputError(
        f"{path} is not a hedgeprobe state file, or its start is damaged. It was left as it is."
    )


@contextmanager
def translated_errors(path: Path) -> Iterator[None]:
    """SQLite's errors become InputError for a bad file, and OSError for a bad disk or a held lock."""
    try:
        yield
    except UnicodeDecodeError as error:  # SQLite's message quotes the damaged bytes
        raise damaged(path, "unreadable text") from error
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _OUTSIDE_CAUSES:
            raise OSError(f"Cannot use {path}: {error}. What it held before is unchanged.") from error
        raise _foreign(path) if code == sqlite3.SQLITE_NOTADB else damaged(path, error) from error


def create(path: Path, header: tuple[str, int]) -> bool:
    """Make a blank state, unless a racing job just did. It appears whole, so an empty file means damage."""
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        with closing(sqlite3.connect(draft)) as database:
            database.executescript(
                f"PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; BEGIN; {'; '.join(_TABLES)};"
                f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}"
            )
            database.execute("INSERT INTO header VALUES (?, ?)", header)
            database.commit()
        try:
            os.link(draft, path)
        except OSError:
            if path.exists():
                return False
            draft.rename(path)  # some drives have no hard links
        return True
    finally:
        draft.unlink(missing_ok=True)


def connect(path: Path) -> sqlite3.Connection:
    if not path.is_file():
        raise InputError(f"There is no state file at {path}.")
    address = path.resolve().as_uri()
    # Opening another program's database could alter it, by replaying its journal, so look first. SQLite must
    # do the looking: closing a handle of our own would drop every lock that this process has on the file.
    with closing(sqlite3.connect(f"{address}?mode=ro&immutable=1", uri=True)) as glance:
        glance.execute("PRAGMA writable_schema = ON")  # accepts a file that a killed job left half grown
        if glance.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise _foreign(path)
    return sqlite3.connect(
        f"{address}?mode=rw", LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )


def check_format(database: sqlite3.Connection, path: Path) -> None:
    """Call inside a transaction, after SQLite has rolled back whatever a killed job left."""
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, which is newer than this hedgeprobe reads "
            f"({FORMAT_VERSION}). It was left as it is; upgrade hedgeprobe."
        )
    tables = [sql for (sql,) in database.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")]
    if version != FORMAT_VERSION or tables != _TABLES:
        raise damaged(path, "its tables are not those of its format")
    if path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0]:
        raise damaged(path, "it is truncated")
    database.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    database.execute("PRAGMA secure_delete = OFF")  # some builds would write zeros over all that is dropped
