"""Puts a job's files in place: all of them and each whole, or none."""

import os
import sys
from contextlib import suppress

from spvforge.build.jobs import Result, failure


def write_outputs(result: Result) -> Result:
    """Returns `result`, or a failure if a file cannot be written. A failed job's old outputs are removed."""
    job = result.job
    if result.status != "failed":
        try:
            for kind, path in zip(job.recipe.emit, job.outputs):
                write_file(path, result.artifacts[kind])
        except OSError as error:
            result = failure(job, f"cannot write {path}: {error.strerror}")
    if result.status == "failed":
        for path in job.outputs:
            with suppress(OSError):
                os.remove(path)
    return result


def write_file(path: str, content: bytes) -> None:
    """Writes it atomically. A file that already has this content keeps its time, so that nothing is relinked for it."""
    with suppress(OSError):  # `_replace` works everywhere, and says why if it does not.
        if os.path.isfile(path):
            if _holds(path, content):
                return
        elif sys.platform == "linux":
            _create_unnamed(path, content)
            return
    _replace(path, content)


def _holds(path: str, content: bytes) -> bool:
    if os.path.getsize(path) != len(content):
        return False
    with open(path, "rb") as file:
        return file.read() == content


def _create_unnamed(path: str, content: bytes) -> None:
    """The file gets a name only once it is whole, so not even a killed build leaves a temporary one."""
    descriptor = os.open(os.path.dirname(path) or ".", os.O_TMPFILE | os.O_WRONLY, 0o666)
    with open(descriptor, "wb") as file:
        file.write(content)
        file.flush()
        # Only with a dir_fd does Python call linkat(2), which can follow the link in /proc.
        os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)


def _replace(path: str, content: bytes) -> None:
    folder = os.path.dirname(path)
    temporary = os.path.join(folder, f".spvforge-{os.urandom(6).hex()}.tmp")
    if folder and not os.path.exists(folder):
        os.makedirs(folder, exist_ok=True)
    try:
        with open(temporary, "xb") as file:
            file.write(content)
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.remove(temporary)
        raise
