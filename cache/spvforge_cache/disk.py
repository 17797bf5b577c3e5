"""How diskcache turns keys and values into rows and files: as bytes, and nothing else.

With diskcache's own `Disk`, a row chooses whether it is unpickled (CVE-2025-69872), and which file is read or deleted.
"""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress

import diskcache
from diskcache.core import MODE_BINARY, MODE_RAW

MIN_FILE_SIZE = 1 << 16

_FILE_NAME = re.compile(r"[0-9a-f]{32}\.val")


class BytesDisk(diskcache.Disk):  # type: ignore[misc]
    """A small value is in its row. A large one is a file directly in `folder`, and is not copied on its way."""

    def __init__(self, folder: str, **settings: int) -> None:
        super().__init__(folder, **settings)
        self._folder = folder
        self.written: list[str] = []  # for a caller that must remove the files of a failed transaction

    def put(self, key: bytes) -> tuple[bytes, bool]:
        return _require_bytes(key), True

    def get(self, key: object, raw: object) -> object:
        return key

    def store(self, value: bytes, read: bool, key: object = None) -> tuple[int, int, str | None, bytes | None]:
        """The row's size, mode, file name and value."""
        if len(_require_bytes(value)) < MIN_FILE_SIZE:
            return 0, MODE_RAW, None, value
        name = f"{os.urandom(16).hex()}.val"
        self.written.append(name)
        with open(os.path.join(self._folder, name), "xb") as file:
            file.write(value)
        return len(value), MODE_BINARY, name, None

    def fetch(self, mode: object, filename: object, value: object, read: bool) -> bytes:
        """The value, and never an open file. Raises OSError, which diskcache takes for a miss."""
        if mode == MODE_RAW and isinstance(value, bytes):
            return value
        path = self._path(filename)
        if mode != MODE_BINARY or not path or not stat.S_ISREG(os.lstat(path).st_mode):
            raise OSError("the row is damaged")
        with open(path, "rb") as file:
            return file.read()

    def remove(self, file_path: object) -> None:
        if path := self._path(file_path):
            with suppress(OSError):
                os.remove(path)

    def files(self) -> Iterator[os.DirEntry[str]]:
        """The files of values, whether or not a row names them."""
        with os.scandir(self._folder) as entries:
            yield from (entry for entry in entries if _FILE_NAME.fullmatch(entry.name))

    def _path(self, name: object) -> str | None:
        """None for a name that `store` could not have chosen."""
        return os.path.join(self._folder, name) if isinstance(name, str) and _FILE_NAME.fullmatch(name) else None


def _require_bytes(given: bytes) -> bytes:
    if not isinstance(given, bytes):
        raise TypeError(f"the cache holds only bytes, not {type(given).__name__}")
    return given
