"""A diskcache folder of checksummed entries. Each entry's header is its row's tag, so the value is stored as it is."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from diskcache.core import DBNAME

from spvforge_cache import connections
from spvforge_cache.adapter import LEAST_RECENTLY_USED, ConnectedCache
from spvforge_cache.disk import MIN_FILE_SIZE, BytesDisk
from spvforge_cache.entry import make_header, sound_value

_VERSION = 2
_SET_TIME_OF_USE = "UPDATE Cache SET access_time = ? WHERE key = ?"
_SECONDS_TO_ORPHAN = 60  # A build writes a value's file before its row.


def database_path(folder: str) -> str:
    return os.path.join(folder, DBNAME)


def remove_entries(folder: str) -> None:
    """Removes the database and the files of its values, without opening it."""
    connections.remove_database(database_path(folder))
    with suppress(FileNotFoundError):
        disk = BytesDisk(folder)
        for file in disk.files():
            disk.remove(file.name)


class Database:
    """Every method may raise any of `connections.ERRORS`. Callers take turns."""

    def __init__(self, folder: str, writable: bool) -> None:
        """If `writable`, it makes the database where there is none."""
        self.writable = writable
        connect = connections.connect_to_write if writable else connections.connect_to_read
        self._connection = connect(database_path(folder))
        self._execute = self._connection.execute
        self._disk = BytesDisk(folder)
        try:
            self._cache = ConnectedCache(self._connection, self._disk)
            self.has_tables = connections.has_tables(self._connection)
            if writable and not self.has_tables:
                self._create_tables()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def find(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """The values that are present and sound. This takes no lock and writes nothing, so see `record_use`."""
        self._cache.reset("eviction_policy", "none", update=False)
        self._execute("BEGIN")
        try:
            rows = [(key, *self._cache.get(key, tag=True)) for key in keys]
        finally:
            self._cache.reset("eviction_policy", LEAST_RECENTLY_USED, update=False)
            self._connection.rollback()
        return {key: value for key, value, header in rows if sound_value(key, header, value) is not None}

    def record_use(self, keys: Iterable[bytes]) -> None:
        """Notes the time by which diskcache evicts. Its own `get` would compile a new statement for each key."""
        now = time.time()
        with self._patience(connections.BRIEF_PATIENCE), self._cache.transact():
            self._connection.executemany(_SET_TIME_OF_USE, [(now, key) for key in keys])

    def add(self, values: Mapping[bytes, bytes]) -> None:
        """The small values share a transaction. A large one has its own, which starts once its file is written."""
        small = [(key, value, make_header(key, value)) for key, value in values.items() if len(value) < MIN_FILE_SIZE]
        for key, value in values.items():
            if len(value) >= MIN_FILE_SIZE:
                with self._removing_files_on_failure():
                    self._cache.set(key, value, tag=make_header(key, value))
        with self._cache.transact():
            for key, value, header in small:
                self._cache.set(key, value, tag=header)

    def carried_over(self) -> int:
        """How far the database of version 1 has been copied: the number of its last row that was."""
        rows = self._execute("SELECT value FROM Settings WHERE key = 'carried_over'").fetchall()
        return int(rows[0][0]) if rows else 0

    def carry_over(self, start: int, end: int, entries: Iterable[tuple[bytes, bytes, float]]) -> None:
        """Moves `carried_over` from `start` to `end`, and adds each key, value and time of use in between.

        It does nothing if another build was first.
        """
        with self._removing_files_on_failure(), self._cache.transact():
            if self.carried_over() == start:
                for key, value, used in entries:
                    if self._cache.add(key, value, tag=make_header(key, value)):
                        self._execute(_SET_TIME_OF_USE, (used, key))
                self._execute("REPLACE INTO Settings VALUES ('carried_over', ?)", (end,))

    def count(self) -> int:
        return len(self._cache)

    def volume(self) -> int:
        return self._cache.volume()

    def evict(self, size: int) -> None:
        """Removes the least recently used entries until the folder fits in `size` bytes."""
        self._tidy()
        self._cache.cull_to(size)

    def remove_unused(self, since: float) -> None:
        self._cache.delete_where("ifnull(access_time + 0, 0) < ?", since)

    def verify(self, repair: bool) -> int:
        """Counts the damaged entries, and with `repair` removes them."""
        connections.check_integrity(self._connection)
        rows = self._execute("SELECT rowid, key, raw FROM Cache").fetchall()
        damaged = [row for row, key, raw in rows if not (raw == 1 and isinstance(key, bytes) and self.find([key]))]
        if repair:
            for row in damaged:
                self._cache.delete_where("rowid = ?", row)
            self._tidy()
        return len(damaged)

    def _create_tables(self) -> None:
        deadline = time.monotonic() + connections.LOCK_PATIENCE
        while True:
            try:
                self._connection.executescript(
                    "PRAGMA page_size = 8192; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL"
                )
                break
            except sqlite3.OperationalError as error:  # SQLite does not wait for the lock that a new journal needs.
                if connections.result_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.002)
        self._execute("BEGIN IMMEDIATE")
        with self._connection:
            if not connections.has_tables(self._connection):
                self._cache.create_tables()
                self._execute(f"PRAGMA user_version = {_VERSION}")
        self.has_tables = True

    def _tidy(self) -> None:
        """Removes the files that a killed build left without a row, and corrects diskcache's running totals."""
        with self._cache.transact():
            files = dict(self._execute("SELECT filename, size FROM Cache WHERE filename IS NOT NULL").fetchall())
            self._cache.reset("size", sum(files.values()))
            self._cache.reset("count", self._execute("SELECT count(*) FROM Cache").fetchone()[0])
        for file in self._disk.files():
            with suppress(FileNotFoundError):
                if file.name not in files and file.stat().st_mtime < time.time() - _SECONDS_TO_ORPHAN:
                    self._disk.remove(file.name)

    @contextmanager
    def _patience(self, seconds: float) -> Iterator[None]:
        self._execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
        try:
            yield
        finally:
            self._execute(f"PRAGMA busy_timeout = {connections.LOCK_PATIENCE * 1000:.0f}")

    @contextmanager
    def _removing_files_on_failure(self) -> Iterator[None]:
        self._disk.written.clear()
        try:
            yield
        except BaseException:
            for name in self._disk.written:
                self._disk.remove(name)
            raise
