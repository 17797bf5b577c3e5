"""The memref dialect."""

from collections.abc import Sequence
from typing import Any

from spvforge.ir.nodes import Value
from spvforge.lower import memory
from spvforge.lower.converter import MemRef
from spvforge.lower.lowering import Lowering
from spvforge.syntax import forms
from spvforge.syntax.attributes import DYNAMIC
from spvforge.syntax.parser import Parser
from spvforge.syntax.tree import Operation, Rule, SourceValue
from spvforge.syntax.types import INDEX, SourceType


def parse_access(p: Parser, op: Operation) -> SourceType:
    """Reads `%memref[%i, %j] {attributes} : type` into the operands, and gives the type."""
    memref, indices = p.use(), p.uses_in("[")
    type = p.trailing_type(op)
    if type.kind != "memref":
        raise op.error(f"needs a ranked memref, not {type}")
    op.operands.append(p.resolve(memref, type))
    op.operands += [p.resolve(index, INDEX) for index in indices]
    return type


def memref_operand(op: Operation, operands: Sequence[SourceValue]) -> SourceType:
    """The type of the first of `operands`, which must be a memref."""
    if not operands or operands[0].type.kind != "memref":
        raise op.error("needs a ranked memref" + (f", not {operands[0].type}" if operands else ""))
    return operands[0].type


def check_access(op: Operation, operands: Sequence[SourceValue]) -> SourceType:
    """`operands` must be a memref and its indices. Gives its element type."""
    type = memref_operand(op, operands)
    if len(operands) != len(type.shape) + 1:
        raise op.error(f"has {len(operands) - 1} indices, but {type} has rank {len(type.shape)}")
    op.require_types(operands[1:], [INDEX] * len(type.shape), "its indices")
    return type.element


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


def _parse_dim(p: Parser, op: Operation) -> forms.Types:
    p.attribute_dictionary(op.attrs)
    op.operands = p.resolve_all(p.uses(), [p.trailing_type(op), INDEX])
    return (INDEX,)


def _lower_dim(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    rank = len(memref_operand(op, op.operands).shape)
    op.require_types([op.operands[1], *op.results], [INDEX, INDEX], "its dimension and result")
    memref, dimension = args
    op.require(rank > (dimension.attr if dimension.op == "const" else 0), f"asks for a dimension beyond rank {rank}")
    size: Value = memref.sizes[0]
    for i in range(1, rank):
        size = lowering.b.select(lowering.b("eq", dimension, i), memref.sizes[i], size)
    return size


def _parse_reinterpret_cast(p: Parser, op: Operation) -> forms.Types:
    source, groups = p.use(), []
    for before, word, name in (("to", "offset", "offsets"), (",", "sizes", "sizes"), (",", "strides", "strides")):
        for token in (before, word, ":"):
            p.expect(token)
        groups.append(forms.mixed_list(p, op, f"static_{name}"))
    op.operands = [p.resolve(source, p.trailing_type(op)), *(value for group in groups for value in group)]
    op.attrs["operandSegmentSizes"] = (1, *map(len, groups))
    p.expect("to")
    return (p.type(),)


def mixed_values(lowering: Lowering, op: Operation, name: str, dynamic: Sequence[SourceValue]) -> tuple[Value, ...]:
    """The list in the attribute `name`, with `dynamic` in its gaps."""
    static, remaining = op.integers(name), iter(dynamic)
    op.require_types(dynamic, [INDEX] * static.count(DYNAMIC), f"the dynamic part of '{name}'")
    return tuple(next(remaining).lowered if n == DYNAMIC else lowering.types.index_constant(n) for n in static)


def _lower_reinterpret_cast(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    """The operands decide. Some pipelines leave a dynamic offset out of the result's type."""
    source, *groups = op.segments(op.operands, 4)
    result = memref_operand(op, op.results)
    op.require(memref_operand(op, source).element is result.element, "cannot change the element type")
    names = ("static_offsets", "static_sizes", "static_strides")
    offsets, sizes, strides = (mixed_values(lowering, op, name, group) for name, group in zip(names, groups))
    op.require(
        (len(offsets), len(sizes), len(strides)) == (1, len(result.shape), len(result.shape)),
        f"does not match the rank of {result}",
    )
    view = MemRef(args[0].base, offsets[0], sizes, strides)
    typed = lowering.types.memref(lowering.b, result, view.base, iter(lowering.types.unknown_values(result, view)))
    for given, stated in zip(sizes + strides, typed.sizes + typed.strides):
        op.require(
            given is stated or given.op != "const" or stated.op != "const",
            f"has sizes or strides that {result} contradicts",
        )
    return view


RULES = {
    "load": Rule(lambda p, op: (parse_access(p, op).element,), _lower_load),
    "store": Rule(_parse_store, _lower_store, results=0),
    "dim": Rule(_parse_dim, _lower_dim, 2),
    "reinterpret_cast": Rule(_parse_reinterpret_cast, _lower_reinterpret_cast),
}
