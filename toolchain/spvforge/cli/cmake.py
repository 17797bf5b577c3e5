"""`spvforge cmake`: prints the folder of the CMake package, which calls back with the flags that are not listed."""

import argparse
import os

PACKAGE = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "cmake")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flag in ("--plan", "--build", "--blank"):
        parser.add_argument(flag, help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.plan and not arguments.build:
        print(PACKAGE)
        return 0
    from spvforge.cli import cmake_library  # A cache hit of `compile` does without it.

    request = cmake_library.read_request(arguments.plan or arguments.build, PACKAGE)
    return cmake_library.build(request, arguments.blank) if arguments.build else cmake_library.print_plan(request)
