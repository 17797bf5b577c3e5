"""The top level of a file, before anything is lowered, and which of its ops are roots: what the outside can start."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from spvforge.diagnostics import SourceError
from spvforge.front.lower.file import FileLowering
from spvforge.front.lower.scopes import Member, Scope
from spvforge.front.syntax.tree import Operation
from spvforge.ir.nodes import Function
from spvforge.options import Options


class RootKind(NamedTuple):
    """A kind of root, such as a kernel or a library's function.

    `name(file, op)` gives the name that the source wants for it. `lower(file, scope, op, name)` builds it, under the
    name that it got.
    """

    name: Callable[[FileLowering, Operation], str]
    lower: Callable[[FileLowering, Scope, Operation, str], Function]
    is_kernel: bool


@dataclass
class Outline:
    """A dialect's `find_roots` may change `roots`, `renamed` and `constants`."""

    members: list[Member]  # of all modules, in the order of the text
    options: Options
    roots: dict[Operation, RootKind] = field(default_factory=dict)
    renamed: dict[Operation, str] = field(default_factory=dict)  # the symbols that are linked under another name
    address_bits: int = 0  # of SPIR-V's pointers; 0 if they are logical
    constants: list[tuple[str, int]] = field(default_factory=list)  # the name and id of each that `--spec` can set
    warnings: list[SourceError] = field(default_factory=list)

    def warn(self, message: str, at: int) -> None:
        self.warnings.append(SourceError(message, at))
