"""Tells SCons of a shader's includes, so that it builds those that are generated first.

What a macro chooses is not found here. The action's signature covers that, as it covers all that the build reads.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from SCons.Node.FS import find_file
from SCons.Scanner import ScannerBase

from spvforge.build.shaders.includes import clean_text, find_includes
from spvforge.scons.declaration import Declaration


def include_scanner(declaration_of: Callable[[Any], Declaration]) -> Any:
    """`declaration_of` takes a first target."""

    def folders(env: Any, folder: Any, target: list[Any], source: list[Any]) -> tuple[Any, ...]:
        declaration = declaration_of(target[0])
        return (*declaration.include_folders(), declaration.source.dir)

    return ScannerBase(_scan, "spvforge", path_function=folders, recursive=True)


def _scan(node: Any, env: Any, folders: tuple[Any, ...]) -> list[Any]:
    found = []
    with suppress(OSError):  # Its action reports it.
        for include in find_includes(clean_text(node.get_contents())):
            if include.name:
                found.append(find_file(include.name, (node.dir, *folders) if include.is_quoted else folders))
    return list(filter(None, found))
