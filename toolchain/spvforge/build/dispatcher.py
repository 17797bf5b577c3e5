"""Shares work among worker processes, and replaces one that dies.

The pools of multiprocessing and concurrent.futures do not serve: when one of their workers dies, every task fails or
hangs, and their workers outlive a killed parent.
"""

import errno
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from queue import SimpleQueue
from typing import Any

from spvforge.build.serving import Item, Reply, WorkerFailed
from spvforge.build.worker import Worker, fork_worker, spawn_worker
from spvforge.diagnostics import OUT_OF_MEMORY

_Chunk = deque[tuple[int, Any]]  # items, each with its index

_MAX_CHUNK = 16


class Dispatcher:
    """Up to `size` workers. While one has work, a thread of the parent feeds it and reads its replies."""

    def __init__(self, size: int, may_fork: bool) -> None:
        self._size = size
        self._may_fork = may_fork
        self._workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._slots = threading.Semaphore(size)
        self._lock = threading.Lock()
        self._closed = False
        self._interrupted = False  # Ctrl-C has ended a worker. Under SCons, nothing else says so.

    def map(
        self, function: Callable[[Item], Reply], items: Sequence[Item], seconds: Sequence[float]
    ) -> Iterator[tuple[int, Reply | WorkerFailed]]:
        self.fork(len(items))
        wanted = min(self._size, len(items))
        waiting = deque(deque((i, items[i]) for i in chunk) for chunk in _chunks(seconds, self._size))
        replies: SimpleQueue[tuple[int, Reply | WorkerFailed]] = SimpleQueue()
        for _ in range(wanted):
            threading.Thread(target=self._feed, args=(function, waiting, replies.put), daemon=True).start()
        for _ in items:
            reply = replies.get()
            if self._interrupted:
                raise KeyboardInterrupt
            yield reply

    def fork(self, count: int) -> None:
        """Forks workers for that many items, if it may. Others are spawned when they are needed."""
        if self._may_fork and threading.active_count() == 1:
            try:
                while len(self._workers) < min(self._size, count):
                    self._idle.append(fork_worker(self._workers))
                    self._workers.add(self._idle[-1])
            except OSError:  # The system may allow fewer.
                self._size = len(self._workers) or self._size
                self._slots = threading.Semaphore(self._size)

    def close(self) -> None:
        """Ends the workers, even those that are busy."""
        with self._lock:
            self._closed = True
            workers, self._workers = self._workers, set()
        for worker in workers:
            worker.kill()
        for worker in workers:
            worker.wait()
        for worker in self._idle:
            worker.close_pipes()

    def _feed(self, function: object, waiting: deque[_Chunk], deliver: Callable[[Any], None]) -> None:
        """Runs chunks until none is left. After a failure, the rest of its chunk goes back to wait."""
        while True:
            with self._slots:
                with self._lock:
                    if self._closed or not waiting:
                        return
                    chunk = waiting.popleft()
                    worker = self._idle.pop() if self._idle else None
                try:
                    failure = self._run_chunk(worker, function, chunk, deliver)
                except Exception as error:  # Without a reply, `map` would wait for ever.
                    failure = f"cannot use a worker process: {error!r}"
                if failure and chunk:
                    deliver((chunk.popleft()[0], WorkerFailed(failure)))
                if chunk:
                    waiting.appendleft(chunk)

    def _run_chunk(
        self, worker: Worker | None, function: object, chunk: _Chunk, deliver: Callable[[Any], None]
    ) -> str | None:
        """Takes each answered item off `chunk`. Returns why the next one failed, unless it should be tried again."""
        if self._interrupted:
            return "interrupted"
        may_have_died_idle = worker is not None
        if worker is None:
            try:
                worker = spawn_worker()
            except OSError as error:
                return f"cannot start a worker process: {error.strerror}"
            with self._lock:
                self._workers.add(worker)
        try:
            worker.send(function, [item for _, item in chunk])
            may_have_died_idle = False
            while chunk:
                reply = worker.receive()
                deliver((chunk.popleft()[0], reply))
        except (OSError, EOFError, pickle.UnpicklingError):
            failure = self._remove(worker)
            return None if may_have_died_idle else failure
        self._idle.append(worker)
        return None

    def _remove(self, worker: Worker) -> str | None:
        """Says how a worker that stopped answering ended, unless `close` ended it."""
        with self._lock:
            if self._closed:
                return None
            self._workers.remove(worker)
        worker.kill()
        status = worker.wait() or 0
        worker.close_pipes()
        if status == -signal.SIGINT:
            self._interrupted = True
        if status == errno.ENOMEM:
            return OUT_OF_MEMORY
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        return f"the worker process that compiled it {how}"


def _chunks(seconds: Sequence[float], workers: int) -> Iterator[list[int]]:
    """Guided self-scheduling (Polychronopoulos and Kuck, 1987): chunks of indices shrink towards the end.

    An item that could keep the others waiting goes first. The rest stay in order, as SCons asks for them.
    """
    left = sum(seconds)
    large = left / (4 * workers)
    chunk: list[int] = []
    work = 0.0
    for index in sorted(range(len(seconds)), key=lambda i: -max(seconds[i], large)):
        if chunk and (len(chunk) == _MAX_CHUNK or work + seconds[index] > left / (2 * workers)):
            yield chunk
            chunk, left, work = [], left - work, 0.0
        chunk.append(index)
        work += seconds[index]
    yield chunk
