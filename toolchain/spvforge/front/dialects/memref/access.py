"""Loads, stores and copies, and what a memref tells about its shape."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from spvforge.front.lower import memory
from spvforge.front.lower.converter import MemRef
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import DYNAMIC
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule, SourceValue
from spvforge.front.syntax.types import INDEX, SourceType
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value


def ranked(op: Operation, type: SourceType) -> SourceType:
    """`type`, which must be a memref."""
    if type.kind != "memref":
        raise op.error(f"needs a ranked memref, not {type}")
    return type


def parse_access(p: Parser, op: Operation) -> SourceType:
    """Reads `%memref[%i, %j] {attributes} : type` into the operands, and gives the type."""
    memref = p.use()
    indices = p.uses_in("[")
    type = p.trailing_type(op)
    op.operands.append(p.resolve(memref, ranked(op, type)))
    op.operands += [p.resolve(index, INDEX) for index in indices]
    return type


def memref_operand(op: Operation, operands: Sequence[SourceValue]) -> SourceType:
    """The type of the first of `operands`, which must be a memref."""
    op.require(operands, "needs a ranked memref")
    return ranked(op, operands[0].type)


def check_access(op: Operation, operands: Sequence[SourceValue]) -> SourceType:
    """`operands` must be a memref and its indices. Gives its element type."""
    type = memref_operand(op, operands)
    if len(operands) != len(type.shape) + 1:
        raise op.error(f"has {len(operands) - 1} indices, but {type} has rank {len(type.shape)}")
    op.require_types(operands[1:], [INDEX] * len(type.shape), "its indices")
    return type.element


def may_be_equal(first: Sequence[int | None], second: Sequence[int | None]) -> bool:
    """For shapes or strides, in which None may be any number."""
    return len(first) == len(second) and all(x == y or x is None or y is None for x, y in zip(first, second))


def mixed_values(lowering: Lowering, op: Operation, name: str, dynamic: Sequence[SourceValue]) -> tuple[Value, ...]:
    """The list in the attribute `name`, with `dynamic` in its gaps."""
    static = op.integers(name)
    remaining = iter(dynamic)
    op.require_types(dynamic, [INDEX] * static.count(DYNAMIC), f"the dynamic part of '{name}'")
    return tuple(next(remaining).lowered if n == DYNAMIC else lowering.types.index_constant(n) for n in static)


def _lower_load(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    element = check_access(op, op.operands)
    op.require_types(op.results, [element], "its result")
    at = memory.position(lowering.b, args[0], args[1:])
    return memory.load(lowering.b, lowering.types, element, args[0].base, at)


def _parse_store(p: Parser, op: Operation) -> forms.Types:
    value = p.use()
    p.expect(",")
    op.operands.insert(0, p.resolve(value, parse_access(p, op).element))
    return ()


def _lower_store(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require_types(op.operands[:1], [check_access(op, op.operands[1:])], "its value")
    memory.store(lowering.b, args[0], args[1].base, memory.position(lowering.b, args[1], args[2:]))


def _parse_copy(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses()
    source = p.trailing_type(op)
    p.expect("to")
    op.operands = p.resolve_all(uses, [source, p.type()])
    return ()


class _CopyLoop(NamedTuple):
    size: Value
    read_stride: Value
    write_stride: Value


def _copy_loops(b: Builder, origin: MemRef, target: MemRef) -> list[_CopyLoop]:
    """The loops of a copy, innermost first. Dimensions without a gap between them share one."""
    sizes = [size if size.op == "const" else other for size, other in zip(origin.sizes, target.sizes)]
    loops: list[_CopyLoop] = []
    for size, read_stride, write_stride in reversed(list(zip(sizes, origin.strides, target.strides))):
        if loops and (read_stride, write_stride) == _spans(b, loops[-1]):
            loops[-1] = loops[-1]._replace(size=b("mul", loops[-1].size, size))
        elif not size.is_literal(1):
            loops.append(_CopyLoop(size, read_stride, write_stride))
    return loops


def _spans(b: Builder, loop: _CopyLoop) -> tuple[Value, Value]:
    """How far a whole loop moves in the origin, and in the target."""
    return b("mul", loop.read_stride, loop.size), b("mul", loop.write_stride, loop.size)


def _copy_by_indices(
    lowering: Lowering, element: SourceType, origin: MemRef, target: MemRef, indices: list[Value]
) -> None:
    """Copies the elements whose indices start with these. A size that follows from whole tiles may be the larger."""
    b, depth = lowering.b, len(indices)
    if depth == len(origin.sizes):
        value = memory.load(b, lowering.types, element, origin.base, memory.position(b, origin, indices))
        memory.store(b, value, target.base, memory.position(b, target, indices))
        return
    zero, one = map(lowering.types.index_constant, (0, 1))
    bounds = (zero, b("smin", origin.sizes[depth], target.sizes[depth]), one)
    b.for_(bounds, (), lambda i, _: _copy_by_indices(lowering, element, origin, target, [*indices, i]))


def _lower_copy(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    source, result = (ranked(op, operand.type) for operand in op.operands)
    alike = source.element is result.element and may_be_equal(source.shape, result.shape)
    op.require(alike, f"cannot copy {source} to {result}")
    b = lowering.b
    index = lowering.types.index_constant
    origin, target = args
    if origin.map or target.map:
        return _copy_by_indices(lowering, source.element, origin, target, [])
    loops = _copy_loops(b, origin, target)

    def copy(depth: int, read: Value, write: Value) -> None:
        if not depth:
            memory.store(b, memory.load(b, lowering.types, source.element, origin.base, read), target.base, write)
            return
        size, read_stride, write_stride = loops[depth - 1]

        def body(i: Value, _: Sequence[Value]) -> None:
            copy(depth - 1, b("add", read, b("mul", i, read_stride)), b("add", write, b("mul", i, write_stride)))

        b.for_((index(0), size, index(1)), (), body)

    copy(len(loops), origin.offset, target.offset)


def parse_prefetch_hints(p: Parser) -> None:
    """`, read, locality<3>, data`"""
    p.expect(",")
    p.keyword(("read", "write"), "'read' or 'write'")
    p.expect(",")
    p.expect("locality")
    p.bracketed("<", p.integer)
    p.expect(",")
    p.keyword(("data", "instr"), "'data' or 'instr'")


def _parse_prefetch(p: Parser, op: Operation) -> forms.Types:
    memref = p.use()
    indices = p.uses_in("[")
    parse_prefetch_hints(p)
    op.operands = [p.resolve(memref, p.trailing_type(op)), *p.resolve_all(indices, INDEX)]
    return ()


def _lower_prefetch(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    check_access(op, op.operands)


def parse_dim(p: Parser, op: Operation) -> forms.Types:
    p.attribute_dictionary(op.attrs)
    op.operands = p.resolve_all(p.uses(), [p.trailing_type(op), INDEX])
    return (INDEX,)


def _lower_dim(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    rank = len(memref_operand(op, op.operands).shape)
    op.require_types([op.operands[1], *op.results], [INDEX, INDEX], "its dimension and result")
    memref, dimension = args
    op.require(rank > (dimension.literal if dimension.op == "const" else 0), f"asks for a dimension beyond rank {rank}")
    size: Value = memref.sizes[0]
    for i in range(1, rank):
        size = lowering.b.select(lowering.b("eq", dimension, i), memref.sizes[i], size)
    return size


def parse_rank(p: Parser, op: Operation) -> forms.Types:
    forms.same_type(p, op)
    return (INDEX,)


def _lower_rank(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    op.require_types(op.results, [INDEX], "its result")
    return lowering.types.index_constant(len(memref_operand(op, op.operands).shape))


RULES = {
    "load": Rule(lambda p, op: (parse_access(p, op).element,), _lower_load),
    "store": Rule(_parse_store, _lower_store, results=0),
    "copy": Rule(_parse_copy, _lower_copy, 2, 0),
    "prefetch": Rule(_parse_prefetch, _lower_prefetch, results=0),
    "dim": Rule(parse_dim, _lower_dim, 2),
    "rank": Rule(parse_rank, _lower_rank, 1),
}
