"""A job is one source, or one piece of it, with its recipe and the files that it makes."""

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from spvforge.build.text import split_pieces
from spvforge.config.recipe import Recipe
from spvforge.diagnostics import Diagnostic
from spvforge.limits import SOURCE_BYTES
from spvforge.weights.text import Text, open_text

if TYPE_CHECKING:
    from spvforge.build.shaders.snapshot import Snapshot
    from spvforge.weights.file import WeightsFile


class Job(NamedTuple):
    path: str  # the source, as messages and debug information name it
    recipe: Recipe
    outputs: tuple[str, ...]  # a path for each kind that the recipe emits
    text: Text | None = None  # None: read `path` when the job's turn comes
    label: str = ""  # what tells it from the other jobs of its source: a target, a variant or a piece
    piece: int | None = None
    weights_path: str | None = None  # an output only if the source has weights
    shader: "Snapshot | None" = None  # None: take it when the job's turn comes, if the source is a shader
    siblings_use: "Callable[[Job, str], bool] | None" = None  # whether a source built with it uses that constant

    def with_weights(self) -> "Job":
        """For a source that is known to have some."""
        if not self.weights_path:
            return self
        recipe = self.recipe.emitting((*self.recipe.emit, "weights"))
        return self._replace(recipe=recipe, outputs=(*self.outputs, self.weights_path), weights_path=None)


class Result(NamedTuple):
    job: Job
    status: str  # "compiled", "cached" or "failed"
    artifacts: dict[str, bytes]  # by kind
    diagnostics: tuple[Diagnostic, ...] = ()
    reason: str = ""  # why it was compiled, or which cache had it
    weights: "WeightsFile | None" = None  # not yet decoded
    includes: tuple[str, ...] = ()  # the other files that were read for it


def failure(job: Job, message: str) -> Result:
    return Result(job, "failed", {}, (Diagnostic("error", message),))


def read_text(path: str, recipe: Recipe) -> Text:
    """Raises OSError, also for a file or a pipe that is past its limit."""
    return read_whole(path) if recipe.split_input_file else open_text(path)


def read_whole(path: str) -> bytes:
    """For a file that is to be split into pieces. Raises OSError."""
    if not isinstance(text := open_text(path), bytes):
        raise OSError(0, f"it is larger than {SOURCE_BYTES >> 20} MiB, so it cannot be split into pieces")
    return text


def source_stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def plan_jobs(path: str, recipe: Recipe, base: str, label: str = "", text: bytes | None = None) -> list[Job]:
    """The jobs that build `path`, or `text` in its place, into `base` plus a suffix: one, or one for each piece."""

    def job(base: str, text: bytes | None, label: str, piece: int | None) -> Job:
        outputs = tuple([f"{base}.{kind}" for kind in recipe.emit])
        return Job(path, recipe, outputs, text, label, piece, f"{base}.weights" if recipe.adds_weights else None)

    if recipe.split_input_file:
        try:
            pieces = split_pieces(read_whole(path) if text is None else text)
        except OSError:
            pass  # The job meets the same error, and reports it.
        else:
            return [job(f"{base}.{n}", piece, f"{label} piece {n}".lstrip(), n) for n, piece in enumerate(pieces)]
    return [job(base, text, label, None)]


def check_outputs(jobs: Iterable[Job], report: str | None = None, depfile: str | None = None) -> None:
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
        for output in filter(None, (*job.outputs, job.weights_path)):
            first, _ = writers.setdefault(identify(output), (job, output))
            if first is not job:
                raise ValueError(f"{first.path} and {job.path} would both write {output}")
    if clashes := sources & writers.keys():
        _, output = writers[min(clashes)]
        raise ValueError(f"the output {output} is also an input; change -o or --emit")
    taken = {*sources, *writers}
    for role, path in (("report", report), ("depfile", depfile)):
        if path:
            if (place := identify(os.path.realpath(path))) in taken:
                raise ValueError(f"the {role} {path} is also an input or an output")
            taken.add(place)
