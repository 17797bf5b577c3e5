"""The store on disk: a database that heals when damaged and never fails a build."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from spvforge_cache import connections, version1
from spvforge_cache.database import Database, database_path, remove_entries

_FOLDER_NAME = "spvforge.store"  # The cache's own folder may hold other files.


class StoreError(Exception):
    """Upkeep failed. If `is_damage`, only a new database will help."""

    def __init__(self, message: str, is_damage: bool) -> None:
        super().__init__(message)
        self.is_damage = is_damage


class LocalStore:
    """`get` and `put` raise nothing: they report trouble to `warn`, once. Threads may share a store.

    The other methods are for upkeep, and raise StoreError.
    """

    def __init__(self, directory: str, max_size: int, read_only: bool, warn: Callable[[str], None]) -> None:
        self.directory = os.path.abspath(os.path.expanduser(directory))
        self._folder = os.path.join(self.directory, _FOLDER_NAME)
        self._path = database_path(self._folder)
        self._old_path = os.path.join(self.directory, version1.FILE_NAME)
        self._max_size = max_size
        self._read_only = read_only
        self._warn: Callable[[str], None] | None = warn
        self._lock = threading.Lock()
        self._database: Database | None = None
        self._inode: int | None = None  # of the database, when it was opened
        self._write_error: BaseException | None = None  # why nothing more is stored
        self._can_read = True
        self._used: set[bytes] = set()

    def exists(self) -> bool:
        return os.path.exists(self._path) or os.path.exists(self._old_path)

    def get(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """The values that are present and sound."""
        wanted = list(keys)
        found: dict[bytes, bytes] = {}
        with self._lock:
            if not (wanted and self._can_read):
                return found
            try:
                if database := self._open_to_read():
                    found = database.find(wanted)
                    self._used.update(found)
                if old := self._not_carried_over():
                    with suppress(*connections.ERRORS):  # It serves only to explain misses.
                        found |= old.find(key for key in wanted if key not in found)
            except Exception as error:
                if not self._recover(error):
                    self._can_read = False
        return found

    def put(self, values: Mapping[bytes, bytes]) -> None:
        """Adds `values`, and records which entries were used since the last call."""
        room = self._max_size * 9 // 10
        values = {key: value for key, value in values.items() if len(value) <= room}
        with self._lock:
            used, self._used = self._used, set()
            if used and self._database and self._database.writable:
                with suppress(*connections.ERRORS):  # The order of eviction is not worth a warning.
                    self._database.record_use(used)
            for _attempt in range(2 if values and not self._read_only else 0):
                try:
                    database = self._open_to_write()
                    database.add(values)
                    if database.volume() > self._max_size:
                        database.evict(room)
                    return
                except Exception as error:
                    if not self._recover(error):
                        return

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def check_path(self) -> None:
        """Tells a cache that cannot be reached, such as one whose folder is a file, from one that is not there yet."""
        with self._upkeep(), suppress(FileNotFoundError):
            os.stat(self._path)

    def usage(self) -> tuple[int, int]:
        """The number of entries, and the bytes on disk."""
        with self._upkeep():
            parts = [part for part in (self._open_to_read(), self._not_carried_over()) if part]
            return sum(part.count() for part in parts), sum(part.volume() for part in parts)

    def prune(self, unused_since: float | None = None) -> None:
        """Removes what was last used before that time, and evicts down to the size limit."""
        with self._upkeep():
            database = self._open_to_write()
            if unused_since is not None:
                database.remove_unused(unused_since)
            database.evict(self._max_size)

    def verify(self) -> int:
        """Counts the damaged entries and, unless read-only, removes them."""
        with self._upkeep():
            database, old = self._open_to_read(), self._not_carried_over()
            damaged = (database.verify(database.writable) if database else 0) + (old.count_damaged() if old else 0)
            if damaged and self._write_error:
                raise self._write_error
            return damaged

    def reset(self) -> None:
        """Removes the database, but not the file of version 1."""
        with self._upkeep():
            self._disconnect()
            remove_entries(self._folder)

    def clear(self) -> None:
        """Removes everything."""
        with self._upkeep():
            connections.remove_database(self._old_path)
        self.reset()
        with suppress(OSError):
            os.rmdir(self._folder)

    def _open_to_read(self) -> Database | None:
        """None until a build has stored something. It is writable if it can be, so that uses are recorded."""
        if not self._database and self.exists() and not (self._read_only or self._write_error):
            try:
                self._open_to_write()
            except connections.ERRORS as error:
                if self._is_damage(error):
                    raise
                self._stop_writing(error)
        if not self._database and os.path.exists(self._path):
            self._database = Database(self._folder, writable=False)
            if not self._database.has_tables:
                self._disconnect()
        return self._database

    def _open_to_write(self) -> Database:
        if self._write_error:
            raise self._write_error
        if not self._database:
            os.makedirs(self.directory, 0o700, exist_ok=True)
            os.makedirs(self._folder, exist_ok=True)
            if not self._is_writable():
                raise PermissionError(0, "it is read-only")
            self._inode = self._current_inode()
            self._database = Database(self._folder, writable=True)
            self._inode = self._inode or self._current_inode()
            if self._not_carried_over():
                self._carry_over(self._database)
        return self._database

    def _carry_over(self, database: Database) -> None:
        if not version1.carry_over(self._old_path, database):
            self._warn_once(f"{self._old_path} is damaged, so some of an earlier release's entries are lost")
        if database.volume() > self._max_size:
            database.evict(self._max_size)

    def _not_carried_over(self) -> version1.Version1 | None:
        """What the file of version 1 has yet to give. Where nothing can be written, it is read in place."""
        if not os.access(self._old_path, os.R_OK) or not os.path.isfile(self._old_path):
            return None
        start = self._database.carried_over() if self._database else 0
        return version1.Version1(self._old_path, start) if start < version1.ALL_ROWS else None

    def _is_writable(self) -> bool:
        return all(os.access(path, os.W_OK) for path in (self._folder, self._path) if os.path.exists(path))

    def _current_inode(self) -> int | None:
        try:
            return os.stat(self._path).st_ino
        except FileNotFoundError:
            return None

    def _disconnect(self) -> None:
        if self._database:
            with suppress(sqlite3.Error):
                self._database.close()
        self._database = None
        self._used.clear()

    def _stop_writing(self, error: BaseException) -> None:
        self._write_error = error
        self._disconnect()

    def _recover(self, error: BaseException) -> bool:
        """Reports `error`, and starts a new database if that helps. Returns whether it did."""
        if not (self._read_only or self._write_error) and self._is_damage(error):
            try:
                self._disconnect()
                if self._current_inode() == self._inode:  # If not, another build has just replaced it.
                    remove_entries(self._folder)
            except OSError as failure:
                error = failure
            else:
                self._warn_once(f"the cache in {self.directory} was damaged, so it starts afresh")
                return True
        self._stop_writing(error)
        self._warn_once(self._describe(error))
        return False

    def _is_damage(self, error: BaseException) -> bool:
        if connections.result_code(error) == sqlite3.SQLITE_READONLY:  # One flipped byte of the header does this.
            return self._is_writable()
        return connections.is_damage(error)

    def _describe(self, error: BaseException) -> str:
        cause = connections.first_cause(error)
        is_locked = connections.result_code(error) == sqlite3.SQLITE_BUSY
        reason = "another process holds its lock" if is_locked else getattr(cause, "strerror", None) or cause
        return f"cannot use the cache in {self.directory}: {reason}"

    def _warn_once(self, message: str) -> None:
        warn, self._warn = self._warn, None
        if warn:
            warn(message)

    @contextmanager
    def _upkeep(self) -> Iterator[None]:
        try:
            yield
        except connections.ERRORS as error:
            raise StoreError(self._describe(error), self._is_damage(error)) from error
