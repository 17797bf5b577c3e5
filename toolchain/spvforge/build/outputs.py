"""Puts a job's files in place: all of them and each whole, or none."""

import os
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
    """Atomic. A file that already has this content keeps its time, so that nothing is relinked for it."""
    with suppress(OSError):
        if os.stat(path).st_size == len(content):
            with open(path, "rb", buffering=0) as old:
                if old.read() == content:
                    return
    folder = os.path.dirname(path)
    temporary = os.path.join(folder, f".spvforge-{os.urandom(6).hex()}.tmp")
    try:
        try:
            _create(temporary, content)
        except FileNotFoundError:
            os.makedirs(folder, exist_ok=True)
            _create(temporary, content)
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.remove(temporary)
        raise


def _create(path: str, content: bytes) -> None:
    with open(path, "xb", buffering=4096) as file:
        file.write(content)
