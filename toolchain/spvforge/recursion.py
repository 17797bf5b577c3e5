"""Gives deep recursion the room that it needs, and leaves the process as it was.

The compiler recurses over what a source nests. Python's recursion limit is shared by all threads, and is all that keeps
a runaway recursion from overflowing a stack. So it is raised only for a source that needs it, and then put back.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import TypeVar

from spvforge import limits

Result = TypeVar("Result")

_FRAMES = 100 * limits.NESTING  # passes take several frames a level
_STACK_BYTES = 128 << 20  # of address space, for that many frames
_FRAMES_ON_THE_MAIN_STACK = 5000

_lock = threading.Lock()
_this_thread = threading.local()


class _SharedLimit:
    """Counts the calls that are under way. Python aborts if the limit drops far below the depth of any of them."""

    def __init__(self) -> None:
        self._threads: list[int] = []
        self._own: int | None = None  # the process's limit, while it is raised

    def call(self, function: Callable[[], Result], needs_more: bool = False) -> Result:
        with _lock:
            self._threads.append(threading.get_ident())
            if needs_more and sys.getrecursionlimit() < _FRAMES:
                self._own = sys.getrecursionlimit()
                sys.setrecursionlimit(_FRAMES)
        try:
            return function()
        finally:
            with _lock:
                self._threads.remove(threading.get_ident())
                self._restore_if_idle()

    def after_fork(self) -> None:
        self._threads = [thread for thread in self._threads if thread == threading.get_ident()]
        self._restore_if_idle()
        _lock.release()

    def _restore_if_idle(self) -> None:
        if self._own and not self._threads:
            if sys.getrecursionlimit() == _FRAMES:  # else the process has set another since
                sys.setrecursionlimit(self._own)
            self._own = None


_limit = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_limit.after_fork)


def call_with_room(function: Callable[[], Result]) -> Result:
    """Calls `function`, and once more if it meets the recursion limit.

    A caller's thread may have a stack of any size, so of those only the main thread runs it.
    """
    is_main = threading.current_thread() is threading.main_thread()
    has_room = is_main and sys.getrecursionlimit() <= _FRAMES_ON_THE_MAIN_STACK
    if not has_room and not hasattr(_this_thread, "has_large_stack"):
        return _call_on_large_stack(lambda: call_with_room(function))
    with suppress(RecursionError):
        return _limit.call(function)
    return _call_on_large_stack(lambda: _limit.call(function, needs_more=True))


def start_with_large_stack(work: Callable[[], object]) -> threading.Thread:
    """Starts a daemon thread on which `call_with_room` needs no other. Raises MemoryError."""

    def run() -> None:
        _this_thread.has_large_stack = True
        work()

    thread = threading.Thread(target=run, name="spvforge", daemon=True)
    with _lock:
        usual = threading.stack_size(_STACK_BYTES)
        try:
            thread.start()
        except RuntimeError as error:
            raise MemoryError("there is no room for another thread's stack") from error
        finally:
            threading.stack_size(usual)
    return thread


def _call_on_large_stack(function: Callable[[], Result]) -> Result:
    outcome: SimpleQueue[tuple[Result] | BaseException] = SimpleQueue()

    def work() -> None:
        try:
            outcome.put((function(),))
        except BaseException as error:
            outcome.put(error)

    start_with_large_stack(work).join()
    reply = outcome.get()
    if isinstance(reply, BaseException):
        raise reply
    return reply[0]
