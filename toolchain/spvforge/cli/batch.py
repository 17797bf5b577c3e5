"""Runs the jobs of `compile` or `build`, and shows how they go."""

import argparse
import sys
import time
from contextlib import closing
from typing import TYPE_CHECKING

from spvforge.build.jobs import Job, Result, check_outputs
from spvforge.build.outputs import write_outputs
from spvforge.build.pool import Pool
from spvforge.build.session import Session
from spvforge.build.summary import Summary, print_result, warn
from spvforge.build.validation import find_validators
from spvforge.cli.flags import UsageError
from spvforge.config.settings import make_cache_settings

if TYPE_CHECKING:
    from rich.progress import Progress

_REFRESH_SECONDS = 0.1


def run_batch(jobs: list[Job], arguments: argparse.Namespace) -> int:
    settings = make_cache_settings(vars(arguments))
    try:
        check_outputs(jobs, arguments.report)
    except ValueError as error:
        raise UsageError(error) from None
    try:
        for job in jobs:
            find_validators(job.recipe)
    except ValueError as error:
        print(f"spvforge: error: {error}", file=sys.stderr)
        return 1
    summary = Summary()
    with closing(Pool(arguments.jobs, may_fork=True)) as pool, closing(_ProgressBar(len(jobs))) as bar:
        session = Session(settings, pool, warn)
        for result in map(write_outputs, session.build(jobs)):
            print_result(result, arguments.explain)
            summary.add(result)
            bar.advance(result)
    session.close()  # Not after Ctrl-C, since it waits for uploads.
    reported = not arguments.report or summary.write_report(arguments.report, session.remote_counts())
    print(summary.line())
    return 0 if reported and not summary.count("failed") else 1


class _ProgressBar:
    """Appears on a terminal once something is compiled and more is to come. It has no thread, so the pool may fork."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._done = 0
        self._wanted = sys.stderr.isatty()
        self._progress: Progress | None = None
        self._next_refresh = 0.0

    def advance(self, result: Result) -> None:
        self._done += 1
        if self._wanted and not self._progress and result.status == "compiled" and self._done < self._total:
            self._progress = self._start()
        if self._progress and time.monotonic() > self._next_refresh:
            self._progress.update(self._progress.task_ids[0], completed=self._done, refresh=True)
            self._next_refresh = time.monotonic() + _REFRESH_SECONDS

    def close(self) -> None:
        if self._progress:
            self._progress.stop()

    def _start(self) -> "Progress":
        from rich.console import Console  # A cache hit shows no bar.
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

        progress = Progress(
            "Compiling",
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            console=Console(stderr=True, soft_wrap=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        progress.add_task("", total=self._total, completed=self._done)
        progress.start()
        return progress
