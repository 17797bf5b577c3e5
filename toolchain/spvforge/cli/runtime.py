"""`spvforge runtime`: prints the paths of the C runtime's sources, one a line."""

import argparse

from spvforge.back.c.runtime_files import c_sources


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-vulkan", action="store_true", help="leave out the Vulkan back end")


def run(arguments: argparse.Namespace) -> int:
    print(*c_sources(not arguments.no_vulkan), sep="\n")
    return 0
