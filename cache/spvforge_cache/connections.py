"""Opens SQLite files, even where nothing can be written, and tells damage from trouble with the surroundings."""

import os
import sqlite3
from contextlib import suppress

import diskcache

LOCK_PATIENCE = 2.0  # seconds
BRIEF_PATIENCE = 0.1  # for what can be done without

# Result codes that tell of the surroundings. Any other means that the database is damaged.
_NOT_DAMAGE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}

# All that using a database may raise. diskcache gives the last two for rows that break its assumptions, and so does
# sqlite3 for a message that quotes a damaged schema.
ERRORS = (OSError, sqlite3.Error, diskcache.Timeout, ValueError, TypeError)


def connect_to_write(path: str) -> sqlite3.Connection:
    """Creates the file if there is none."""
    return _connect(path, "mode=rwc", LOCK_PATIENCE)


def connect_to_read(path: str) -> sqlite3.Connection:
    """Changes no file and needs no room. SQLite usually makes a log and its index even for a reader.

    Without them, it takes no locks, so reading may fail while another process writes.
    """
    if os.path.exists(path + "-shm"):
        with suppress(sqlite3.OperationalError):
            return _connect(path, "mode=ro&readonly_shm=1", BRIEF_PATIENCE)
    return _connect(path, "mode=ro&immutable=1", BRIEF_PATIENCE)


def _connect(path: str, parameters: str, patience: float) -> sqlite3.Connection:
    escaped = "".join(f"%{byte:02x}" for byte in os.fsencode(path))
    connection = sqlite3.connect(
        f"file:{escaped}?{parameters}", timeout=patience, isolation_level=None, check_same_thread=False, uri=True
    )
    connection.text_factory = lambda text: text.decode(errors="replace")
    try:
        has_tables(connection)  # SQLite opens its files at the first query.
    except BaseException:
        connection.close()
        raise
    return connection


def has_tables(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall())


def check_integrity(connection: sqlite3.Connection) -> None:
    """Raises sqlite3.DatabaseError unless the file passes SQLite's own check."""
    if connection.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
        raise sqlite3.DatabaseError("database disk image is malformed")


def remove_database(path: str) -> None:
    for suffix in ("-wal", "-shm", "-journal", ""):
        with suppress(FileNotFoundError):
            os.remove(path + suffix)


def first_cause(error: BaseException) -> BaseException:
    """A failed rollback hides what caused it, and diskcache calls every failure to begin a transaction a timeout."""
    while isinstance(error.__context__, sqlite3.Error | diskcache.Timeout):
        error = error.__context__
    return error


def result_code(error: BaseException) -> int:
    """SQLite's primary code, or 0 for an error that is not its own."""
    return getattr(first_cause(error), "sqlite_errorcode", 0) & 0xFF


def is_damage(error: BaseException) -> bool:
    is_of_content = isinstance(first_cause(error), sqlite3.DatabaseError | ValueError | TypeError)
    return is_of_content and result_code(error) not in _NOT_DAMAGE
