"""Ops that put the lanes of whole vectors, or their bits, in another order or shape."""

from collections.abc import Sequence
from typing import Any

from spvforge.front.dialects.vector import loops
from spvforge.front.dialects.vector.lanes import POISON, any_long, in_its_form, rearranged, strides_of, vector
from spvforge.front.lower import long_vectors
from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import SourceType, vector_type
from spvforge.ir.formulas.packing import repack
from spvforge.ir.nodes import Value, constant, undefined
from spvforge.ir.types import I32


def _lower_shape_cast(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    source = vector(op, op.operands[0].type)
    result = vector(op, op.results[0].type)
    fits = source.element is result.element and source.element_count == result.element_count
    op.require(fits, f"cannot convert {source} to {result}")
    return args[0]


def _parse_transpose(p: Parser, op: Operation) -> forms.Types:
    use = p.use()
    p.expect(",")
    op.attrs["permutation"] = tuple(p.bracketed("[", p.integer))
    op.operands = [p.resolve(use, p.trailing_type(op))]
    p.expect("to")
    return (p.type(),)


def _lower_transpose(lowering: Lowering, op: Operation, args: list[Any]) -> Sequence[Value]:
    source = vector(op, op.operands[0].type)
    order = op.integers("transp" if "transp" in op.attrs else "permutation")
    strides = strides_of(source.dimensions)
    op.require(sorted(order) == list(range(len(strides))), f"needs a permutation of {len(strides)} dimensions")
    shape = [source.dimensions[i] for i in order]
    op.require_types(op.results, [vector_type(shape, source.element)], "its result")
    return rearranged(lowering, op, args[0], shape, [strides[i] for i in order])


def _shuffled(op: Operation) -> SourceType:
    left, right = (vector(op, type) for type in types_of(op.operands))
    fits = left.element is right.element and len(left.shape) == len(right.shape) and left.shape[1:] == right.shape[1:]
    op.require(fits, "needs vectors that differ at most in their first dimension")
    op.require(op.integers("mask"), "needs a mask that is not empty")
    return vector_type([len(op.integers("mask")), *left.shape[1:]], left.element)


def _parse_shuffle(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses()
    op.require(len(uses) == 2, "takes two vectors")
    op.attrs["mask"] = tuple(p.bracketed("[", p.integer))
    op.operands = p.resolve_all(uses, forms.trailing_types(p, op))
    return (_shuffled(op),)


def _lower_shuffle(lowering: Lowering, op: Operation, args: list[Any]) -> Sequence[Value]:
    op.require_types(op.results, [_shuffled(op)], "its result")
    mask = op.integers("mask")
    b, count = lowering.b, op.results[0].type.element_count
    row = count // len(mask)
    rows = (len(args[0]) + len(args[1])) // row
    op.require(all(POISON <= i < rows for i in mask), "has a mask that reaches outside its vectors")
    if any_long(lowering, op):
        firsts = long_vectors.of(b, [constant(I32, max(i, 0) * row) for i in mask])

        def source_of(index: Value) -> Value:
            return b("add", firsts.read(b("udiv", index, row)), b("urem", index, row))

        return loops.from_either(b, args[0], args[1], count, source_of)
    lanes = args[0] + args[1]
    return [undefined(lanes[0].type) if i == POISON else lanes[i * row + j] for i in mask for j in range(row)]


def _doubled(op: Operation, half: SourceType) -> SourceType:
    shape = vector(op, half).dimensions or (1,)
    return vector_type([*shape[:-1], 2 * shape[-1]], half.element)


def _parse_interleave(p: Parser, op: Operation) -> forms.Types:
    (half,) = forms.same_type(p, op)
    return (p.type() if p.accept("->") else _doubled(op, half),)


def _lower_interleave(lowering: Lowering, op: Operation, args: list[Any]) -> Sequence[Value]:
    half = op.operands[0].type
    op.require_types([op.operands[1], *op.results], [half, _doubled(op, half)], "its second operand and result")
    b, count = lowering.b, half.element_count
    if any_long(lowering, op):
        return loops.from_either(
            b, args[0], args[1], 2 * count, lambda i: b("add", b("lshr", i, 1), b("mul", b("and", i, 1), count))
        )
    return [lane for pair in zip(*args) for lane in pair]


def _parse_deinterleave(p: Parser, op: Operation) -> forms.Types:
    forms.same_type(p, op)
    p.expect("->")
    return [p.type()] * 2


def _lower_deinterleave(lowering: Lowering, op: Operation, args: list[Any]) -> list[Any]:
    half = op.results[0].type
    op.require_types([*op.operands, op.results[1]], [_doubled(op, half), half], "its operand and second result")
    halves = (rearranged(lowering, op, args[0], [half.element_count], [2], start) for start in range(2))
    return [in_its_form(lowering, result, lanes) for result, lanes in zip(op.results, halves)]


def _lower_bitcast(lowering: Lowering, op: Operation, args: list[Any]) -> Sequence[Value]:
    """Little-endian: the first lane has the lowest bits."""
    b = lowering.b
    source = vector(op, op.operands[0].type)
    result = vector(op, op.results[0].type)
    old = args[0][0].type
    new = lowering.types.scalar(result.element)
    fits = source.shape[:-1] == result.shape[:-1] and len(args[0]) * old.bits == result.element_count * new.bits
    op.require(fits and len(source.shape) == len(result.shape), f"cannot convert {source} to {result}")
    if any_long(lowering, op):
        return loops.repacked(b, args[0], new)
    b.count(4 * len(args[0]))
    return repack(b, args[0], new)


RULES = {
    "shape_cast": Rule(forms.conversion, _lower_shape_cast, 1),
    "transpose": Rule(_parse_transpose, _lower_transpose, 1).reading("permutation transp"),
    "shuffle": Rule(_parse_shuffle, _lower_shuffle, 2).reading("mask"),
    "interleave": Rule(_parse_interleave, _lower_interleave, 2),
    "deinterleave": Rule(_parse_deinterleave, _lower_deinterleave, 1, 2),
    "bitcast": Rule(forms.conversion, _lower_bitcast, 1),
}
