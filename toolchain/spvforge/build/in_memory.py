"""Builds one source in the calling process, and gives its artifacts and weights in memory."""

import mmap
from collections.abc import Callable, Sequence
from contextlib import closing
from io import BytesIO
from typing import TYPE_CHECKING, NamedTuple

from spvforge.build.caching import Caches
from spvforge.build.jobs import Job, read_text
from spvforge.build.pool import Pool
from spvforge.build.session import Session
from spvforge.build.shaders.languages import language_of
from spvforge.build.sources import (
    may_have_programs,
    may_have_weights,
    prepare_source,
    shader_source,
    snapshot_if_shader,
)
from spvforge.build.summary import warn
from spvforge.build.tasks import compile_either
from spvforge.build.unit import compiler_kinds
from spvforge.build.watching import Watcher, unwatched, watched
from spvforge.config.hints import respell_all
from spvforge.config.recipe import Recipe
from spvforge.config.settings import make_cache_settings
from spvforge.diagnostics import CompileError, Diagnostic, as_errors
from spvforge.weights.text import Text, open_text, read

if TYPE_CHECKING:
    from spvforge.build.shaders.snapshot import Snapshot

_HELD_BYTES = 1 << 20


class Built(NamedTuple):
    artifacts: dict[str, bytes]
    warnings: tuple[Diagnostic, ...]
    weights: mmap.mmap | None  # as in `x.weights`; it starts on a page, and ctypes can take its address


def read_sparingly(path: str, recipe: Recipe) -> Text:
    """Leaves a model in its file, since its text takes twice the memory of its weights. Raises OSError."""
    if recipe.split_input_file or language_of(path):
        return read_text(path, recipe)
    if isinstance(text := open_text(path, _HELD_BYTES), bytes):
        return text
    start = read(text, 0, _HELD_BYTES)
    is_model = may_have_programs(start, recipe.options) and may_have_weights(start, recipe.options)
    return text if is_model else read_text(path, recipe)


def build_file(
    path: str, recipe: Recipe, kinds: Sequence[str], text: Text | None = None, watch: Watcher = unwatched
) -> Built:
    """Through the caches that the environment names. Raises OSError, CompileError or SettingError."""
    job = Job(path, recipe.emitting(tuple(kinds)), (), read_text(path, recipe) if text is None else text)
    session = Session(make_cache_settings({}), Pool(1, may_fork=False), warn, watch, shares_server=True)
    with closing(session):
        (result,) = session.build([job])
    if result.status == "failed":
        raise CompileError(result.diagnostics, path)
    if not result.weights:
        return Built(result.artifacts, result.diagnostics, None)
    memory = mmap.mmap(-1, result.weights.size, access=mmap.ACCESS_COPY)
    try:
        for chunk in watched(result.weights.chunks(), result.weights.size, "Reading the weights", watch):
            memory.write(chunk)
    except CompileError as error:
        raise CompileError(respell_all(error.diagnostics, recipe.front_end), path) from None
    return Built(result.artifacts, result.diagnostics, memory)


def recall(key: bytes, make: Callable[[], bytes]) -> bytes:
    """What the local cache has under the key, or else what `make` gives. A build has warned of any trouble there."""
    settings = make_cache_settings({})
    if settings.no_cache:
        return make()
    with closing(Caches(settings, lambda _: None)) as caches:
        return caches.recall(key, make)


def compile_text(text: str | bytes, recipe: Recipe, path: str) -> tuple[dict[str, bytes], tuple[Diagnostic, ...]]:
    """The artifacts and warnings, with no cache. "weights" is among them if there are any. Raises CompileError."""
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    options = recipe.options._replace(debug_path=path if recipe.debug else None)
    try:
        shader = _snapshot(path, data, recipe)
        source = shader_source(shader, options) if shader else prepare_source(data, options, dict(recipe.defines))
        artifacts, diagnostics, _ = compile_either(shader or source.code, source.options, compiler_kinds(recipe.emit))
        if recipe.werror and any(each.severity == "warning" for each in diagnostics):
            raise CompileError(as_errors(source.locate(diagnostics)))
        if not artifacts:
            raise CompileError(source.locate(diagnostics))
        if source.weights:
            content = BytesIO()  # It gives its bytes without a copy.
            content.writelines(source.weights.chunks())
            artifacts["weights"] = content.getvalue()
    except CompileError as error:
        raise CompileError(respell_all(error.diagnostics, recipe.front_end), path) from None
    wanted = {kind: artifacts[kind] for kind in (*recipe.emit, "weights") if kind in artifacts}
    return wanted, respell_all(source.locate(diagnostics), recipe.front_end)


def _snapshot(path: str, text: bytes, recipe: Recipe) -> "Snapshot | None":
    """Raises CompileError for what a build would report as one."""
    try:
        return snapshot_if_shader(path, text, recipe)
    except OSError as error:
        raise CompileError([Diagnostic("error", f"cannot read it: {error.strerror}")]) from None
    except ValueError as error:
        raise CompileError([Diagnostic("error", str(error))]) from None
