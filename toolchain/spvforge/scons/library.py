"""The builder KernelLibrary: a static library of SPIR-V words, CPU code and the runtime, and its header."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

from SCons.Action import Action
from SCons.Errors import BuildError, UserError
from SCons.Util import flatten

from spvforge.back.c import runtime_files
from spvforge.build.keys import compiler_digest
from spvforge.build.library import Defines, Library, Member, Part
from spvforge.build.outputs import write_file
from spvforge.build.siblings import Siblings
from spvforge.config.recipe import Recipe
from spvforge.scons.action import declare
from spvforge.scons.builders import expand_source, find_sources, read_variants, split_target
from spvforge.scons.declaration import original_path, peek
from spvforge.scons.program_objects import embedded, never_empty
from spvforge.scons.variables import read_recipe, variable, with_overrides

# Below what cmd.exe takes, and elsewhere below the 128 KiB of Linux for the one argument of `sh -c`.
_MOST_COMMAND_BYTES = 7_000 if os.name == "nt" else 100_000


def kernel_library(
    env: Any,
    target: Any,
    source: Any,
    variants: Any = None,
    cpu: bool = True,
    targets: Any = None,
    vulkan: bool = True,
    embed_weights: bool = True,
    **overrides: Any,
) -> Any:
    """Returns the library alone, so that it can be a program's source. The header is beside it."""
    if not target or len(flatten(target)) != 1:
        raise UserError("KernelLibrary takes a name and sources, as in KernelLibrary('kernels', Glob('*.mlir'))")
    if isinstance(cpu, str | list | tuple):
        raise UserError("cpu= is True or False; name the processor with SPVFORGE_CPU=")
    env = with_overrides(env, overrides)
    by_target = _environments(env, targets)
    folder, name = split_target(env, str(flatten(target)[0]))
    library = Library(name, variable(env, "symbol_prefix"), [*by_target], cpu, embed_weights)
    private = folder.Dir(f"./{library.private}")
    _declare_members(by_target, library, folder, find_sources(env, source), read_variants(variants))

    generated = [_file(folder, path) for path in library.c_files]
    inputs = [_file(folder, part.files[kind]) for part in library.parts() for kind in ("json", "spv")]
    inputs.append(env.File(os.path.join(runtime_files.FOLDER, "spvforge.h")))
    members = [(each.stem, each.weights) for each in library.members]
    signature = ascii((compiler_digest(), library.prefix, cpu, library.targets, members))
    action = Action(_write_c, "spvforge -> $TARGETS")
    env.Command(generated, [*inputs, env.Value(signature)], action, _SPVFORGE_LIBRARY=(library, folder))
    objects = [each for member in library.members for each in _objects(env, member, folder, private)]
    for file in [*generated[1:], *map(env.File, runtime_files.c_sources(vulkan))]:
        # SharedObject, for position-independent code.
        objects += env.SharedObject(
            private.File(env.subst(f"host/spvforge_{file.name.removesuffix('.c')}$SHOBJSUFFIX")), file
        )
    archive = folder.File(env.subst(f"${{LIBPREFIX}}{name}${{LIBSUFFIX}}"))
    nodes = env.StaticLibrary(archive, objects, **_archive_in_parts(env, objects))
    nodes[0].attributes.shared = True
    env.Clean(nodes, private)
    return nodes


def _file(folder: Any, path: str) -> Any:
    return folder.File(f"./{path}")  # SCons would start at the top folder for a name that starts with '#'.


def _objects(env: Any, member: Member, folder: Any, private: Any) -> Iterator[Any]:
    for part in member.parts:
        if "o" in part.files:
            linked = _file(folder, part.linked_object())
            yield linked if part.has_cpu else never_empty(env, linked, _file(folder, part.files["o"]), private)
        if "weights" in part.files and member.weights.symbol:
            yield embedded(env, _file(folder, part.files["weights"]), member.weights.symbol)


def _archive_in_parts(env: Any, objects: list[Any]) -> dict[str, str]:
    """An $ARCOM of several commands, if one would be too long. Each adds to the archive, which SCons first removes.

    Not every `ar` reads a response file. A command that has one already, as MSVC's does, stays as it is.
    """
    command = env.get("ARCOM")
    count = max(1, _MOST_COMMAND_BYTES // max(len(os.fsencode(each.abspath)) + 3 for each in objects))
    if len(objects) <= count or not isinstance(command, str) or "TEMPFILE" in command or "$SOURCES" not in command:
        return {}
    parts = [f"${{SOURCES[{first}:{first + count}]}}" for first in range(0, len(objects), count)]
    return {"ARCOM": "\n".join(command.replace("$SOURCES", part) for part in parts)}


def _environments(env: Any, targets: Any) -> dict[str, Any]:
    """By the target's name. Without `targets` there is one with no name, for SPVFORGE_TARGET."""
    by_target = {"": env}
    if targets is not None:
        names = flatten(targets)
        if not names or not all(name and isinstance(name, str) for name in names):
            raise UserError('targets: expected a list of names, such as ["vulkan1.2+Int64", "vulkan1.0"]')
        by_target = {name: env.Override({"SPVFORGE_TARGET": name}) for name in names}
    for each in by_target.values():
        read_recipe(each)  # A wrong variable is reported at the line of the call.
    return by_target


def _declare_members(
    by_target: dict[str, Any], library: Library, folder: Any, sources: list[Any], variants: dict[str, Defines]
) -> None:
    first = next(iter(by_target.values()))
    recipe = read_recipe(first)
    siblings = Siblings()
    for source in sources:
        for infix, label, variant, piece in expand_source(first, source, variants):
            stem, text = os.path.splitext(source.name)[0] + infix, peek(first, source, recipe, piece)
            for part in library.add(original_path(source), stem, label, variants[variant], recipe, text).parts:
                files = [_file(folder, path) for path in part.files.values()]
                declare(by_target[part.target], files, source, partial(_adapt, part), part.label, piece, siblings)


def _adapt(part: Part, recipe: Recipe) -> Recipe:
    return part.adapt(recipe)._replace(front_end="scons targets" if part.target else "scons")


def _write_c(target: list[Any], source: list[Any], env: Any) -> Any:
    library, folder = env["_SPVFORGE_LIBRARY"]
    try:
        for node, text in zip(target, library.c_texts(lambda path: _file(folder, path).get_contents())):
            write_file(node.abspath, text.encode())
    except (ValueError, OSError) as error:
        return BuildError(errstr=str(error))
    return 0
