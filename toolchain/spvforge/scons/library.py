"""The builder KernelLibrary: a static library of SPIR-V words, CPU code and the runtime, and its header."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from SCons.Action import Action
from SCons.Errors import BuildError, UserError
from SCons.Util import flatten

from spvforge.back.c import runtime_files
from spvforge.back.c.header import Code, Module, library_texts
from spvforge.back.c.program_table import WeightsPlace
from spvforge.build.keys import compiler_digest
from spvforge.build.outputs import write_file
from spvforge.build.sources import may_have_programs
from spvforge.config.recipe import FrontEnd, Recipe
from spvforge.options import c_identifier
from spvforge.scons.action import declare
from spvforge.scons.builders import Defines, expand_source, find_sources, read_variants, split_target
from spvforge.scons.declaration import has_weights, original_path, peek
from spvforge.scons.program_objects import embedded, never_empty
from spvforge.scons.variables import read_recipe, variable, with_overrides

# Below what cmd.exe takes, and elsewhere below the 128 KiB of Linux for the one argument of `sh -c`.
_MOST_COMMAND_BYTES = 7_000 if os.name == "nt" else 100_000


class _Member(NamedTuple):
    """One source of a library, in one variant."""

    source: str  # for messages
    stem: str
    weights: WeightsPlace
    outputs: dict[str, dict[str, Any]]  # nodes, by target and kind


class _Layout(NamedTuple):
    """What a library holds, and where its files are."""

    folder: Any
    private: Any  # for intermediate files
    prefix: str
    cpu: bool
    embeds_weights: bool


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
    private = folder.Dir(f"{name}.spvforge")
    prefix = variable(env, "symbol_prefix") or f"{name}_"
    layout = _Layout(folder, private, prefix, cpu, embed_weights)
    members = _declare_members(by_target, layout, find_sources(env, source), read_variants(variants))

    generated = [folder.File(f"{name}.h"), private.File("host/words.c"), private.File("host/table.c")]
    inputs = [each[kind] for member in members for each in member.outputs.values() for kind in ("json", "spv")]
    inputs.append(env.File(os.path.join(runtime_files.FOLDER, "spvforge.h")))
    signature = ascii((compiler_digest(), prefix, cpu, [*by_target], [(each.stem, each.weights) for each in members]))
    action = Action(_write_c, "spvforge -> $TARGETS")
    env.Command(generated, [*inputs, env.Value(signature)], action, _SPVFORGE_LIBRARY=(name, prefix, members, cpu))
    objects = [each for member in members for each in _objects(env, member, layout)]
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


def _objects(env: Any, member: _Member, layout: _Layout) -> Iterator[Any]:
    for number, outputs in enumerate(member.outputs.values()):
        if "o" in outputs:
            yield outputs["o"] if layout.cpu and not number else never_empty(env, outputs["o"], layout.private)
        if "weights" in outputs and layout.embeds_weights:
            yield embedded(env, outputs["weights"], member.weights.symbol)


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
    by_target: dict[str, Any], layout: _Layout, sources: list[Any], variants: dict[str, Defines]
) -> list[_Member]:
    members = []
    taken: set[str] = set()
    first = next(iter(by_target.values()))
    for source in sources:
        for infix, label, variant, piece in expand_source(first, source, variants):
            stem = file_stem = os.path.splitext(source.name)[0] + infix
            while file_stem.casefold() in taken:  # An archive has no folders to tell two members apart.
                file_stem += "+"
            taken.add(file_stem.casefold())
            recipe = read_recipe(first).with_variant(stem, variants[variant])
            needs_hosts = (not layout.cpu or len(by_target) > 1) and _may_have_programs(first, source, recipe, piece)
            weights, place = None, WeightsPlace()
            if source.has_builder() or has_weights(first, source, recipe, piece):
                weights, place = _place_weights(layout, file_stem)
            outputs: dict[str, dict[str, Any]] = {}
            for number, (name, env) in enumerate(by_target.items()):
                has_cpu = layout.cpu and not number
                kinds = ("spv", "json", "o") if has_cpu or needs_hosts else ("spv", "json")
                subfolder = f"target{number}/" if number else ""
                files = {kind: layout.private.File(f"./{subfolder}{file_stem}.{kind}") for kind in kinds}
                files |= {"weights": weights} if weights and not number else {}
                settings: dict[str, Any] = {"symbol_prefix": layout.prefix}
                settings |= {"devices": ("gpu",), "target_number": number} if needs_hosts and not has_cpu else {}
                front_end: FrontEnd = "scons targets" if name else "scons"
                adapt = partial(_adapt, tuple(files), settings, stem, variants[variant], front_end)
                declare(
                    env, [*files.values()], source, adapt, f"target {name} {label}".strip() if name else label, piece
                )
                outputs[name] = files
            path = original_path(source)
            members.append(_Member(f"{path} ({label})" if label else path, stem, place, outputs))
    return members


def _may_have_programs(env: Any, source: Any, recipe: Recipe, piece: int | None) -> bool:
    text = peek(env, source, recipe, piece)
    return text is None or may_have_programs(text, recipe.options)


def _place_weights(layout: _Layout, file_stem: str) -> tuple[Any, WeightsPlace]:
    """Their file, and where the programs find them."""
    if layout.embeds_weights:
        symbol = c_identifier(f"{layout.prefix}weights_{os.fsencode(file_stem).hex()}")  # Stems may differ in any way.
        return layout.private.File(f"./{file_stem}.weights"), WeightsPlace(symbol=symbol)
    name = f"{layout.prefix}{file_stem}.weights"
    return layout.folder.File(f"./{name}"), WeightsPlace(file=name)


def _adapt(
    emit: tuple[str, ...], settings: dict[str, Any], stem: str, defines: Defines, front_end: FrontEnd, recipe: Recipe
) -> Recipe:
    recipe = recipe.with_variant(stem, defines).emitting(emit)
    return recipe._replace(options=recipe.options._replace(**settings), front_end=front_end)


def _write_c(target: list[Any], source: list[Any], env: Any) -> Any:
    name, prefix, members, cpu = env["_SPVFORGE_LIBRARY"]
    try:
        modules = []
        for path, stem, weights, outputs in members:
            codes = [
                Code(each["json"].get_contents(), each["spv"].get_contents(), key) for key, each in outputs.items()
            ]
            modules.append(Module(path, prefix + stem, codes, weights))
        for node, text in zip(target, library_texts(name, modules, ("cpu", "gpu") if cpu else ("gpu",))):
            write_file(node.abspath, text.encode())
    except (ValueError, OSError) as error:
        return BuildError(errstr=str(error))
    return 0
