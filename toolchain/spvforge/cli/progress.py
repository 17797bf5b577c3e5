"""Shows on a terminal how far a build is."""

import sys
import threading
import time
from typing import TYPE_CHECKING

from spvforge.build.jobs import Result

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_REFRESH_SECONDS = 0.1


class ProgressBars:
    """One counts the jobs, once something is compiled and more is to come. Another shows a long step on one source.

    Only that one has a thread to refresh it, so until then the pool may fork.
    """

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._done = 0
        self._wanted = sys.stderr.isatty()
        self._progress: Progress | None = None
        self._count: TaskID | None = None
        self._step: tuple[str, TaskID] | None = None
        self._next_refresh = 0.0
        self._lock = threading.Lock()  # With a remote cache, steps begin on other threads.

    def advance(self, result: Result) -> None:
        with self._lock:
            self._advance(result)

    def watch(self, step: str, finished: float | None) -> None:
        if self._wanted:
            with self._lock:
                self._watch(step, finished)

    def close(self) -> None:
        if self._progress:
            self._progress.stop()

    def _advance(self, result: Result) -> None:
        self._done += 1
        if self._step and self._progress:
            self._progress.remove_task(self._step[1])
            self._step = None
        if self._wanted and not self._progress and result.status == "compiled" and self._done < self._jobs:
            self._start(has_thread=False)
        if self._progress and self._count is not None:
            self._progress.update(self._count, completed=self._done, figure=f"{self._done}/{self._jobs}")
            if time.monotonic() > self._next_refresh:
                self._progress.refresh()
                self._next_refresh = time.monotonic() + _REFRESH_SECONDS

    def _watch(self, step: str, finished: float | None) -> None:
        progress = self._progress if self._progress and self._progress.live.auto_refresh else self._start(True)
        if not self._step or self._step[0] != step:
            if self._step:
                progress.remove_task(self._step[1])
            self._step = step, progress.add_task(step, total=None, figure="")
        if finished is not None:
            progress.update(self._step[1], total=1, completed=finished, figure=f"{finished:.0%}")

    def _start(self, has_thread: bool) -> "Progress":
        from rich.console import Console  # A cache hit shows no bar.
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

        self.close()
        progress = self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            "{task.fields[figure]}",
            TimeElapsedColumn(),
            TimeRemainingColumn(),
            console=Console(stderr=True, soft_wrap=True),
            auto_refresh=has_thread,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        if self._jobs > 1:
            figure = f"{self._done}/{self._jobs}"
            self._count = progress.add_task("Compiling", total=self._jobs, completed=self._done, figure=figure)
        progress.start()
        return progress
