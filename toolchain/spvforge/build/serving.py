"""What a worker process does: it reads pickled chunks of work from one pipe, and writes each reply to another."""

import errno
import gc
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import TypeVar

from spvforge.diagnostics import OUT_OF_MEMORY
from spvforge.recursion import start_with_large_stack

Item = TypeVar("Item")
Reply = TypeVar("Reply")

_Requests = SimpleQueue[tuple[Callable[[object], object], list[object]]]

PIPE_BUFFER_SIZE = 1 << 16
_OBJECTS_PER_COLLECTION = 20_000


class WorkerFailed(Exception):
    """Stands for the reply to an item whose worker died, or could not answer."""


def call_without_collector(function: Callable[[Item], Reply], item: Item) -> Reply:
    """Calls `function`. A compilation frees little until it ends, so the garbage collector runs only between them."""
    was_enabled = gc.isenabled()
    if was_enabled:  # If not, another thread may be about to enable it again.
        gc.disable()
    try:
        return function(item)
    finally:
        if was_enabled:
            gc.enable()
        elif gc.get_count()[0] > _OBJECTS_PER_COLLECTION:
            gc.collect(0)


def die_on_interrupt() -> None:
    """Has Ctrl-C end this process with no traceback, unless it is ignored. The parent reports it."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def serve(requests: int, replies: int) -> None:
    """Answers until the parent's end of `requests` is closed.

    The work is on a daemon thread, so that the process ends with its parent even in the middle of a kernel.
    """
    gc.disable()
    gc.freeze()
    waiting: _Requests = SimpleQueue()
    with _exit_without_memory():
        start_with_large_stack(lambda: _answer(waiting, replies))
        with open(requests, "rb", PIPE_BUFFER_SIZE) as pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                waiting.put(pickle.load(pipe))


@contextmanager
def _exit_without_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        os._exit(errno.ENOMEM)


def serve_standard_streams() -> None:
    die_on_interrupt()
    replies = os.dup(1)
    os.dup2(2, 1)  # Whatever a library prints must not enter the replies.
    serve(0, replies)


def _answer(waiting: _Requests, replies: int) -> None:
    with suppress(BrokenPipeError), open(replies, "wb", PIPE_BUFFER_SIZE) as pipe, _exit_without_memory():
        while True:
            function, items = waiting.get()
            for item in items:
                try:
                    reply = call_without_collector(function, item)
                except MemoryError:
                    reply = WorkerFailed(OUT_OF_MEMORY)
                except (Exception, KeyboardInterrupt) as error:
                    reply = WorkerFailed(f"the worker process that compiled it failed: {error!r}")
                pickle.dump(reply, pipe, pickle.HIGHEST_PROTOCOL)
                pipe.flush()
