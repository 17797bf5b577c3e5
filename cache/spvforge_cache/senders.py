"""The threads that send requests. Those of concurrent.futures would keep the process alive while a request hangs."""

import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

_FEW = 16  # enough for a server nearby
_MANY = 128


def most_senders() -> int:
    """Each holds a connection, and most file descriptors are for the build."""
    most_files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    return max(_FEW, min(_MANY, most_files // 8)) if most_files > 0 else _MANY


class Senders:
    """Runs calls in order, the urgent ones first. A thread ends when no call is left."""

    def __init__(self) -> None:
        self._limit = _FEW
        self._threads = 0
        self._urgent: deque[Callable[[], None]] = deque()
        self._others: deque[Callable[[], None]] = deque()
        self._lock = threading.Lock()
        self.idle = threading.Event()
        self.idle.set()

    def submit(self, call: Callable[[], None], urgent: bool = False) -> None:
        with self._lock:
            (self._urgent if urgent else self._others).append(call)
            self.idle.clear()
            self._start_threads(1)

    def widen(self) -> None:
        """From now on, runs up to `most_senders` calls at once."""
        with self._lock:
            self._limit = most_senders()
            self._start_threads(len(self._urgent) + len(self._others))

    def _start_threads(self, count: int) -> None:
        with suppress(RuntimeError):  # The system may allow fewer.
            for _ in range(min(count, self._limit - self._threads)):
                threading.Thread(target=self._serve, daemon=True).start()
                self._threads += 1

    def _serve(self) -> None:
        while call := self._next():
            call()

    def _next(self) -> Callable[[], None] | None:
        with self._lock:
            if calls := self._urgent or self._others:
                return calls.popleft()
            self._threads -= 1
            if not self._threads:
                self.idle.set()
            return None
