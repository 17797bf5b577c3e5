"""Sorts a variant's values: those that the source's text does not use are for its specialisation constants."""

import os
import re
from collections.abc import Collection, Iterable

from spvforge.build.text import SPIRV_MAGICS
from spvforge.config.recipe import Recipe
from spvforge.options import Options


def for_template(template: bytes, recipe: Recipe, options: Options) -> Options:
    """For MLIR, or for a binary, which has no `${NAME}`."""
    names = [name for name, _ in recipe.variant if b"${%s}" % name.encode() not in template]
    if recipe.split_input_file and not template.startswith(SPIRV_MAGICS):  # Another piece may use the others.
        names = [
            name for name in names if name.isdigit() or re.search(rb"SpecConstant\s+@%s\b" % name.encode(), template)
        ]
    return _with_constants(options, recipe, names)


def for_macros(texts: Iterable[bytes], recipe: Recipe, options: Options) -> tuple[Options, tuple[tuple[str, str], ...]]:
    """For GLSL and OpenCL C: the options, and the macros. One with a constant's name would spoil its declaration."""
    if not recipe.variant:
        return options, recipe.defines
    text = without_comments(texts)
    words = set(re.findall(rb"\w+", b" ".join([text, *(os.fsencode(value) for _, value in recipe.defines)])))
    declared = set(re.findall(rb"\bconstant_id\b[^;{}]*?\)[\w\s]*?(\w+)\s*=", text))
    tested = set(re.findall(rb"\w+", b" ".join(re.findall(rb"(?m)^[ \t]*#[ \t]*(?:if|elif).*", text))))
    names = [name for name, _ in recipe.variant]
    constants = [name for name in names if name.encode() in declared - tested or name.isdigit()]
    # Pasting can make a name that stands nowhere.
    unused = [
        name
        for name in names
        if name.encode() not in words and (b"##" not in text or name.startswith("workgroup_size_"))
    ]
    macros = tuple(pair for pair in recipe.defines if pair[0] not in constants)
    return _with_constants(options, recipe, constants + unused), macros


def without_comments(texts: Iterable[bytes]) -> bytes:
    return re.sub(rb"(?s)/\*.*?\*/|//[^\n]*", b" ", b"\n".join(texts))


def _with_constants(options: Options, recipe: Recipe, names: Collection[str]) -> Options:
    """They come last, so they override `spec`. The compiler warns of any that the source does not have."""
    values = ((int(name) if name.isdigit() else name, text) for name, text in recipe.variant if name in names)
    return options._replace(spec=(*options.spec, *values))
