"""Reads `spvforge.db`, version 1 of the database. It is never changed, so the release that wrote it can still use it.

entries (key BLOB PRIMARY KEY, entry BLOB)    an entry is its header and then its value
uses (key BLOB PRIMARY KEY, time REAL)
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

from spvforge_cache import connections
from spvforge_cache.database import Database
from spvforge_cache.entry import HEADER_SIZE, sound_value

FILE_NAME = "spvforge.db"
ALL_ROWS = (1 << 63) - 1  # No row has a higher number.

_BYTES_PER_STEP = 4 << 20
_ROWS_PER_STEP = 1000


def _value(key: object, entry: object) -> bytes | None:
    return sound_value(key, entry[:HEADER_SIZE], entry[HEADER_SIZE:]) if isinstance(entry, bytes) else None


class Version1:
    """The rows after the row `start`. Every method may raise any of `connections.ERRORS`."""

    def __init__(self, path: str, start: int) -> None:
        self._path = path
        self._start = start

    def find(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        select = "SELECT key, entry FROM entries WHERE key = ? AND rowid > ?"
        rows = self._select(select, [(key, self._start) for key in keys])
        return {key: value for key, entry in rows if (value := _value(key, entry)) is not None}

    def count(self) -> int:
        return sum(count for (count,) in self._select("SELECT count(*) FROM entries WHERE rowid > ?", [(self._start,)]))

    def volume(self) -> int:
        return os.path.getsize(self._path)

    def count_damaged(self) -> int:
        rows = self._select("SELECT key, entry FROM entries WHERE rowid > ?", [(self._start,)])
        return sum(_value(key, entry) is None for key, entry in rows)

    def _select(self, query: str, parameters: Iterable[tuple[object, ...]]) -> Iterator[sqlite3.Row]:
        with closing(connections.connect_to_read(self._path)) as connection:
            for each in parameters if connections.has_tables(connection) else ():
                yield from connection.execute(query, each)


def carry_over(path: str, database: Database) -> bool:
    """Copies the sound entries into `database`. Returns False if damage to the file kept some from being read.

    It goes in short steps, each of which records how far it got. So builds that run at once share the work, and the
    next build finishes for a killed one. A file that cannot be read now is left for later.
    """
    while (start := database.carried_over()) < ALL_ROWS:
        entries: list[tuple[bytes, bytes, float]] = []
        try:
            end = _read_step(path, start, entries)
        except connections.ERRORS as error:
            if not connections.is_damage(error):
                return True
            database.carry_over(start, ALL_ROWS, entries)
            return False
        database.carry_over(start, end, entries)
    return True


def _read_step(path: str, start: int, entries: list[tuple[bytes, bytes, float]]) -> int:
    """Appends some entries that follow the row `start`. Returns the last row that it read, or ALL_ROWS."""
    select = (
        "SELECT entries.rowid, key, entry, ifnull(time + 0, 0) FROM entries LEFT JOIN uses USING (key) "
        "WHERE entries.rowid > ? ORDER BY entries.rowid"
    )
    size = 0
    with closing(connections.connect_to_read(path)) as connection:
        for row, key, entry, used in connection.execute(select, (start,)) if connections.has_tables(connection) else ():
            if (value := _value(key, entry)) is not None:
                entries.append((key, value, used))
                size += len(value)
            if row > start and (size > _BYTES_PER_STEP or len(entries) >= _ROWS_PER_STEP):
                return int(row)
    return ALL_ROWS
