"""Limits how long a build waits for a slow server, without holding distance against it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_PROMPT = 0.5  # seconds; a round trip to the other side of the world takes less


class Patience:
    """Adds up the time in which any thread waits, but for what a prompt answer then accounts for."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._lock = threading.Lock()
        self._waiters = 0
        self._counted_until = 0.0
        self._spans: list[tuple[float, float]] = []  # of waiting that counts, in order

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._add_waiters(1)
        try:
            yield
        finally:
            self._add_waiters(-1)

    def left(self) -> float:
        with self._lock:
            self._count()
            return self._seconds - sum(end - start for start, end in self._spans)

    def answered(self, since: float) -> None:
        """Notes that the server has now done what it was asked at that time."""
        with self._lock:
            self._count()
            if self._counted_until - since < _PROMPT:
                while self._spans and self._spans[-1][1] > since:
                    start, _ = self._spans.pop()
                    if start < since:
                        self._spans.append((start, since))

    def _add_waiters(self, count: int) -> None:
        with self._lock:
            self._count()
            self._waiters += count

    def _count(self) -> None:
        start, self._counted_until = self._counted_until, time.monotonic()
        if self._waiters:
            if self._spans and self._spans[-1][1] == start:
                start, _ = self._spans.pop()
            self._spans.append((start, self._counted_until))
