"""Runs work in this process until there is enough to pay for worker processes, and from then on in those."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from spvforge.build.serving import Item, Reply, WorkerFailed, call_without_collector

if TYPE_CHECKING:
    from spvforge.build.dispatcher import Dispatcher

# Seconds of work that pay for starting workers.
_WORTH_FORKING = 0.03
_WORTH_SPAWNING = 0.1

# File descriptors. A worker takes up to four, and more while it starts.
_FILES_FOR_THE_BUILD = 48
_FILES_PER_WORKER = 5


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _most_workers() -> int:
    most_files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    return max(1, (most_files - _FILES_FOR_THE_BUILD) // _FILES_PER_WORKER) if most_files > 0 else sys.maxsize


class Pool:
    """Threads may share a pool, but it forks only before they start."""

    def __init__(self, size: int | None, may_fork: bool) -> None:
        self._size = min(size or usable_cores(), _most_workers())
        self._may_fork = may_fork and sys.platform == "linux"
        self._dispatcher: Dispatcher | None = None
        self._seconds_so_far = 0.0
        self._lock = threading.Lock()
        self._running_here = threading.Lock()

    def map(
        self, function: Callable[[Item], Reply], items: Sequence[Item], seconds: Sequence[float]
    ) -> Iterator[tuple[int, Reply | WorkerFailed]]:
        """Each item's index and reply, as they come. `seconds` is a guess at the work on each."""
        dispatcher = self._dispatcher_if_worthwhile(len(items), sum(seconds)) if items else None
        self._seconds_so_far += sum(seconds)
        if dispatcher:
            yield from dispatcher.map(function, items, seconds)
            return
        for index, item in enumerate(items):
            with self._running_here:
                reply = call_without_collector(function, item)
            yield index, reply

    def prepare(self, count: int, seconds: float) -> int:
        """Gets ready for work that may come from other threads. Returns how many workers there are for it."""
        if not (dispatcher := self._dispatcher_if_worthwhile(count, seconds)):
            return 0
        dispatcher.fork(count)
        return self._size

    def close(self) -> None:
        if self._dispatcher:
            self._dispatcher.close()

    def _dispatcher_if_worthwhile(self, count: int, seconds: float) -> "Dispatcher | None":
        with self._lock:
            threshold = _WORTH_FORKING if self._may_fork else _WORTH_SPAWNING
            is_serial = self._size == 1 or (self._may_fork and count == 1)  # Under SCons, other threads have work too.
            if self._dispatcher is None and not is_serial and self._seconds_so_far + seconds > threshold:
                from spvforge.build.dispatcher import Dispatcher  # A cache hit starts no process.

                self._dispatcher = Dispatcher(self._size, self._may_fork)
            return self._dispatcher
