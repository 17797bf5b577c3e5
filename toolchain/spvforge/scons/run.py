"""One run of SCons: the workers and caches that its actions share, and the work done ahead of them.

SCons asks for one source at a time, and without -j it waits for each. Once several have been asked for, those that
follow are built in batches in the background, on all cores. A result is used only if its action then asks for
exactly that job, and only the action writes files.
"""

import atexit
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple

import SCons.Action
import SCons.Node
from SCons.Errors import UserError

from spvforge.build.jobs import Job, Result, failure
from spvforge.build.outputs import write_outputs
from spvforge.build.session import Session
from spvforge.build.summary import Summary, print_result, warn
from spvforge.build.workers import Pool
from spvforge.config.recipe import Recipe, read_count, read_flag
from spvforge.config.settings import CacheSettings
from spvforge.scons.action import Declaration
from spvforge.scons.variables import path_variable, read_cache_settings, variable

_ACTIONS_BEFORE_GUESSING = 3
_MOST_AHEAD = 128


class _Order(NamedTuple):
    job: Job
    result: Future[Result]


class Run:
    def __init__(self, jobs: int | None, declarations: Iterable[Declaration]) -> None:
        self._pool = Pool(jobs, may_fork=False)
        self._sessions: dict[CacheSettings, Session] = {}
        self._summary = Summary()
        self._reports: set[str] = set()
        self._lock = threading.Lock()
        # Roughly the order in which SCons builds a folder.
        self._sequence = sorted(declarations, key=lambda each: str(each.targets[0].get_abspath()))
        self._positions = {declaration: index for index, declaration in enumerate(self._sequence)}
        self._seen: set[Declaration] = set()
        self._ahead: dict[Declaration, _Order] = {}
        self._actions = 0

    def build(self, declaration: Declaration, source: Any) -> bool:
        """Makes the declaration's targets, and returns whether it could. Raises UserError."""
        try:
            job = declaration.job(source.get_abspath())
        except OSError as error:
            result = failure(Job(declaration.path(), Recipe(), ()), f"cannot read it: {error.strerror}")
        else:
            result = write_outputs(self._result(declaration, job))
        print_result(result, _read(declaration.env, "explain", read_flag))
        self._summary.add(result)
        if report := path_variable(declaration.env, "report"):
            self._reports.add(report)
        return result.status != "failed"

    def finish(self) -> None:
        self._pool.close()
        remote: dict[str, int] = {}
        for session in self._sessions.values():
            session.close()
            remote = {name: remote.get(name, 0) + count for name, count in session.remote_counts().items()} or remote
        for report in self._reports:
            self._summary.write_report(report, remote)
        if SCons.Action.print_actions:
            print(self._summary.line())

    def _result(self, declaration: Declaration, job: Job) -> Result:
        with self._lock:
            self._actions += 1
            self._seen.add(declaration)
            order = self._ahead.pop(declaration, None)
            session = self._session(declaration)
            self._look_ahead(declaration, session)
        if order and order.job == job:
            return order.result.result()
        (result,) = session.build([job])
        return result

    def _session(self, declaration: Declaration) -> Session:
        settings = read_cache_settings(declaration.env)
        if settings not in self._sessions:
            self._sessions[settings] = Session(settings, self._pool, warn)
        return self._sessions[settings]

    def _look_ahead(self, current: Declaration, session: Session) -> None:
        """What is built on a guess stays within a small multiple of what was asked for."""
        room = min(4 * self._actions, _MOST_AHEAD)
        if self._actions < _ACTIONS_BEFORE_GUESSING or len(self._ahead) > room // 2:
            return
        orders = []
        start = self._positions.get(current, 0)
        for declaration in self._sequence[start : start + 2 * room]:
            if declaration in self._seen or len(self._ahead) == room:
                continue
            self._seen.add(declaration)
            if declaration.source.has_builder() or declaration.targets[0].get_state() >= SCons.Node.up_to_date:
                continue
            try:
                if self._session(declaration) is session:
                    orders.append(_Order(declaration.job(declaration.path()), Future()))
                    self._ahead[declaration] = orders[-1]
            except (OSError, UserError):
                pass  # Its own action reports it.
        if orders:
            threading.Thread(target=_fill, args=(session, orders), daemon=True).start()


def _fill(session: Session, orders: list[_Order]) -> None:
    waiting = {order.job.outputs: order.result for order in orders}
    try:
        for result in session.build([order.job for order in orders]):
            waiting.pop(result.job.outputs).set_result(result)
    except Exception as error:
        for future in waiting.values():
            future.set_exception(error)


def _read(env: Any, setting: str, read: Any) -> Any:
    value = variable(env, setting)
    try:
        return value and read(value)
    except ValueError as error:
        raise UserError(f"SPVFORGE_{setting.upper()}: {error}") from None


_run: Run | None = None
_starting = threading.Lock()


def current_run(env: Any, declarations: Iterable[Declaration]) -> Run:
    global _run
    with _starting:
        if _run is None:
            _run = Run(_read(env, "jobs", read_count), declarations)
            atexit.register(_run.finish)
        return _run
