"""Makes the code that the compiler sees of a source: its weights are taken out, and its template is filled in."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from spvforge.build.shaders.languages import language_of
from spvforge.build.text import SPIRV_MAGICS, fill_template, locate_in_template
from spvforge.config.recipe import Recipe
from spvforge.diagnostics import CompileError, Diagnostic
from spvforge.options import Options
from spvforge.weights.text import Text

if TYPE_CHECKING:
    from spvforge.build.shaders.snapshot import Snapshot
    from spvforge.build.splitting import Recall
    from spvforge.weights.blobs import CutSource
    from spvforge.weights.file import WeightsFile

_MAY_START_A_BLOB = rb"dense(?!<[-0-9(>tf]|<\[[^>/]{0,255}>)"
_GPU_MODULE = rb'(?m)^[ \t]*+(?:gpu\.module[ \t]++@|"gpu\.module"\()'
_KERNEL = rb'(?m)^[^/"\n]*?(?:\)\s*+kernel\b|[{,]\s*+gpu\.kernel\b|\bspirv\.EntryPoint\b)'  # in no comment or string
_SEARCHED_BYTES = 1 << 18


class Source(NamedTuple):
    template: bytes  # the code, before its names are filled in
    code: bytes
    options: Options  # with the places of the weights
    defines: Mapping[str, str]
    cut: "CutSource | None" = None
    weights: "WeightsFile | None" = None
    shader: "Snapshot | None" = None  # It is compiled in place of the code, which is empty.

    def locate(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        """Moves diagnostics about the code to the lines as their author wrote them."""
        if self.shader:
            return self.shader.locate(diagnostics)
        located = [locate_in_template(each, self.template, self.defines) for each in diagnostics]
        return list(map(self.cut.locate, located)) if self.cut else located


def snapshot_if_shader(path: str, text: Text, recipe: Recipe) -> "Snapshot | None":
    """Raises OSError, CompileError, or ValueError for a missing front compiler."""
    if not (language := language_of(path, text)):
        return None
    from spvforge.build.shaders.snapshot import take_snapshot  # Other cache hits do without it.

    return take_snapshot(path, text, language, recipe)


def shader_source(shader: "Snapshot", options: Options) -> Source:
    return Source(b"", b"", options, {}, shader=shader)


def prepare_source(text: Text, options: Options, defines: Mapping[str, str], recall: "Recall | None" = None) -> Source:
    """Raises CompileError, or OSError for a large file."""
    if isinstance(text, bytes) and not may_have_weights(text, options):
        return Source(text, fill_template(text, defines), options, defines)
    from spvforge.build.splitting import split_source  # Most cache hits do without it.

    template, weights = split_source(text, options, defines, recall)
    options = options._replace(weights=weights.plan.weights)
    code = fill_template(template, defines)
    return Source(template, code, options, defines, weights.source, weights if options.weights else None)


def has_weights(text: Text, recipe: Recipe) -> bool:
    """For a build system that must know its outputs first. Only weights let a file be too large to read at once."""
    if not isinstance(text, bytes):
        return True
    try:
        return bool(prepare_source(text, recipe.options, dict(recipe.defines)).weights)
    except CompileError:
        return False  # Its job reports it.


def may_have_programs(text: Text, options: Options) -> bool:
    """A quick look, which errs only towards True."""
    if options.programs or not isinstance(text, bytes):
        return True
    return not text.startswith(SPIRV_MAGICS) and not re.search(_KERNEL, text[:_SEARCHED_BYTES])


def may_have_weights(text: bytes, options: Options) -> bool:
    """A quick look, which spares most kernels the search for blobs. It errs only towards True."""
    if text.startswith(SPIRV_MAGICS) or b"dense" not in text or not re.search(_MAY_START_A_BLOB, text):
        return False
    return bool(options.programs) or not re.search(_GPU_MODULE, text)
