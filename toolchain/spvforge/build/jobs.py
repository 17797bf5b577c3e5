"""A job is one source, or one piece of it, with its recipe and the files that it makes."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from spvforge.build.text import split_pieces
from spvforge.config.recipe import Recipe
from spvforge.diagnostics import Diagnostic
from spvforge.limits import SOURCE_BYTES


class Job(NamedTuple):
    path: str  # the source, as messages and debug information name it
    recipe: Recipe
    outputs: tuple[str, ...]  # a path for each kind that the recipe emits
    text: bytes | None = None  # None: read `path` when the job's turn comes
    label: str = ""  # what tells it from the other jobs of its source: a target, a variant or a piece
    piece: int | None = None


class Result(NamedTuple):
    job: Job
    status: str  # "compiled", "cached" or "failed"
    artifacts: dict[str, bytes]  # by kind
    diagnostics: tuple[Diagnostic, ...] = ()
    reason: str = ""  # why it was compiled, or which cache had it


def failure(job: Job, message: str) -> Result:
    return Result(job, "failed", {}, (Diagnostic("error", message),))


def read_source(path: str) -> bytes:
    """The file's bytes. Raises OSError, also for a file or a pipe that is past the limit."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe
        if size <= SOURCE_BYTES and len(text := file.read(size or SOURCE_BYTES + 1)) <= SOURCE_BYTES:
            return text
    raise OSError(0, f"it is larger than {SOURCE_BYTES >> 20} MiB")


def source_stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def plan_jobs(path: str, recipe: Recipe, base: str, label: str = "") -> list[Job]:
    """The jobs that build `path` into `base` plus a suffix for each kind: one, or one for each piece."""
    if recipe.split_input_file:
        try:
            pieces = split_pieces(read_source(path))
        except OSError:
            pass  # The job meets the same error, and reports it.
        else:
            return [
                Job(path, recipe, _outputs(f"{base}.{piece}", recipe), text, f"{label} piece {piece}".lstrip(), piece)
                for piece, text in enumerate(pieces)
            ]
    return [Job(path, recipe, _outputs(base, recipe), None, label)]


def _outputs(base: str, recipe: Recipe) -> tuple[str, ...]:
    return tuple([f"{base}.{kind}" for kind in recipe.emit])


def check_outputs(jobs: Iterable[Job], report: str | None = None) -> None:
    """Raises ValueError if two jobs would write one file, or one would overwrite a source."""
    folders: dict[str, str] = {}

    def identify(path: str) -> str:
        folder, name = os.path.split(path)
        if folder not in folders:
            folders[folder] = os.path.realpath(folder)
        return os.path.normcase(folders[folder] + os.sep + name)

    sources = set()
    writers: dict[str, tuple[Job, str]] = {}
    for job in jobs:
        sources.add(identify(job.path))
        if os.path.islink(job.path):
            sources.add(identify(os.path.realpath(job.path)))
        for output in job.outputs:
            first, _ = writers.setdefault(identify(output), (job, output))
            if first is not job:
                raise ValueError(f"{first.path} and {job.path} would both write {output}")
    if clashes := sources & writers.keys():
        _, output = writers[min(clashes)]
        raise ValueError(f"the output {output} is also an input; change -o or --emit")
    if report and identify(os.path.realpath(report)) in {*sources, *writers}:
        raise ValueError(f"the report {report} is also an input or an output")
