"""A pool of worker processes that starts only when the work pays for it, and ends with its parent.

multiprocessing is not used: its import costs more than several kernels, its spawned workers import the main
module again, and the death of one worker fails every task.
"""

import gc
import os
import sys
from _thread import allocate_lock
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from spvforge.build.processes import Crew

Item = TypeVar("Item")
Reply = TypeVar("Reply")

# Seconds of work that pay for starting workers.
_WORTH_FORKING = 0.03
_WORTH_SPAWNING = 0.1
_FILES_FOR_THE_BUILD = 48
_OBJECTS_PER_COLLECTION = 20_000


class WorkerDied(Exception):
    """Stands for the reply to the item that a worker had in hand when it died."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _most_workers() -> int:
    """Each keeps two file descriptors and needs more while it starts. The build needs some for itself."""
    most_files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    return max(1, (most_files - _FILES_FOR_THE_BUILD) // 3) if most_files > 0 else sys.maxsize


def call_without_collector(function: Callable[[Item], Reply], item: Item) -> Reply:
    """A compilation frees little until it ends, so the garbage collector runs only between them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return function(item)
    finally:
        if was_enabled:
            gc.enable()
        elif gc.get_count()[0] > _OBJECTS_PER_COLLECTION:
            gc.collect(0)


class Pool:
    """Threads may share a pool, but then it may not fork."""

    def __init__(self, size: int | None, may_fork: bool) -> None:
        self._size = min(size or usable_cores(), _most_workers())
        self._may_fork = may_fork and sys.platform == "linux"
        self._crew: Crew | None = None
        self._work_so_far = 0.0
        self._lock = allocate_lock()
        self._compiling_here = allocate_lock()

    def map(
        self, function: Callable[[Item], Reply], items: Sequence[Item], seconds: Sequence[float]
    ) -> Iterator[tuple[int, Reply | WorkerDied]]:
        """Each item's index and reply, as they come. `seconds` is a guess at the work on each."""
        if items and (crew := self._hire(len(items), sum(seconds))):
            yield from crew.map(function, items, seconds)
            return
        for index, item in enumerate(items):
            with self._compiling_here:
                reply = call_without_collector(function, item)
            yield index, reply

    def close(self) -> None:
        if self._crew:
            self._crew.dismiss()

    def _hire(self, count: int, seconds: float) -> "Crew | None":
        with self._lock:
            self._work_so_far += seconds
            threshold = _WORTH_FORKING if self._may_fork else _WORTH_SPAWNING
            alone = self._size == 1 or (self._may_fork and count == 1)
            if self._crew is None and not alone and self._work_so_far > threshold:
                from spvforge.build.processes import Crew

                self._crew = Crew(self._size, self._may_fork)
            return self._crew
