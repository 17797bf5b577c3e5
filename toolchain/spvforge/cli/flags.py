"""The flags that subcommands share. Each is stored under the name of its setting."""

import argparse
import os
from collections.abc import Callable
from functools import partial

from spvforge.config.recipe import MANIFEST_NAME, Recipe, read_count
from spvforge.config.targets import make_recipe_with_manifest
from spvforge.target import parse_target


class UsageError(Exception):
    """The command was called wrongly."""


def new_parser(program: str, description: str) -> argparse.ArgumentParser:
    formatter = partial(argparse.HelpFormatter, max_help_position=32, width=100)
    return argparse.ArgumentParser(program, description=description, formatter_class=formatter, allow_abbrev=False)


def add_compiler_flags(parser: argparse.ArgumentParser) -> None:
    """Those that `read_recipe` reads."""
    add = parser.add_argument_group("compiler").add_argument
    add("--target", metavar="T", help="such as vulkan1.2, opencl2.0, vulkan1.1+Int64, or one from the manifest")
    add("--manifest", metavar="FILE", help=f"the manifest that names the target (default: {MANIFEST_NAME})")
    add("-D", dest="defines", action="append", metavar="NAME=VALUE", help="fill in ${NAME}, or define a shader's macro")
    add("-I", dest="include_dirs", action="append", metavar="DIR", help="seek a shader's includes there")
    add("--program", dest="programs", action="append", metavar="NAME", help="compile this function as a program")
    add("-g", dest="debug", action="store_true", help="put source lines and names into the outputs")
    add("--index-bits", metavar="32|64", help="the width of index (default: 32 on Vulkan, 64 on OpenCL)")
    add("--workgroup-size", metavar="X,Y,Z", help="for kernels that state none")
    add("--subgroup-size", metavar="N", help="for kernels that have subgroup ops and state none")
    add("--demote-f64", action="store_true", help="compute in f32 where the source has f64")
    add("--restrict", action="store_true", help="promise that buffer arguments never overlap")
    add("--fast-math", action="store_true", help="let floats be fused, reordered and approximated")
    add("--scalars", metavar="HOW", help="pass scalars on Vulkan as buffers (the default) or push-constants")
    add("--spec", action="append", metavar="NAME=VALUE", help="set a specialisation constant, by name or id")
    add("--symbol-prefix", metavar="P", help="start each C name with P")
    add("--cpu", metavar="NAME,...", help="the CPUs that objects are for, or native (default: any of the architecture)")
    add("--triple", metavar="T", help="the platform that objects are for (default: this one)")
    add_front_flags(add)


def add_front_flags(add: Callable[..., object]) -> None:
    """The compiler's flags that `build` takes too. `add` is the `add_argument` of a parser or a group."""
    add("-Werror", dest="werror", action="store_true", help="make warnings errors")
    add("--glsl-compiler", metavar="PROGRAM", help="the glslc or glslang that reads .comp files")
    add("--clang", metavar="PROGRAM", help="the clang that reads .cl files")


def read_recipe(arguments: argparse.Namespace) -> Recipe:
    if arguments.manifest and not os.path.exists(arguments.manifest):
        raise UsageError(f"there is no manifest {arguments.manifest}")
    return make_recipe_with_manifest(vars(arguments), arguments.manifest or MANIFEST_NAME, "command")


def used_manifest(arguments: argparse.Namespace) -> str | None:
    """The one that `read_recipe` took the target from, if it did."""
    try:
        if arguments.target:
            parse_target(arguments.target)
    except ValueError:
        return str(arguments.manifest or MANIFEST_NAME)
    return None


def add_build_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("build").add_argument
    add("-j", "--jobs", type=_jobs, metavar="N", help="the most worker processes (default: the usable cores)")
    add("--validate", action="store_true", help="check the outputs with spirv-val and LLVM's verifier")
    add("--spirv-val", metavar="PROGRAM", default=os.environ.get("SPVFORGE_SPIRV_VAL"), help="the validator to run")
    add("--check", action="store_true", help="only give the diagnostics, and leave the outputs as they are")
    add("--explain", action="store_true", help="say why each file was compiled")
    add("--report", metavar="FILE", help="write each file's status as JSON")
    add("--depfile", metavar="FILE", help="write what each output depends on, for make and ninja")
    caches = parser.add_argument_group("caches", "Each has an environment variable, such as SPVFORGE_CACHE_DIR.")
    add_local_cache_flags(caches.add_argument)
    switch = partial(caches.add_argument, action="store_true", default=None)
    switch("--no-cache", help="use neither cache")
    caches.add_argument("--remote-cache", metavar="URL", help="a server that speaks Bazel's HTTP cache protocol")
    switch("--remote-read-only", help="upload nothing")
    caches.add_argument("--remote-timeout", metavar="SECONDS", help="the whole wait for a slow server (default: 1.25)")


def add_local_cache_flags(add: Callable[..., object]) -> None:
    """`add` is the `add_argument` of a parser or a group."""
    add("--cache-dir", metavar="DIR", help="the local cache (default: in the user's cache folder)")
    add("--cache-max-size", metavar="SIZE", help="its size limit (default: 1G)")
    add("--cache-read-only", action="store_true", default=None, help="change nothing in it")


def _jobs(text: str) -> int:
    try:
        return read_count(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from None
