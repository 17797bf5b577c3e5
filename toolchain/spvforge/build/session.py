"""Turns jobs into results: from the caches where it can, and else through the workers."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence

from spvforge.build.caching import Caches
from spvforge.build.history import explain_miss
from spvforge.build.jobs import Job, Result, failure
from spvforge.build.pool import Pool
from spvforge.build.serving import WorkerFailed
from spvforge.build.tasks import Task, digest_tokens, run_task
from spvforge.build.unit import Unit
from spvforge.build.watching import LARGE_WEIGHTS_BYTES, Watcher, unwatched
from spvforge.config.hints import respell_all
from spvforge.config.settings import CacheSettings
from spvforge.diagnostics import CompileError
from spvforge.options import Compilation

# A batch's sources and artifacts are in memory together.
_JOBS_PER_BATCH = 256
_SOURCE_BYTES_PER_BATCH = 8 << 20

# Rough costs in seconds, by which the pool decides whether to start workers.
_COMPILE_PER_BYTE = 5e-7
_LEX_PER_BYTE = 5e-8
_PER_ARTIFACT = {"o": 0.02}
_PER_VALIDATION = 0.005
_PER_SHADER = 0.1


class Session:
    """Threads may share a session. It writes no outputs. See Caches for `shares_server`."""

    def __init__(
        self,
        settings: CacheSettings,
        pool: Pool,
        warn: Callable[[str], None],
        watch: Watcher = unwatched,
        shares_server: bool = False,
    ) -> None:
        self._caches = None if settings.no_cache else Caches(settings, warn, shares_server)
        self._pool = pool
        self._watch = watch

    def build(self, jobs: Sequence[Job]) -> Iterator[Result]:
        """One result for each job, in the order in which they finish."""
        batch: list[Unit] = []
        size = 0
        for job in jobs:
            try:
                batch.append(Unit(job, self._caches.recall if self._caches else None, self._watch))
                size += max(len(batch[-1].source), batch[-1].bytes_held)
            except OSError as error:
                yield failure(job, f"cannot read it: {error.strerror}")
            except CompileError as error:
                yield Result(job, "failed", {}, respell_all(error.diagnostics, job.recipe.front_end))
            except ValueError as error:
                yield failure(job, str(error))
            if len(batch) == _JOBS_PER_BATCH or size > _SOURCE_BYTES_PER_BATCH:
                yield from self._build_batch(batch)
                batch, size = [], 0
        yield from self._build_batch(batch)

    def has_server(self) -> bool:
        return bool(self._caches and self._caches.has_server)

    def remote_counts(self) -> dict[str, int]:
        return dict(self._caches.server.store.counts) if self._caches and self._caches.server else {}

    def close(self) -> None:
        if self._caches:
            self._caches.close()

    def _build_batch(self, units: list[Unit]) -> Iterator[Result]:
        raced: Iterable[Result] = ()
        if caches := self._caches:
            caches.find_histories(units)
            caches.find_artifacts(units)
            for unit in units:
                unit.is_new = bool(unit.missing())
            if race := self._start_race(caches, [unit for unit in units if unit.is_new]):
                units, raced = [unit for unit in units if not unit.is_new], race
        yield from (result for _, result in self._finish(units))
        yield from raced
        if caches:
            caches.flush()

    def _start_race(self, caches: Caches, units: list[Unit]) -> Iterator[Result] | None:
        """Asks the server for the units, if there is one."""
        if not (units and caches.has_server):
            return None
        seconds = [_cost(_task(unit, wants_tokens=False)) for unit in units]
        workers = self._pool.prepare(len(units), sum(seconds))  # Once there are threads, it cannot fork.
        from spvforge.build.race import Race  # A local hit needs no HTTP.

        server = caches.connect()
        return Race(units, seconds, self._finish, workers, caches, server).run() if server else None

    def _finish(self, units: list[Unit]) -> Iterator[tuple[Unit, Result]]:
        """Does what is left to do on each unit, unless the local cache has it under the source's tokens."""
        caches = self._caches
        if caches:
            self._find_by_tokens(caches, [unit for unit in units if unit.missing() and unit.tokens is None])
            caches.find_validations(units)
        unfinished = []
        for unit in units:
            if unit.missing() or unit.unvalidated:
                unfinished.append(unit)
                continue
            if caches and unit.is_new:
                caches.keep(unit, ())
            yield unit, unit.result("cached", unit.origin)
        if large := [unit.job.path for unit in unfinished if _has_large_weights(unit)]:
            self._watch(f"Compiling {', '.join(map(os.path.basename, large))}", None)
        tasks = [_task(unit, wants_tokens=caches is not None) for unit in unfinished]
        for index, reply in self._pool.map(run_task, tasks, list(map(_cost, tasks))):
            unit, kinds = unfinished[index], tasks[index].kinds
            if isinstance(reply, WorkerFailed):
                yield unit, failure(unit.job, str(reply))
                continue
            compilation, tokens = reply
            unit.tokens = unit.tokens if tokens is None else tokens
            if not kinds:  # It was only validated.
                reason = unit.origin
            elif caches:
                reason = explain_miss(unit.history, unit.this_build(), kinds)
            else:
                reason = "the cache is off"
            unit.add(compilation)
            result = unit.result("compiled" if kinds else "cached", reason)
            if caches and result.status != "failed":
                caches.keep(unit, kinds)
            yield unit, result

    def _find_by_tokens(self, caches: Caches, units: list[Unit]) -> None:
        if units and caches.local.exists():
            sources = [unit.source for unit in units]
            seconds = [len(each) * _LEX_PER_BYTE for each in sources]
            for index, tokens in self._pool.map(digest_tokens, sources, seconds):
                units[index].tokens = "" if isinstance(tokens, WorkerFailed) else tokens
            caches.find_artifacts(units)


def _has_large_weights(unit: Unit) -> bool:
    return unit.prepared.weights is not None and unit.prepared.weights.size > LARGE_WEIGHTS_BYTES


def _task(unit: Unit, wants_tokens: bool) -> Task:
    unchecked = {each.kind: unit.artifacts[each.kind] for each in unit.unvalidated if each.kind in unit.artifacts}
    cached = Compilation(unchecked, (), unit.validator_environment)
    wants_tokens = wants_tokens and unit.tokens is None and bool(unit.missing())
    return Task(unit.source, unit.options, unit.missing(), unit.unvalidated, cached, wants_tokens, unit.prepared.shader)


def _cost(task: Task) -> float:
    compiling = (_PER_SHADER if task.shader else len(task.source) * _COMPILE_PER_BYTE) if task.kinds else 0
    return (
        compiling + sum(_PER_ARTIFACT.get(kind, 0.0003) for kind in task.kinds) + _PER_VALIDATION * len(task.validators)
    )
