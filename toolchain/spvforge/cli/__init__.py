"""The `spvforge` command. Each subcommand has a module, which is imported only if it is the one called."""

import argparse
import sys
from importlib import import_module

from spvforge import __version__
from spvforge.cli.flags import UsageError, flag_name, new_parser
from spvforge.config.recipe import SettingError
from spvforge.diagnostics import CompileError

# Name: its module, which has `add_arguments(parser)` and `run(arguments) -> int`, and what it does.
_SUBCOMMANDS = {
    "compile": ("spvforge.cli.compile", "compile files and folders"),
    "build": ("spvforge.cli.build", "build what a manifest lists"),
    "run": ("spvforge.cli.run", "run a kernel on .npy files"),
    "runtime": ("spvforge.cli.runtime", "list the C runtime's files, for other build systems"),
    "cache": ("spvforge.cli.cache", "inspect and tidy the local cache"),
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
    module_name, description = _SUBCOMMANDS[argv[0]]
    module = import_module(module_name)
    parser = new_parser(f"spvforge {argv[0]}", description)
    module.add_arguments(parser)
    return int(module.run(parser.parse_intermixed_args(argv[1:])))


def _overview() -> argparse.ArgumentParser:
    parser = new_parser("spvforge", "Compiles MLIR GPU kernels to SPIR-V and LLVM IR.")
    parser.add_argument("--version", action="version", version=f"spvforge {__version__}")
    subcommands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (_, description) in _SUBCOMMANDS.items():
        subcommands.add_parser(name, help=description)
    return parser
