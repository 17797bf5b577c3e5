"""Puts a job's files in place: all of them and each whole, or none."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from spvforge.build.jobs import Result, failure
from spvforge.build.watching import Watcher, unwatched, watched
from spvforge.config.hints import respell_all
from spvforge.diagnostics import CompileError
from spvforge.weights.format import MAGIC, header

if TYPE_CHECKING:
    from spvforge.weights.file import WeightsFile

_Chunks = Callable[[], Iterable[bytes]]  # gives a file's content anew at each call


def write_outputs(result: Result, watch: Watcher = unwatched) -> Result:
    """Returns `result`, or a failure if a file cannot be written. A failed job's old outputs are removed."""
    if result.weights:
        result = result._replace(job=result.job.with_weights())
    job = result.job
    if result.status != "failed":
        try:
            for kind, path in zip(job.recipe.emit, job.outputs):
                if kind == "weights" and result.weights:
                    _write_weights(path, result.weights, watch)
                else:
                    write_file(path, header(()) if kind == "weights" else result.artifacts[kind])
        except OSError as error:
            result = failure(job, f"cannot write {path}: {error.strerror}")
        except CompileError as error:
            diagnostics = (*result.diagnostics, *respell_all(error.diagnostics, job.recipe.front_end))
            result = Result(job, "failed", {}, diagnostics)
    if result.status == "failed":
        for path in job.outputs:
            with suppress(OSError):
                os.remove(path)
    if job.weights_path:
        _remove_stale_weights(job.weights_path)
    return result


def discard_outputs(result: Result) -> Result:
    """Touches no file, but fails where `write_outputs` would meet a fault in the weights."""
    job = result.job._replace(outputs=())
    try:
        for _ in result.weights.chunks() if result.weights else ():
            pass
    except OSError as error:
        return failure(job, f"cannot read it: {error.strerror}")
    except CompileError as error:
        return Result(job, "failed", {}, (*result.diagnostics, *respell_all(error.diagnostics, job.recipe.front_end)))
    return result._replace(job=job)


def _write_weights(path: str, weights: "WeightsFile", watch: Watcher) -> None:
    step = f"Writing {os.path.basename(path)}"
    _write(path, weights.size, lambda: watched(weights.chunks(), weights.size, step, watch))


def _remove_stale_weights(path: str) -> None:
    """Other programs name their files so too."""
    if os.path.isfile(path):
        with suppress(OSError):
            with open(path, "rb") as file:
                is_ours = file.read(len(MAGIC)) == MAGIC
            if is_ours:
                os.remove(path)


def write_file(path: str, content: bytes) -> None:
    """Writes it atomically. A file that already has this content keeps its time, so that nothing is relinked for it."""
    _write(path, len(content), lambda: [content])


def _write(path: str, size: int, chunks: _Chunks) -> None:
    with suppress(OSError):  # `_replace` works everywhere, and says why if it does not.
        if os.path.isfile(path):
            if os.path.getsize(path) == size and _holds(path, chunks):
                return
        elif sys.platform == "linux":
            _create_unnamed(path, chunks)
            return
    _replace(path, chunks)


def _holds(path: str, chunks: _Chunks) -> bool:
    with open(path, "rb") as file:
        return all(file.read(len(chunk)) == chunk for chunk in chunks())


def _create_unnamed(path: str, chunks: _Chunks) -> None:
    """The file gets a name only once it is whole, so not even a killed build leaves a temporary one."""
    descriptor = os.open(os.path.dirname(path) or ".", os.O_TMPFILE | os.O_WRONLY, 0o666)
    with open(descriptor, "wb") as file:
        file.writelines(chunks())
        file.flush()
        # Only with a dir_fd does Python call linkat(2), which can follow the link in /proc.
        os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)


def _replace(path: str, chunks: _Chunks) -> None:
    folder = os.path.dirname(path)
    temporary = os.path.join(folder, f".spvforge-{os.urandom(6).hex()}.tmp")
    if folder and not os.path.exists(folder):
        os.makedirs(folder, exist_ok=True)
    try:
        with open(temporary, "xb") as file:
            file.writelines(chunks())
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.remove(temporary)
        raise
