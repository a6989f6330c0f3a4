"""Opens the ledger, brings its format up to date, and says why when it can't be used."""

import contextlib
import errno
import sqlite3
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.ledger.schema import APPLICATION_ID, MIGRATIONS

_LOCKED = "is locked by another program. Close that program"
_FULL = "can't grow, since its disk is full. Free some space"
_DAMAGED = "is damaged, and has been left as it is. Move it away, and a new one is started"
_NO_ACCESS = "can't be opened or written. Check its permissions, or set MCP_TRIM_DATA_DIR to another folder"
_CAUSES = {
    sqlite3.SQLITE_BUSY: _LOCKED,
    sqlite3.SQLITE_LOCKED: _LOCKED,
    sqlite3.SQLITE_PROTOCOL: _LOCKED,
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: "met a disk error. Check that its disk is not full or failing",
    sqlite3.SQLITE_READONLY: "is read-only. Make its folder and the files in it writable",
    sqlite3.SQLITE_CANTOPEN: _NO_ACCESS,
    sqlite3.SQLITE_PERM: _NO_ACCESS,
}


class LedgerError(UserError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"The ledger {path} {cause}.")
        self.locked = cause == _LOCKED


def ledger_path() -> Path:
    return files.data_dir().absolute() / "ledger.sqlite3"


@contextlib.contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Takes the write lock at once, since SQLite won't wait for it in the middle of a transaction."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def _version(db: sqlite3.Connection, path: Path) -> int:
    owner, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if owner != APPLICATION_ID and (owner or version or tables):
        raise LedgerError(path, "is another program's database. Move it away, or set MCP_TRIM_DATA_DIR")
    if version > len(MIGRATIONS):
        raise LedgerError(path, "is from a newer mcp-trim, and has been left as it is. Upgrade mcp-trim")
    return int(version)


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    """Then readers and the writer don't block each other. SQLite doesn't wait for this change's lock."""
    deadline = time.perf_counter() + db.execute("PRAGMA busy_timeout").fetchone()[0] / 1000
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.perf_counter() > deadline:
                raise
            time.sleep(0.01)


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    if _version(db, path) == len(MIGRATIONS):
        return
    _use_write_ahead_log(db)
    with transaction(db):
        for script in MIGRATIONS[_version(db, path) :]:  # Another process may have been quicker.
            for statement in script.split(";\n"):
                db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _exists(path: Path, create: bool) -> bool:
    try:
        if create and not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                path.touch(0o600, exist_ok=False)  # SQLite gives its side files the same mode.
        return path.exists()
    except OSError as error:
        raise LedgerError(path, _FULL if error.errno == errno.ENOSPC else _NO_ACCESS) from error


@contextlib.contextmanager
def opened(path: Path, *, create: bool = False, timeout: float = 2) -> Iterator[sqlite3.Connection]:
    """A connection for one piece of work, so that a file that was moved or mended is noticed.

    A missing ledger reads as an empty one. `timeout` is how many seconds to wait for a lock.
    """
    address = f"{path.as_uri()}?mode=rw" if _exists(path, create) else ":memory:"
    try:
        db = sqlite3.connect(address, timeout=timeout, isolation_level=None, uri=True)
        with contextlib.closing(db):
            _migrate(db, path)
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA foreign_keys = ON")
            yield db
    except sqlite3.DatabaseError as error:
        if not hasattr(error, "sqlite_errorcode"):  # Python's complaint about our call, not SQLite's.
            raise
        raise LedgerError(path, _CAUSES.get(error.sqlite_errorcode & 0xFF, _DAMAGED)) from error
    except zlib.error as error:
        raise LedgerError(path, _DAMAGED) from error


@contextlib.contextmanager
def snapshot() -> Iterator[sqlite3.Connection]:
    """For reading. Every query sees the ledger as it was at the first, so a page's figures agree."""
    with opened(ledger_path()) as db:
        db.execute("BEGIN")
        yield db


def verify(path: Path) -> int:
    """Returns the number of sessions. Raises LedgerError if the file is damaged or can't be written."""
    with opened(path) as db:
        if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise LedgerError(path, _DAMAGED)
        with transaction(db):
            db.execute("UPDATE state SET writes = writes")
        return int(db.execute("SELECT count(*) FROM sessions").fetchone()[0])
