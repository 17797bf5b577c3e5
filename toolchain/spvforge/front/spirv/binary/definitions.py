"""What the ids outside functions stand for: types, constants and variables, with their names and decorations."""

from typing import Any

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.spirv.binary.words import Instruction, corrupt
from spvforge.front.spirv.dialect import RULES
from spvforge.front.spirv.lower.features import why_unsupported
from spvforge.front.syntax.attributes import Symbol
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.front.syntax.types import SourceType

Decorations = dict[str, list[Any]]  # the operands of each

_LONGEST_SYMBOL = 200


class Definitions:
    def __init__(self) -> None:
        self.instructions: dict[int, Instruction] = {}  # of all ids, also those in functions
        self.types: dict[int, SourceType] = {}
        self.globals: dict[int, int] = {}  # constants and variables, and how deeply each nests others
        self.names: dict[int, str] = {}
        self.member_names: dict[tuple[int, int], str] = {}
        self.decorations: dict[tuple[int, int | None], Decorations] = {}  # by id and member
        self.fixed: set[int] = set()  # the SpecIds whose values must be known when compiling
        self._symbols: dict[int, str] = {}
        self._taken: set[str] = set()

    def defining(self, id: int, *names: str) -> Instruction:
        """The instruction that defines `id`, which must have one of `names`, if any are given."""
        found = self.instructions.get(id)
        if not found:
            raise SourceError(f"the binary is truncated, or corrupt: nothing defines %{id}")
        if names and found.name not in names:
            raise corrupt(f"%{id} is an Op{found.name}, where an Op{names[0]} is needed")
        return found

    def type(self, id: int) -> SourceType:
        if id not in self.types:
            raise corrupt(f"%{id} is an Op{self.defining(id).name}, where the type of a value is needed")
        return self.types[id]

    def is_void(self, id: int) -> bool:
        return self.defining(id).name == "TypeVoid"

    def decorated(self, id: int, member: int | None = None) -> Decorations:
        return self.decorations.get((id, member), {})

    def add_global(self, instruction: Instruction, parts: list[int]) -> None:
        """Notes a constant or a variable, which is made of the ids `parts`."""
        self.type(instruction.type)
        for part in parts:
            if part not in self.globals:
                raise corrupt(f"%{part} is not a constant or variable that is defined before this one")
        depth = self.globals[instruction.id] = 1 + max((self.globals[part] for part in parts), default=0)
        if depth > limits.NESTING:
            raise SourceError(f"this constant is nested deeper than the limit of {limits.NESTING:,} levels")

    def symbol(self, id: int) -> str:
        """A name that no other id has: the binary's own, if it can be."""
        if id not in self._symbols:
            name = self._stated_name(id).partition("(")[0][:_LONGEST_SYMBOL]  # glslang adds a function's parameters
            if not name.isprintable():
                name = ""
            while not name or name in self._taken:
                name += f"_{id}"
            self._taken.add(name)
            self._symbols[id] = name
        return self._symbols[id]

    def _stated_name(self, id: int) -> str:
        """A variable without a name, such as a block of GLSL, has that of its type."""
        found = self.defining(id)
        pointer = self.instructions.get(found.type)
        if not self.names.get(id) and found.name == "Variable" and pointer and pointer.name == "TypePointer":
            _, pointee = pointer.values
            return self.names.get(pointee, "")
        return self.names.get(id, "")

    def reference(self, id: int, *names: str) -> Symbol:
        return Symbol((self.symbol(self.defining(id, *names).id),))


def operation(name: str, at: int, result: SourceType | None = None, /, **attrs: Any) -> Operation:
    """An op of the spirv dialect."""
    op = Operation(f"spirv.{name}", RULES[name], at)
    op.attrs = attrs
    op.results = [SourceValue(result, at)] if result else []
    return op


def unsupported(name: str) -> SourceError:
    what = f"'{name}'" if "." in name else "this instruction"
    return SourceError(f"{what} cannot be compiled: {why_unsupported(name) or 'it is not supported'}")
