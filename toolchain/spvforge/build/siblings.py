"""Finds the constants and macros that other sources of the same call use, since a shared value need not suit each.

A build system may compile one source alone, so this reads the others' text and compiles none. It errs towards a use.
"""

import re
from array import array
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from spvforge.build.jobs import Job, read_text
from spvforge.build.sources import snapshot_if_shader
from spvforge.build.text import SPIRV_MAGICS
from spvforge.build.variants import without_comments
from spvforge.diagnostics import CompileError

_DECORATE_SPEC_ID = rb"(?s)\x47\x00\x04\x00....\x01\x00\x00\x00(....)"  # OpDecorate of 4 words, a target, SpecId
_LITTLE_ENDIAN_MAGIC = b"\x03\x02\x23\x07"


class _Uses(NamedTuple):
    constants: set[bytes]  # names and ids
    macros: set[bytes]
    has_computed_ids: bool = False


class Siblings:
    """The sources of one command, builder call, library or set of a manifest."""

    def __init__(self) -> None:
        self._uses: dict[str, Callable[[], _Uses | None]] = {}

    def add(self, path: str, find_job: Callable[[], Job | None]) -> None:
        """`find_job` is called only if a value goes unused somewhere. It gives None for a source not yet made."""
        if path not in self._uses:
            self._uses[path] = cache(partial(_read_uses, find_job))

    def use(self, job: Job, key: str) -> bool:
        """Whether another source than the job's, or another piece, may use this name or id."""
        is_macro = key in dict(job.recipe.variant)
        for path, read in self._uses.items():
            if path == job.path and job.piece is None:
                continue
            uses = read()
            if uses is None or key.encode() in uses.constants:
                return True
            if uses.has_computed_ids if key.isdigit() else is_macro and key.encode() in uses.macros:
                return True
        return False


def as_siblings(jobs: Sequence[Job]) -> list[Job]:
    """The jobs, each with the means to ask about the others."""
    if not any(job.recipe.variant or job.recipe.options.spec for job in jobs):
        return list(jobs)
    siblings = Siblings()
    for job in jobs:
        siblings.add(job.path, partial(job._replace, text=job.text if job.piece is None else None))
    return [job._replace(siblings_use=siblings.use) for job in jobs]


def _read_uses(find_job: Callable[[], Job | None]) -> _Uses | None:
    """None if they cannot be known. A source that cannot be read is reported by its own job."""
    with suppress(OSError, CompileError, ValueError):
        if job := find_job():
            text = read_text(job.path, job.recipe) if job.text is None or job.piece is not None else job.text
            if shader := job.shader or snapshot_if_shader(job.path, text, job.recipe):
                return _shader_uses(without_comments(shader.copies.values()))
            if isinstance(text, bytes):
                return _binary_uses(text) if text.startswith(SPIRV_MAGICS) else _mlir_uses(text)
    return None


def _shader_uses(text: bytes) -> _Uses:
    """A macro may declare a constant, so where there are any, each word may be one."""
    words = set(re.findall(rb"\b[A-Za-z_]\w*", text))
    ids = {each.strip() for each in re.findall(rb"\b(?:constant|local_size_[xyz])_id\s*=([^,)]*)", text)}
    sizes = {b"workgroup_size_" + axis for axis in re.findall(rb"\blocal_size_([xyz])_id\b", text)}
    return _Uses(ids | sizes | (words if b"constant_id" in words else set()), words, not all(map(bytes.isdigit, ids)))


def _mlir_uses(text: bytes) -> _Uses:
    names = re.findall(rb'SpecConstant\s+@"?([\w.$]+)', text)
    for generic in re.findall(rb'SpecConstant"\(\).*', text):
        names += re.findall(rb'sym_name\s*=\s*"([^"]*)', generic)
    ids = re.findall(rb"spec_id\s*[(=]\s*([0-9]+)", text)
    return _Uses({*names, *ids}, set(re.findall(rb"\$\{(\w+)\}", text)))


def _binary_uses(binary: bytes) -> _Uses:
    if not binary.startswith(_LITTLE_ENDIAN_MAGIC):
        words = array("I", binary)
        words.byteswap()
        binary = words.tobytes()
    ids = {b"%d" % int.from_bytes(each, "little") for each in re.findall(_DECORATE_SPEC_ID, binary)}
    names = {*re.findall(rb"([A-Za-z_][\w.$]*+)\0", binary), *(b"workgroup_size_%c" % axis for axis in b"xyz")}
    return _Uses(ids | names if ids else set(), set())
