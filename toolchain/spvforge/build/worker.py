"""A worker process as its parent sees it, and the two ways to start one."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

from spvforge.build.serving import PIPE_BUFFER_SIZE, die_on_interrupt, serve

_PROGRAM = """import sys
sys.path[:] = sys.argv[1:]
from spvforge.build.serving import serve_standard_streams
serve_standard_streams()"""


class Worker(NamedTuple):
    requests: IO[bytes]
    replies: IO[bytes]
    kill: Callable[[], None]
    wait: Callable[[], int | None]  # gives the exit status, or a signal's number as a negative one

    def send(self, function: object, items: list[Any]) -> None:
        pickle.dump((function, items), self.requests, pickle.HIGHEST_PROTOCOL)
        self.requests.flush()

    def receive(self) -> Any:
        return pickle.load(self.replies)

    def close_pipes(self) -> None:
        for pipe in (self.requests, self.replies):
            with suppress(OSError):
                pipe.close()


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """A worker inherits this, until `die_on_interrupt`. Before that, Ctrl-C would make it print a traceback."""
    if sys.platform == "win32":
        yield
        return
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def fork_worker(others: Iterable[Worker]) -> Worker:
    """A copy of this process, which must have only one thread. Raises OSError."""
    (worker_reads, parent_writes), (parent_reads, worker_writes) = os.pipe(), os.pipe()
    parents_ends = [parent_writes, parent_reads, *(other.requests.fileno() for other in others)]

    def run() -> None:
        die_on_interrupt()
        for descriptor in parents_ends:  # A worker sees its parent end only if no other process holds the pipe open.
            os.close(descriptor)
        serve(worker_reads, worker_writes)

    def wait() -> int | None:
        process.join()
        return process.exitcode

    process = multiprocessing.get_context("fork").Process(target=run, daemon=True)
    worker = Worker(os.fdopen(parent_writes, "wb"), os.fdopen(parent_reads, "rb", PIPE_BUFFER_SIZE), process.kill, wait)
    try:
        with _interrupts_blocked():
            process.start()
    except OSError:
        worker.close_pipes()
        raise
    finally:
        os.close(worker_reads)
        os.close(worker_writes)
    return worker


def spawn_worker() -> Worker:
    """A new interpreter. That of multiprocessing would import the main module again. Raises OSError."""
    home = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    command = [sys.executable, "-S", "-c", _PROGRAM, *map(os.path.abspath, sys.path), home]
    with _interrupts_blocked():
        process = subprocess.Popen(command, PIPE_BUFFER_SIZE, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdin and process.stdout
    return Worker(process.stdin, process.stdout, process.kill, process.wait)
