"""Compiles one source in the calling process, with no cache and no files."""

from collections.abc import Sequence

from spvforge.build.text import fill_template, locate_in_template
from spvforge.compiler import compile_source
from spvforge.config.hints import respell_all
from spvforge.config.recipe import Recipe
from spvforge.diagnostics import CompileError, Diagnostic


def compile_in_memory(
    text: str | bytes, recipe: Recipe, kinds: Sequence[str], path: str
) -> tuple[dict[str, bytes], tuple[Diagnostic, ...]]:
    """The artifacts and warnings. Raises CompileError."""
    template = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    values = dict(recipe.defines)
    try:
        source = fill_template(template, values)
    except CompileError as error:
        raise CompileError(respell_all(error.diagnostics, recipe.front_end), path) from None
    made = compile_source(source, recipe.options._replace(debug_path=path if recipe.debug else None), kinds)
    diagnostics = respell_all(
        (locate_in_template(each, template, values) for each in made.diagnostics), recipe.front_end
    )
    if not made.artifacts:
        raise CompileError(diagnostics, path)
    return made.artifacts, diagnostics
