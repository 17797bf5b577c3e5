"""`spvforge run`: its flags. `launch.py` does the work."""

import argparse
import sys
from collections.abc import Callable
from functools import partial

from spvforge.cli.flags import add_compiler_flags, read_recipe
from spvforge.config.recipe import read_count
from spvforge.diagnostics import DeviceError
from spvforge.runtime.devices import DEVICES, read_threads, require_host_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] SOURCE [NAME=]VALUE..."
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a .mlir, .spv, .comp or .cl file")
    add("values", nargs="*", metavar="[NAME=]VALUE", help="a .npy file for a buffer, a number for a scalar")
    add("--kernel", metavar="NAME", help="which one, if the file has several")
    add("--grid", type=_sizes, metavar="X,Y,Z", help="the number of workgroups (default: the known grid)")
    add("--block", type=_sizes, metavar="X,Y,Z", help="the workgroup size of a kernel that states none")
    add("--push-constants", metavar="FILE", help="a .npy file with the push constants of a kernel from SPIR-V")
    add("--device", choices=DEVICES, default="cpu", help="where to run (default: cpu)")
    add(
        "--threads",
        type=partial(_count, read_threads),
        default=0,
        metavar="N",
        help="of the CPU (default: one for each usable core)",
    )
    add(
        "-o",
        "--output",
        metavar="DIR",
        help="the folder for NAME.out.npy: each result, and each buffer that is written",
    )
    add("--compare", action="store_true", help="run on both devices, and report where they differ")
    add("--rtol", type=float, default=0.0, metavar="R", help="the relative difference that --compare allows")
    add("--atol", type=float, default=0.0, metavar="A", help="the absolute difference that --compare allows")
    add("--profile", action="store_true", help="run a program again, and list the time of each of its kernels")
    add("--trace", metavar="FILE", help="as --profile, and write a trace that Perfetto opens")
    add(
        "--runs",
        type=partial(_count, read_count),
        default=5,
        metavar="N",
        help="that a profile takes after the first (default: 5)",
    )
    add_compiler_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    recipe = read_recipe(arguments)
    try:
        require_host_extra()
        from spvforge.cli.launch import run_function  # NumPy is optional.

        return run_function(recipe, arguments)
    except OSError as error:
        print(f"spvforge: error: {error.filename}: {error.strerror}", file=sys.stderr)
    except DeviceError as error:
        print(f"spvforge: error: {error}", file=sys.stderr)
    return 1


def _count(read: Callable[[object], int], text: str) -> int:
    try:
        return read(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from None


def _sizes(text: str) -> list[int]:
    try:
        return [int(size) for size in text.replace("x", ",").split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected one to three sizes, such as 8,8, not '{text}'") from None
