"""`spvforge compile`: finds the sources that the paths name, and the outputs of each."""

import argparse
import os
import sys
from collections.abc import Iterator

from spvforge.build.jobs import Job, plan_jobs
from spvforge.build.unit import Unit
from spvforge.cli.batch import run_batch
from spvforge.cli.flags import UsageError, add_build_flags, add_compiler_flags, read_recipe, used_manifest
from spvforge.config.recipe import KINDS
from spvforge.diagnostics import CompileError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] PATH..."
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a .mlir or .spv file, or a folder to search for .mlir")
    add("-o", "--output", metavar="DIR", help="the folder for the outputs, or the one file to write, such as x.spv")
    add("--emit", metavar="KINDS", help=f"some of {','.join(KINDS)} (default: spv,ll and any weights)")
    add("--split-input-file", action="store_true", help="compile the pieces between '// -----' lines apart")
    add("--print-ir-after", metavar="PASS", help="print the kernel IR after that pass, and write nothing")
    add_compiler_flags(parser)
    add_build_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    recipe = read_recipe(arguments)
    output = arguments.output or ""
    if output == "-":
        raise UsageError("-o - is not supported, as outputs are files; name a folder, or a file such as x.spv")
    sources = dict.fromkeys(source for path in arguments.paths for source in _find_sources(path))
    base, suffix = os.path.splitext(output)
    kind = suffix.removeprefix(".")
    if kind in KINDS and not os.path.isdir(output):
        if len(sources) != 1:
            raise UsageError(f"-o {output} names one file, but there are {len(sources)} inputs")
        if not arguments.emit:
            recipe = recipe.emitting((kind,))
        elif kind not in recipe.emit:
            raise UsageError(f"-o {output} names a kind of file that --emit leaves out")
        ((path, _),) = sources
        jobs = plan_jobs(path, recipe, base)
    else:
        jobs = [job for path, name in sources for job in plan_jobs(path, recipe, os.path.join(output, name))]
    if arguments.print_ir_after:
        return max([_print_ir(job, arguments.print_ir_after) for job in jobs], default=0)
    return run_batch(jobs, arguments, used_manifest(arguments))


def _find_sources(path: str) -> Iterator[tuple[str, str]]:
    """Each source, and its outputs' name under the output folder."""
    if not os.path.isdir(path):
        yield path, os.path.splitext(os.path.basename(path))[0]
        return
    unreadable: list[OSError] = []
    found = []
    for folder, _, names in os.walk(path, onerror=unreadable.append):
        # A name that starts with '.#' or '._' is Emacs's lock or macOS's metadata.
        found += [os.path.join(folder, n) for n in names if n.endswith(".mlir") and not n.startswith((".#", "._"))]
    # A folder that cannot be listed becomes a job, which fails with the reason.
    found += [os.path.join(error.filename, "*.mlir") for error in unreadable]
    if not found:
        print(f"spvforge: warning: there is no .mlir file in {path}", file=sys.stderr)
    for source in sorted(found):
        yield source, source[len(path) :].lstrip("/" + os.sep).removesuffix(".mlir")


def _print_ir(job: Job, pass_name: str) -> int:
    from spvforge.compiler import dump_ir  # A cache hit imports none of the compiler.

    unit = None
    try:
        unit = Unit(job)
        text = dump_ir(unit.source, unit.options, pass_name)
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
