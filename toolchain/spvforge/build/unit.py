"""A job on its way through a build: what is known of it so far."""

import copy
import os
import re
from typing import TYPE_CHECKING

from spvforge.back.c.header import Code, Module, standalone_header
from spvforge.back.c.program_table import WeightsPlace
from spvforge.build import variants
from spvforge.build.history import PastBuild, describe_build
from spvforge.build.jobs import Job, Result, read_text, source_stem
from spvforge.build.sources import prepare_source, shader_source, snapshot_if_shader
from spvforge.build.text import SPIRV_MAGICS
from spvforge.build.validation import find_validators
from spvforge.build.watching import Watcher, unwatched
from spvforge.config.hints import respell_all
from spvforge.diagnostics import Diagnostic, as_errors
from spvforge.options import Compilation, Options
from spvforge_cache.digests import digest

if TYPE_CHECKING:
    from spvforge.build.splitting import Recall

_UNUSED_CONSTANT = r"(?:nothing uses '|--spec )([^':]+)'?: this file has no specialisation constant"


def job_options(job: Job) -> Options:
    options = job.recipe.options
    return options._replace(debug_path=job.path.replace("\\", "/")) if job.recipe.debug else options


def compiler_kinds(emit: tuple[str, ...]) -> tuple[str, ...]:
    """The artifacts that the compiler must make. A header is written from two of them.

    The weights need none, but a source that does not compile must fail.
    """
    kinds = [part for kind in emit if kind != "weights" for part in (("spv", "json") if kind == "h" else (kind,))]
    return tuple(dict.fromkeys(kinds)) or ("spv",)


def _is_for_a_sibling(diagnostic: Diagnostic, job: Job) -> bool:
    """Whether it warns of a value that this source ignores, but another that is built with it does not."""
    unused = re.match(_UNUSED_CONSTANT, diagnostic.message)
    return bool(unused and job.siblings_use and job.siblings_use(job, unused[1]))


class Unit:
    """Reads the source once, so that the same bytes are hashed and compiled.

    Raises OSError for a source that cannot be read, CompileError for a wrong template or weights, and ValueError for a
    missing validator or front compiler.
    """

    def __init__(self, job: Job, recall: "Recall | None" = None, watch: Watcher = unwatched) -> None:
        self.job = job
        text = read_text(job.path, job.recipe) if job.text is None else job.text
        if not isinstance(text, bytes):
            watch(f"Reading {os.path.basename(job.path)}", None)
        self.bytes_held = len(text) if isinstance(text, bytes) else 0
        if shader := job.shader or snapshot_if_shader(job.path, text, job.recipe):
            options, macros = variants.for_macros(shader.copies.values(), job.recipe, job_options(job))
            shader = shader._replace(defines=macros)
            self.prepared = shader_source(shader, options)
            self.bytes_held = sum(map(len, shader.copies.values()))
        else:
            source = prepare_source(text, job_options(job), dict(job.recipe.defines), recall)
            self.prepared = source._replace(options=variants.for_template(source.template, job.recipe, source.options))
        self.source = self.prepared.code
        self.source_digest = shader.digest() if shader else digest(self.source).hex()
        self.options = self.prepared.options
        has_default_kinds = job.recipe.adds_weights and "spv" in job.recipe.emit  # so nobody asked for CPU code
        if has_default_kinds and (shader or self.source.startswith(SPIRV_MAGICS)):
            self.options = self.options._replace(omits_cpu_code=True)
        self.kinds = compiler_kinds(job.recipe.emit)
        self.validators = find_validators(job.recipe)
        self.unvalidated = self.validators
        # The digest of the tokens: None until known, and empty where lines and names matter or there are no tokens.
        self.tokens: str | None = "" if job.recipe.debug or shader else None
        self.history: list[PastBuild] = []
        self.origin = "local cache"
        self.is_new = False  # No cache has results for its exact bytes.
        self.artifacts: dict[str, bytes] = {}
        self.diagnostics: list[Diagnostic] = []
        self.validator_environment = ""

    def copy(self) -> "Unit":
        """Work on either leaves the other as it is."""
        twin = copy.copy(self)
        twin.artifacts, twin.diagnostics = dict(self.artifacts), list(self.diagnostics)
        return twin

    def missing(self) -> tuple[str, ...]:
        return tuple([kind for kind in self.kinds if kind not in self.artifacts])

    def this_build(self) -> PastBuild:
        return describe_build(self.tokens, self.kinds, self.options)

    def add(self, compilation: Compilation) -> None:
        self.artifacts.update(compilation.artifacts)
        known = set(self.diagnostics)
        self.diagnostics += [each for each in compilation.diagnostics if each not in known]
        if "spv" in compilation.artifacts:
            self.validator_environment = compilation.validator_environment

    def result(self, status: str, reason: str) -> Result:
        shader = self.prepared.shader
        return self._result(status, reason)._replace(includes=shader.includes() if shader else ())

    def _result(self, status: str, reason: str) -> Result:
        job = self.job
        located = self.prepared.locate(each for each in self.diagnostics if not _is_for_a_sibling(each, job))
        diagnostics = respell_all(as_errors(located) if job.recipe.werror else located, job.recipe.front_end)
        if any(each.severity == "error" for each in diagnostics):
            return Result(job, "failed", {}, diagnostics, reason)
        if "h" in job.recipe.emit:
            stem = source_stem(job.outputs[job.recipe.emit.index("h")])
            code = Code(self.artifacts["json"], self.artifacts["spv"])
            module = Module(job.path, self.options.symbol_prefix + stem, [code], WeightsPlace(file=f"{stem}.weights"))
            try:
                self.artifacts["h"] = standalone_header(module).encode()
            except ValueError as error:
                return Result(job, "failed", {}, (*diagnostics, Diagnostic("error", str(error))), reason)
        return Result(job, status, self.artifacts, diagnostics, reason, self.prepared.weights)
