"""`spvforge build`: builds what a manifest lists."""

import argparse
import os

from spvforge.cli.batch import run_batch
from spvforge.cli.flags import UsageError, add_build_flags, add_front_flags
from spvforge.config.recipe import MANIFEST_NAME, make_recipe
from spvforge.diagnostics import suggest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [MANIFEST]"
    add = parser.add_argument
    add("manifest", nargs="?", default=MANIFEST_NAME, metavar="MANIFEST", help=f"default: {MANIFEST_NAME}")
    add("-o", "--output", metavar="DIR", help="the folder for the outputs (default: the manifest's)")
    add("--target", action="append", metavar="NAME", help="build for this target only; may be repeated")
    add_front_flags(parser.add_argument)
    add_build_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from spvforge.build.project import plan_project  # A cache hit of `compile` needs no YAML.
    from spvforge.config.manifest import read_manifest

    path = os.path.join(arguments.manifest, MANIFEST_NAME) if os.path.isdir(arguments.manifest) else arguments.manifest
    if not os.path.exists(path):
        raise UsageError(f"there is no manifest {path}")
    manifest = read_manifest(path)
    used = {name for kernels in manifest.kernels for name in kernels.recipes}
    for name in arguments.target or ():
        if name not in used:
            raise UsageError(f"{path} builds nothing for the target '{name}'{suggest(name, used)}")
    output = arguments.output or os.path.join(os.path.dirname(path), manifest.output)
    jobs = plan_project(manifest, output, make_recipe({**vars(arguments), "target": None}), arguments.target)
    return run_batch(jobs, arguments, path)
