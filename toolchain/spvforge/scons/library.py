"""The builder KernelLibrary: a static library of SPIR-V words and CPU code, and its header."""

import os
from functools import partial
from typing import Any, NamedTuple

from SCons.Action import Action
from SCons.Errors import BuildError, UserError
from SCons.Util import flatten

from spvforge.build.keys import compiler_digest
from spvforge.build.outputs import write_file
from spvforge.build.recipe import Recipe
from spvforge.scons.action import declare, original_path
from spvforge.scons.builders import Defines, expand_source, find_sources, read_variants
from spvforge.scons.variables import read_recipe, variable, with_overrides


class _Member(NamedTuple):
    """One source of a library, in one variant."""

    source: str  # for messages
    stem: str
    outputs: dict[str, Any]  # nodes, by kind


def kernel_library(env: Any, target: Any, source: Any, variants: Any = None, cpu: bool = True, **overrides: Any) -> Any:
    """Returns the library alone, so that it can be a program's source. The header is beside it."""
    if not target or len(flatten(target)) != 1:
        raise UserError("KernelLibrary takes a name and sources, as in KernelLibrary('kernels', Glob('*.mlir'))")
    env = with_overrides(env, overrides)
    read_recipe(env)
    home, name = os.path.split(env.subst(str(flatten(target)[0])))
    if not home and name.startswith("#"):
        home, name = "#", name[1:]
    folder = env.Dir(home or ".")
    private = folder.Dir(f"{name}.spvforge")
    prefix = variable(env, "symbol_prefix") or f"{name}_"
    members = _declare_members(env, private, prefix, find_sources(env, source), read_variants(variants), cpu)

    header, words = folder.File(f"{name}.h"), private.File(f"{name}.c")
    inputs = [member.outputs[kind] for member in members for kind in ("json", "spv")]
    signature = env.Value(ascii((compiler_digest(), prefix, cpu, [member.stem for member in members])))
    action = Action(_write_c, "spvforge -> $TARGETS")
    env.Command([header, words], [*inputs, signature], action, _SPVFORGE_LIBRARY=(name, prefix, members, cpu))
    # SharedObject, for position-independent code.
    objects = [*env.SharedObject(words), *(member.outputs["o"] for member in members if cpu)]
    library = env.StaticLibrary(folder.File(env.subst(f"${{LIBPREFIX}}{name}${{LIBSUFFIX}}")), objects)
    library[0].attributes.shared = True
    env.Clean(library, private)
    return library


def _declare_members(
    env: Any, folder: Any, prefix: str, sources: list[Any], variants: dict[str, Defines], cpu: bool
) -> list[_Member]:
    emit = ("spv", "json", "o") if cpu else ("spv", "json")
    members = []
    taken: set[str] = set()
    for source in sources:
        for infix, label, variant, piece in expand_source(env, source, variants):
            stem = file_stem = os.path.splitext(source.name)[0] + infix
            while file_stem.casefold() in taken:  # An archive has no folders to tell two members apart.
                file_stem += "+"
            taken.add(file_stem.casefold())
            targets = [folder.File(f"./{file_stem}.{kind}") for kind in emit]
            declare(env, targets, source, partial(_adapt, emit, prefix, stem, variants[variant]), label, piece)
            members.append(_Member(original_path(source) + (label and f" ({label})"), stem, dict(zip(emit, targets))))
    return members


def _adapt(emit: tuple[str, ...], prefix: str, stem: str, defines: Defines, recipe: Recipe) -> Recipe:
    recipe = recipe.with_variant(stem, defines)
    return recipe._replace(emit=emit, options=recipe.options._replace(symbol_prefix=prefix))


def _write_c(target: list[Any], source: list[Any], env: Any) -> Any:
    from spvforge.build.header import Module, library_header, library_source

    name, prefix, members, cpu = env["_SPVFORGE_LIBRARY"]
    try:
        modules = [
            Module(source, prefix + stem, outputs["json"].get_contents(), outputs["spv"].get_contents())
            for source, stem, outputs in members
        ]
        for node, text in zip(target, (library_header(name, modules, cpu), library_source(modules))):
            write_file(node.abspath, text.encode())
    except (ValueError, OSError) as error:
        return BuildError(errstr=str(error))
    return 0
