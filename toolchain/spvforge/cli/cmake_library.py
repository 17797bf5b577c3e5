"""The work of CMake's `spvforge_add_library`: lists a library's files when CMake configures, and later makes them.

The list never depends on what the sources hold, so they may be generated, and an edit configures nothing anew.
"""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from spvforge.back.c.embedding import embedding_source
from spvforge.back.c.runtime_files import c_sources
from spvforge.build.c_compiler import follow_compiler
from spvforge.build.depfile import Rule, write_depfile
from spvforge.build.jobs import Job, Result, read_text, source_stem
from spvforge.build.library import Defines, Library
from spvforge.build.outputs import write_file
from spvforge.build.siblings import as_siblings
from spvforge.cli.batch import run_batch
from spvforge.cli.flags import UsageError, add_build_flags, add_compiler_flags, new_parser, read_recipe, used_manifest
from spvforge.config.recipe import Recipe, read_name, read_variant
from spvforge.diagnostics import CompileError, Diagnostic
from spvforge.weights.text import Text


class Request(NamedTuple):
    """One call of the function."""

    arguments: argparse.Namespace
    recipes: dict[str, Recipe]  # by the target's name
    variants: dict[str, Defines]
    manifest: str | None  # that names a target

    def path(self, name: str) -> str:
        return f"{self.arguments.folder}/{name}"

    def read(self, name: str) -> bytes:
        return Path(self.path(name)).read_bytes()


def read_request(path: str, package: str) -> Request:
    """From the file that the function wrote. It must be the function of `package`."""
    parser = new_parser("spvforge_add_library", "")
    parser.usage = "OPTIONS takes the compiler's and the caches' flags of `spvforge compile`"
    for flag in ("--name", "--folder", "--generator", "--package"):
        parser.add_argument(flag)
    for flag in ("--source", "--input", "--cc", "--c-flag", "--targets", "--variants"):
        parser.add_argument(flag, action="append", default=[])
    for flag in ("--NO_CPU", "--NO_VULKAN", "--NO_EMBED_WEIGHTS"):
        parser.add_argument(flag, action="store_true")
    add_compiler_flags(parser)
    add_build_flags(parser)
    arguments = parser.parse_args([os.fsdecode(line) for line in Path(path).read_bytes().splitlines()])
    if not os.path.samefile(arguments.package, package):
        raise UsageError(f"its package is {package}, not {arguments.package}; set spvforge_DIR or SPVFORGE_EXECUTABLE")
    if arguments.check or arguments.depfile:
        raise UsageError("OPTIONS takes neither --check nor --depfile")
    by_target = {name: argparse.Namespace(**vars(arguments) | {"target": name}) for name in arguments.targets}
    by_target = by_target or {"": arguments}
    recipes = {name: read_recipe(each) for name, each in by_target.items()}
    manifest = next(filter(None, map(used_manifest, by_target.values())), None)
    return Request(arguments, recipes, _read_variants(arguments.variants), manifest)


def _read_variants(words: list[str]) -> dict[str, Defines]:
    """Each name is followed by its values. Without variants, there is one with no name."""
    variants: dict[str, list[str]] = {}
    try:
        for word in words:
            if word in variants:
                raise ValueError(f"'{word}' is named twice")
            if "=" not in word:
                variants[read_name(word)] = []
            elif variants:
                variants[next(reversed(variants))].append(word)
            else:
                raise ValueError(f"expected a variant's name before '{word}', as in t16 TILE=16")
        return {name: read_variant(values) for name, values in variants.items()} or {"": ()}
    except ValueError as error:
        raise UsageError(f"VARIANTS: {error}") from None


def print_plan(request: Request) -> int:
    lines = [f"{role} {path}\n".replace(os.sep, "/") for role, path in _files(request)]
    sys.stdout.buffer.write(os.fsencode("".join(lines)))
    return 0


def _files(request: Request) -> Iterator[tuple[str, str]]:
    """The role and the path of each file that CMake must know of."""
    library, _ = _plan(request, reads_sources=False)
    yield "stamp", _stamp(request, library)
    yield from zip(("header", "c", "c"), map(request.path, library.c_files))
    if library.embeds_weights:
        yield "assembly", _assembly(request, library)
    for part in library.parts():
        if "o" in part.files:
            yield "object", request.path(part.linked_object())
        if "o" in part.files and not part.has_cpu:
            yield "blank", request.path(part.linked_object())
        if "weights" in part.files:
            yield "weights", request.path(part.files["weights"])
    yield from (("runtime", path) for path in c_sources(not request.arguments.NO_VULKAN))


def _stamp(request: Request, library: Library) -> str:
    return request.path(f"{library.private}/host/stamp")


def _assembly(request: Request, library: Library) -> str:
    return request.path(f"{library.private}/host/weights.S")


def _plan(request: Request, reads_sources: bool) -> tuple[Library, list[Job]]:
    arguments, first = request.arguments, next(iter(request.recipes.values()))
    cpu, embeds_weights = not arguments.NO_CPU, not arguments.NO_EMBED_WEIGHTS
    library = Library(arguments.name, arguments.symbol_prefix, [*request.recipes], cpu, embeds_weights)
    jobs = []
    for source in dict.fromkeys(arguments.source):
        text = _peek(source, first) if reads_sources else None
        for variant, defines in request.variants.items():
            infix, label = (f".{variant}", f"variant {variant}") if variant else ("", "")
            for part in library.add(source, source_stem(source) + infix, label, defines, first, text).parts:
                recipe = part.adapt(request.recipes[part.target])
                recipe = follow_compiler(recipe, arguments.cc, arguments.c_flag, os.environ.get("PATH", os.defpath))
                jobs.append(Job(source, recipe, tuple(map(request.path, part.files.values())), label=part.label))
    return library, jobs


def _peek(source: str, recipe: Recipe) -> Text | None:
    with suppress(OSError):  # Its job reports it.
        return read_text(source, recipe)
    return None


def build(request: Request, blank: str | None) -> int:
    """`blank` is an object that defines nothing, if the plan asked for one."""
    library, jobs = _plan(request, reads_sources=True)
    Path(_stamp(request, library)).unlink(missing_ok=True)  # A failed job's outputs are removed.
    return run_batch(as_siblings(jobs), request.arguments, request.manifest, partial(_finish, request, library, blank))


def _finish(request: Request, library: Library, blank: str | None, results: Sequence[Result]) -> None:
    try:
        texts = library.c_texts(request.read)
    except ValueError as error:
        raise CompileError([Diagnostic("error", str(error))], library.name) from None
    for name, text in zip(library.c_files, texts):
        write_file(request.path(name), text.encode())
    planned = {path for role, path in _files(request) if role == "blank"}
    for part in library.parts():
        if blank and request.path(part.linked_object()) in planned:
            hosts = request.read(part.files["o"]) if "o" in part.files else b""
            write_file(request.path(part.linked_object()), hosts or Path(blank).read_bytes())
    holders = [member for member in library.members if "weights" in member.parts[0].files]
    weights = [request.path(member.parts[0].files["weights"]) for member in holders]
    if library.embeds_weights:
        _embed(_assembly(request, library), {member.weights.symbol: path for member, path in zip(holders, weights)})
    read = [name for result in results for name in (result.job.path, *result.includes)]
    _write_stamp(request, library, [*read, *filter(None, [request.manifest, blank]), *weights])


def _write_stamp(request: Request, library: Library, inputs: list[str]) -> None:
    """An output that the build tool has no rule for counts as an input, so that it is made again if it is deleted."""
    stamp, is_ninja = _stamp(request, library), "Ninja" in request.arguments.generator
    if not is_ninja:
        inputs = inputs + [path for role, path in _files(request) if role in ("header", "c", "assembly", "object")]
    paths = sorted({os.path.join(os.getcwd(), name) for name in (*inputs, *request.arguments.input)})
    if is_ninja:
        write_depfile(f"{stamp}.d", [Rule([stamp], paths)])
    write_file(stamp, os.fsencode("\n".join(paths)))


def _embed(assembly: str, weights: dict[str, str]) -> None:
    """The assembler reads the weights, unknown to CMake. So its source is never older than they are."""
    write_file(assembly, embedding_source(weights).encode())
    if any(os.stat(path).st_mtime_ns > os.stat(assembly).st_mtime_ns for path in weights.values()):
        os.utime(assembly)
