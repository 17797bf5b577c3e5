"""One run of SCons: the workers and caches that its actions share, and the work done ahead of them.

SCons asks for one source at a time, and without -j it waits for each. Once several have been asked for, those that
follow are built in batches in the background, on all cores. A result is used only if its action then asks for
exactly that job, and only the action writes files.
"""

import atexit
import threading
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple

import SCons.Action
import SCons.Node
from SCons.Errors import UserError

from spvforge.build.jobs import Job, Result, failure
from spvforge.build.outputs import write_outputs
from spvforge.build.pool import Pool
from spvforge.build.session import Session
from spvforge.build.summary import Summary, print_result, warn
from spvforge.config.hints import respell_all
from spvforge.config.recipe import Recipe, read_count, read_flag
from spvforge.config.settings import CacheSettings
from spvforge.diagnostics import Diagnostic, as_errors
from spvforge.scons.declaration import Declaration
from spvforge.scons.variables import path_variable, read_cache_settings, variable

_ACTIONS_BEFORE_PREFETCHING = 3
_MOST_PREFETCHED = 128
_PREFETCHED_PER_ACTION = 4
_PREFETCHED_PER_ACTION_WITH_A_SERVER = 32  # Each batch takes round trips, however small it is.
_UNDECLARED_WEIGHTS = Diagnostic(
    "warning",
    "its weights are not written, since they were not known when its targets were declared; "
    'set SPVFORGE_EMIT="spv,ll,weights"',
)


class _Prefetch(NamedTuple):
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
        self._prefetched: dict[Declaration, _Prefetch] = {}
        self._actions = 0

    def build(self, declaration: Declaration, source: Any) -> bool:
        """Makes the declaration's targets, and returns whether it could. Raises UserError."""
        try:
            job = declaration.job(source.get_abspath())
        except OSError as error:
            result = failure(Job(declaration.path(), Recipe(), ()), f"cannot read it: {error.strerror}")
        else:
            result = write_outputs(_with_undeclared_weights(self._result(declaration, job)))
        print_result(result, _read(declaration.env, "explain", read_flag))
        self._summary.add(result)
        if report := path_variable(declaration.env, "report"):
            self._reports.add(report)
        return result.status != "failed"

    def finish(self) -> None:
        self._pool.close()
        remote: Counter[str] = Counter()
        for session in self._sessions.values():
            session.close()
            remote.update(session.remote_counts())
        for report in self._reports:
            self._summary.write_report(report, remote)
        if SCons.Action.print_actions:
            print(self._summary.line())

    def _result(self, declaration: Declaration, job: Job) -> Result:
        with self._lock:
            self._actions += 1
            self._seen.add(declaration)
            prefetch = self._prefetched.pop(declaration, None)
            session = self._session(declaration)
            self._prefetch_after(declaration, session)
        if prefetch and prefetch.job == job:
            return prefetch.result.result()
        (result,) = session.build([job])
        return result

    def _session(self, declaration: Declaration) -> Session:
        settings = read_cache_settings(declaration.env)
        if settings not in self._sessions:
            self._sessions[settings] = Session(settings, self._pool, warn)
        return self._sessions[settings]

    def _prefetch_after(self, current: Declaration, session: Session) -> None:
        """Starts on the declarations that follow, up to a small multiple of what was asked for so far."""
        if session.has_server():
            room = min(_PREFETCHED_PER_ACTION_WITH_A_SERVER * self._actions, _MOST_PREFETCHED)
        elif self._actions >= _ACTIONS_BEFORE_PREFETCHING:
            room = min(_PREFETCHED_PER_ACTION * self._actions, _MOST_PREFETCHED)
        else:
            return
        if len(self._prefetched) > room // 2:
            return
        prefetches = []
        start = self._positions.get(current, 0)
        for declaration in self._sequence[start : start + 2 * room]:
            if declaration in self._seen or len(self._prefetched) == room:
                continue
            self._seen.add(declaration)
            if declaration.source.has_builder() or declaration.targets[0].get_state() >= SCons.Node.up_to_date:
                continue
            try:
                if self._session(declaration) is session:
                    prefetches.append(_Prefetch(declaration.job(declaration.path()), Future()))
                    self._prefetched[declaration] = prefetches[-1]
            except (OSError, UserError):
                pass  # Its own action reports it.
        if prefetches:
            threading.Thread(target=_build_prefetches, args=(session, prefetches), daemon=True).start()


def _with_undeclared_weights(result: Result) -> Result:
    recipe = result.job.recipe
    if not (result.weights and recipe.adds_weights and recipe.emit == Recipe().emit):
        return result
    if recipe.werror:
        return Result(result.job, "failed", {}, respell_all(as_errors([_UNDECLARED_WEIGHTS]), recipe.front_end))
    return result._replace(diagnostics=(*result.diagnostics, _UNDECLARED_WEIGHTS))


def _build_prefetches(session: Session, prefetches: list[_Prefetch]) -> None:
    waiting = {prefetch.job.outputs: prefetch.result for prefetch in prefetches}
    try:
        for result in session.build([prefetch.job for prefetch in prefetches]):
            waiting.pop(result.job.outputs).set_result(result)
    except BaseException as error:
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
