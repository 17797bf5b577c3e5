"""Products of vectors: fma, outer products and contractions."""

import math
from typing import Any

from spvforge.front.dialects.vector import loops
from spvforge.front.dialects.vector.lanes import (
    all_true,
    any_long,
    as_lanes,
    as_result,
    mask_lanes,
    projected,
    rearranged,
    vector,
)
from spvforge.front.dialects.vector.reductions import Combiner
from spvforge.front.lower import long_vectors
from spvforge.front.lower.elementwise import FLOATS, each, elementwise, fastmath
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.affine import AffineMap
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule, SourceValue
from spvforge.front.syntax.types import SourceType, vector_type
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value

_PRODUCTS_A_LANE = 8  # a contraction is a loop if it has more products than this for each lane of the longest list


def _outer_product_type(op: Operation, left: SourceType, right: SourceType) -> SourceType:
    right_rank = 1 if right.kind == "vector" else 0
    fits = len(vector(op, left).shape) == 1 and right.scalar is left.element and len(right.shape) == right_rank
    op.require(fits, "needs a vector of rank 1, and another or a scalar")
    return vector_type(left.shape + right.shape, left.element)


def _parse_outerproduct(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses()
    types = forms.trailing_types(p, op)
    op.require(len(types) == 2, "needs the types of its two factors")
    result = _outer_product_type(op, *types)
    op.operands = p.resolve_all(uses, [*types, result] if len(uses) > 2 else types)
    return (result,)


def lower_outerproduct(lowering: Lowering, op: Operation, args: list[Any], mask: SourceValue | None = None) -> Any:
    """MLIR defines the sum of floats as fused here."""
    op.require(len(args) in (2, 3), "takes two factors and at most one accumulator")
    result = _outer_product_type(op, op.operands[0].type, op.operands[1].type)
    op.require_types([*op.operands[2:], *op.results], [result] * (len(args) - 1), "its accumulator and result")
    shape = [len(args[0]), len(as_lanes(args[1]))]
    factors = [
        rearranged(lowering, op, args[0], shape, strides=[1, 0]),
        rearranged(lowering, op, as_lanes(args[1]), shape, strides=[0, 1]),
    ]
    active = mask_lanes(op, mask, result.dimensions)
    multiply = _multiplication(result)
    if len(args) == 2:
        return each(lowering, lambda b, x, y: b(multiply, x, y), factors)
    combine = Combiner(lowering.b, op, result.element)

    def total(b: Builder, x: Value, y: Value, old: Value, is_active: Value) -> Value:
        new = b("fma", x, y, old) if combine.reduction == "fadd" else combine(old, b(multiply, x, y))
        return b.select(is_active, new, old)

    return each(lowering, total, [*factors, args[2], active])


def _multiplication(type: SourceType) -> str:
    return "fmul" if type.scalar.kind == "float" else "mul"


def _parse_contract(p: Parser, op: Operation) -> forms.Types:
    traits = p.attribute()
    op.require(isinstance(traits, dict), "needs a dictionary with 'indexing_maps' and 'iterator_types'")
    op.attrs |= traits
    uses = p.uses()
    factors = forms.trailing_types(p, op)
    op.require(len(factors) == 2, "needs the types of its two factors")
    p.expect("into")
    op.operands = p.resolve_all(uses, [*factors, p.type()])
    return (op.operands[2].type,)


def _iteration_space(op: Operation) -> tuple[list[int], list[list[int]]]:
    """The size of each loop of a contraction, and the loops that index each operand."""
    maps = op.attribute("indexing_maps", list)
    iterators = op.attribute("iterator_types", tuple)
    op.require(len(maps) == 3 and all(isinstance(map, AffineMap) for map in maps), "needs three 'indexing_maps'")
    sizes: dict[int, int] = {}
    picks = []
    for map, operand in zip(maps, op.operands):
        picked = [i for i in map.picked_dimensions() or () if i is not None]
        fits = map.dimensions == len(iterators) and len(picked) == len(map.results) == len(operand.type.shape)
        op.require(fits, f"needs a map that picks a distinct iterator for each dimension of {operand.type}")
        agrees = all(sizes.setdefault(i, size) == size for i, size in zip(picked, operand.type.dimensions))
        op.require(agrees, "has operands whose sizes differ along one iterator")
        picks.append(picked)
    op.require(len({*picks[0], *picks[1]}) == len(iterators), "has an iterator that indexes neither factor")
    expected = tuple("parallel" if i in picks[2] else "reduction" for i in range(len(iterators)))
    op.require(iterators == expected, f"needs the iterator types {', '.join(expected)} for its maps")
    return [sizes[i] for i in range(len(iterators))], picks


def _promoted(lowering: Lowering, op: Operation, factor: SourceValue) -> Any:
    """A factor in the accumulator's element type."""
    old = vector(op, factor.type).element
    new = op.results[0].type.scalar
    op.require(old is new or (old.kind == new.kind and old.bits < new.bits), f"cannot accumulate {old} in {new}")
    type = lowering.types.scalar(new)
    widen = "fpext" if type.kind == "float" else "sext"
    return factor.lowered if old is new else each(lowering, lambda b, x: b.convert(widen, x, type), [factor.lowered])


def lower_contract(lowering: Lowering, op: Operation, args: list[Any], mask: SourceValue | None = None) -> Any:
    b = lowering.b
    result = op.operands[2].type
    op.require_types(op.results, [result], "its result")
    left, right = (_promoted(lowering, op, factor) for factor in op.operands[:2])
    shape, picks = _iteration_space(op)
    flags = fastmath(op) if result.scalar.kind == "float" else None
    combine = Combiner(b, op, result.scalar)
    if any_long(lowering, op) or lowering.types.is_long(math.prod(shape) // _PRODUCTS_A_LANE):
        factors = [long_vectors.of(b, factor) for factor in (left, right)]

        def product(at: list[Value]) -> Value:
            places = (long_vectors.place(b, [at[i] for i in picked], [shape[i] for i in picked]) for picked in picks)
            x, y = (factor.read(place) for factor, place in zip(factors, places))
            return b.binary(_multiplication(result), x, y, flags)

        active = mask_lanes(op, mask, shape) if mask else all_true(1)
        return as_result(op, loops.accumulated(b, shape, picks[2], as_lanes(args[2]), product, active, combine))
    b.count(math.prod(shape))
    from_left, from_right, into = (projected(shape, picked) for picked in picks)
    products = [b.binary(_multiplication(result), left[i], right[j], flags) for i, j in zip(from_left, from_right)]
    active = mask_lanes(op, mask, shape)
    return as_result(op, combine.accumulate(as_lanes(args[2]), into, products, active))


RULES = {
    "fma": elementwise("fma", 3, FLOATS),
    "outerproduct": Rule(_parse_outerproduct, lower_outerproduct).reading("kind"),
    "contract": Rule(_parse_contract, lower_contract, 3).reading("kind indexing_maps iterator_types"),
}
