"""The kernel IR's data structures. This file and `ops` are its contract.

A function's body is one block: a list of instructions and an exit. Control flow is nested, as instructions that hold
further blocks (`Nest`). Only a `graph` holds branches, and `passes.control.structure` removes those.

A value is visible after its definition, in its block and in the blocks nested there. A loop's body also sees the
values of its head, and a block of a graph sees those of the blocks that dominate it, which are listed before it.
Constants, variables and globals stand in no block and are visible everywhere.

Passes never change a function: they build a new one. So all outputs can start from the same module.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple, TypeVar

from spvforge.interning import InternTable, interned
from spvforge.ir.attributes import STRICT, Attribute, Cases, FastMath, Unrolling, Weights
from spvforge.ir.floats import float_bits
from spvforge.ir.interface import Kernel, Program
from spvforge.ir.types import VOID, Type, scalars_in
from spvforge.target import Target

Record = TypeVar("Record")


class Value:
    """An instruction and its result. `ops` says what `args` and `attr` are; `at` is the place in the source."""

    __slots__ = ("args", "at", "attr", "op", "type")

    literal: int  # only of a Literal

    def __init__(self, op: str, type: Type, args: "tuple[Value, ...]" = (), attr: "Attr" = None, at: int = -1) -> None:
        self.op = op
        self.type = type
        self.args = args
        self.attr = attr
        self.at = at

    def attribute(self, record: "type[Record]") -> Record:
        """`attr`, where the op is known to have such a record."""
        assert isinstance(self.attr, record), f"'{self.op}' has no {record.__name__}"
        return self.attr

    @property
    def fastmath(self) -> FastMath:
        return self.attr if isinstance(self.attr, FastMath) else STRICT

    @property
    def callee(self) -> "Function":
        return self.attribute(Function)

    def is_literal(self, bits: int) -> bool:
        return self.op == "const" and self.literal == bits


class _Interned(Value):
    __slots__ = ("__weakref__",)


class Literal(_Interned):
    """A constant scalar. `literal` is its bits, unsigned."""

    __slots__ = ("literal",)

    def __init__(self, type: Type, bits: int) -> None:
        super().__init__("const", type)
        self.literal = bits


class Nest(Value):
    """An instruction with any number of blocks and results: if, switch, loop, graph, call, invocations."""

    __slots__ = ("blocks", "results")

    def __init__(
        self, op: str, args: Sequence[Value], blocks: "list[Block]", types: Sequence[Type], attr: "Attr", at: int
    ) -> None:
        super().__init__(op, VOID, tuple(args), attr, at)
        self.blocks = blocks
        self.results = [Generated(type, self) if op == "generate" else Value("result", type, at=at) for type in types]

    @property
    def weights(self) -> Weights | None:
        return self.attr if isinstance(self.attr, Weights) else None

    @property
    def unrolling(self) -> Unrolling | None:
        return self.attr if isinstance(self.attr, Unrolling) else None

    @property
    def cases(self) -> tuple[int, ...]:
        return self.attribute(Cases).literals


class Generated(Value):
    """A result of `generate`, which leads back to the sizes and the body."""

    __slots__ = ("nest",)

    def __init__(self, type: Type, nest: Nest) -> None:
        super().__init__("result", type, at=nest.at)
        self.nest = nest


class Block:
    __slots__ = ("body", "exit", "params")

    exit: "Exit"

    def __init__(self, types: Sequence[Type] = ()) -> None:
        self.params = [Value("param", type) for type in types]
        self.body: list[Value] = []


class Edge(NamedTuple):
    target: Block
    args: tuple[Value, ...]


class Exit(NamedTuple):
    """How a block ends.

    yield   hands `args` to the enclosing nest, or returns them from the function
    while   ends a loop's head: runs the body if `selector` is true, else leaves with `args` as the loop's results
    goto    takes the only edge
    branch  takes the first edge if `selector` is true, else the second
    case    takes edge `i + 1` if `selector` equals `cases[i]`, else the first
    """

    op: str
    args: tuple[Value, ...] = ()
    selector: Value | None = None
    edges: tuple[Edge, ...] = ()
    cases: tuple[int, ...] = ()
    weights: Weights | None = None


class Function:
    """A function, whose `linkage` is internal, export, import, kernel or program.

    `Builder.finish` fills in what it uses.
    """

    __slots__ = (
        "at",
        "block",
        "callees",
        "kernel",
        "linkage",
        "name",
        "names",
        "ops",
        "program",
        "result_types",
        "scalars",
        "types",
    )

    def __init__(
        self,
        name: str,
        param_types: Sequence[Type],
        result_types: Sequence[Type],
        linkage: str = "internal",
        kernel: Kernel | None = None,
        at: int = -1,
    ) -> None:
        self.name = name
        self.block = Block(param_types)
        self.block.exit = Exit("yield")
        self.result_types = tuple(result_types)
        self.linkage = linkage
        self.kernel = kernel
        self.program: Program | None = None
        self.at = at
        self.names: dict[int, str] = {}  # under -g: what the source calls the value made at each place
        # What the function uses, so that a pass can tell at once that it has nothing to do.
        self.ops: set[str] = set()  # and the names of its builtins
        self.types: set[Type] = {*param_types, *result_types}
        self.scalars: frozenset[Type] = frozenset().union(*map(scalars_in, self.types))
        self.callees: list[Function] = []

    def uses_kind(self, kind: str) -> bool:
        """Whether some value's type is of this kind, such as "matrix"."""
        return any(type.kind == kind for type in self.types)


Attr = Attribute | Function | None


class Module(NamedTuple):
    """The kernels of a file, or a library's exported and declared functions. Internal ones are found through calls."""

    functions: list[Function]
    target: Target
    index_type: Type
    demotes_f64: bool = False  # its `f64` is to be computed in `f32`
    fast_math: bool = False
    has_vectors: bool = False  # it was written with vectors, so it pays to look for them in its scalar code
    keeps_places: bool = False  # under -g: each `dispatch` says where in the source its kernel is from


class DebugInfo(NamedTuple):
    """What the writers need to tie their output to the source, under `-g`."""

    path: str
    position: Callable[[int], tuple[int, int]]  # the line and column of a value's `at`


def constant(type: Type, number: int) -> Value:
    """The scalar whose bits are the low bits of `number`. Constants are interned.

    A vector has that scalar in each element.
    """
    if not type.bits:
        return aggregate(type, [constant(type.element, number)] * type.count)
    return _literal(type, number & ((1 << type.bits) - 1))


_literal = interned(Literal)


def number(type: Type, value: float) -> Value:
    """The constant of an integer or float type that has this numeric value; or a vector of those."""
    if not type.bits:
        return aggregate(type, [number(type.element, value)] * type.count)
    return constant(type, float_bits(value, type) if type.kind == "float" else int(value))


def aggregate(type: Type, parts: Sequence[Value]) -> Value:
    """A constant vector, array or struct."""
    args = tuple(parts)
    return _aggregates.add((type, args), _Interned("aggregate", type, args))


_aggregates: InternTable[Value] = InternTable()  # without a cache of recent ones, since each may be large


@interned
def undefined(type: Type, /) -> Value:
    """A value that nothing may depend on. Writers make it zero."""
    return _Interned("undef", type)


def splatted(vector: Value) -> Value | None:
    """The scalar that is in each element, if the vector is a `splat` or such a constant."""
    is_splat = vector.op in ("splat", "aggregate") and vector.type.kind == "vector"
    return vector.args[0] if is_splat and vector.args.count(vector.args[0]) == len(vector.args) else None


def signed(value: Value) -> int:
    """An integer constant, read as signed."""
    bits = value.literal
    return bits - (bits >> value.type.bits - 1 << value.type.bits)


def literal_or_zero(index: Value) -> int:
    """An index's constant, or else 0. That finds a part's type, since a struct's index is always a constant."""
    return index.literal if index.op == "const" else 0


def part_at(type: Type, index: Value) -> Type:
    """The type of the member or element that an index of an `access` leads to."""
    return type.members[index.literal] if type.kind == "struct" else type.element


def successors(block: Block) -> list[Block]:
    return [edge.target for edge in block.exit.edges]


def root_of(pointer: Value) -> Value:
    """The parameter, variable, global or choice that a pointer leads into."""
    while pointer.op in ("access", "generic", "cast"):
        pointer = pointer.args[0]
    return pointer


def blocks_in(block: Block) -> Iterator[Block]:
    """`block` and all that are nested in it, outer ones first."""
    pending = [block]
    while pending:
        block = pending.pop()
        yield block
        for instruction in reversed(block.body):
            if isinstance(instruction, Nest):
                pending += reversed(instruction.blocks)


def instructions_in(block: Block) -> Iterator[Value]:
    return (instruction for nested in blocks_in(block) for instruction in nested.body)


def count_instructions(block: Block) -> int:
    """How many instructions `block` and the blocks nested in it have."""
    return sum(len(nested.body) for nested in blocks_in(block))


def exit_operands(exit: Exit) -> list[Value]:
    selectors = [exit.selector] if exit.selector else []
    return [*selectors, *exit.args, *(arg for edge in exit.edges for arg in edge.args)]


def operands_in(block: Block) -> Iterator[Value]:
    """Each use of a value in `block` and the blocks nested in it."""
    for nested in blocks_in(block):
        for instruction in nested.body:
            yield from instruction.args
        yield from exit_operands(nested.exit)


def captured(nest: Nest) -> list[Value]:
    """The values that a nest's blocks use and do not define, each once. Literals are left out."""
    blocks = [nested for block in nest.blocks for nested in blocks_in(block)]
    inside = {value for block in blocks for value in (*block.params, *block.body)}
    inside.update([result for value in inside if isinstance(value, Nest) for result in value.results])
    used = dict.fromkeys(value for block in nest.blocks for value in operands_in(block))
    return [value for value in used if value not in inside and value.op not in ("const", "aggregate", "undef")]


def results_of(instruction: Value) -> list[Value]:
    return instruction.results if isinstance(instruction, Nest) else [instruction]


def uses_any(module: Module, ops: Collection[str]) -> bool:
    """Whether a kernel or exported function itself has one of `ops`."""
    return any(not function.ops.isdisjoint(ops) for function in module.functions)


def all_functions(module: Module) -> list[Function]:
    """The module's functions and all that they call, callees first."""
    found: dict[Function, None] = {}

    def visit(function: Function) -> None:
        if function not in found:
            for callee in function.callees:
                visit(callee)
            found[function] = None

    for function in module.functions:
        visit(function)
    return list(found)
