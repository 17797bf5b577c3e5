"""Makes the code that the compiler sees of a source: its weights are taken out, and its template is filled in."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from spvforge.build.keys import make_key, recipe_digest
from spvforge.build.text import SPIRV_MAGICS, fill_template, locate_in_template
from spvforge.diagnostics import CompileError, Diagnostic
from spvforge.limits import SOURCE_BYTES
from spvforge.options import Options
from spvforge.weights.plan import Plan, decode_plan, encode_plan
from spvforge.weights.text import Text
from spvforge_cache.digests import digest

if TYPE_CHECKING:
    from spvforge.weights.blobs import CutSource
    from spvforge.weights.file import WeightsFile

# Gives the record that a cache has under a key, or else the one that the function makes.
Recall = Callable[[bytes, Callable[[], bytes]], bytes]

_MAY_START_A_BLOB = rb"dense(?!<[-0-9(>tf]|<\[[^>/]{0,255}>)"
_GPU_MODULE = rb'(?m)^[ \t]*+(?:gpu\.module[ \t]++@|"gpu\.module"\()'


class Source(NamedTuple):
    template: bytes  # the code, before its names are filled in
    code: bytes
    options: Options  # with the places of the weights
    defines: Mapping[str, str]
    cut: "CutSource | None" = None
    weights: "WeightsFile | None" = None

    def locate(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        """Moves diagnostics about the code to the lines as their author wrote them."""
        located = [locate_in_template(each, self.template, self.defines) for each in diagnostics]
        return list(map(self.cut.locate, located)) if self.cut else located


def prepare_source(text: Text, options: Options, defines: Mapping[str, str], recall: Recall | None = None) -> Source:
    """Raises CompileError, or OSError for a large file."""
    if isinstance(text, bytes) and not _may_have_weights(text, options):
        return Source(text, fill_template(text, defines), options, defines)
    from spvforge.weights.blobs import CodeTooLarge, cut  # Most cache hits need nothing of weights.
    from spvforge.weights.file import WeightsFile

    try:
        parts = cut(text)
        source = _filled(parts, (), options, defines)
        plan = _plan(source, parts, recall) if parts.blobs else Plan()
        source = _filled(parts, plan.kept, options, defines) if plan.kept else source
    except CodeTooLarge:
        message = f"the file is larger than the limit of {SOURCE_BYTES >> 20} MiB, not counting a program's weights"
        raise CompileError([Diagnostic("error", message)]) from None
    weights = WeightsFile(parts, plan) if plan.weights else None
    return source._replace(options=options._replace(weights=plan.weights), weights=weights)


def _may_have_weights(text: bytes, options: Options) -> bool:
    """A quick look, which spares most kernels the search for blobs. It errs only towards True."""
    if text.startswith(SPIRV_MAGICS) or b"dense" not in text or not re.search(_MAY_START_A_BLOB, text):
        return False
    return bool(options.programs) or not re.search(_GPU_MODULE, text)


def _filled(parts: "CutSource", kept: Collection[int], options: Options, defines: Mapping[str, str]) -> Source:
    template = parts.code(set(kept))
    try:
        return Source(template, fill_template(template, defines), options, defines, parts)
    except CompileError as error:
        raise CompileError(map(parts.locate, error.diagnostics)) from None


def _plan(source: Source, parts: "CutSource", recall: Recall | None) -> Plan:
    extents = [blob.extent for blob in parts.blobs]

    def make() -> bytes:
        from spvforge.compiler import find_weights  # A cache hit imports none of the compiler.

        try:
            return encode_plan(find_weights(source.code, source.options, extents))
        except CompileError as error:
            raise CompileError(source.locate(error.diagnostics)) from None

    key = make_key("plan", recipe_digest(source.options, "spv"), digest(source.code).hex(), ascii(extents))
    return decode_plan(recall(key, make) if recall else make())
