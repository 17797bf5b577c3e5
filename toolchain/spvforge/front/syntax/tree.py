"""The tree that the parser builds. An op in custom form gives the same tree as in generic form."""

from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from spvforge.diagnostics import SourceError
from spvforge.front.syntax.attributes import Symbol, plain
from spvforge.front.syntax.types import SourceType, spell_types

Kind = TypeVar("Kind")
ANY = -1  # as a count of operands, results, regions or successors


class Role(Enum):
    """What an op is to the shared lowering, which knows no op by its name."""

    ORDINARY = auto()
    MODULE = auto()  # its region holds symbols
    DIRECTIVE = auto()  # it stands in a module, but defines no symbol
    RETURN = auto()  # it may end the body of any dialect's function
    UNREACHABLE = auto()  # it may end any region, whose results are then undefined


class FunctionRule(NamedTuple):
    """What a dialect knows about an op that defines a function.

    `begin(lowering, op)` is called before each lowering of the body. It gives the lowered values of the arguments that
    the body has besides the function's parameters.
    """

    end: str  # the op that returns from it
    kernel_marks: tuple[str, ...]  # any of these attributes makes it a kernel
    begin: Callable[[Any, "Operation"], "dict[SourceValue, Any]"] | None = None


class Rule(NamedTuple):
    """What a dialect knows about one op.

    `parse(parser, op)` reads the custom form, after the name, into `op` and gives the result types.
    `lower(lowering, op, operands)` checks the op and builds it. It returns the lowered result, a sequence of them if
    the op has several, or None if it has none or has bound them itself. A terminator returns its Exit.
    The counts are checked for an op in generic form, so `lower` can rely on them.
    """

    parse: Callable[[Any, "Operation"], Sequence[SourceType]]
    lower: Callable[[Any, "Operation", list[Any]], Any]
    operands: int = ANY
    results: int = 1
    regions: int = 0
    successors: int = 0
    terminator: bool = False
    isolated: bool = False  # its regions see no value from outside
    role: Role = Role.ORDINARY
    function: FunctionRule | None = None  # if the op defines a function
    makes_a_program: bool = False  # of a function outside kernels that has the op
    on_tensors: Callable[[Any, "Operation", list[Any]], Any] | None = None  # replaces `lower` if the result is a tensor
    attributes: frozenset[str] = frozenset()  # those that it honours; `front.ignored_attributes` judges any other

    def reading(self, names: str) -> "Rule":
        """This rule, for an op that also has the attributes `names`, which spaces separate."""
        return self._replace(attributes=self.attributes.union(names.split()))


class SourceValue:
    __slots__ = ("at", "lowered", "type")

    def __init__(self, type: SourceType, at: int) -> None:
        self.type = type
        self.at = at  # the token that names it
        self.lowered: Any = None  # set only while the lowering is at a place that the definition dominates


class SourceBlock:
    __slots__ = ("args", "at", "ops")

    def __init__(self, at: int) -> None:
        self.at = at
        self.args: list[SourceValue] = []
        self.ops: list[Operation] = []


Region = list[SourceBlock]


class Operation:
    __slots__ = ("at", "attrs", "name", "operands", "regions", "results", "rule", "successors")

    def __init__(self, name: str, rule: Rule, at: int) -> None:
        self.name = name
        self.rule = rule
        self.at = at
        self.operands: list[SourceValue] = []
        self.results: Sequence[SourceValue] = ()
        self.attrs: dict[str, Any] = {}
        self.regions: Sequence[Region] = ()
        self.successors: list[SourceBlock] = []

    def error(self, message: str) -> SourceError:
        return SourceError(f"'{self.name}' {message}", self.at)

    def require(self, condition: object, message: str) -> None:
        if not condition:
            raise self.error(message)

    def require_types(self, values: Sequence[SourceValue], expected: Sequence[SourceType], what: str) -> None:
        found = [value.type for value in values]
        if found != list(expected):
            raise self.error(f"has {spell_types(found)} as {what}, where {spell_types(expected)} is needed")

    def attribute(self, name: str, kind: type[Kind], default: Kind | None = None) -> Kind:
        """The attribute as a `kind`. Ints, words and tuples of ints are taken in any spelling."""
        value = self.attrs.get(name, default)
        value = plain(value) if kind in (int, str, tuple) else value
        if not isinstance(value, kind):
            raise self.error(f"has a wrong kind of '{name}'" if name in self.attrs else f"needs the attribute '{name}'")
        return value

    def integers(self, name: str, default: tuple[int, ...] | None = None) -> tuple[int, ...]:
        values = self.attribute(name, tuple, default)
        self.require(all(isinstance(value, int) for value in values), f"needs integers as '{name}'")
        return values

    def choice(self, name: str, choices: Collection[str]) -> str:
        """An enumerated attribute, which may be given by its position in `choices`."""
        value = plain(self.attrs.get(name))
        if isinstance(value, int) and 0 <= value < len(choices):
            return list(choices)[value]
        if not isinstance(value, str) or value not in choices:
            raise self.error(f"needs one of {', '.join(choices)} as '{name}'")
        return value

    def symbol(self, name: str) -> str:
        return self.attribute(name, Symbol).path[-1]

    def segments(self, values: Sequence[Kind], count: int) -> list[Sequence[Kind]]:
        """Splits the operands, or their lowered forms, into `count` groups."""
        name = "operand_segment_sizes" if "operand_segment_sizes" in self.attrs else "operandSegmentSizes"
        return self.split(values, self.integers(name), count)

    def split(self, values: Sequence[Kind], sizes: Sequence[int], count: int) -> list[Sequence[Kind]]:
        """Splits `values` into groups of `sizes`, of which there must be `count`."""
        fits = len(sizes) == count and sum(sizes) == len(values) and all(size >= 0 for size in sizes)
        self.require(fits, "has segment sizes that do not match its operands")
        groups = []
        start = 0
        for size in sizes:
            groups.append(values[start : start + size])
            start += size
        return groups
