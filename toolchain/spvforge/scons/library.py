"""The builder KernelLibrary: a static library of SPIR-V words, CPU code and the runtime, and its header."""

import os
from functools import partial
from typing import Any, NamedTuple

from SCons.Action import Action
from SCons.Errors import BuildError, UserError
from SCons.Util import flatten

from spvforge.back.c import runtime_files
from spvforge.back.c.header import Code, Module, library_texts
from spvforge.build.keys import compiler_digest
from spvforge.build.outputs import write_file
from spvforge.config.recipe import FrontEnd, Recipe
from spvforge.scons.action import declare
from spvforge.scons.builders import Defines, expand_source, find_sources, read_variants, split_target
from spvforge.scons.declaration import original_path
from spvforge.scons.variables import read_recipe, variable, with_overrides

# Below what cmd.exe takes, and elsewhere below the 128 KiB of Linux for the one argument of `sh -c`.
_MOST_COMMAND_BYTES = 7_000 if os.name == "nt" else 100_000


class _Member(NamedTuple):
    """One source of a library, in one variant."""

    source: str  # for messages
    stem: str
    outputs: dict[str, dict[str, Any]]  # nodes, by target and kind


def kernel_library(
    env: Any,
    target: Any,
    source: Any,
    variants: Any = None,
    cpu: bool = True,
    targets: Any = None,
    vulkan: bool = True,
    **overrides: Any,
) -> Any:
    """Returns the library alone, so that it can be a program's source. The header is beside it."""
    if not target or len(flatten(target)) != 1:
        raise UserError("KernelLibrary takes a name and sources, as in KernelLibrary('kernels', Glob('*.mlir'))")
    if isinstance(cpu, str):
        raise UserError("cpu= is True or False; name the processor with SPVFORGE_CPU=")
    env = with_overrides(env, overrides)
    by_target = _environments(env, targets)
    folder, name = split_target(env, str(flatten(target)[0]))
    private = folder.Dir(f"{name}.spvforge")
    prefix = variable(env, "symbol_prefix") or f"{name}_"
    members = _declare_members(by_target, private, prefix, find_sources(env, source), read_variants(variants), cpu)

    generated = [folder.File(f"{name}.h"), private.File("host/words.c"), private.File("host/table.c")]
    inputs = [each[kind] for member in members for each in member.outputs.values() for kind in ("json", "spv")]
    inputs.append(env.File(os.path.join(runtime_files.FOLDER, "spvforge.h")))
    signature = ascii((compiler_digest(), prefix, cpu, [*by_target], [member.stem for member in members]))
    action = Action(_write_c, "spvforge -> $TARGETS")
    env.Command(generated, [*inputs, env.Value(signature)], action, _SPVFORGE_LIBRARY=(name, prefix, members, cpu))
    objects = [each["o"] for member in members for each in member.outputs.values() if "o" in each]
    for file in [*generated[1:], *map(env.File, runtime_files.c_sources(vulkan))]:
        # SharedObject, for position-independent code.
        objects += env.SharedObject(
            private.File(env.subst(f"host/spvforge_{file.name.removesuffix('.c')}$SHOBJSUFFIX")), file
        )
    archive = folder.File(env.subst(f"${{LIBPREFIX}}{name}${{LIBSUFFIX}}"))
    library = env.StaticLibrary(archive, objects, **_archive_in_parts(env, objects))
    library[0].attributes.shared = True
    env.Clean(library, private)
    return library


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
    by_target: dict[str, Any], folder: Any, prefix: str, sources: list[Any], variants: dict[str, Defines], cpu: bool
) -> list[_Member]:
    members = []
    taken: set[str] = set()
    for source in sources:
        for infix, label, variant, piece in expand_source(next(iter(by_target.values())), source, variants):
            stem = file_stem = os.path.splitext(source.name)[0] + infix
            while file_stem.casefold() in taken:  # An archive has no folders to tell two members apart.
                file_stem += "+"
            taken.add(file_stem.casefold())
            outputs: dict[str, dict[str, Any]] = {}
            for number, (name, env) in enumerate(by_target.items()):
                emit = ("spv", "json", "o") if cpu and number == 0 else ("spv", "json")
                subfolder = f"target{number}/" if number else ""
                files = [folder.File(f"./{subfolder}{file_stem}.{kind}") for kind in emit]
                adapt = partial(_adapt, emit, prefix, stem, variants[variant], "scons targets" if name else "scons")
                declare(env, files, source, adapt, f"target {name} {label}".strip() if name else label, piece)
                outputs[name] = dict(zip(emit, files))
            path = original_path(source)
            members.append(_Member(f"{path} ({label})" if label else path, stem, outputs))
    return members


def _adapt(
    emit: tuple[str, ...], prefix: str, stem: str, defines: Defines, front_end: FrontEnd, recipe: Recipe
) -> Recipe:
    recipe = recipe.with_variant(stem, defines)
    return recipe._replace(emit=emit, options=recipe.options._replace(symbol_prefix=prefix), front_end=front_end)


def _write_c(target: list[Any], source: list[Any], env: Any) -> Any:
    name, prefix, members, cpu = env["_SPVFORGE_LIBRARY"]
    try:
        modules = []
        for path, stem, outputs in members:
            codes = [
                Code(each["json"].get_contents(), each["spv"].get_contents(), key) for key, each in outputs.items()
            ]
            modules.append(Module(path, prefix + stem, codes))
        for node, text in zip(target, library_texts(name, modules, ("cpu", "gpu") if cpu else ("gpu",))):
            write_file(node.abspath, text.encode())
    except (ValueError, OSError) as error:
        return BuildError(errstr=str(error))
    return 0
