"""`spvforge.compile`: one source, in memory, with no cache and no files."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from spvforge.diagnostics import CompileError, Diagnostic


class Artifacts(NamedTuple):
    """What `compile` made. A field that `emit` left out is empty."""

    spv: bytes
    ll: str
    reflection: dict[str, Any]
    warnings: tuple[Diagnostic, ...]


def compile(
    text: str | bytes,
    target: str | None = None,
    *,
    emit: Sequence[str] = ("spv", "ll", "json"),
    defines: Mapping[str, object] | None = None,
    index_bits: int | None = None,
    workgroup_size: Sequence[int] | None = None,
    restrict: bool = False,
    scalars: str = "buffers",
    spec: Mapping[int, object] | None = None,
    symbol_prefix: str = "",
    debug: bool = False,
    path: str = "<source>",
) -> Artifacts:
    """Compiles MLIR text or a SPIR-V binary. `path` names it in messages and debug information.

    Raises CompileError for a wrong source, and ValueError for a wrong option.
    """
    import json

    from spvforge.build.recipe import make_recipe, read_choice
    from spvforge.build.text import fill_template, locate_in_template
    from spvforge.compiler import compile_source

    if not isinstance(text, str | bytes):
        raise TypeError(f"expected the source's content as str or bytes, not {type(text).__name__}")
    recipe = make_recipe(
        {
            "target": target,
            "emit": emit,
            "defines": defines,
            "index_bits": index_bits,
            "workgroup_size": workgroup_size,
            "restrict": restrict,
            "scalars": scalars,
            "spec": spec,
            "symbol_prefix": symbol_prefix,
        }
    )
    kinds = [read_choice(kind, ("spv", "ll", "json")) for kind in recipe.emit]
    template = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    values = dict(recipe.defines)
    try:
        source = fill_template(template, values)
    except CompileError as error:
        raise CompileError(error.diagnostics, path) from None
    made = compile_source(source, recipe.options._replace(debug_path=path if debug else None), kinds)
    diagnostics = tuple(locate_in_template(each, template, values) for each in made.diagnostics)
    if not made.artifacts:
        raise CompileError(diagnostics, path)
    spv, ll, reflection = (made.artifacts.get(kind, b"") for kind in ("spv", "ll", "json"))
    return Artifacts(spv, ll.decode(), json.loads(reflection or b"{}"), diagnostics)
