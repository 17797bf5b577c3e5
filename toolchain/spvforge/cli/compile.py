"""`spvforge compile`: finds the sources that the paths name, and the outputs of each."""

import argparse
import os
import sys
from collections.abc import Iterator

from spvforge.build.jobs import Job, plan_jobs, source_stem
from spvforge.build.shaders.languages import language_of
from spvforge.build.siblings import as_siblings
from spvforge.build.unit import Unit
from spvforge.cli.batch import run_batch
from spvforge.cli.flags import UsageError, add_build_flags, add_compiler_flags, read_recipe, used_manifest
from spvforge.config.recipe import KINDS
from spvforge.diagnostics import CompileError
from spvforge.limits import SOURCE_BYTES

_STDIN = "<stdin>"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] PATH..."
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a .mlir, .spv, .comp or .cl file, a folder, or - for standard input")
    add("-o", "--output", metavar="DIR", help="the folder for the outputs, or the one file to write, such as x.spv")
    add("--emit", metavar="KINDS", help=f"some of {','.join(KINDS)} (default: spv,ll and any weights)")
    add("--stdin-name", default=_STDIN, metavar="PATH", help="the file that standard input stands for")
    add("--split-input-file", action="store_true", help="compile the pieces between '// -----' lines apart")
    add("--print-ir-after", metavar="PASS", help="print the kernel IR after that pass, and write nothing")
    add_compiler_flags(parser)
    add_build_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    recipe = read_recipe(arguments)
    output = arguments.output or ""
    if output == "-":
        raise UsageError("-o - is not supported, as outputs are files; name a folder, or a file such as x.spv")
    if arguments.stdin_name != _STDIN and "-" not in arguments.paths:
        raise UsageError("--stdin-name names standard input, but no PATH is -")
    sources: dict[tuple[str, str], bytes | None] = {}  # with the text, if it is in no file
    for path in dict.fromkeys(arguments.paths):
        if path == "-":
            name = arguments.stdin_name
            sources[name, "stdin" if name == _STDIN else source_stem(name)] = _read_stdin()
        else:
            for source in _find_sources(path):
                sources.setdefault(source)
    bare = [each for each in arguments.defines or () if "=" not in each]
    if bare and not any(language_of(path) for path, _ in sources):  # For a template, it is a value that was forgotten.
        raise UsageError(f"-D: expected NAME=VALUE, not '{bare[0]}'")
    base, suffix = os.path.splitext(output)
    kind = suffix.removeprefix(".")
    if kind in KINDS and not os.path.isdir(output):
        if len(sources) != 1:
            raise UsageError(f"-o {output} names one file, but there are {len(sources)} inputs")
        if not arguments.emit:
            recipe = recipe.emitting((kind,))
        elif kind not in recipe.emit:
            raise UsageError(f"-o {output} names a kind of file that --emit leaves out")
        (((path, _), text),) = sources.items()
        jobs = plan_jobs(path, recipe, base, text=text)
    else:
        jobs = [
            job
            for (path, name), text in sources.items()
            for job in plan_jobs(path, recipe, os.path.join(output, name), text=text)
        ]
    if arguments.print_ir_after:
        return max([_print_ir(job, arguments.print_ir_after) for job in jobs], default=0)
    return run_batch(as_siblings(jobs), arguments, used_manifest(arguments))


def _read_stdin() -> bytes:
    text = sys.stdin.buffer.read(SOURCE_BYTES + 1) if sys.stdin else b""
    if len(text) > SOURCE_BYTES:
        raise UsageError(f"standard input is larger than {SOURCE_BYTES >> 20} MiB, so it must be a regular file")
    return text


def _find_sources(path: str) -> Iterator[tuple[str, str]]:
    """Each source, and its outputs' name under the output folder."""
    if not os.path.isdir(path):
        yield path, os.path.splitext(os.path.basename(path))[0]
        return
    unreadable: list[OSError] = []
    found = []
    for folder, _, names in os.walk(path, onerror=unreadable.append):
        # A name that starts with '.#' or '._' is Emacs's lock or macOS's metadata.
        found += [os.path.join(folder, n) for n in names if not n.startswith((".#", "._"))]
    # A folder of MLIR may hold shaders that are not meant for spvforge.
    found = [each for each in found if each.endswith(".mlir")] or list(filter(language_of, found))
    # A folder that cannot be listed becomes a job, which fails with the reason.
    found += [os.path.join(error.filename, "*.mlir") for error in unreadable]
    if not found:
        print(f"spvforge: warning: there is no .mlir, .comp or .cl file in {path}", file=sys.stderr)
    for source in sorted(found):
        yield source, os.path.splitext(source[len(path) :].lstrip("/" + os.sep))[0]


def _print_ir(job: Job, pass_name: str) -> int:
    from spvforge.build.shaders.compiling import dump_shader_ir  # A cache hit imports none of the compiler.
    from spvforge.compiler import dump_ir

    unit = None
    try:
        unit = Unit(job)
        shader = unit.prepared.shader
        text = (
            dump_shader_ir(shader, unit.options, pass_name) if shader else dump_ir(unit.source, unit.options, pass_name)
        )
    except ValueError as error:
        raise UsageError(error) from None
    except OSError as error:
        print(f"{job.path}: error: cannot read it: {error.strerror}", file=sys.stderr)
        return 1
    except CompileError as error:
        for diagnostic in unit.prepared.locate(error.diagnostics) if unit else error.diagnostics:
            print(diagnostic.render(job.path), file=sys.stderr)
        return 1
    print(text.rstrip("\n"))
    return 0
