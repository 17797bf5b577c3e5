"""Asks the server for a batch of units while it compiles them.

The known misses go first. If there are none, and the last answer was no hit, it guesses: work starts on copies of units
whose answers are yet to come. A guess's result is held until its answer, so that timing does not decide which sources
count as cached.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from functools import partial
from queue import SimpleQueue

from spvforge.build.caching import Caches
from spvforge.build.jobs import Result
from spvforge.build.server import Server
from spvforge.build.sources import may_have_programs
from spvforge.build.unit import Unit
from spvforge_cache.remote import NEARBY, Answer

Work = Callable[[list[Unit]], Iterator[tuple[Unit, Result]]]
_Event = Callable[[], Iterator[Result]]  # Other threads post these, and only that of `run` calls them.

# In seconds of work. A guess cannot be called off, so a wrong one must not take much longer than its answer.
_MOST_GUESSED = 1.0
_MOST_GUESSED_HERE = 0.15  # where it holds up the hits too
_PROGRAM = 1.0  # The size of a program's source says little.
_OBJECT_PER_BYTE = 1e-4  # of source, for SIMD and LLVM
_OBJECT_OF_A_SHADER = 0.5

_UNITS_PER_WORKER = 2  # under way, so that none is idle while the next is sent


class Race:
    """`work` finishes units, on that many `workers` or else in this process. `seconds` estimates the work on each."""

    def __init__(
        self, units: list[Unit], seconds: Sequence[float], work: Work, workers: int, caches: Caches, server: Server
    ) -> None:
        self._work = work
        self._workers = workers
        self._caches = caches
        self._server = server
        self._savings = {unit: _saving(unit, each) for unit, each in zip(units, seconds)}
        self._events: SimpleQueue[_Event] = SimpleQueue()
        self._unfinished = len(units)
        self._unanswered = {unit: caches.ask(unit) for unit in units}
        most = _MOST_GUESSED if workers else _MOST_GUESSED_HERE
        self._unguessed = dict.fromkeys(unit for unit in units if self._savings[unit] < most)
        self._missed: list[Unit] = []  # and not yet started
        self._running: dict[Unit, Unit] = {}  # by each unit, itself or the copy that is being worked on
        self._held: dict[Unit, tuple[Unit, Result]] = {}
        self._waited = self._saved = 0.0

    def run(self) -> Iterator[Result]:
        """One result for each unit."""
        is_alone = len(self._savings) == 1
        if is_alone and not self._server.is_worth_waiting(*self._savings.values()):
            yield from self._run_without_waiting()
            return
        for unit, answer in self._unanswered.items():
            answer.add_done_callback(partial(self._post_answer, unit))
        if self._server.store.round_trip() < NEARBY:  # Its answers may come before a guess has even begun.
            futures.wait(self._unanswered.values(), NEARBY, futures.FIRST_COMPLETED)
        while self._unfinished:
            if self._events.empty():
                self._start_work()
            yield from self._next_event()()
        if is_alone:
            self._server.record_wait(self._waited, self._saved)

    def _next_event(self) -> _Event:
        if self._running or not self._events.empty():
            return self._events.get()
        start = time.monotonic()
        event = self._server.store.wait(self._events)
        self._waited += time.monotonic() - start
        return event

    def _run_without_waiting(self) -> Iterator[Result]:
        """The answer only decides on the upload, and on whether to wait next time."""
        start = time.monotonic()
        for unit, result in self._work(list(self._unanswered)):
            take = partial(self._take_late_answer, unit, result, time.monotonic() - start)
            self._unanswered.pop(unit).add_done_callback(take)
            yield result

    def _take_late_answer(self, unit: Unit, result: Result, seconds: float, answer: Answer) -> None:
        if answer.result():
            self._server.record_unused_hit(seconds)
        else:
            self._upload(unit, result)

    def _post_answer(self, unit: Unit, _: Answer) -> None:
        self._events.put(partial(self._take_answer, unit))

    def _start_work(self) -> None:
        room = (_UNITS_PER_WORKER * self._workers or 1) - len(self._running)
        if room <= 0:
            return
        if self._missed:
            count = len(self._missed) if self._workers else 1
            missed, self._missed = self._missed[:count], self._missed[count:]
            self._start({unit: unit for unit in missed})
        elif not self._server.last_was_hit:
            for unit in list(self._unguessed)[:room]:
                del self._unguessed[unit]
                self._start({unit: unit.copy()})

    def _start(self, attempts: dict[Unit, Unit]) -> None:
        self._running |= attempts
        if self._workers:
            threading.Thread(target=self._attempt, args=(attempts,), daemon=True).start()
        else:
            self._attempt(attempts)

    def _attempt(self, attempts: dict[Unit, Unit]) -> None:
        units = {attempt: unit for unit, attempt in attempts.items()}
        try:
            for attempt, result in self._work(list(units)):
                self._events.put(partial(self._take_result, units[attempt], attempt, result))
        except BaseException as error:
            self._events.put(partial(_raise, error))

    def _take_answer(self, unit: Unit) -> Iterator[Result]:
        self._caches.take_bundles(unit, self._unanswered.pop(unit).result())
        self._unguessed.pop(unit, None)
        self._server.last_was_hit = not unit.is_new
        if not unit.is_new:
            self._saved += self._savings[unit]
            self._running.pop(unit, None)
            self._held.pop(unit, None)
        if unit in self._held:
            yield self._finish(*self._held.pop(unit))
        elif not (unit.is_new or unit.unvalidated):
            yield self._finish(unit, unit.result("cached", unit.origin))
        elif unit not in self._running:
            self._missed.append(unit)

    def _take_result(self, unit: Unit, attempt: Unit, result: Result) -> Iterator[Result]:
        if self._running.get(unit) is not attempt:  # A hit has overtaken it.
            return
        del self._running[unit]
        if unit in self._unanswered:
            self._held[unit] = attempt, result
        else:
            yield self._finish(attempt, result)

    def _finish(self, unit: Unit, result: Result) -> Result:
        self._unfinished -= 1
        self._upload(unit, result)
        return result

    def _upload(self, unit: Unit, result: Result) -> None:
        if unit.is_new and result.status != "failed":
            self._caches.upload(unit)


def _saving(unit: Unit, seconds: float) -> float:
    """What a hit would save. The pool's estimate, `seconds`, is the least."""
    if unit.prepared.shader:
        return seconds + _OBJECT_OF_A_SHADER * ("o" in unit.missing())
    seconds += len(unit.source) * _OBJECT_PER_BYTE * ("o" in unit.missing())
    return max(seconds, _PROGRAM) if may_have_programs(unit.source, unit.options) else seconds


def _raise(error: BaseException) -> Iterator[Result]:
    raise error
