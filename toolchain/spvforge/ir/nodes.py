"""The kernel IR's data structures. This file and `ops` are its contract.

A function's body is one block: a list of instructions and an exit. Control flow is nested, as instructions that hold
further blocks (`Nest`). Only a `graph` holds branches, and `passes.structure` removes those.

A value is visible after its definition, in its block and in the blocks nested there. A loop's body also sees the
values of its head, and a block of a graph sees those of the blocks that dominate it, which are listed before it.
Constants, variables and globals stand in no block and are visible everywhere.

Passes never change a function: they build a new one. So all outputs can start from the same module.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from spvforge.ir.floats import float_bits
from spvforge.ir.interface import Kernel
from spvforge.ir.types import VOID, Type
from spvforge.target import Target


class Value:
    """An instruction and its result. `ops` says what `args` and `attr` are; `at` is the place in the source."""

    __slots__ = ("args", "at", "attr", "op", "type")

    def __init__(self, op: str, type: Type, args: "tuple[Value, ...]" = (), attr: Any = None, at: int = -1) -> None:
        self.op = op
        self.type = type
        self.args = args
        self.attr = attr
        self.at = at


class Nest(Value):
    """An instruction with any number of blocks and results: if, switch, loop, graph, call, invocations."""

    __slots__ = ("blocks", "results")

    def __init__(
        self, op: str, args: Sequence[Value], blocks: "list[Block]", types: Sequence[Type], attr: Any, at: int
    ) -> None:
        super().__init__(op, VOID, tuple(args), attr, at)
        self.blocks = blocks
        self.results = [Value("result", type, at=at) for type in types]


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
    weights: tuple[int, int] | None = None  # of true and false


class Function:
    """`linkage` is internal, export, import or kernel. `Builder.finish` fills in `ops` and `types`."""

    __slots__ = ("at", "block", "kernel", "linkage", "name", "names", "ops", "result_types", "types")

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
        self.at = at
        self.names: dict[int, str] = {}  # under -g: what the source calls the value made at each place
        # What the function uses, so that a pass can tell at once that it has nothing to do.
        self.ops: set[str] = set()  # and the names of its builtins
        self.types: set[Type] = {*param_types, *result_types}


class Module(NamedTuple):
    """The kernels of a file, or a library's exported and declared functions. Internal ones are found through calls."""

    functions: list[Function]
    target: Target
    index_type: Type


class Global(NamedTuple):
    """The `attr` of a global. The name matters only in a library, where `linkage` may be export or import."""

    name: str = ""
    linkage: str = "internal"
    binding: tuple[int, int] | None = None  # the set and binding of a library's buffer, which SPIR-V does not link


class DebugInfo(NamedTuple):
    """What the writers need to tie their output to the source, under `-g`."""

    path: str
    position: Callable[[int], tuple[int, int]]  # the line and column of a value's `at`


def constant(type: Type, number: int) -> Value:
    """The scalar whose bits are the low bits of `number`. Constants are interned."""
    bits = number & ((1 << type.bits) - 1)
    value: Value | None = type.constants.get(bits)
    return value or type.constants.setdefault(bits, Value("const", type, (), bits))


def number(type: Type, value: float) -> Value:
    """The constant of an integer or float type that has this numeric value."""
    return constant(type, float_bits(value, type) if type.kind == "float" else int(value))


def aggregate(type: Type, parts: Sequence[Value]) -> Value:
    """A constant vector, array or struct."""
    key = tuple(parts)
    value: Value = type.constants.setdefault(key, Value("aggregate", type, key))
    return value


def undefined(type: Type) -> Value:
    """A value that nothing may depend on. Writers make it zero."""
    value: Value = type.constants.setdefault(None, Value("undef", type))
    return value


def signed(value: Value) -> int:
    """An integer constant, read as signed."""
    bits: int = value.attr
    return bits - (bits >> value.type.bits - 1 << value.type.bits)


def root_of(pointer: Value) -> Value:
    """The parameter, variable, global or choice that a pointer leads into."""
    while pointer.op in ("access", "generic"):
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


def exit_operands(exit: Exit) -> list[Value]:
    selectors = [exit.selector] if exit.selector else []
    return [*selectors, *exit.args, *(arg for edge in exit.edges for arg in edge.args)]


def operands_in(block: Block) -> Iterator[Value]:
    """Each use of a value in `block` and the blocks nested in it."""
    for nested in blocks_in(block):
        for instruction in nested.body:
            yield from instruction.args
        yield from exit_operands(nested.exit)


def all_functions(module: Module) -> list[Function]:
    """The module's functions and all that they call, callees first."""
    found: dict[Function, None] = {}

    def visit(function: Function) -> None:
        if function not in found:
            if "call" in function.ops:
                for instruction in instructions_in(function.block):
                    if instruction.op == "call":
                        visit(instruction.attr)
            found[function] = None

    for function in module.functions:
        visit(function)
    return list(found)
