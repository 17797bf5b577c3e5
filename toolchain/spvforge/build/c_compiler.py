"""Asks a C compiler what platform it compiles for, so that objects link with what it makes."""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import cache

from spvforge.config.recipe import Recipe

_OTHER_NAMES = {"amd64": "x86_64", "arm64": "aarch64"}


def follow_compiler(recipe: Recipe, compiler: Sequence[str], flags: Sequence[str], path: str) -> Recipe:
    """Gives a recipe for an object the compiler's triple, unless it has one. `path` is the compiler's PATH."""
    if "o" not in recipe.emit or recipe.options.triple or not compiler:
        return recipe
    triple = _foreign_triple((*compiler, *_platform_flags(flags)), path)
    return recipe._replace(options=recipe.options._replace(triple=triple))


def _platform_flags(flags: Sequence[str]) -> Iterator[str]:
    for before, flag in zip(["", *flags], flags):
        if {before, flag} & {"-target", "-arch"} or flag.startswith("--target=") or flag in ("-m32", "-m64"):
            yield flag


@cache
def _foreign_triple(command: tuple[str, ...], path: str) -> str | None:
    """None for this machine's, which keeps the command's cache keys; or if the compiler, like MSVC, does not say."""
    try:
        done = subprocess.run(
            [*command, "-dumpmachine"], env=os.environ | {"PATH": path}, input=b"", capture_output=True, check=False
        )
    except OSError:
        return None  # The build reports that when it needs the compiler.
    triple = done.stdout.decode(errors="replace").strip()
    if done.returncode or not re.fullmatch(r"[\w.]+(-[\w.]+)+", triple):
        return None
    if [flag for flag in command if flag in ("-m32", "-m64")][-1:] == ["-m32"]:  # GCC's answer ignores it.
        triple = re.sub(r"^x86_64", "i686", triple)
    return None if _is_this_machine(triple) else triple


def _is_this_machine(triple: str) -> bool:
    architecture, machine = triple.partition("-")[0], platform.machine().lower()
    is_same = _OTHER_NAMES.get(architecture, architecture) == _OTHER_NAMES.get(machine, machine)
    return is_same and bool(re.search(rf"-{sys.platform}[\d.]*(-gnu|-musl)?$", triple))
