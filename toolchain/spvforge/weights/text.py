"""Reads parts of a source, which may be too large to hold in memory."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from spvforge import limits

CHUNK_BYTES = 840 << 9  # It fits a CPU's cache, and holds whole elements of any size, in hexadecimal.
_FIRST_CHUNK_BYTES = 1 << 12


class LargeFile(NamedTuple):
    """A file that stays on disk. It is opened for each read, and must be as it was each time."""

    path: str
    size: int
    stamp: tuple[int, ...]


Text = bytes | LargeFile


def open_text(path: str, most_held: int | None = None) -> Text:
    """A file's bytes; or a LargeFile past `most_held` bytes, or else past the limit for code.

    Raises OSError, also for a file or a pipe that is past its limit.
    """
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())  # The size of a pipe is 0.
        if status.st_size > limits.FILE_BYTES:
            raise OSError(0, f"it is larger than {limits.FILE_BYTES >> 30} GiB")
        if status.st_size > (most_held or limits.SOURCE_BYTES):
            return LargeFile(os.path.abspath(path), status.st_size, _stamp(status))
        text = file.read(status.st_size or limits.SOURCE_BYTES + 1)
    if len(text) > limits.SOURCE_BYTES:
        raise OSError(0, f"it is larger than {limits.SOURCE_BYTES >> 20} MiB, so it must be a regular file")
    return text


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def size_of(text: Text) -> int:
    return len(text) if isinstance(text, bytes) else text.size


def read(text: Text, start: int, stop: int) -> bytes:
    """Like a slice. Raises OSError."""
    if isinstance(text, bytes):
        return text[start:stop]
    with open(text.path, "rb") as file:
        file.seek(start)
        part = file.read(stop - start)
        if _stamp(os.fstat(file.fileno())) != text.stamp:
            raise OSError(0, "it changed during the build")
    return part


def chunks(text: Text, start: int, stop: int) -> Iterator[bytes]:
    return (read(text, at, min(at + CHUNK_BYTES, stop)) for at in range(start, stop, CHUNK_BYTES))


def chunks_until(text: Text, start: int, stops: bytes) -> Iterator[bytes]:
    """What lies between `start` and the first byte that is one of `stops`, or else the end."""
    size = _FIRST_CHUNK_BYTES
    while chunk := read(text, start, start + size):
        end = len(chunk)
        for stop in stops:  # A search for one byte is some fifty times as fast as a regular expression.
            if (found := chunk.find(stop, 0, end)) >= 0:
                end = found
        yield chunk[:end]
        if end < len(chunk):
            return
        start += size
        size = min(4 * size, CHUNK_BYTES)


def find(text: Text, start: int, stops: bytes) -> int:
    """Where `chunks_until` ends."""
    return start + sum(map(len, chunks_until(text, start, stops)))
