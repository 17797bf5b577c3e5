"""Takes the weights out of a source that may have some, as `spvforge.weights` describes."""

from collections.abc import Callable, Mapping

from spvforge.build.keys import make_key, recipe_digest
from spvforge.build.text import fill_template, locate_in_template
from spvforge.diagnostics import CompileError, Diagnostic
from spvforge.limits import SOURCE_BYTES
from spvforge.options import Options
from spvforge.weights.blobs import CodeTooLarge, CutSource, cut
from spvforge.weights.file import WeightsFile
from spvforge.weights.plan import Plan, decode_plan, encode_plan
from spvforge.weights.text import Text
from spvforge_cache.digests import digest

# Gives the record that a cache has under a key, or else the one that the function makes.
Recall = Callable[[bytes, Callable[[], bytes]], bytes]


def split_source(
    text: Text, options: Options, defines: Mapping[str, str], recall: Recall | None
) -> tuple[bytes, WeightsFile]:
    """The code, which is still a template, and the weights, of which there may be none.

    Raises CompileError, or OSError for a large file.
    """
    try:
        source = cut(text)
        plan = _plan(source, options, defines, recall)
        return source.code(set(plan.kept)), WeightsFile(source, plan)
    except CodeTooLarge:
        message = f"the file is larger than the limit of {SOURCE_BYTES >> 20} MiB, not counting a program's weights"
        raise CompileError([Diagnostic("error", message)]) from None


def _plan(source: CutSource, options: Options, defines: Mapping[str, str], recall: Recall | None) -> Plan:
    if not source.blobs:
        return Plan()
    template, extents = source.code(), [blob.extent for blob in source.blobs]
    try:
        code = fill_template(template, defines)
    except CompileError as error:
        raise CompileError(map(source.locate, error.diagnostics)) from None

    def make() -> bytes:
        from spvforge.compiler import find_weights  # A cache hit imports none of the compiler.

        try:
            return encode_plan(find_weights(code, options, extents))
        except CompileError as error:
            located = [source.locate(locate_in_template(each, template, defines)) for each in error.diagnostics]
            raise CompileError(located) from None

    key = make_key("plan", recipe_digest(options, "spv"), digest(code).hex(), ascii(extents))
    return decode_plan(recall(key, make) if recall else make())
