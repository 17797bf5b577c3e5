"""The store on disk: a diskcache database that heals when damaged and never fails a build.

Rows are added through diskcache. They are read with SQLite alone, because diskcache cannot open a read-only
folder, takes the write lock for each lookup, and takes longer to import than a hundred hits take to serve.
"""

import os
import sqlite3
import time
from _thread import allocate_lock
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from spvforge_cache.entry import seal, unseal

if TYPE_CHECKING:
    from spvforge_cache.writer import Writer

_LOCK_PATIENCE = 2.0
_KEYS_PER_QUERY = 500
_ROW_OVERHEAD = 128

# Result codes that tell of the surroundings. Any other failure means that the database is damaged.
_NOT_DAMAGE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
}


class Usage(NamedTuple):
    entries: int
    size: int  # bytes on disk


class LocalStore:
    """`get` and `put` raise nothing: they report trouble to `warn`, once. Threads may share a store.

    The other methods are for upkeep, and raise OSError or sqlite3.Error.
    """

    def __init__(self, directory: str, max_size: int, read_only: bool, warn: Callable[[str], None]) -> None:
        # diskcache expands the name in this way, and both connections must open one file.
        self.directory = os.path.abspath(os.path.expandvars(os.path.expanduser(directory)))
        self._path = os.path.join(self.directory, "cache.db")
        self._max_size = max_size
        self._read_only = read_only
        self._warn: Callable[[str], None] | None = warn
        self._lock = allocate_lock()
        self._connection: sqlite3.Connection | None = None
        self._writer: Writer | None = None
        self._inode: int | None = None
        self._can_read = True
        self._can_write = not read_only
        self._used: set[int] = set()

    def exists(self) -> bool:
        return os.path.exists(self._path)

    def get(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """The values that are present and sound."""
        found: dict[bytes, bytes] = {}
        with self._lock:
            if self._can_read:
                try:
                    self._read(list(keys), found)
                except Exception as error:
                    if not self._recover(error):
                        self._can_read = self._can_write = False
        return found

    def put(self, values: Mapping[bytes, bytes]) -> None:
        """Adds `values` in one transaction, and records which entries were used since the last call."""
        with self._lock:
            if self._can_write and self._used:
                with suppress(sqlite3.Error):
                    self._record_use()
            for _attempt in range(2 if self._can_write and values else 0):
                try:
                    return self._write(values)
                except Exception as error:
                    self._can_write = self._recover(error)
                    if not self._can_write:
                        return

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def usage(self) -> Usage:
        if not (database := self._connect()):
            return Usage(0, 0)
        return Usage(database.execute("SELECT count(*) FROM Cache").fetchone()[0], _volume(database))

    def prune(self, unused_since: float | None = None) -> None:
        """Removes what was last used before that time, and evicts down to the size limit."""
        if database := self._connect():
            if unused_since is not None:
                database.execute("DELETE FROM Cache WHERE access_time < ?", (unused_since,))
            _evict(database, self._max_size)

    def verify(self) -> int:
        """Counts the damaged entries and, unless read-only, removes them."""
        if not (database := self._connect()):
            return 0
        if database.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
            raise sqlite3.DatabaseError("database disk image is malformed")
        rows = database.execute("SELECT rowid, key, value FROM Cache")
        damaged = [row for row, key, entry in rows if unseal(key, entry) is None]
        if not self._read_only:
            _delete(database, damaged)
        return len(damaged)

    def clear(self) -> None:
        self._disconnect()
        for suffix in ("-wal", "-shm", "-journal", ""):
            with suppress(FileNotFoundError):
                os.remove(self._path + suffix)

    def is_damage(self, error: BaseException) -> bool:
        """Whether `error` means that only a new database will help."""
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_READONLY:  # One flipped byte of the header has this effect.
            return self._is_writable()
        return code not in _NOT_DAMAGE and not isinstance(error, OSError | ImportError)

    def _is_writable(self) -> bool:
        return os.access(self.directory, os.W_OK) and os.access(self._path, os.W_OK)

    def _connect(self) -> sqlite3.Connection | None:
        """None until a writer has made the database."""
        if self._connection is None:
            try:
                self._inode = os.stat(self._path).st_ino
            except FileNotFoundError:
                return None
            if not self._read_only and self._is_writable():
                mode = "mode=rw"
            else:  # Even to read, SQLite makes files beside a database that is not declared immutable.
                mode = "mode=ro" if os.path.exists(self._path + "-shm") else "immutable=1"
            escaped = "".join(f"%{byte:02x}" for byte in os.fsencode(self._path))
            database = sqlite3.connect(
                f"file:{escaped}?{mode}", _LOCK_PATIENCE, isolation_level=None, check_same_thread=False, uri=True
            )
            try:
                database.execute("PRAGMA synchronous = 0")
                if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'Cache'").fetchall():
                    database.text_factory = lambda text: text.decode(errors="replace")
                    self._connection = database
            finally:
                if self._connection is None:
                    database.close()
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            with suppress(sqlite3.Error):
                self._connection.close()
        self._connection = self._writer = None
        self._used.clear()

    def _read(self, keys: list[bytes], found: dict[bytes, bytes]) -> None:
        if not keys or not (database := self._connect()):
            return
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            some = keys[start : start + _KEYS_PER_QUERY]
            query = f"SELECT rowid, key, value FROM Cache WHERE raw = 1 AND key IN ({','.join('?' * len(some))})"
            for row, key, entry in database.execute(query, some):
                if (value := unseal(key, entry)) is not None:
                    found[key] = value
                    self._used.add(row)

    def _record_use(self) -> None:
        rows, self._used = ",".join(map(str, self._used)), set()
        if database := self._connection:
            database.execute("PRAGMA busy_timeout = 100")  # The order of eviction is not worth a wait.
            try:
                database.execute(f"UPDATE Cache SET access_time = ? WHERE rowid IN ({rows})", (time.time(),))
            finally:
                database.execute(f"PRAGMA busy_timeout = {_LOCK_PATIENCE * 1000:.0f}")

    def _write(self, values: Mapping[bytes, bytes]) -> None:
        if self._writer is None:
            from spvforge_cache.writer import Writer

            os.makedirs(self.directory, 0o700, exist_ok=True)
            with suppress(FileNotFoundError):
                self._inode = self._inode or os.stat(self._path).st_ino
            self._writer = Writer(self.directory, _LOCK_PATIENCE)
        database = self._connect()  # While this is open, closing the writer's connection costs no checkpoint.
        self._writer.add_all({key: seal(key, value) for key, value in values.items()})
        if database and _volume(database) > self._max_size:
            _evict(database, self._max_size * 9 // 10)

    def _recover(self, error: BaseException) -> bool:
        """Reports `error`, and starts a new database if that helps. Returns whether it did."""
        while isinstance(error.__context__, sqlite3.Error):  # A failed rollback hides what caused it.
            error = error.__context__
        if not self._read_only and self.is_damage(error):
            try:
                self._disconnect()
                with suppress(FileNotFoundError):
                    if os.stat(self._path).st_ino == self._inode:  # If not, another build has just replaced it.
                        self.clear()
                self._inode = None
            except OSError as failure:
                error = failure
            else:
                self._warn_once(f"the cache in {self.directory} was damaged, so it starts afresh")
                return True
        self._warn_once(f"cannot use the cache in {self.directory}: {getattr(error, 'strerror', None) or error}")
        return False

    def _warn_once(self, message: str) -> None:
        warn, self._warn = self._warn, None
        if warn:
            warn(message)


def _volume(database: sqlite3.Connection) -> int:
    pages, free, size = (
        int(database.execute(f"PRAGMA {name}").fetchall()[0][0])
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def _delete(database: sqlite3.Connection, rows: list[int]) -> int:
    return database.execute(f"DELETE FROM Cache WHERE rowid IN ({','.join(map(str, rows))})").rowcount


def _evict(database: sqlite3.Connection, size: int) -> None:
    """Removes the least recently used entries until the database fits in `size` bytes."""
    while (excess := _volume(database) - size) > 0:
        oldest = []
        cursor = database.execute("SELECT rowid, length(value) FROM Cache ORDER BY access_time")
        for row, length in cursor:
            oldest.append(row)
            excess -= (length or 0) + _ROW_OVERHEAD
            if excess <= 0:
                break
        cursor.close()
        if not _delete(database, oldest):
            return
