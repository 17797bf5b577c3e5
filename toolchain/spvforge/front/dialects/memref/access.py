"""Loads, stores and copies, and what a memref tells about its shape."""

from collections.abc import Sequence
from typing import Any

from spvforge.front.lower import buffers, memory, tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.unranked import any_rank
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import DYNAMIC
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule, SourceValue
from spvforge.front.syntax.types import INDEX, SourceType
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import BOOL


def ranked(op: Operation, type: SourceType) -> SourceType:
    """`type`, which must be a memref."""
    if type.kind != "memref":
        raise op.error(f"needs a ranked memref, not {type}")
    return type


def any_memref(op: Operation, type: SourceType) -> SourceType:
    """`type`, which must be a memref, with a rank or without."""
    op.require(type.kind in ("memref", "unranked_memref"), f"needs a memref, not {type}")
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


def copy_memref(lowering: Lowering, op: Operation, source: SourceValue, destination: SourceValue) -> None:
    b, old, new = lowering.b, any_memref(op, source.type), any_memref(op, destination.type)
    have_ranks = old.kind == new.kind == "memref"
    alike = old.element is new.element and (not have_ranks or may_be_equal(old.shape, new.shape))
    op.require(alike, f"cannot copy {old} to {new}")
    origin, target = any_rank(source.lowered), any_rank(destination.lowered)
    tensors.require(lowering, op, b("eq", origin.rank, target.rank), "needs memrefs of one rank")
    pairs = list(zip(origin.memref.sizes, target.memref.sizes))
    if origin.memref.map or target.memref.map:  # a size that follows from whole tiles may be the larger
        sizes = [b("smin", *pair) for pair in pairs]
    else:
        sizes = [size if size.op == "const" else other for size, other in pairs]
        for size, other in pairs if lowering.on_host else ():
            tensors.require(
                lowering, op, constant(BOOL, 1) if size is other else b("eq", size, other), "needs memrefs of one shape"
            )
    buffers.copy(lowering, old.element, origin.memref, target.memref, sizes)


def _lower_copy(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    copy_memref(lowering, op, *op.operands)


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
    any_memref(op, op.operands[0].type)
    memref, dimension = any_rank(args[0]).memref, args[1]
    rank = len(memref.sizes)
    op.require_types([op.operands[1], *op.results], [INDEX, INDEX], "its dimension and result")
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
    any_memref(op, op.operands[0].type)
    return any_rank(args[0]).rank


RULES = {
    "load": Rule(lambda p, op: (parse_access(p, op).element,), _lower_load),
    "store": Rule(_parse_store, _lower_store, results=0),
    "copy": Rule(_parse_copy, _lower_copy, 2, 0),
    "prefetch": Rule(_parse_prefetch, _lower_prefetch, results=0),
    "dim": Rule(parse_dim, _lower_dim, 2),
    "rank": Rule(parse_rank, _lower_rank, 1),
}
