"""The builders Spirv, LlvmIr, Kernels and KernelProject: they name the targets of each source."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

from SCons.Errors import UserError
from SCons.Node import NodeList
from SCons.Node.FS import Dir
from SCons.Util import flatten

from spvforge.build.jobs import check_outputs, read_whole
from spvforge.build.library import Defines
from spvforge.build.siblings import Siblings
from spvforge.build.text import split_pieces
from spvforge.config.recipe import KINDS, MANIFEST_NAME, Recipe, read_name, read_variant
from spvforge.diagnostics import CompileError
from spvforge.scons.action import declare
from spvforge.scons.declaration import has_weights, original_path
from spvforge.scons.variables import read_recipe, variable, with_overrides


def spirv(env: Any, target: Any, source: Any, variants: Any = None, **overrides: Any) -> Any:
    return _declare_all(with_overrides(env, overrides), target, source, variants, ("spv",))


def llvm_ir(env: Any, target: Any, source: Any, variants: Any = None, **overrides: Any) -> Any:
    return _declare_all(with_overrides(env, overrides), target, source, variants, ("ll",))


def kernels(env: Any, target: Any, source: Any, variants: Any = None, **overrides: Any) -> Any:
    env = with_overrides(env, overrides)
    recipe = read_recipe(env)
    return _declare_all(env, target, source, variants, recipe.emit, recipe.adds_weights)


def kernel_project(env: Any, target: Any, source: Any, **overrides: Any) -> Any:
    # A cache hit of the other builders needs no YAML.
    from spvforge.build.project import plan_project, with_checks_and_programs
    from spvforge.config.manifest import read_manifest

    env = with_overrides(env, overrides)
    files = env.arg2nodes(source or MANIFEST_NAME, env.fs.File)
    if len(files) != 1:
        raise UserError("KernelProject takes one manifest")
    try:
        manifest = read_manifest(files[0].srcnode().abspath)
        folder = flatten(target)[0] if target else variable(env, "output_dir")
        output = env.Dir(folder) if folder else files[0].dir.Dir(manifest.output)
        jobs = plan_project(manifest, output.abspath, Recipe())
        check_outputs(jobs)
    except (CompileError, ValueError) as error:
        raise UserError(str(error)) from None
    nodes = []
    sets: defaultdict[object, Siblings] = defaultdict(Siblings)
    for job in jobs:
        file = env.fs.File(job.path)
        if job.weights_path and has_weights(env, file, job.recipe, job.piece):
            job = job.with_weights()
        targets = [env.fs.File(path) for path in job.outputs]
        adapt = partial(with_checks_and_programs, job.recipe)
        nodes += declare(env, targets, file, adapt, job.label, job.piece, sets[job.siblings_use])
    return NodeList(nodes)


def find_sources(env: Any, source: Any) -> list[Any]:
    """The nodes, each once."""
    names = [
        os.fspath(each) if isinstance(each, os.PathLike) and not hasattr(each, "dir") else each
        for each in flatten(source)
    ]
    return list(dict.fromkeys(env.arg2nodes(names, env.fs.File)))


def read_variants(variants: Any) -> dict[str, Defines]:
    """Without variants, there is one with no name."""
    if not variants:
        return {"": ()}
    try:
        if not isinstance(variants, Mapping):
            raise ValueError('expected a dictionary such as {"t16": {"TILE": 16}}')
        return {read_name(name): read_variant(defines) for name, defines in variants.items()}
    except ValueError as error:
        raise UserError(f"variants: {error}") from None


def expand_source(env: Any, source: Any, variants: Mapping[str, Defines]) -> Iterator[tuple[str, str, str, int | None]]:
    """For each variant and piece: what it adds to the outputs' names, its label, the variant, and the piece."""
    pieces = (
        _count_pieces(env, source) if variable(env, "split_input_file") and read_recipe(env).split_input_file else 0
    )
    for variant in variants:
        infix, label = (f".{variant}", f"variant {variant}") if variant else ("", "")
        if not pieces:
            yield infix, label, variant, None
        for piece in range(pieces):
            yield f"{infix}.{piece}", f"{label} piece {piece}".lstrip(), variant, piece


def _count_pieces(env: Any, source: Any) -> int:
    if source.has_builder():
        raise UserError(f"cannot split the generated source {source}: its pieces are not known yet")
    try:
        return len(split_pieces(read_whole(os.path.join(env.fs.Top.abspath, original_path(source)))))
    except OSError as error:
        raise UserError(f"cannot read {source}: {error.strerror}") from None


def _declare_all(
    env: Any, target: Any, source: Any, variants: Any, emit: tuple[str, ...], adds_weights: bool = False
) -> Any:
    recipe = read_recipe(env)  # A wrong variable is reported at the line of the call.
    defines = read_variants(variants)
    sources = find_sources(env, source)
    nodes = []
    siblings = Siblings()
    for each, (folder, stem, suffixes) in zip(sources, _name_outputs(env, target, sources, emit)):
        for infix, label, variant, piece in expand_source(env, each, defines):
            kinds, endings = emit, suffixes
            if adds_weights and has_weights(env, each, _adapt(emit, variant, defines[variant], recipe), piece):
                kinds, endings = (*emit, "weights"), [*suffixes, ".weights"]
            targets = [folder.File(_literal(stem + infix + ending)) for ending in endings]
            adapt = partial(_adapt, kinds, variant, defines[variant])
            nodes += declare(env, targets, each, adapt, label, piece, siblings)
    return NodeList(nodes)


def _literal(name: str) -> str:
    """A file's name, which SCons would take for a path from the top folder if it started with '#'."""
    return f"./{name}" if name.startswith("#") else name


def _name_outputs(env: Any, target: Any, sources: list[Any], emit: tuple[str, ...]) -> list[tuple[Any, str, list[str]]]:
    """For each source: the folder, the stem, and a suffix for each kind."""
    suffixes = [f".{kind}" for kind in emit]
    named = flatten(target) if target else []
    folder = None
    if len(named) == 1 and (isinstance(named[0], Dir) or str(named[0]).endswith(("/", os.sep))):
        folder, named = env.Dir(named[0]), []
    elif output_dir := variable(env, "output_dir"):
        folder = env.Dir(output_dir)
    if not named:
        return [(folder or each.dir, os.path.splitext(each.name)[0], suffixes) for each in sources]
    places = {}  # A target that is named twice, or by each of its kinds, counts once.
    for name in named:
        parent, name = split_target(env, name)
        stem, suffix = os.path.splitext(name)
        if len(emit) == 1 and suffix:
            places[parent, stem, suffix] = [suffix]
        else:
            places[parent, stem if suffix[1:] in KINDS else name, ""] = suffixes
    if len(places) != len(sources):
        raise UserError("name one target for each source, or a folder such as 'out/'")
    return [(parent, stem, endings) for (parent, stem, _), endings in places.items()]


def split_target(env: Any, target: Any) -> tuple[Any, str]:
    """The folder and the name of a node or a path, without making a node for it."""
    if hasattr(target, "dir"):
        return target.dir, target.name
    folder, name = os.path.split(env.subst(os.fspath(target)))
    if not folder and name.startswith("#"):
        return env.Dir("#"), name[1:]
    return env.Dir(folder or "."), name


@lru_cache(maxsize=256)
def _adapt(emit: tuple[str, ...], variant: str, defines: Defines, recipe: Recipe) -> Recipe:
    return recipe.with_variant(variant, defines)._replace(emit=emit)
