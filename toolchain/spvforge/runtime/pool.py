"""The process's one pool of threads, over which a launch on the CPU spreads its workgroups.

Waking a thread costs more than a small launch. So the caller runs a kernel itself while that proves to be short, and
if its stack has room. Ranges start small and grow, which keeps each one short enough for Ctrl-C to wait for it.
"""

import math
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue
from time import perf_counter

from spvforge.build.pool import usable_cores
from spvforge.recursion import start_with_large_stack

Work = Callable[[int, int], object]  # runs the workgroups from the first up to the second, without the GIL

_MAIN_STACK_BYTES, _OTHER_STACK_BYTES = 256 << 10, 8 << 10  # that a kernel may take of its caller's

_SHORT_LAUNCH = 200e-6  # in seconds: about what the pool would save on it
_SHORTEST_RANGE, _LONGEST_RANGE = 50e-6, 20e-3
_GROWTH = 16
_RANGES_PER_THREAD = 8  # evens out workgroups of unequal cost


@dataclass(slots=True)
class Pace:
    """What is known of a kernel's speed. It decides only who starts the next launch."""

    seconds: float = math.inf  # for one workgroup, in the last launch


def run_workgroups(work: Work, count: int, pace: Pace, stack_bytes: int, threads: int = 0) -> None:
    """Returns when all have run, on at most `threads` at once, or with 0 on all usable cores.

    If it raises, as after Ctrl-C, none is running any more, unless Ctrl-C came twice.
    """
    done = 0
    if pace.seconds * count < _SHORT_LAUNCH and _fits_on_this_stack(stack_bytes):
        start, size = perf_counter(), 1
        while done < count:
            first, done = done, min(count, done + size)
            work(first, done)
            seconds = perf_counter() - start
            pace.seconds, size = seconds / done, size * _GROWTH
            if seconds > _SHORTEST_RANGE and pace.seconds * (count - done) > _SHORT_LAUNCH:
                break
    if done < count:
        pace.seconds = _pool.run(work, done, count, threads or usable_cores()) / (count - done)


def _fits_on_this_stack(size: int) -> bool:
    return size <= _OTHER_STACK_BYTES or (
        size <= _MAIN_STACK_BYTES and threading.current_thread() is threading.main_thread()
    )


class _Launch:
    """Hands out ranges of workgroups."""

    def __init__(self, work: Work, first: int, end: int, threads: int) -> None:
        self.busy_seconds = 0.0
        self.error: Exception | None = None
        self.finished = threading.Event()
        self._lock = threading.Lock()  # guards all below
        self._work: Work | None = work  # None once it has finished, so that no thread keeps the arrays alive
        self._next, self._end = first, end
        self._size, self._share = 1, (end - first) // (threads * _RANGES_PER_THREAD)
        self._running = 0

    def run_range(self) -> bool:
        """Gives whether any are left."""
        with self._lock:
            work, first = self._work, self._next
            if not work or first == self._end:
                return False
            last = self._next = min(self._end, first + self._size)
            self._running += 1
        start = perf_counter()
        try:
            work(first, last)
        except Exception as error:
            self.error = error
            self.cancel()
        seconds = perf_counter() - start
        del work
        with self._lock:
            self.busy_seconds += seconds
            rate = (last - first) / max(seconds, 1e-9)
            size = min(max(self._share, rate * _SHORTEST_RANGE), rate * _LONGEST_RANGE, (last - first) * _GROWTH)
            self._size = max(1, int(size))
            self._running -= 1
            self._note_end()
            return self._next < self._end

    def cancel(self) -> None:
        with self._lock:
            self._next = self._end
            self._note_end()

    def _note_end(self) -> None:
        if not self._running and self._next == self._end:
            self._work = None
            self.finished.set()


class _Pool:
    """Its threads start when they are first needed. Launches from several threads take turns, range by range."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._turns: SimpleQueue[_Launch] = SimpleQueue()
        self._starting = threading.Lock()
        self._threads = 0

    def run(self, work: Work, first: int, end: int, most_threads: int) -> float:
        """Gives the seconds that the threads took together."""
        threads = min(most_threads, end - first)
        if threads > self._threads:
            self._grow(threads)
        launch = _Launch(work, first, end, threads)
        try:
            for _ in range(threads):
                self._turns.put(launch)
            launch.finished.wait()
        except BaseException:
            launch.cancel()
            launch.finished.wait()
            raise
        if launch.error:
            raise launch.error
        return launch.busy_seconds

    def _grow(self, wanted: int) -> None:
        with self._starting:
            try:
                while self._threads < wanted:
                    start_with_large_stack(self._serve)  # Workgroup memory is on the stack.
                    self._threads += 1
            except MemoryError:
                if not self._threads:
                    raise

    def _serve(self) -> None:
        while True:
            launch = self._turns.get()
            if launch.run_range():
                self._turns.put(launch)


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)  # A child has none of the threads.
