"""Worker processes, and the pickled traffic on their pipes."""

import gc
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, NoReturn

from spvforge.build.workers import Item, Reply, WorkerDied, call_without_collector

_Chunk = deque[tuple[int, Any]]  # items, each with its index

_MAX_CHUNK = 16
_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from spvforge.build.processes import serve_stdio; serve_stdio()"


class _Worker:
    def __init__(self, pid: int, requests: "IO[bytes]", replies: "IO[bytes]", wait: Callable[[], int]) -> None:
        self.requests = requests
        self.replies = replies
        self._pid = pid
        self._wait = wait

    def kill(self) -> None:
        with suppress(OSError):
            os.kill(self._pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def stop(self) -> int:
        """Returns the exit status."""
        self.kill()
        with suppress(OSError):
            return self._wait()
        return 0

    def close_pipes(self) -> None:
        for pipe in (self.requests, self.replies):
            with suppress(OSError):
                pipe.close()


class Crew:
    """Up to `size` workers. While one has work, a thread of the parent feeds it and reads its replies."""

    def __init__(self, size: int, may_fork: bool) -> None:
        self._size = size
        self._may_fork = may_fork
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._vacancies = threading.Semaphore(size)
        self._lock = threading.Lock()
        self._dismissed = False

    def map(
        self, function: Callable[[Item], Reply], items: Sequence[Item], seconds: Sequence[float]
    ) -> Iterator[tuple[int, Reply | WorkerDied]]:
        wanted = min(self._size, len(items))
        if self._may_fork and threading.active_count() == 1:
            with suppress(OSError):
                while len(self._workers) < wanted:
                    self._idle.append(_fork(self._workers))
                    self._workers.add(self._idle[-1])
            wanted = min(wanted, len(self._workers)) or wanted  # The system may allow fewer.
        waiting = deque(deque((i, items[i]) for i in chunk) for chunk in _chunks(seconds, self._size))
        replies: SimpleQueue[tuple[int, Reply | WorkerDied]] = SimpleQueue()
        feeders = [
            threading.Thread(target=self._feed, args=(function, waiting, replies.put), daemon=True)
            for _ in range(wanted)
        ]
        for feeder in feeders:
            feeder.start()
        for _ in items:
            yield replies.get()

    def dismiss(self) -> None:
        with self._lock:
            self._dismissed = True
            workers, self._workers = self._workers, set()
        for worker in workers:
            worker.kill()
        for worker in workers:
            worker.stop()
        for worker in self._idle:
            worker.close_pipes()

    def _feed(self, function: object, waiting: deque[_Chunk], deliver: Callable[[Any], None]) -> None:
        while True:
            with self._vacancies:
                with self._lock:
                    if self._dismissed or not waiting:
                        return
                    chunk = waiting.popleft()
                    worker = self._idle.pop() if self._idle else None
                try:
                    trouble = self._run_chunk(worker, function, chunk, deliver)
                except Exception as error:  # Without a reply, `map` would wait for ever.
                    trouble = f"cannot use a worker process: {error!r}"
                if trouble and chunk:
                    deliver((chunk.popleft()[0], WorkerDied(trouble)))
                if chunk:
                    waiting.appendleft(chunk)

    def _run_chunk(
        self, worker: _Worker | None, function: object, chunk: _Chunk, deliver: Callable[[Any], None]
    ) -> str | None:
        """Takes each answered item off `chunk`. Returns what went wrong with the next, if it is to blame."""
        to_blame = worker is None  # A worker that was idle may have died since.
        if worker is None:
            try:
                worker = _spawn()
            except OSError as error:
                return f"cannot start a worker process: {error.strerror}"
            with self._lock:
                self._workers.add(worker)
        try:
            pickle.dump((function, [item for _, item in chunk]), worker.requests, pickle.HIGHEST_PROTOCOL)
            worker.requests.flush()
            to_blame = True
            while chunk:
                reply = pickle.load(worker.replies)
                deliver((chunk.popleft()[0], reply))
        except (OSError, EOFError, pickle.UnpicklingError):
            with self._lock:
                if self._dismissed:
                    return None
                self._workers.remove(worker)
            status = worker.stop()
            worker.close_pipes()
            how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            return f"the worker process that compiled it {how}" if to_blame else None
        self._idle.append(worker)
        return None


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


def _fork(others: set[_Worker]) -> _Worker:
    requests, replies = os.pipe(), os.pipe()
    if not (pid := os.fork()):
        try:
            # A worker sees its parent end only if no other process holds the pipe open.
            for descriptor in (requests[1], replies[0], *(other.requests.fileno() for other in others)):
                os.close(descriptor)
            _serve(requests[0], replies[1])
        finally:
            os._exit(1)
    os.close(requests[0])
    os.close(replies[1])
    return _Worker(
        pid,
        os.fdopen(requests[1], "wb"),
        os.fdopen(replies[0], "rb", 1 << 16),
        lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]),
    )


def _spawn() -> _Worker:
    from subprocess import PIPE, Popen

    home = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    path = [*map(os.path.abspath, sys.path), home]
    process = Popen([sys.executable, "-S", "-c", _BOOT, *path], 1 << 16, stdin=PIPE, stdout=PIPE)
    assert process.stdin and process.stdout
    return _Worker(process.pid, process.stdin, process.stdout, process.wait)


def serve_stdio() -> NoReturn:
    replies = os.dup(1)
    os.dup2(2, 1)  # Whatever a library prints must not enter the replies.
    _serve(0, replies)


def _serve(requests: int, replies: int) -> NoReturn:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()
    gc.freeze()
    chunks: SimpleQueue[tuple[Callable[[object], object], list[object]]] = SimpleQueue()

    def listen() -> None:
        # On a thread of its own, so that the worker ends with its parent even in the middle of a kernel.
        try:
            with os.fdopen(requests, "rb", 1 << 16) as pipe:
                while True:
                    chunks.put(pickle.load(pipe))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    try:
        with os.fdopen(replies, "wb") as pipe:
            while True:
                function, items = chunks.get()
                for item in items:
                    pipe.write(pickle.dumps(call_without_collector(function, item), pickle.HIGHEST_PROTOCOL))
                    pipe.flush()
    finally:
        os._exit(1)
