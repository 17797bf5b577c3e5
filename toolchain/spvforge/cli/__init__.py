"""The `spvforge` command. Each subcommand has a module."""

import argparse
import sys
from collections.abc import Callable
from typing import NamedTuple

from spvforge import __version__
from spvforge.cli import build, cache, cmake, compile, run, runtime
from spvforge.cli.flags import UsageError, new_parser
from spvforge.config.hints import flag_name
from spvforge.config.recipe import SettingError
from spvforge.diagnostics import CompileError


class _Subcommand(NamedTuple):
    description: str
    add_arguments: Callable[[argparse.ArgumentParser], None]
    run: Callable[[argparse.Namespace], int]


_SUBCOMMANDS = {
    "compile": _Subcommand("compile files and folders", compile.add_arguments, compile.run),
    "build": _Subcommand("build what a manifest lists", build.add_arguments, build.run),
    "run": _Subcommand("run a kernel or a program on .npy files", run.add_arguments, run.run),
    "runtime": _Subcommand("list the C runtime's files, for other build systems", runtime.add_arguments, runtime.run),
    "cmake": _Subcommand("print the folder of the CMake package", cmake.add_arguments, cmake.run),
    "cache": _Subcommand("inspect and tidy the local cache", cache.add_arguments, cache.run),
}


def main(argv: list[str]) -> int:
    """Returns the exit status: 0, 1 if an input failed, 2 for a wrong call."""
    try:
        return _dispatch(argv)
    except CompileError as error:
        print(error, file=sys.stderr)
        return 1
    except SettingError as error:
        print(f"spvforge: error: {flag_name(error.setting)}: {error.message}", file=sys.stderr)
        return 2
    except UsageError as error:
        print(f"spvforge: error: {error}", file=sys.stderr)
        return 2


def _dispatch(argv: list[str]) -> int:
    if not argv or argv[0] not in _SUBCOMMANDS:
        overview = _overview()
        overview.parse_args(argv)
        overview.error("the command must come first")
    subcommand = _SUBCOMMANDS[argv[0]]
    parser = new_parser(f"spvforge {argv[0]}", subcommand.description)  # A subparser could not mix flags and paths.
    subcommand.add_arguments(parser)
    return subcommand.run(parser.parse_intermixed_args(argv[1:]))


def _overview() -> argparse.ArgumentParser:
    parser = new_parser("spvforge", "Compiles MLIR GPU kernels to SPIR-V and LLVM IR.")
    parser.add_argument("--version", action="version", version=f"spvforge {__version__}")
    subcommands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, subcommand in _SUBCOMMANDS.items():
        subcommands.add_parser(name, help=subcommand.description)
    return parser
