"""`diskcache.Cache`, on a connection that the caller opened. All use of diskcache's protected members is here.

As it comes, opening a cache writes to it, so that fails in a read-only folder or on a full disk, and waits a minute
for a lock. It also expands `$NAME` in the folder's name, and makes an attribute or a pragma of each stored setting.
"""

import os
import sqlite3
import time
from collections.abc import Callable

import diskcache

from spvforge_cache.disk import MIN_FILE_SIZE, BytesDisk

LEAST_RECENTLY_USED = "least-recently-used"

_ROWS_PER_TRANSACTION = 100
_SETTINGS = {
    "statistics": 0,
    "eviction_policy": LEAST_RECENTLY_USED,
    "cull_limit": 0,  # `set` evicts nothing; `cull` does.
    "disk_min_file_size": MIN_FILE_SIZE,
    "sqlite_synchronous": 0,  # What a power cut tears fails its checksum.
    "sqlite_cache_size": 64,  # pages; an entry is read once
    "sqlite_mmap_size": 0,  # A mapped file that is cut short would kill the process.
}


class ConnectedCache(diskcache.Cache):  # type: ignore[misc]
    """Its settings are the ones above, whatever the database says. Threads take turns."""

    def __init__(self, connection: sqlite3.Connection, disk: BytesDisk) -> None:
        self._connection = connection
        self._disk = disk
        self._txn_id = None
        for name, value in _SETTINGS.items():
            self.reset(name, value, update=False)

    def create_tables(self) -> None:
        """Runs diskcache's own constructor, on an empty database. It needs a folder's name, but only for its Disk."""
        disk = self._disk
        super().__init__(os.curdir, disk=BytesDisk, **_SETTINGS)
        self._disk = disk

    @property
    def _con(self) -> sqlite3.Connection:
        return self._connection

    @property
    def _sql_retry(self) -> Callable[..., sqlite3.Cursor]:
        return self._connection.execute

    def close(self) -> None:
        """The connection is the caller's to close."""

    def volume(self) -> int:
        """The bytes on disk, without the pages that this transaction has freed."""
        pages, free, page_size = (
            self._sql(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * page_size + self.reset("size"))

    def cull_to(self, size: int) -> None:
        """Evicts one row at a time, until the cache fits in `size` bytes.

        `cull` takes ten at a time, which could be all of a cache of large values.
        """
        self.reset("size_limit", size, update=False)
        while True:
            with self._transact() as (sql, cleanup):
                for _ in range(_ROWS_PER_TRANSACTION):
                    changes = self._connection.total_changes
                    self._cull(time.time(), sql, cleanup, limit=1)
                    if self._connection.total_changes == changes:
                        return

    def delete_where(self, condition: str, *parameters: object) -> None:
        """Deletes the rows that meet an SQL condition, and their files."""
        select = f"SELECT rowid, filename FROM Cache WHERE {condition} LIMIT {_ROWS_PER_TRANSACTION}"
        while True:
            with self._transact() as (sql, cleanup):
                rows = sql(select, parameters).fetchall()
                deleted = sum(sql("DELETE FROM Cache WHERE rowid = ?", (row,)).rowcount for row, _ in rows)
                for _, filename in rows:
                    cleanup(filename)
            if deleted < _ROWS_PER_TRANSACTION:
                return
