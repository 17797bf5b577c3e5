"""diskcache, restricted to bytes inside the database and to a bounded wait for its lock."""

import sqlite3
import time
from collections.abc import Callable, Mapping

import diskcache
from diskcache.core import MODE_RAW


class _BytesDisk(diskcache.Disk):  # type: ignore[misc]
    """Stock diskcache lets a row choose to be unpickled (CVE-2025-69872), and name a file to read or delete."""

    def store(self, value: bytes, read: bool, key: object = None) -> tuple[int, int, None, bytes]:
        return 0, MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: object, read: bool) -> object:
        return value

    def remove(self, file_path: str) -> None:
        pass


class Writer(diskcache.Cache):  # type: ignore[misc]
    """Creates the database and adds rows to it."""

    def __init__(self, directory: str, patience: float) -> None:
        self._patience = patience
        self._is_new = True
        # Settings persist in the database, so each one is passed.
        super().__init__(
            directory,
            timeout=0,
            disk=_BytesDisk,
            statistics=0,
            tag_index=0,
            eviction_policy="least-recently-used",
            cull_limit=0,  # The store evicts once a batch, not once a row.
            sqlite_auto_vacuum=1,
            sqlite_cache_size=2048,
            sqlite_journal_mode="wal",
            sqlite_mmap_size=0,  # A mapped file that is cut short raises SIGBUS.
            sqlite_synchronous=0,  # What a power cut tears fails its checksum.
        )

    @property
    def _sql(self) -> Callable[..., sqlite3.Cursor]:
        # Every statement comes through here. While it opens, stock diskcache waits a minute whatever its timeout.
        return self._execute

    def _execute(self, statement: str, parameters: tuple[object, ...] = ()) -> sqlite3.Cursor:
        connection: sqlite3.Connection = self._con
        if self._is_new:  # diskcache sets this too, but only after it has waited for the disk several times.
            self._is_new = False
            self._execute("PRAGMA synchronous = 0")
        deadline = time.monotonic() + self._patience
        while True:
            try:
                return connection.execute(statement, parameters)
            except sqlite3.OperationalError as error:
                if str(error) != "database is locked":
                    raise
            if time.monotonic() > deadline:
                raise TimeoutError("another process holds its lock")
            time.sleep(0.002)

    def add_all(self, entries: Mapping[bytes, bytes]) -> None:
        # Connections belong to threads, and the next batch may come from another.
        with self, self.transact():
            for key, entry in entries.items():
                self.set(key, entry)
